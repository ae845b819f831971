"""Landing: the validated tree, in tidy commits, on a branch of the user's repository."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from graphlemon.engine.results import Waiting
from graphlemon.engine.steps import failure
from graphlemon.factory.commands.shared_baselines import share_validated
from graphlemon.factory.outputs import Landed, Scaffolded
from graphlemon.factory.readiness import validation
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.delivery import branch_of, deliver, exported
from graphlemon.journal import Failure
from graphlemon.settings import REPOSITORY_FOLDER
from graphlemon.text import first_line
from graphlemon.workspace import CannotCommit, Export, InTheWay, Store


async def land(scope: TaskScope) -> Landed:
    task, run_id, commit = scope.task, scope.run.id, await tidy_commits(scope)
    export, branch = await _export(scope, scope.sealed), task.branch
    if task.land == "pr":
        from graphlemon.factory.delivery import pull_requests
    with _waiting_for_the_user(scope):
        if not task.moves_a_branch:
            avoid = await pull_requests.remote_refs(scope) if task.land == "pr" else []
            branch, commit = await deliver(export, commit, run_id, branch, avoid)
        else:
            commit = await exported(export, commit, run_id)
            if task.land == "pr":
                await pull_requests.catch_up_to_land(scope)
            if not await scope.repository.advance(scope.sealed, commit, branch, scope.first_parent):
                return Landed(verdict="behind")
        await share_validated(scope)
        pull_request = None
        if task.land == "pr":
            pull_request = await pull_requests.publish(scope, branch, commit)
        return Landed(
            verdict="landed",
            branch=branch,
            commit=commit,
            words=scope.text,
            commands=scope.commands,
            project=scope.whole_project,
            pull_request=pull_request,
            skills_branch=await _offer_skills(scope),
        )


async def set_aside(scope: TaskScope, suffix: str) -> str:
    """Delivers the validated work on a side branch, and gives its name. Newer work moves it."""
    commit = await tidy_commits(scope)
    with _waiting_for_the_user(scope):
        return await deliver_aside(scope, scope.sealed, commit, suffix)


async def deliver_aside(scope: TaskScope, store: Store, commit: str, suffix: str) -> str:
    wanted = f"{branch_of(scope.run.id)}-{suffix}"
    branch, _ = await deliver(await _export(scope, store), commit, scope.run.id, wanted)
    return branch


async def _export(scope: TaskScope, store: Store) -> Export:
    """Every commit that a task delivers passes through this, so each meets the rules."""
    return replace(scope.export_of(store), reworded=(await scope.commit_rules()).message)


@contextmanager
def _waiting_for_the_user(scope: TaskScope) -> Iterator[None]:
    try:
        yield
    except (InTheWay, CannotCommit) as error:
        why = scope.hide(f"{error}\nThen resume.")
        raise Waiting(waits=[Failure(scope.path, why)]) from None


async def tidy_commits(scope: TaskScope) -> str:
    """Commits any scaffold, and then the tree that passed. A redo makes the same commits."""
    validated = validation(scope.history)
    # A tree from another origin would silently undo what has reached the branch since.
    if not (
        validated
        and validated.verdict == "passed"
        and not await scope.sealed.git.text("rev-list", "-1", scope.origin, f"^{validated.commit}")
    ):
        raise failure(scope, f"The work has not passed on {scope.origin[:12]}.", retry=False)

    async def squash(commit: str, parent: str | None, title: str, summary: str = "") -> str:
        # Before it is wrapped, which could break a secret in two.
        title, summary = map(scope.hide, (title, summary))
        lines = (textwrap.fill(line, 72, break_long_words=False) for line in summary.splitlines())
        parts = (first_line(title, 100), "\n".join(lines), f"Graphlemon-Run: {scope.run.id}")
        message, pin = "\n\n".join(filter(None, parts)), f"{scope.run.id}/:tidy/{commit}"
        return await scope.sealed.squash(
            commit, parent, message=message, author=scope.author, pin=pin
        )

    parent = scope.first_parent
    if await scope.mirror.changes(scope.origin, scope.base):
        parent = await squash(scope.base, parent, scope.history.last(Scaffolded).title)
    return await squash(validated.commit, parent, scope.prd.title, scope.prd.summary)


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
