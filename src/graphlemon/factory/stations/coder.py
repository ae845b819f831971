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
from graphlemon.factory.scope import RepositoryFacts, TaskScope
from graphlemon.factory.stations import feedback, migrations
from graphlemon.factory.stations.byproducts import rewritten_by_tests, tidied
from graphlemon.factory.stations.nodes import adapted, last_try, run_nodes, run_one
from graphlemon.graph.models import Node
from graphlemon.text import listed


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
        return await _alone(scope, "writer")
    station, scope = scope.task.stations["coder"], scope.in_mirror(scope.code)
    scope = replace(scope, rights=replace(scope.rights, rewritten=rewritten_by_tests(scope)))
    inputs = await _inputs(scope)
    try:
        drawn = await run_one(scope, station, "draw", inputs, ":draw")
    except Rejected as rejected:  # The design may be at fault, which is for the jury to say.
        return Coded(verdict="blocked", commit=scope.code, account=str(rejected), dropped=[])
    graph = CoderGraph.model_validate(drawn.output)
    inputs.modules = graph.modules(sdd)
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
    station, scope = scope.task.stations["coder"], scope.in_mirror(scope.code)
    work = run_nodes(scope, station, [station.by_id[name]], await _inputs(scope))
    return await _outcome(scope, [name], work)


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
        joined = await join(
            scope.child(":rejected"), [one.commit if one else None for one in tries]
        )
        commit, dropped = await tidied(scope, joined or scope.code)
        return Coded(verdict="blocked", commit=commit, account=str(rejected), dropped=dropped)
    answers = {
        name: Account.model_validate(result.output[name]) for name in writers if result.output[name]
    }
    stopped = {name: one for name, one in answers.items() if one.status != "done"}
    account = "\n".join(
        f"{name} ({one.status}): {one.summary}" for name, one in (stopped or answers).items()
    )
    commit, dropped = await tidied(scope, result.commit or scope.code)
    coded = partial(Coded, commit=commit, account=account, dropped=dropped)
    if stopped:
        return coded(verdict="blocked")
    # The Coder cannot know which paths are the Benchmark's, so it is the Benchmark that moves.
    if taken := await taken_paths(scope, commit):
        problem = f"The Coder and the Benchmark both made {listed(taken)}."
        return coded(verdict="clashed", problem=problem)
    return coded(verdict="built")
