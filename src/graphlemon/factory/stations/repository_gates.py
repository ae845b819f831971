"""The gates that a repository adds to the Validator in its station's file."""

from collections.abc import Mapping, Sequence

from graphlemon import paths
from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.gates import all_gates
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.topology import final_nodes
from graphlemon.journal import Failure

_RUN_ALONE = ("fold_tests", "mender")
_STATUS = {
    **dict.fromkeys(("passed", "pass"), "passed"),
    **dict.fromkeys(("failed", "fail"), "failed"),
    **dict.fromkeys(("unverified", "inconclusive"), "unverified"),
}


def own_nodes(station: Manifest) -> list[Node]:
    ours = {*all_gates(), "gates_passed", "experiments", "review", "review_jury", *_RUN_ALONE}
    return [node for node in station.nodes if node.node_id not in ours]


def without_mending(station: Manifest) -> list[Node]:
    """Makes each added command fail if it changes a tracked file in its copy."""
    commands = [node for node in own_nodes(station) if node.run and not node.has("writes")]
    limits = {"writes": [], "strays": "drop"}
    nodes = [node for node in station.nodes if node.node_id not in _RUN_ALONE]
    return [node.model_copy(update=limits) if node in commands else node for node in nodes]


def own_gates(
    station: Manifest, path: str, outputs: Mapping[str, Json], failures: Sequence[Failure]
) -> dict[str, GateResult]:
    """Gives a result for each added node of the visit `path` that failed or gave a verdict."""
    gates, unread = {}, final_nodes(station)
    for node in own_nodes(station):
        name, output = node.node_id, outputs.get(node.node_id)
        inside = paths.child(path, name)
        errors = [one.error for one in failures if paths.is_within(one.path, inside)]
        if errors and output is None:
            status = "unverified" if node.on_error == "continue" else "failed"
            gates[name] = _gate(name, status, "\n".join(errors))
        elif said := _verdict(node, output, is_last=name in unread):
            fields = output.items() if isinstance(output, dict) else ()
            evidence = [f"{key}: {value}" for key, value in fields if value and key != "lines"]
            gates[name] = _gate(name, said, "\n".join(evidence))
    return gates


def _verdict(node: Node, output: Json, *, is_last: bool) -> str | None:
    """A truth that another node reads may be a condition, and so is no verdict."""
    if isinstance(output, dict):
        for key in ("status", "category", "verdict"):
            if status := _STATUS.get(str(output.get(key)).lower()):
                return status
        # A command that is here has exited with one of its `ok_codes`.
        output = output.get("passed", output.get("ok", node.kind == "run" or None))
    if is_last and isinstance(output, bool):
        return "passed" if output else "failed"
    return _STATUS.get(output.strip().lower()) if is_last and isinstance(output, str) else None


def _gate(name: str, status: str, evidence: str) -> GateResult:
    what = f"The repository's own gate '{name}'"
    seen = [Problem(summary="It said this.", evidence=evidence, sealed=True)] if evidence else []
    problems = [Problem(summary=f"{what} failed."), *seen] if status == "failed" else []
    doubts = [f"{what} gave no pass."] if status == "unverified" else []
    return GateResult.of(problems, doubts=doubts)
