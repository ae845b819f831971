"""The Planner makes tasks of a backlog's parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from graphlemon.engine.call_functions import nesting
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.errors import BadInput
from graphlemon.factory.backlog.assembly import assembled
from graphlemon.factory.backlog.backlog import Backlog, Contents
from graphlemon.factory.backlog.division import Division, Inputs, shown
from graphlemon.factory.backlog.plan import BacklogPlan
from graphlemon.factory.task import function_named
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest
from graphlemon.graph.references import reads

_NODE = "backlog"
CHECK = "check_division"
"""The station calls it by this name. It needs a backlog, so no task's scope has it."""


@dataclass(frozen=True, kw_only=True)
class _PlanningScope(Scope):
    contents: Contents

    def function(self, target: str) -> Callable[..., Json]:
        return _check if function_named(target) == CHECK else super().function(target)


@nesting
async def _check(scope: _PlanningScope, output: Json) -> bool | str:
    try:
        assembled(scope.contents, Division.model_validate(output))
    except BadInput as mistakes:
        return str(mistakes)
    return True


async def plan(scope: Scope, backlog: Backlog) -> BacklogPlan:
    station = backlog.template.stations["planner"]
    nodes = [station.by_id[_NODE]]
    for node in nodes:  # The repository's station may add nodes for it to read.
        absent = reads(node).nodes - {one.node_id for one in nodes}
        nodes += [station.by_id[name] for name in sorted(absent)]
    manifest = Manifest(nodes=nodes, result=f"nodes.{_NODE}", folder=station.folder)
    confined = scope.but(rights=replace(scope.rights, confined=True))
    inner = _PlanningScope(**vars(confined), contents=backlog.contents)
    result = await run_graph(inner, manifest, Inputs(backlog=shown(backlog)).model_dump())
    return assembled(backlog.contents, Division.model_validate(result.output))
