"""Landing: the validated tree, in tidy commits, on a branch of the user's repository."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from graphlemon.engine.results import Waiting
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.factory.benchmark import with_benchmark
from graphlemon.factory.case import Case
from graphlemon.factory.jury import amended_skills
from graphlemon.factory.shared_baselines import share_validated
from graphlemon.graph.data import Json
from graphlemon.jobs.delivery import branch_of, deliver, exported
from graphlemon.journal import Failure
from graphlemon.settings import REPOSITORY_FOLDER
from graphlemon.text import first_line, listed
from graphlemon.workspace import CannotCommit, Export, InTheWay, Store


async def land(scope: Scope, case: Case) -> Json:
    task, run_id, commit = case.task, scope.run.id, await tidy_commits(scope, case)
    export, branch = export_of(scope, case, case.sealed), task.branch
    if task.land == "pr":
        from graphlemon.factory.delivery import pull_requests
    with _waiting_for_the_user(scope):
        if not task.moves_a_branch:
            avoid = await pull_requests.remote_refs(case) if task.land == "pr" else []
            branch, commit = await deliver(export, commit, run_id, branch, avoid)
        else:
            commit = await exported(export, commit, run_id)
            if task.land == "pr":
                await pull_requests.catch_up_to_land(scope, case)
            if not await case.repository.advance(case.sealed, commit, branch, case.parent):
                return {"verdict": "behind"}
        await share_validated(scope, case)
        pull_request = None
        if task.land == "pr":
            pull_request = await pull_requests.publish(scope, case, branch, commit)
        return {
            "verdict": "landed",
            "branch": branch,
            "commit": commit,
            "words": case.words,
            "commands": case.commands,
            "pull_request": pull_request,
            "skills_branch": await _offer_skills(scope, case),
        }


async def set_aside(scope: Scope, case: Case, suffix: str) -> str:
    """Delivers the validated work on a side branch, and gives its name. Newer work moves it."""
    commit = await tidy_commits(scope, case)
    with _waiting_for_the_user(scope):
        return await deliver_aside(scope, case, case.sealed, commit, suffix)


async def deliver_aside(scope: Scope, case: Case, store: Store, commit: str, suffix: str) -> str:
    wanted = f"{branch_of(scope.run.id)}-{suffix}"
    branch, _ = await deliver(export_of(scope, case, store), commit, scope.run.id, wanted)
    return branch


def export_of(scope: Scope, case: Case, store: Store) -> Export:
    return Export(case.repository, store, case.origin, scope.run.journal.secrets)


@contextmanager
def _waiting_for_the_user(scope: Scope) -> Iterator[None]:
    try:
        yield
    except (InTheWay, CannotCommit) as error:
        why = scope.run.journal.secrets.hide(f"{error}\nThen resume.")
        raise Waiting(waits=[Failure(scope.path, why)]) from None


async def tidy_commits(scope: Scope, case: Case) -> str:
    """Any scaffold, the change and its acceptance tests. A redo makes the very same commits."""

    async def squash(commit: str, parent: str | None, title: str, summary: str = "") -> str:
        # Before it is wrapped, which could break a secret in two.
        title, summary = map(scope.run.journal.secrets.hide, (title, summary))
        lines = (textwrap.fill(line, 72, break_long_words=False) for line in summary.splitlines())
        parts = (first_line(title, 100), "\n".join(lines), f"Graphlemon-Run: {scope.run.id}")
        message, pin = "\n\n".join(filter(None, parts)), f"{scope.run.id}/:tidy/{commit}"
        return await case.sealed.squash(
            commit, parent, message=message, author=case.author, pin=pin
        )

    parent = case.parent
    if await case.mirror.changes(case.origin, case.base):
        parent = await squash(case.base, parent, case.latest("scaffold")["title"])
    change = await squash(case.code, parent, case.prd.title, case.prd.summary)
    commit = await with_benchmark(scope, case, change)
    validated = case.latest("validator")["commit"]
    if differing := await case.sealed.changes(validated, commit):
        names = listed([change.path for change in differing])
        raise failure(scope, f"The commit differs from what was tested, at {names}.", retry=False)
    return commit


async def _offer_skills(scope: Scope, case: Case) -> str | None:
    """Amendments that helped go on a branch of their own, for the user to take or leave."""
    run_id, skills = scope.run.id, scope.run.journal.secrets.hide_in(amended_skills(case))
    if not skills:
        return None
    files = {f"{REPOSITORY_FOLDER}/skills/{name}/SKILL.md": text for name, text in skills.items()}
    commit = await case.mirror.with_files(
        case.origin,
        files,
        message=f"Amend graphlemon's skills: {', '.join(skills)}\n\nGraphlemon-Run: {run_id}",
        author=case.author,
        pin=f"{run_id}/:skills",
    )
    return await deliver_aside(scope, case, case.mirror, commit, "skills")
