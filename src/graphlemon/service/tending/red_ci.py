"""A pull request whose CI fails gets one revision, for the jobs that do not fail on its base."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from graphlemon.api.revisions import prepare_revision
from graphlemon.errors import BadInput
from graphlemon.factory.red_jobs import RedCi, RedJob
from graphlemon.forge.checks import WORST_LAST, Check, worst_of_each
from graphlemon.forge.common import Forge
from graphlemon.forge.pulls import PullRequest
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets, secrets_at_hand, secrets_of_home
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.launching import NewRun
from graphlemon.runs.spec import Spec
from graphlemon.service.tending.ci_logs import excerpt
from graphlemon.settings import home_folder
from graphlemon.status.deliveries import last_revision
from graphlemon.text import first_line, head, listed
from graphlemon.workspace import Store
from graphlemon.workspace.remote import Remote

__all__ = ["RedCi", "find", "prepare"]

PATIENCE = timedelta(hours=1)
"""How long after a failure other jobs are waited for. One that waits for a person never ends."""
_MOST_JOBS, _MOST_LOGS, _LOG_CHARACTERS = 30, 6, 18_000
_COMMITS_BACK = 5
_EVENT = re.compile(r" \((push|pull_request\w*|merge_group|schedule|workflow_\w+)\)$")


async def find(forge: Forge, remote: Remote, pull: PullRequest) -> RedCi | None:
    """Gives None if nothing fails for the pull request's own work, or if it is too early to say."""
    checks, now = await forge.checks(pull.head), datetime.now(UTC)
    if not (red := own_failures(checks, {}, {}, now)):
        return None
    if (tip := await forge.tip(pull.base)) is None:
        return None
    await remote.base.obtain(tip)
    await remote.obtain(pull.head)
    git, names = remote.repository.git, {name_of(one) for one in red}
    if not (base := await git.text("merge-base", pull.head, tip, ok=(0, 1))):
        return None

    async def states(commit: str, among: Collection[str]) -> dict[str, str]:
        """Each job's nearest such state, since CI may skip a commit, or a job for its paths."""
        found: dict[str, str] = {}
        line = await git.text("rev-list", "--first-parent", f"-{_COMMITS_BACK}", commit)
        for one in (one for one in line.split() if names - found.keys()):
            theirs = worst_of_each(await forge.checks(one), name_of).items()
            found = {name: x.state for name, x in theirs if x.state in among} | found
        return found

    under = await states(base, WORST_LAST)
    newest = await states(tip, ("passed", "failed")) if tip != base else {}
    if not (red := own_failures(checks, under, newest, now)):
        return None
    return RedCi(commit=pull.head, base=base, jobs=await _with_logs(forge, remote, red))


def name_of(check: Check) -> str:
    """Without its event, and without whatever could make it more than a name in a prompt."""
    plain = re.sub(r"[^\w ()./:,+=-]", " ", _EVENT.sub("", check.name))
    return head(" ".join(plain.split()), 100) or "unnamed"


def own_failures(
    checks: Sequence[Check], under: Mapping[str, str], newest: Mapping[str, str], now: datetime
) -> list[Check]:
    """The failures to mend now, given the jobs' states at the merge base and at the base's tip."""
    jobs = worst_of_each(checks, name_of)
    failed = {name: one for name, one in jobs.items() if one.state == "failed"}
    own = [x for x in sorted(failed) if "failed" not in (under.get(x), newest.get(x))]
    states = [*(one.state for one in jobs.values()), *map(under.get, own)]
    red = [failed[name] for name in own]
    is_early = all(one.at and now - one.at < PATIENCE for one in red)
    return [] if is_early and "pending" in states else red


async def _with_logs(forge: Forge, remote: Remote, red: Sequence[Check]) -> list[RedJob]:
    """A matrix fails in one way many times, so each job gets a log before its variants do."""
    kinds = [name_of(one).partition(" (")[0] for one in red]
    ordered = [red[at] for at in sorted(range(len(red)), key=lambda x: kinds[:x].count(kinds[x]))]
    known = Secrets([*secrets_of_home(home_folder()).values, remote.token])
    share, jobs = _LOG_CHARACTERS // max(min(len(red), _MOST_LOGS), 2), list[RedJob]()
    for check in ordered[:_MOST_JOBS]:
        log = await forge.log_of(check) if len(jobs) < _MOST_LOGS else ""
        jobs.append(RedJob(name=name_of(check), log=excerpt(log, share, known)))
    return jobs


async def prepare(journal: Journal, task_id: str, run_id: str, red: RedCi) -> NewRun:
    """The revision that mends `red`. Raises `BadInput` if its branch is at another commit."""
    last = last_revision(journal, task_id)
    earlier = Spec.model_validate(journal.spec(last.id))
    text = f"Mend what fails in CI at {red.commit[:12]}: {listed([f'`{x}`' for x in red.names])}."
    new = await prepare_revision(
        journal, task_id, text, revision_id=run_id, script=earlier.script, flags={}, asked_by="ci"
    )
    spec, task = new.spec, new.spec.task
    assert spec.source is not None
    assert task is not None
    assert task.revises is not None
    if spec.source.base != red.commit:
        raise BadInput(
            f"CI failed at {red.commit[:12]}, and {task.branch} has newer commits. Push those, "
            "or take them off the branch."
        )
    repository, _ = await deployment_of(journal, last).delivered_to(
        journal.home, earlier, spec.settings
    )
    # The commit is in the mirror already, but its submodules and large files may not be.
    await Store(spec.source.mirror).take(repository, red.base, pin=f"{run_id}/:taken/{red.base}")
    jobs = secrets_at_hand(journal.home, spec.settings, spec.folder).hide_in(red.model_dump())
    red = RedCi.model_validate(jobs | {"gated": red.commit == last.commit})
    task = task.model_copy(update={"revises": task.revises.model_copy(update={"red_ci": red})})
    return new._replace(
        title=first_line(f"Mend CI: {listed(red.names)}"), spec=spec.replaced(task=task)
    )
