"""A repository with no test runner gets one first, so that there is something to gate with."""

from dataclasses import replace

from pydantic import BaseModel

from graphlemon.engine.results import Rejected
from graphlemon.factory.artifacts import Scaffold
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.commands.running import printed, run_check, run_tests
from graphlemon.factory.history import Visit
from graphlemon.factory.outputs import Commands, Scaffolded
from graphlemon.factory.scope import TaskScope, with_scaffold
from graphlemon.factory.stations.running_nodes import run_one


class Inputs(BaseModel):
    task: str
    repository: Commands


async def create(scope: TaskScope) -> Scaffolded:
    inputs = Inputs(task=scope.text, repository=_given(scope))
    try:
        result = await run_one(scope.in_mirror(scope.base), "planner", "scaffold", inputs, "writer")
    except Rejected as rejected:
        problem, base = str(rejected), scope.base
        return Scaffolded(verdict="stuck", problem=problem, base=base, commands=_given(scope))
    answer = Scaffold.model_validate(result.output)
    commands = _commands(scope, answer)
    base = scope.base
    if commands.test and result.commit:
        base = await _formatted(scope, commands, result.commit)
    return Scaffolded(
        verdict="laid", base=base, commands=commands, stack=answer.stack, title=answer.title
    )


async def check_scaffold(scope: TaskScope, output: Scaffold) -> bool | str:
    commands = _commands(scope, output)
    if not commands.test:
        return True
    place = scope.but(setup=with_scaffold(scope.project, commands).setup)
    run = await run_tests(place.child("tests"), commands.test)
    if run.code != 0 or not run.having("passed"):
        shown = printed(commands.test, run)
        return f"In a fresh checkout the test command must report a test that passes, but {shown}"
    assert scope.commit is not None
    place = place.on(await _formatted(scope, commands, scope.commit))
    # The baseline is measured on the scaffold, and would excuse what that breaks.
    for index, check in enumerate(scope.checks if scope.task.project else ()):
        ran = await run_check(place.child(f"check[{index}]"), check)
        if (
            ran.code
            and not (await run_check(place.child(f"at_base[{index}]").on(scope.base), check)).code
        ):
            return f"`{check}` passed before, and now fails:\n{ran.output}"
    return True


async def _formatted(scope: TaskScope, commands: Commands, commit: str) -> str:
    laid = Scaffolded(verdict="laid", base=scope.base, commands=commands)
    set_up = replace(scope, history=scope.history.then(Visit(scope.round, laid)))
    return await formatted(set_up, scope.mirror, scope.base, commit)


def _given(scope: TaskScope) -> Commands:
    return Commands(setup=scope.project.setup_of_tests, test=scope.project.test)


def _commands(scope: TaskScope, scaffold: Scaffold) -> Commands:
    """The user's own commands win."""
    setup, test = _given(scope).setup, _given(scope).test
    return Commands(setup=setup or scaffold.setup_command, test=test or scaffold.test_command)
