"""A pull request that conflicts with its base gets a merge of the base, which is gated again."""

from collections.abc import Collection, Mapping

from graphlemon.api.revisions import prepare_revision
from graphlemon.errors import BadInput
from graphlemon.factory.delivery.carrying import carrying, revisions_up_to
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.factory.task import Task
from graphlemon.forge.common import Forge
from graphlemon.forge.pulls import PullRequest
from graphlemon.journal import Journal
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.launching import NewRun
from graphlemon.runs.spec import Spec
from graphlemon.status.deliveries import last_revision
from graphlemon.text import listed
from graphlemon.workspace import Repository, Store
from graphlemon.workspace.remote import Remote
from graphlemon.workspace.trial_store import Commit, trial_store


async def find(forge: Forge, remote: Remote, pull: PullRequest) -> str | None:
    """The tip of the pull request's base, if git cannot merge the two."""
    if (onto := await forge.tip(pull.base)) is None:
        return None
    await remote.base.obtain(onto)
    await remote.obtain(pull.head)
    async with trial_store(remote.repository, onto) as store:
        trial = await store.merge(pull.head, onto)
    # A partial clone may lack the files to tell.
    return onto if trial.conflicts or (trial.tree is None and pull.may_conflict) else None


async def prepare(journal: Journal, task_id: str, run_id: str, onto: str) -> NewRun:
    """The revision that merges `onto`. Raises `BadInput` if that is for a person to do."""
    last = last_revision(journal, task_id)
    earlier, runs = Spec.model_validate(journal.spec(last.id)), revisions_up_to(journal, last.id)
    new = await prepare_revision(
        journal, task_id, "", revision_id=run_id, script=earlier.script, flags={}
    )
    task, source = new.spec.task, new.spec.source
    assert task is not None
    assert source is not None
    deployment, tip = deployment_of(journal, last), source.base
    repository, settings = await deployment.delivered_to(journal.home, earlier, new.spec.settings)
    tasks = [Task.model_validate(journal.spec(one)["task"]) for one in runs]
    async with reach(repository, settings) as (forge, remote):
        pull = await forge.find(task.branch, task.target or "")
        if pull is None or await remote.fetch(task.branch) != tip:
            raise BadInput(
                f"{task.branch} has commits in {last.repo} that its pull request lacks, and the "
                "merge would publish them. Push them, or take them off the branch."
            )
        await remote.base.obtain(onto)
        parents = await _parents(forge, remote, pull, tasks)
    squashed = await _require_nothing_dropped(
        repository, pull, tip, onto, parents, runs, tasks[0].unpushed
    )
    await Store(source.mirror).take(repository, onto, pin=f"{run_id}/:taken/{onto}")
    text = f"Merge the newer commits of {pull.base}, and keep all of that working."
    task = carrying(journal, task, last, onto, base=pull.base, squashed=squashed)
    spec = new.spec.replaced(task=task.model_copy(update={"text": text}))
    return new._replace(title=f"Merge {pull.base} into {task.branch}", spec=spec)


async def _parents(
    forge: Forge, remote: Remote, pull: PullRequest, tasks: Collection[Task]
) -> list[PullRequest]:
    """The pull requests that this one was stacked on, but for the one that it still goes into."""
    branches = {task.target for task in tasks if task.target}
    branches.update(one for task in tasks if task.in_backlog for one in task.in_backlog.branches)
    found = [await forge.find(branch, pull.base) for branch in sorted(branches - {pull.base})]
    for parent in filter(None, found):
        await remote.base.obtain(parent.head)
    return list(filter(None, found))


async def _require_nothing_dropped(
    repository: Repository,
    pull: PullRequest,
    tip: str,
    onto: str,
    parents: Collection[PullRequest],
    runs: Collection[str],
    unpushed: Collection[str],
) -> list[str]:
    """Refuses a branch with commits from under its work that the base should have, and lacks.

    Gives the commits of its parents that the base has taken in as copies.
    """
    async with trial_store(repository, onto) as store:
        lacking = await store.log([tip], [onto])
    own = {id for id, commit in lacking.items() if not commit.runs.isdisjoint(runs)}
    known, squashed = set(unpushed), list[str]()
    for parent in parents:
        shared = [id for id in await repository.commits(onto, parent.head) if id in lacking]
        if not (parent.is_merged and parent.base == pull.base):
            own.update(id for id in shared if lacking[id].runs)
        elif parent.merge_commit and await repository.holds(onto, parent.merge_commit):
            known.update(shared)
            if not await repository.holds(tip, parent.merge_commit):
                squashed += _tips(shared, lacking)
    known |= _with_descendants(own, lacking)
    if strays := [x for x in lacking.values() if x.id not in known and not x.is_merge]:
        raise BadInput(
            f"The pull request has commits from under its own that {pull.base} lacks, as after a "
            f"force-push, and a merge would bring them back: "
            f"{listed([one.id[:10] for one in strays], 5)}. Rebase it onto {pull.base} yourself."
        )
    return squashed


def _tips(ids: Collection[str], commits: Mapping[str, Commit]) -> list[str]:
    covered = {parent for id in ids for parent in commits[id].parents}
    return [id for id in ids if id not in covered]


def _with_descendants(ids: Collection[str], commits: Mapping[str, Commit]) -> set[str]:
    found = set(ids)
    while more := {x.id for x in commits.values() if found.intersection(x.parents)} - found:
        found |= more
    return found
