"""A station's manifest: the factory's wiring, then the bundled file, then the repository's."""

from collections.abc import Collection
from pathlib import Path

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.factory.gates import all_gates
from graphlemon.factory.stations.jury import CATEGORIES
from graphlemon.factory.stations.wiring import WIRING, NodeData, Wiring
from graphlemon.factory.task import function_named
from graphlemon.graph.documents import read_document
from graphlemon.graph.loader import load_data
from graphlemon.graph.models import KINDS, Manifest
from graphlemon.graph.problems import Mark
from graphlemon.graph.schemas import Generated
from graphlemon.graph.topology import final_nodes
from graphlemon.library import Library, station_files


def load_stations(project: Path, library: Library) -> dict[str, Manifest]:
    files = station_files(project)
    if unknown := sorted(files.keys() - WIRING.keys()):
        raise BadInput(
            f"{files[unknown[0]][0]}: there is no such station. They are: {', '.join(WIRING)}."
        )
    return {name: _load(name, files[name], library) for name in WIRING}


def _load(station: str, files: list[Path], library: Library) -> Manifest:
    wiring, data = WIRING[station], dict[str, object]()
    added: dict[str, str] = {}  # The repository's own nodes, each with its file and line.
    nodes = {str(node["node_id"]): node for node in wiring.nodes}
    for file in files:
        document = read_document(file)
        given, marks = _nodes_in(file, document.data or {}), dict[str, Mark]()
        for index, (name, node) in enumerate(given.items()):
            marks[name] = document.mark(("nodes", index))
            place = f"{file}:{marks[name].line}"
            if mistake := _mistake(station, name, node, nodes):
                raise BadInput(f"{place}: {mistake}")
            if name not in nodes and file != files[0]:
                added[name] = place
            nodes[name] = overridden(nodes.get(name, {}), node)
        data |= document.data or {}
    data["inputs"] = {name: {} for model in wiring.inputs for name in model.model_fields}
    data["nodes"] = [_wired(node, name, wiring) for name, node in nodes.items()]
    # Problems point into the last file, since the bundled one has none.
    lines = Mark(1, {index: marks[name] for index, name in enumerate(nodes) if name in marks})
    manifest = load_data(
        data, library.known, file=str(file), folder=file.parent, marks=Mark(1, {"nodes": lines})
    ).require()
    if station != "validator" and (unread := [x for x in final_nodes(manifest) if x in added]):
        name, hint = unread[0], did_you_mean(unread[0], nodes.keys() - added.keys())
        raise BadInput(
            f"{added[name]}: no node reads '{name}', so it would never run.{hint} "
            "Name it in another's `inputs`, or if it is a gate, move it to validator.yaml."
        )
    return manifest


def _mistake(station: str, name: str, node: NodeData, known: Collection[str]) -> str | None:
    has_kind, jury = node.keys() & KINDS, node.get("jury")
    if name not in known and not has_kind:
        hint = did_you_mean(name, known)
        return f"there is no node '{name}'.{hint} To add one, give it a kind, such as `run`."
    if station == "validator" and name in all_gates() and has_kind:
        return f"'{name}' is one of the factory's gates. Give your node another name."
    categories = jury.get("categories") if name == "root_cause" and isinstance(jury, dict) else None
    if isinstance(categories, list) and any(one not in CATEGORIES for one in categories):
        return f"no route follows such a root cause. Keep to: {', '.join(CATEGORIES)}."
    return None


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
    wired = {**node, "role": node.get("role") or wiring.roles.get(name, wiring.role)}
    if (vote := wiring.votes.get(name)) and isinstance(jury := node.get("jury"), dict):
        wired["jury"] = jury | {"juror_schema": Generated(vote.model_json_schema())}
    elif answer := wiring.answers.get(name):
        wired["output_schema"] = Generated(answer.model_json_schema())
    if (check := wiring.checks.get(name)) and isinstance(others := node.get("verify", []), list):
        wired["verify"] = [check, *(one for one in others if not _calls_the_factory(one))]
    return wired


def _calls_the_factory(node: object) -> bool:
    return isinstance(node, dict) and function_named(str(node.get("call"))) is not None


def _without_nulls(node: NodeData) -> NodeData:
    return {key: value for key, value in node.items() if value is not None}
