"""The Coder and its quick tests. It works in the mirror, which never holds the Benchmark."""

from collections.abc import Awaitable
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from graphlemon.engine.joins import join
from graphlemon.engine.results import Rejected, Result
from graphlemon.factory.artifacts import Account, Prd, Sdd, as_check
from graphlemon.factory.benchmark_files import taken_paths
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.commands.reruns import REGRESSIONS, explain
from graphlemon.factory.commands.running import among, blocking, printed
from graphlemon.factory.commands.service_waits import run_tests_or_wait
from graphlemon.factory.drawn_graphs import Assignment, CoderGraph, CoderNode
from graphlemon.factory.outputs import Coded
from graphlemon.factory.scope import RepositoryFacts, TaskScope
from graphlemon.factory.stations import feedback, migrations
from graphlemon.factory.stations.running_nodes import adapted, last_try, run_nodes, run_one
from graphlemon.factory.stations.scratch_files import rewritten_by_tests, tidied
from graphlemon.graph.models import Node
from graphlemon.text import listed

_MOST_SHOWN = 10
_NO_CHANGE = "Nothing was changed, and no failing test shows that a change is needed."


class Inputs(BaseModel):
    task: str
    repository: RepositoryFacts
    prd: Prd
    sdd: Sdd | None
    modules: dict[str, Assignment] = {}
    """The drawn graph's modules by name. Each module's node also sees its own as `module`."""
    feedback: str
    """Why the last round failed. It is empty in the first."""


async def build(scope: TaskScope) -> Coded:
    if (sdd := scope.plan.sdd) is None:
        return await work_alone(scope, "writer")
    station, scope = scope.task.stations["coder"], scope.in_mirror(scope.code)
    scope = replace(scope, rights=replace(scope.rights, rewritten=rewritten_by_tests(scope)))
    inputs = await _inputs(scope)
    try:
        graph = await _draw(scope, sdd, inputs)
    except Rejected as rejected:  # The design may be at fault, which is for the jury to say.
        return Coded(verdict="blocked", commit=scope.code, account=str(rejected), dropped=[])
    inputs.modules = graph.modules(sdd)
    modules = {name: one.model_dump() for name, one in inputs.modules.items()}
    own = {name: {"modules": modules | {"module": one}} for name, one in modules.items()}
    nodes = [_expanded(station.by_id["module"], node) for node in graph.nodes]
    together = adapted(station.by_id["together"], "together", depends_on=[*modules])
    nodes += [together, station.by_id["integrator"]]
    work = run_nodes(scope, "coder", nodes, inputs, own_inputs=own)
    return await _outcome(scope, [*modules, "integrator"], work)


async def _draw(scope: TaskScope, sdd: Sdd, inputs: Inputs) -> CoderGraph:
    if len(sdd.modules) == 1 and not migrations.has_drawn(scope):
        return CoderGraph.of_one(sdd.modules[0])
    drawn = await run_one(scope, "coder", "draw", inputs, ":draw")
    return CoderGraph.model_validate(drawn.output)


async def work_alone(scope: TaskScope, name: str) -> Coded:
    """Has one agent do it all: the writer of a small task, or the fixer."""
    scope = scope.in_mirror(scope.code)
    return await _outcome(scope, [name], run_nodes(scope, "coder", [name], await _inputs(scope)))


async def _inputs(scope: TaskScope) -> Inputs:
    return Inputs(
        task=scope.text,
        repository=scope.repository_facts,
        prd=scope.prd,
        sdd=scope.plan.sdd,
        feedback=await feedback.for_coder(scope) if scope.history.latest(Coded) else "",
    )


def _expanded(template: Node, drawn: CoderNode) -> Node:
    template = migrations.module_template(template, drawn.node_id)
    return adapted(template, drawn.node_id, model=drawn.model, depends_on=drawn.depends_on)


async def _outcome(scope: TaskScope, writers: list[str], work: Awaitable[Result]) -> Coded:
    try:
        result = await work
    except Rejected as rejected:  # Not a crash: the jury should see this work, and say why.
        tries = [last_try(scope, name) for name in writers]
        commits = [one.commit if one else None for one in tries]
        joined = await join(scope.child(":rejected"), commits)
        commit, dropped = await tidied(scope, joined or scope.code)
        return Coded(verdict="blocked", commit=commit, account=str(rejected), dropped=dropped)
    given = {name: output for name in writers if (output := result.output[name])}
    answers = {name: Account.model_validate(output) for name, output in given.items()}
    stopped = {name: one for name, one in answers.items() if one.status != "done"}
    told = (stopped or answers).items()
    account = "\n".join(f"{name} ({one.status}): {one.summary}" for name, one in told)
    commit, dropped = await tidied(scope, result.commit or scope.code)
    if not stopped:
        commit = await formatted(scope, scope.mirror, scope.base, commit)
    caveats = [caveat for one in answers.values() for caveat in one.caveats]
    coded = partial(Coded, commit=commit, account=account, dropped=dropped, caveats=caveats)
    if stopped:
        return coded(verdict="blocked")
    is_shown_missing = any(not one.unchanged for one in scope.prd.proved_by("test"))
    if not (is_shown_missing or await scope.mirror.changes(scope.base, commit)):
        return coded(verdict="blocked", problem=_NO_CHANGE)
    # The Coder cannot know which paths are the Benchmark's, so it is the Benchmark that moves.
    if taken := await taken_paths(scope, commit):
        problem = f"The Coder and the Benchmark both made {listed(taken)}."
        return coded(verdict="clashed", problem=problem)
    return coded(verdict="built")


async def check_module(scope: TaskScope, command: str) -> bool | str:
    """Reads a module's quick test command against the baseline."""
    return as_check(await _faults(scope, command))


async def run_together(scope: TaskScope, modules: dict[str, Assignment]) -> list[str]:
    """What fails once the modules are merged."""
    commands = dict.fromkeys(module.test_command for module in modules.values())
    faults = []
    for index, command in enumerate(commands if len(modules) > 1 else ()):
        faults += await _faults(scope.child(f"module[{index}]"), command)
    return faults


async def _faults(scope: TaskScope, command: str) -> list[str]:
    if not command.strip():
        return []
    run = await run_tests_or_wait(scope, command)
    blocked = [blocking(run.blocked)] if run.blocked else []
    if not run.having("failed"):
        return [printed(command, run), *blocked] if run.code else []
    # A superseded test may be another module's to update. The Validator holds the whole to it.
    old, prd = scope.baseline.having("failed"), scope.prd
    new = [x for x in run.having("failed") if x not in old and not among(x, prd.superseded_tests)]
    kinds = await explain(scope, command, run, new)
    real = [name for name in new if kinds[name] in REGRESSIONS]
    shown = [f"`{command}`: {x} fails.\n{run.messages.get(x, '')}" for x in real[:_MOST_SHOWN]]
    return shown and shown + blocked
