"""A node's contract: its inputs, its output's schema, and where it may write."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace

from graphlemon.engine import node_digests
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import step
from graphlemon.errors import BadInput, Fault
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import evaluate, render_glob
from graphlemon.graph.models import Node
from graphlemon.graph.schemas import mismatch
from graphlemon.graph.values import MAX_WORK
from graphlemon.jobs.protocol import Outcome, WorktreeSpec
from graphlemon.journal import NodeRecord
from graphlemon.text import first_line, listed

KindWork = Callable[[Scope, Node, dict[str, Json]], Awaitable[Result]]


async def node_step(scope: Scope, node: Node, work: KindWork, *, timed: bool = True) -> Result:
    """Journals a kind's work, which holds no slot, and checks its inputs and its output.

    Args:
        scope: Where the node runs.
        node: The node. Its definition goes into the fingerprint.
        work: Takes the scope, the node and its evaluated inputs. A resume may not call it.
        timed: Whether the node's `timeout` applies to the work as a whole.
    """

    async def checked(row: NodeRecord) -> Result:
        return checked_output(node, await work(scope, node, checked_inputs(scope, node, row)))

    timeout = node.timeout_seconds if timed else None
    return await step(scope, node.kind, node_digests.body(node), checked, timeout=timeout)


def checked_inputs(scope: Scope, node: Node, row: NodeRecord) -> dict[str, Json]:
    """The node's `inputs`, evaluated, checked and noted on its row."""
    inputs, size = {}, 0
    for name, expr in node.inputs.items():
        inputs[name] = evaluate(expr, scope.names)
        if (size := size + len(json.dumps(inputs[name], ensure_ascii=False))) > MAX_WORK:
            raise BadInput(
                f"its inputs are over the limit of {MAX_WORK >> 20} MB. Pass on a file's name."
            )
    scope.run.size.add_value(scope.path, size)
    row.inputs = inputs or None
    if node.input_schema is not None and (why := mismatch(inputs, node.input_schema)):
        raise BadInput(f"its inputs do not match input_schema: {why}")
    return inputs


def checked_output(node: Node, result: Result) -> Result:
    if node.output_schema is not None and (why := mismatch(result.output, node.output_schema)):
        raise Fault(f"its output does not match output_schema: {why}")
    return result


def write_globs(scope: Scope, node: Node) -> tuple[str, ...]:
    if not isinstance(node.writes, str):
        return tuple(render_glob(glob, scope.names) for glob in node.writes or ())
    found = evaluate(node.writes, scope.names)
    if not (isinstance(found, list) and all(isinstance(glob, str) for glob in found)):
        raise BadInput(f"`writes: {node.writes}` must give a list of globs, but gave {found!r}.")
    return tuple(found)


def scope_of_children(scope: Scope, node: Node) -> Scope:
    """The scope of a node's children, which may write no more than it may."""
    if not node.has("writes"):
        return scope
    own = write_globs(scope, node)
    rights = replace(scope.rights, writes=(own, *scope.rights.writes))
    return replace(scope, rights=rights).after(own)


def worktree_spec(scope: Scope, node: Node) -> WorktreeSpec:
    spec = WorktreeSpec(scope.store, scope.commit, setup=scope.setup)
    if not node.has("writes"):
        return spec
    subject = first_line(node.description or f"Run {scope.path}")
    message = f"{subject}\n\nGraphlemon-Run: {scope.run.id}\nGraphlemon-Node: {scope.path}\n"
    writes = (write_globs(scope, node), *scope.rights.writes)
    return replace(spec, writes=writes, parent=scope.parent, message=message)


def job_result(
    scope: Scope, node: Node, spec: WorktreeSpec, outcome: Outcome, output: Json
) -> Result:
    """A job's result, marked as rejected if the job changed what it may not."""
    strays = [path for path in outcome.changed_outside if path not in scope.rights.rewritten]
    strays += () if node.strays == "drop" else outcome.added_outside
    rejection = None
    if strays:
        allowed = " and within ".join(listed(one, 20) or "nothing" for one in spec.writes)
        rejection = (
            f"It changed files outside its `writes`, and those changes were undone: "
            f"{listed(strays)}. It may change only: {allowed}."
        )
        if outcome.submodules:
            rejection += f" No `writes` reaches into a submodule: {listed(outcome.submodules)}."
    rejection = " ".join(filter(None, [rejection, outcome.objection])) or None
    return checked_output(node, Result(output, outcome.commit, rejection=rejection))
