"""A station's manifest: the factory's wiring, then the bundled file, then the repository's."""

from pathlib import Path

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.factory.stations.jury import CATEGORIES
from graphlemon.factory.stations.wiring import WIRING, NodeData, Wiring
from graphlemon.factory.task import function_named
from graphlemon.graph.documents import read_data
from graphlemon.graph.loader import load_data
from graphlemon.graph.models import KINDS, Manifest
from graphlemon.graph.schemas import Generated
from graphlemon.library import Library, station_files


def load_stations(project: Path, library: Library) -> dict[str, Manifest]:
    files = station_files(project)
    if unknown := sorted(files.keys() - WIRING.keys()):
        raise BadInput(
            f"{files[unknown[0]][0]}: there is no such station. They are: {', '.join(WIRING)}."
        )
    stations = {name: _load(files[name], wiring, library) for name, wiring in WIRING.items()}
    jury = stations["jury"].by_id["root_cause"].jury
    if jury and (unknown := sorted({*jury.categories} - {*CATEGORIES})):
        raise BadInput(
            f"{files['jury'][-1]}: no route follows the root cause '{unknown[0]}'. Keep "
            f"`categories` among: {', '.join(CATEGORIES)}."
        )
    return stations


def _load(files: list[Path], wiring: Wiring, library: Library) -> Manifest:
    data: dict[str, object] = {}
    nodes = {str(node["node_id"]): node for node in wiring.nodes}
    for file in files:
        given = read_data(file) or {}
        for name, node in _nodes_in(file, given).items():
            if name not in nodes and not node.keys() & KINDS:
                raise BadInput(
                    f"{file}: this station has no node '{name}'.{did_you_mean(name, nodes)} To add "
                    "one, give it a kind, such as `run` or `agent`."
                )
            nodes[name] = overridden(nodes.get(name, {}), node)
        data |= given
    data["inputs"] = {name: {} for name in wiring.inputs.model_fields}
    data["nodes"] = [_wired(node, name, wiring) for name, node in nodes.items()]
    return load_data(data, library.known, file=str(files[-1]), folder=files[-1].parent).require()


def _nodes_in(file: Path, data: object) -> dict[str, NodeData]:
    nodes = (data.get("nodes") or []) if isinstance(data, dict) else None
    if not isinstance(nodes, list):
        raise BadInput(f"{file}: a station's file is a mapping, whose `nodes` is a list.")
    found: dict[str, NodeData] = {}
    for number, node in enumerate(nodes, 1):
        name = node.get("node_id") if isinstance(node, dict) else None
        if not isinstance(name, str):
            raise BadInput(f"{file}: node {number} has no `node_id`. Say which node it changes.")
        if name in found:
            raise BadInput(f"{file}: the node '{name}' is there twice. Make one of the two.")
        is_ours = _calls_the_factory(node)  # The wiring says what such a node calls.
        found[name] = {key: node[key] for key in node if key != "call" or not is_ours}
    return found


def overridden(node: NodeData, changes: NodeData) -> NodeData:
    """The node with each key that `changes` names replaced, or removed if that is null.

    `inputs`, `env` and `jury` are changed key by key. A change of kind replaces the whole node.
    """
    if (changes.keys() & KINDS) - node.keys():
        return changes
    merged = {**node, **changes}
    for key in ("inputs", "env", "jury"):
        old, new = node.get(key), changes.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            # A jury is seated by one of these two keys.
            unseated = {"perspectives": None} if key == "jury" and "jurors" in new else {}
            merged[key] = _without_nulls(old | unseated | new)
    return _without_nulls(merged)


def _wired(node: NodeData, name: str, wiring: Wiring) -> NodeData:
    """The factory's schema and check hold whatever a file says."""
    wired = dict(node)
    if answer := wiring.answers.get(name):
        wired["output_schema"] = Generated(answer.model_json_schema())
    if (check := wiring.checks.get(name)) and isinstance(others := node.get("verify", []), list):
        wired["verify"] = [check, *(one for one in others if not _calls_the_factory(one))]
    return wired


def _calls_the_factory(node: object) -> bool:
    return isinstance(node, dict) and function_named(str(node.get("call"))) is not None


def _without_nulls(node: NodeData) -> NodeData:
    return {key: value for key, value in node.items() if value is not None}
