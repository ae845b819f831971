"""A repository with no test runner gets one first, so that there is something to gate with."""

from pydantic import BaseModel

from graphlemon.engine.results import Rejected
from graphlemon.factory.artifacts import Scaffold
from graphlemon.factory.commands.running import printed, run_tests
from graphlemon.factory.outputs import Commands, Scaffolded
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.running_nodes import run_one


class Inputs(BaseModel):
    task: str
    repository: Commands


async def create(scope: TaskScope) -> Scaffolded:
    inputs = Inputs(task=scope.text, repository=scope.commands)
    try:
        result = await run_one(scope.in_mirror(scope.base), "planner", "scaffold", inputs, "writer")
    except Rejected as rejected:
        problem, base = str(rejected), scope.base
        return Scaffolded(verdict="stuck", problem=problem, base=base, commands=scope.commands)
    answer = Scaffold.model_validate(result.output)
    commands = _commands(scope, answer)
    base = result.commit if commands.test and result.commit else scope.base
    return Scaffolded(
        verdict="laid", base=base, commands=commands, stack=answer.stack, title=answer.title
    )


async def check_scaffold(scope: TaskScope, output: Scaffold) -> bool | str:
    commands = _commands(scope, output)
    if not commands.test:
        return True
    run = await run_tests(scope.child("tests").but(setup=commands.setup), commands.test)
    if run.code == 0 and run.having("passed"):
        return True
    shown = printed(commands.test, run)
    return f"In a fresh checkout the test command must report a test that passes, but {shown}"


def _commands(scope: TaskScope, scaffold: Scaffold) -> Commands:
    """The user's own commands win."""
    setup, test = scope.commands.setup, scope.commands.test
    return Commands(setup=setup or scaffold.setup_command, test=test or scaffold.test_command)
