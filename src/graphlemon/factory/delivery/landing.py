"""Landing: the validated tree, in tidy commits, on a branch of the user's repository."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from graphlemon.engine.results import Waiting
from graphlemon.factory.commands.shared_baselines import share_validated
from graphlemon.factory.delivery import carrying
from graphlemon.factory.delivery.commits import tidy_commits
from graphlemon.factory.outputs import Coded, Landed, Merged
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.task import MERGING
from graphlemon.jobs.delivery import branch_of, deliver, exported
from graphlemon.journal import Failure
from graphlemon.settings import REPOSITORY_FOLDER
from graphlemon.workspace import CannotCommit, Export, InTheWay, Store


async def land(scope: TaskScope) -> Landed:
    task, run_id, expected = scope.task, scope.run.id, scope.first_parent
    commit, title = ("", scope.prd.title) if task.carries else await tidy_commits(scope)
    export, branch = await _export(scope, scope.sealed), task.branch
    if task.land == "pr":
        from graphlemon.factory.delivery import pull_requests
    with waiting_for_the_user(scope):
        if not task.moves_a_branch:
            avoid = await pull_requests.remote_refs(scope) if task.land == "pr" else []
            branch, commit = await deliver(export, commit, run_id, branch, avoid)
        else:
            if task.carries:
                commit, expected = await carrying.commit_of(scope)
                if task.carries.base:
                    await pull_requests.require_same_base(scope, task.carries)
            else:
                commit = await exported(export, commit, run_id)
            if task.land == "pr":
                await pull_requests.catch_up_to_land(scope)
            await wait_for_unpushed(scope, commit)
            if not await scope.repository.advance(scope.sealed, commit, branch, expected):
                return Landed(verdict="behind")
        await share_validated(scope)
        pull_request = None
        if task.land == "pr":
            pull_request = await pull_requests.publish(scope, branch, commit, title)
        landed = await _landed(scope, branch, commit)
    return landed.model_copy(update={"pull_request": pull_request, "merged": task.land in MERGING})


async def wait_for_unpushed(scope: TaskScope, own: str | None = None) -> None:
    """A revision that the user has not asked for must not publish their commits."""
    if scope.task.land == "pr" and scope.task.asked_by != "person":
        from graphlemon.factory.delivery.pull_requests import require_pushed

        with waiting_for_the_user(scope):
            await require_pushed(scope, own)


async def leave_branch(scope: TaskScope) -> Landed:
    """For `--land auto`: delivers on a new branch what cannot be merged unread, or at all."""
    (commit, _), run_id = await tidy_commits(scope), scope.run.id
    why = "It needs review."
    if merged := scope.history.since(Coded).latest(Merged):
        why = merged.problem or f"On the newer commits of {scope.task.branch}, it needs review."
    with waiting_for_the_user(scope):
        export = await _export(scope, scope.sealed)
        branch, commit = await deliver(export, commit, run_id, branch_of(run_id))
        await share_validated(scope)
        landed = await _landed(scope, branch, commit)
    if advice := await after_a_rewrite(scope, branch):
        why += f" A merge of {branch} {advice}"
    return landed.model_copy(update={"not_merged": why})


async def after_a_rewrite(scope: TaskScope, branch: str) -> str | None:
    """How to take the work on `branch`, if the user has rewritten the commits under it."""
    tip, parent = await scope.repository.branch_tip(scope.task.branch), scope.first_parent
    if not (tip and parent) or await scope.repository.holds(tip, parent):
        return None
    return (
        "would bring back the commits that were rewritten. Take only its own: "
        f"git cherry-pick {parent[:12]}..{shlex.quote(branch)}"
    )


async def _landed(scope: TaskScope, branch: str, commit: str) -> Landed:
    return Landed(
        verdict="landed",
        branch=branch,
        commit=commit,
        words=scope.words,
        commands=scope.commands,
        project=scope.whole_project,
        skills_branch=await _offer_skills(scope),
    )


async def set_aside(scope: TaskScope, suffix: str) -> str:
    """Delivers the validated work on a side branch, and gives its name. Newer work moves it."""
    commit, _ = await tidy_commits(scope)
    with waiting_for_the_user(scope):
        return await deliver_aside(scope, scope.sealed, commit, suffix)


async def deliver_aside(scope: TaskScope, store: Store, commit: str, suffix: str) -> str:
    wanted = f"{branch_of(scope.run.id)}-{suffix}"
    branch, _ = await deliver(await _export(scope, store), commit, scope.run.id, wanted)
    return branch


async def _export(scope: TaskScope, store: Store) -> Export:
    """Every commit that a task delivers passes through this, so each meets the rules."""
    return replace(scope.export_of(store), reworded=(await scope.commit_rules()).message)


@contextmanager
def waiting_for_the_user(scope: TaskScope) -> Iterator[None]:
    try:
        yield
    except (InTheWay, CannotCommit) as error:
        why = scope.hide(f"{error}\nThen resume.")
        raise Waiting(waits=[Failure(scope.path, why)]) from None


async def _offer_skills(scope: TaskScope) -> str | None:
    """Amendments that helped go on a branch of their own, for the user to take or leave."""
    run_id, skills = scope.run.id, scope.run.journal.secrets.hide_in(scope.history.amended_skills)
    if not skills:
        return None
    files = {f"{REPOSITORY_FOLDER}/skills/{name}/SKILL.md": text for name, text in skills.items()}
    message = f"Amend graphlemon's skills: {', '.join(skills)}\n\nGraphlemon-Run: {run_id}"
    commit = await scope.mirror.with_files(
        scope.origin, files, message=message, author=scope.author, pin=f"{run_id}/:skills"
    )
    return await deliver_aside(scope, scope.mirror, commit, "skills")
