"""Runs a manifest's nodes, each as soon as its own dependencies have results."""

import asyncio
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from graphlemon import paths
from graphlemon.engine import parallel
from graphlemon.engine.joins import join
from graphlemon.engine.results import NodeFailed, Result, Stopped, digest, failures_of, stopped_by
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure, rule, supersede_earlier
from graphlemon.errors import BadInput
from graphlemon.graph.data import MAX_DEPTH, Json
from graphlemon.graph.expressions import ExpressionError, evaluate
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.references import reads
from graphlemon.graph.topology import dependencies, final_nodes, remaining_lengths, sketch
from graphlemon.journal import Status

Inputs = Mapping[str, Json]


async def run_graph(
    scope: Scope,
    manifest: Manifest,
    inputs: Inputs,
    *,
    nested: bool = False,
    own_inputs: Mapping[str, Inputs] | None = None,
    own_stores: Mapping[str, str] | None = None,
) -> Result:
    """Runs the nodes as children of `scope`. The inputs are already bound and checked.

    `own_inputs` gives a node, by its id, inputs in place of the graph's. They are in no
    fingerprint, so they must follow from `inputs`. `own_stores` likewise gives a node a store. It
    must hold that node's commit, and the graph's store must borrow from it.
    """
    if scope.depth > MAX_DEPTH:  # The checker cannot see this of plans that draw plans.
        raise BadInput(f"it nests graphs over the limit of {MAX_DEPTH} levels. Flatten it.")
    scope.run.size.expect(scope.path, len(manifest.nodes))
    if not nested:  # A nested graph is in the sketch of the one around it.
        scope.run.journal.note("graph_start", scope.path or None, nodes=sketch(manifest))
    if not (nested or scope.rights.confined):  # Stations and plans take agents' text as input.
        scope = scope.but(user_inputs=inputs)
    if manifest.closed:
        kept = {name: scope.names.get(name) for name in ("rejection", "rejected_output")}
        scope = replace(scope, names=kept, visible={})
    scope = replace(scope, folder=manifest.folder or scope.folder, depth=scope.depth + 1).seeing(
        inputs={**scope.names.get("inputs", {}), **inputs},
        run={"id": scope.run.id, "base": scope.run.base},
    )
    return await _GraphRun(scope, manifest, inputs, own_inputs or {}, own_stores or {}).run()


class _GraphRun:
    def __init__(
        self,
        scope: Scope,
        manifest: Manifest,
        inputs: Inputs,
        own_inputs: Mapping[str, Inputs],
        own_stores: Mapping[str, str],
    ) -> None:
        self.scope, self.manifest = scope, manifest
        self.own_inputs, self.own_stores = own_inputs, own_stores
        # The inputs of the graphs around this one are in its lineage already.
        self.digests = {name: digest(value) for name, value in inputs.items()}
        self.nodes = manifest.by_id
        self.needs = dependencies(manifest)
        self.lengths = remaining_lengths(manifest)
        self.missing = {name: len(needs) for name, needs in self.needs.items()}
        self.dependants: dict[str, list[str]] = {name: [] for name in self.nodes}
        for name, needs in self.needs.items():
            for need in needs:
                self.dependants[need].append(name)
        self.results: dict[str, Result] = {}
        self.visible = dict(scope.visible)
        self.stops: dict[str, Stopped] = {}
        self.tasks = asyncio.TaskGroup()
        self.ready: deque[str] = deque()
        self.running = 0

    async def run(self) -> Result:
        self._unblock()
        async with self.tasks:
            self._start(name for name, count in self.missing.items() if not count)
        failures = failures_of(self.results[name] for name in self.nodes if name in self.results)
        if self.stops:
            self._block_descendants()
            stops = [self.stops[name] for name in self.nodes if name in self.stops]
            raise stopped_by(stops, failures)
        finals = final_nodes(self.manifest)
        commit = await join(self.scope.child(":join"), [self.results[one].commit for one in finals])
        return Result(self._output(finals), commit, failures)

    def _start(self, ready: Iterable[str]) -> None:
        self.ready += sorted(ready, key=lambda name: -self.lengths[name])
        while self.ready and (not self.running or parallel.has_capacity()):
            self.running += 1
            parallel.start(self.tasks, self._run_one(self.nodes[self.ready.popleft()]))

    async def _run_one(self, node: Node) -> None:
        name = node.node_id
        try:
            result = await self.scope.run.run_node(await self._scope_of(node), node)
        except Stopped as stop:
            self.stops[name] = stop
        else:
            self.results[name] = self.visible[name] = result
            for dependant in self.dependants[name]:
                self.missing[dependant] -= 1
        self.running -= 1
        self._start(one for one in self.dependants[name] if not self.missing[one])

    async def _scope_of(self, node: Node) -> Scope:
        wanted = reads(node)
        upstream = {name: self.visible[name] for name in sorted(wanted.nodes)}
        inputs: Json = self.digests
        if wanted.inputs is not None:
            inputs = {name: inputs.get(name) for name in wanted.inputs}
        # The longest chain goes first.
        scope = self.scope.child(node.node_id).behind(-self.lengths[node.node_id])
        scope = scope.but(visible=upstream, names={**scope.names, **_readable(upstream)})
        if own := self.own_inputs.get(node.node_id):
            scope = scope.seeing(inputs={**scope.names["inputs"], **own})
        scope = scope.after({name: result.stamp for name, result in upstream.items()}, inputs)
        if scope.store is None:
            return scope
        if store := self.own_stores.get(node.node_id):
            scope = scope.but(store=store)
        commits = [self.results[name].commit for name in self.needs[node.node_id]]
        try:
            return scope.on(await join(scope.child(":merge"), commits))
        except NodeFailed as stop:
            supersede_earlier(scope)
            rule(scope, node.kind, Status.FAILED, event="node_failed", error=str(stop))
            raise

    def _unblock(self) -> None:
        """What blocked a node in an earlier pass gets another try in this one."""
        journal = self.scope.run.journal
        rulings = (journal.ruling(paths.child(self.scope.path, name)) for name in self.nodes)
        journal.supersede(one for one in rulings if one and one.status == Status.BLOCKED)

    def _block_descendants(self) -> None:
        causes = [(name, name) for name, stop in self.stops.items() if not stop.waits]
        blocked: set[str] = set()
        for name, cause in causes:
            for dependant in self.dependants[name]:
                if dependant not in blocked:
                    blocked.add(dependant)
                    causes.append((dependant, cause))
                    scope, kind = self.scope.child(dependant), self.nodes[dependant].kind
                    error = f"it needs '{cause}', which failed"
                    supersede_earlier(scope)
                    rule(scope, kind, Status.BLOCKED, event="node_blocked", error=error)

    def _output(self, finals: list[str]) -> Json:
        if not self.manifest.has("result"):
            return {name: self.results[name].output for name in finals}
        try:
            return evaluate(self.manifest.result, {**self.scope.names, **_readable(self.visible)})
        except ExpressionError as error:
            raise failure(self.scope, f"result: {error}", retry=False) from None


def _readable(results: Mapping[str, Result]) -> dict[str, Json]:
    """The names through which expressions read these nodes."""
    return {
        "nodes": {name: result.output for name, result in results.items()},
        "failures": {
            name: [{"path": path, "error": error} for path, error in result.failures]
            for name, result in results.items()
        },
    }
