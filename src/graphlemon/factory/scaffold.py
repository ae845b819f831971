"""A repository with no test runner gets one first, so that there is something to gate with."""

from graphlemon.engine.functions import nesting
from graphlemon.engine.results import Rejected
from graphlemon.engine.scope import Scope
from graphlemon.factory.artifacts import Scaffold
from graphlemon.factory.case import Case, case_of
from graphlemon.factory.gates.running import printed, run_tests
from graphlemon.factory.stations import run_one
from graphlemon.graph.data import Json


async def lay(scope: Scope, case: Case) -> Json:
    inputs = {"task": case.words, "repository": case.commands}
    scope = case.within(scope, case.mirror, case.base)
    try:
        result = await run_one(scope, case.task.stations["planner"], "scaffold", inputs, "writer")
    except Rejected as rejected:
        as_it_was = {"base": case.base, "commands": case.commands}
        return {"verdict": "stuck", "problem": str(rejected), **as_it_was}
    scaffold = Scaffold.model_validate(result.output)
    commands = _commands(case, scaffold)
    base = result.commit if commands["test"] else case.base
    return {**result.output, "verdict": "laid", "base": base, "commands": commands}


@nesting
async def check_scaffold(scope: Scope, output: Json) -> bool | str:
    commands = _commands(case_of(scope), Scaffold.model_validate(output))
    if not commands["test"]:
        return True
    run = await run_tests(scope.child("tests").set_up_by(commands["setup"]), commands["test"])
    if run.code == 0 and "passed" in (run.tests or {}).values():
        return True
    shown = printed(commands["test"], run)
    return f"In a fresh checkout the test command must report a test that passes, but {shown}"


def _commands(case: Case, scaffold: Scaffold) -> dict[str, str]:
    """The user's own commands win."""
    given = case.commands
    return {
        "setup": given["setup"] or scaffold.setup_command,
        "test": given["test"] or scaffold.test_command,
    }
