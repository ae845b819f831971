"""Where the rules fall short, an agent works out the commands, and running them decides."""

from collections.abc import AsyncIterator, Iterator

from pydantic import BaseModel

from graphlemon.engine.results import Rejected
from graphlemon.factory.artifacts import LearntCommands, as_check
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands.coverage import files_like_tests
from graphlemon.factory.commands.running import blocking, printed, run_tests
from graphlemon.factory.commands.shortfalls import why_no_start
from graphlemon.factory.outputs import Learnt, Measured
from graphlemon.factory.remembered_commands import remember
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.running_nodes import run_one
from graphlemon.project.guard.file_roles import is_test_code
from graphlemon.project.learning.agent_steps import with_agents
from graphlemon.project.learning.calls import follow
from graphlemon.project.learning.overrides import given_roles
from graphlemon.project.learning.purposes import Purpose
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import AGENT, Project, Step
from graphlemon.text import head

_MOST_SHOWN = 8


class Tried(BaseModel):
    """What the agent is told of the commands that fell short."""

    steps: list[dict[str, str]]
    problem: str
    failures: dict[str, str]
    skipped: list[str]
    output: str
    services_running: list[str]
    ci_steps_left_out: list[str]


class Inputs(BaseModel):
    repository: Tried


async def learn(scope: TaskScope) -> Learnt:
    try:
        inputs = Inputs(repository=_tried(scope))
        result = await run_one(scope.in_mirror(scope.base), "planner", "learner", inputs)
        answer = LearntCommands.model_validate(result.output)
    except Rejected as rejected:
        answer = LearntCommands(steps=[], reason=f"No answer of its own passed. {rejected}")
    project = await _merged(scope, answer)
    journal = scope.run.journal
    if not given_roles(scope.settings) & {"setup", "test"}:
        hidden = Project.model_validate(journal.secrets.hide_in(project.model_dump()))
        remember(journal.memos, str(journal.run.repo), hidden, scripted=journal.run.scripted)
    return Learnt(verdict="learnt" if project.test else "no_tests", project=project)


def _tried(scope: TaskScope) -> Tried:
    suite, shown = scope.baseline, {"role", "line", "folder", "source"}
    steps = [x for x in scope.project.steps if x.role != "format" and x.serves == "tests"]
    # One test stands for all that fail alike.
    failed = [*{str(suite.causes.get(x)): x for x in suite.having("failed")}.values()][:_MOST_SHOWN]
    return Tried(
        steps=[step.model_dump(include=shown) for step in steps],
        problem=scope.history.last(Measured).problem,
        failures={name: suite.messages.get(name, "") for name in failed},
        skipped=suite.having("skipped")[:_MOST_SHOWN],
        output=suite.output,
        services_running=[one.kind for one in scope.settings.services or ()],
        ci_steps_left_out=[str(one) for one in scope.project.not_run],
    )


async def _merged(scope: TaskScope, answer: LearntCommands) -> Project:
    project, tree = scope.project, await Tree.at(scope.mirror, scope.base)
    given, steps = given_roles(scope.settings), list[Step]()
    for one in (one for one in answer.steps if one.role not in given):
        calls = await follow(tree, one.folder, one.line)
        lines = tuple(line for call in calls for line in call.inner_lines())
        steps.append(Step(**one.model_dump(), source=AGENT, calls=lines))
    return with_agents(project, steps, head(answer.reason, 600))


async def check_commands(scope: TaskScope, output: LearntCommands) -> bool | str:
    """An answer stands only if its tests, from a fresh checkout, do better than the rules'."""
    if not output.steps:
        return True
    tree = await Tree.at(scope.mirror, scope.base)
    if objections := [one async for one in _objections(tree, output)]:
        return as_check(objections)
    project = await _merged(scope, output)
    scope = scope.on(scope.base).but(setup=project.setup)
    run = await run_tests(scope.child("tests"), project.test) if project.test else SuiteRun(code=0)
    if faults := list(_faults(project.test, scope.baseline, run)):
        return as_check([*faults, *[blocking(run.blocked)] * bool(run.blocked)])
    return await _reads_the_tests(scope, project.test, run)


async def _objections(tree: Tree, answer: LearntCommands) -> AsyncIterator[str]:
    for step in answer.steps:
        if not tree.has_folder(step.folder):
            yield f"There is no folder {step.folder!r}. Give its path from the root, with no './'."
        elif any(x.purpose is Purpose.PUBLISH for x in await follow(tree, step.folder, step.line)):
            yield f"`{step.line}` publishes or deploys something. Leave that out."


def _faults(command: str, before: SuiteRun, run: SuiteRun) -> Iterator[str]:
    old, new = len(before.having("passed")), len(run.having("passed"))
    if why := why_no_start(command, run):
        yield f"In a fresh checkout, {why}"
    elif not new and (run.code or before.tests or not before.code):
        yield f"No test is reported as passed. {printed(command, run)}"
    elif new and new <= old and not (before.code and not run.code and new == old):
        yield f"{new} tests pass, and {old} did already. If no more can, answer with no steps."
    elif len(run.tests or ()) < len(before.tests or ()) - len(before.unloaded):
        yield "Fewer tests are reported than before. Leave no test out, even if it fails."


async def _reads_the_tests(scope: TaskScope, command: str, run: SuiteRun) -> bool | str:
    """A line could print results of its own, so it must do worse once the tests are emptied."""
    files = [x for x in await files_like_tests(scope.mirror, scope.base) if is_test_code(x)]
    if not files:
        return True
    pin, emptied = f"{scope.run.id}/{scope.path}/:bare", dict.fromkeys(files, "")
    bare = await scope.mirror.with_files(
        scope.base, emptied, message="Empty the tests", author=scope.author, pin=pin
    )
    without = await run_tests(scope.child("without_tests").on(bare), command)
    if without.code == run.code and {*without.having("passed")} >= {*run.having("passed")}:
        return f"The same results are reported when {head(', '.join(files), 200)} are emptied."
    return True
