"""Landing: the validated tree, in tidy commits, on a branch of the user's repository."""

import textwrap

from graphlemon.engine.results import Waiting
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.factory.benchmark import with_benchmark
from graphlemon.factory.case import Case
from graphlemon.factory.jury import amended_skills
from graphlemon.graph.data import Json
from graphlemon.jobs.delivery import branch_of, deliver
from graphlemon.journal import Failure
from graphlemon.settings import REPOSITORY_FOLDER
from graphlemon.text import first_line, listed
from graphlemon.workspace import InTheWay


async def land(scope: Scope, case: Case) -> Json:
    task, run_id, commit = case.task, scope.run.id, await tidy_commits(scope, case)
    if not task.moves_a_branch:
        await deliver(case.repository, case.sealed, commit, run_id, task.branch)
    else:
        if task.land == "pr":
            from graphlemon.factory.pull_requests import catch_up_to_land

            await catch_up_to_land(scope, case)
        try:
            landed = await case.repository.advance(case.sealed, commit, task.branch, case.parent)
        except InTheWay as error:
            raise Waiting(waits=[Failure(scope.path, f"{error} Then resume.")]) from None
        if not landed:
            return {"verdict": "behind"}
    pull_request = None
    if task.land == "pr":
        from graphlemon.factory.pull_requests import publish

        pull_request = await publish(scope, case, commit)
    return {
        "verdict": "landed",
        "commit": commit,
        "words": case.words,
        "commands": case.commands,
        "pull_request": pull_request,
        "skills_branch": await _offer_skills(run_id, case),
    }


async def set_aside(scope: Scope, case: Case, suffix: str) -> str:
    """Delivers the validated work on a side branch, and gives its name. Newer work moves it."""
    branch = f"{branch_of(scope.run.id)}-{suffix}"
    commit = await tidy_commits(scope, case)
    await deliver(case.repository, case.sealed, commit, scope.run.id, branch)
    return branch


async def tidy_commits(scope: Scope, case: Case) -> str:
    """Any scaffold, the change and its acceptance tests. A redo makes the very same commits."""

    async def squash(commit: str, parent: str | None, title: str, summary: str = "") -> str:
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


async def _offer_skills(run_id: str, case: Case) -> str | None:
    """Amendments that helped go on a branch of their own, for the user to take or leave."""
    skills = amended_skills(case)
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
    branch = f"{branch_of(run_id)}-skills"
    await deliver(case.repository, case.mirror, commit, run_id, branch)
    return branch
