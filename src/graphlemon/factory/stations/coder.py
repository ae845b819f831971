"""The Coder. It works in the mirror, which never holds the Benchmark."""

from collections.abc import Awaitable
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from graphlemon.engine.joins import join
from graphlemon.engine.results import Rejected, Result
from graphlemon.factory.artifacts import Account, Prd, Sdd
from graphlemon.factory.benchmark_files import taken_paths
from graphlemon.factory.drawn_graphs import Assignment, CoderGraph, CoderNode
from graphlemon.factory.outputs import Coded
from graphlemon.factory.state import RepositoryFacts, TaskScope, TaskState
from graphlemon.factory.stations import feedback, migrations
from graphlemon.factory.stations.byproducts import byproducts, rewritten_by_tests
from graphlemon.factory.stations.nodes import adapted, last_try, run_nodes, run_one
from graphlemon.graph import globs
from graphlemon.graph.models import Node
from graphlemon.text import listed, printable
from graphlemon.workspace import trailers

# A new file by one of these names is scratch work, unless the plan or another file mentions it.
SCRATCH = (
    *("*.bak", "*.orig", "*.rej", "*.swp", "*.tmp", "*~", "nohup.out"),
    *("/*.log", "/scratch.*", "/scratch_*", "/scratch/", "/tmp/", "/tmp_*"),
    *("/junit.xml", "/coverage.xml", "/lcov.info", "/cover.out", "/coverage.out", "/htmlcov/"),
)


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
    state = scope.state
    if state.plan.sdd is None:
        return await _alone(scope, "writer")
    station, scope = state.task.stations["coder"], scope.in_mirror(state.code)
    scope = replace(scope, rights=replace(scope.rights, rewritten=rewritten_by_tests(state)))
    inputs = await _inputs(state)
    try:
        drawn = await run_one(scope, station, "draw", inputs, ":draw")
    except Rejected as rejected:  # The design may be at fault, which is for the jury to say.
        return Coded(verdict="blocked", commit=state.code, account=str(rejected), dropped=[])
    graph = CoderGraph.model_validate(drawn.output)
    inputs.modules = graph.modules(state.plan.sdd)
    modules = {name: one.model_dump() for name, one in inputs.modules.items()}
    own = {name: {"modules": modules | {"module": one}} for name, one in modules.items()}
    nodes = [_expanded(station.by_id["module"], node) for node in graph.nodes]
    nodes += [
        adapted(station.by_id["together"], "together", depends_on=[*modules]),
        station.by_id["integrator"],
    ]
    work = run_nodes(scope, station, nodes, inputs, own_inputs=own)
    return await _outcome(scope, [*modules, "integrator"], work)


async def fix(scope: TaskScope) -> Coded:
    return await _alone(scope, "fixer")


async def _alone(scope: TaskScope, name: str) -> Coded:
    station, scope = scope.state.task.stations["coder"], scope.in_mirror(scope.state.code)
    work = run_nodes(scope, station, [station.by_id[name]], await _inputs(scope.state))
    return await _outcome(scope, [name], work)


async def _inputs(state: TaskState) -> Inputs:
    return Inputs(
        task=state.text,
        repository=state.repository_facts,
        prd=state.prd,
        sdd=state.plan.sdd,
        feedback=await feedback.for_coder(state) if state.history.latest(Coded) else "",
    )


def _expanded(template: Node, drawn: CoderNode) -> Node:
    template = migrations.module_template(template, drawn.node_id)
    return adapted(template, drawn.node_id, model=drawn.model, depends_on=drawn.depends_on)


async def _outcome(scope: TaskScope, writers: list[str], work: Awaitable[Result]) -> Coded:
    state = scope.state
    try:
        result = await work
    except Rejected as rejected:  # Not a crash: the jury should see this work, and say why.
        tries = [last_try(scope, name) for name in writers]
        joined = await join(
            scope.child(":rejected"), [one.commit if one else None for one in tries]
        )
        commit, dropped = await _tidied(scope, joined or state.code)
        return Coded(verdict="blocked", commit=commit, account=str(rejected), dropped=dropped)
    answers = {
        name: Account.model_validate(result.output[name]) for name in writers if result.output[name]
    }
    stopped = {name: one for name, one in answers.items() if one.status != "done"}
    account = "\n".join(
        f"{name} ({one.status}): {one.summary}" for name, one in (stopped or answers).items()
    )
    commit, dropped = await _tidied(scope, result.commit or state.code)
    coded = partial(Coded, commit=commit, account=account, dropped=dropped)
    if stopped:
        return coded(verdict="blocked")
    # The Coder cannot know which paths are the Benchmark's, so it is the Benchmark that moves.
    if taken := await taken_paths(state, commit):
        problem = f"The Coder and the Benchmark both made {listed(taken)}."
        return coded(verdict="clashed", problem=problem)
    return coded(verdict="built")


async def _tidied(scope: TaskScope, commit: str) -> tuple[str, list[str]]:
    """The commit without what is not work, and the paths of all that has been left out."""
    state = scope.state
    left_out = await trailers.read(state.mirror.git, trailers.LEFT_OUT, state.code, commit)
    left_out -= {change.path for change in await state.mirror.changes(state.code, commit)}
    forced = await trailers.read(state.mirror.git, trailers.FORCED, state.base, commit)
    commit, scratch = await _without_scratch(scope, commit, forced)
    if made := await byproducts(scope, commit, forced):
        pin, message = f"{scope.run.id}/{scope.path}/:cleaned", "Drop what the tests made"
        commit = await state.mirror.overlay(
            commit, state.code, made, message=message, author=state.author, pin=pin
        )
    return commit, sorted(map(printable, {*left_out, *scratch, *made}))


async def _without_scratch(
    scope: TaskScope, commit: str, forced: set[str]
) -> tuple[str, list[str]]:
    state = scope.state
    added = [
        one.path for one in await state.mirror.changes(state.base, commit) if one.status == "A"
    ]
    wanted = f"{state.text} {state.plan.model_dump(include={'prd', 'sdd'})}"
    dropped = [
        path
        for path in added
        if globs.matches(path, SCRATCH)
        and path not in forced
        and path not in wanted
        and not await state.mirror.mentions(commit, path.rpartition("/")[2])
    ]
    if dropped:
        pin, message = f"{scope.run.id}/{scope.path}/:tidied", "Drop scratch files"
        commit = await state.mirror.overlay(
            commit, state.base, dropped, message=message, author=state.author, pin=pin
        )
    return commit, dropped
