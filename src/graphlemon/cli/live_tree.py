"""A run as a tree that its events keep up to date. An event costs the same in a run of any size."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from graphlemon import paths
from graphlemon.graph.data import Json
from graphlemon.journal import Event

Declared = Mapping[str, Json]
"""The nodes that a graph declares, by their names."""

_ENDS = {
    "node_completed": "done",
    "node_accepted": "done",
    "node_failed": "failed",
    "node_tolerated": "failed",
    "node_skipped": "skipped",
    "node_blocked": "blocked",
    "node_interrupted": "interrupted",
    **dict.fromkeys(("node_waiting", "node_asked", "node_prompted"), "waiting"),
}
_RUN_ENDS = {f"run_{end}": end for end in ("done", "failed", "waiting", "interrupted", "cancelled")}
_WORKERS = ("agent", "run", "call", "merge")


@dataclass(slots=True, eq=False)
class LiveNode:
    path: str
    name: str
    parent: "LiveNode | None"
    order: int
    kind: str = ""
    state: str = "pending"
    attempt: int = 0
    start: float | None = None
    end: float | None = None
    cost: float = 0.0
    """It includes the cost of all that is inside the node."""
    attempt_cost: float = 0.0
    remark: str = ""
    verdict: str = ""
    route: str = ""
    """The stage to which a station's verdict has sent the task back."""
    bad_verdict: bool = False
    """The node did its job and found fault, as a gate that did not pass has."""
    tolerated: bool = False
    checking: bool = False
    """It has no attempt under way, and only what is inside it keeps it running."""
    has_worked: bool = False
    """An item's clock starts with its first agent or command, and not while it waits for a slot."""
    workers: int = 0
    """How many agents and commands are at work, here or inside."""
    items: int | None = None
    first_item: int = 0
    items_done_earlier: int = 0
    labels: list[str | None] | None = None
    graph: Declared | None = None
    groups: dict[str, dict["LiveNode", None]] = field(default_factory=dict)
    """Its children by `group`, each in the order in which they came to it."""

    @property
    def group(self) -> str:
        # Thousands of items may have begun, of which all but a few wait for a slot.
        return "working" if self.workers else self.state

    @property
    def is_item(self) -> bool:
        return self.name.startswith("[")

    def children(self, *groups: str) -> Iterator["LiveNode"]:
        for group in groups or list(self.groups):
            yield from self.groups.get(group, ())

    def count(self, *groups: str) -> int:
        return sum(len(self.groups.get(group, ())) for group in groups)

    def lineage(self) -> Iterator["LiveNode"]:
        """Yields the node itself, and then its ancestors from the nearest outwards."""
        node: LiveNode | None = self
        while node:
            yield node
            node = node.parent


class LiveTree:
    def __init__(self) -> None:
        self.root = LiveNode("", "", None, 0, state="starting")
        self.at_work: dict[LiveNode, None] = {}
        self.run_id = ""
        self.opening: Mapping[str, Json] = {}
        """The data of the event with which the run's present owner began."""
        self._nodes = {"": self.root}
        self._order = count(1)
        self._last_at = 0.0

    def take(self, event: Event) -> LiveNode:
        """Updates the tree, and gives the node that the event is about."""
        self.run_id, data = event.run_id, event.data or {}
        node = self._node(event.path or "")
        node.kind = data.get("kind", node.kind)
        match event.type:
            case "run_start" | "run_resumed":
                self.abandon()
                node.state, node.start, node.end, node.remark = "running", event.at, None, ""
                self.opening = data
            case "run_queued":
                node.state, node.start = "queued", None
            case "run_held":
                node.remark = data["error"]
            case "task_moved":
                node.route = data["route"]
            case "side_moved":
                node.remark = data["move"] or node.remark
                self._add_cost(node, data["spent"] - node.cost)
            case "graph_start":
                self._declare(node, data["nodes"])
                self._set_working(node, False)
            case "node_start":
                self._start(node, event)
            case "node_fanned_out":
                self._fan_out(node, event)
            case "node_rejected":
                self._reject(node, event)
            case end if end in _ENDS:
                self._end(node, event)
            case end if end in _RUN_ENDS:
                self._settle(node, _RUN_ENDS[end], event.at)
        self._last_at = event.at
        return node

    def abandon(self) -> None:
        """Stops the clocks of a run whose owner was killed, which leaves no event."""
        if self.root.state == "running":
            self._settle(self.root, "interrupted", self._last_at)

    def charge(self, node: LiveNode, so_far: float) -> None:
        """Takes in what the attempt under way has cost."""
        more, node.attempt_cost = so_far - node.attempt_cost, so_far
        self._add_cost(node, more)

    def _add_cost(self, node: LiveNode, more: float) -> None:
        for one in node.lineage():
            one.cost += more

    def _start(self, node: LiveNode, event: Event) -> None:
        if node.state == "done":  # A redo. Whatever of this still stands will send no event.
            if node.items is not None:
                self._forget(list(node.children()))
            if node.kind == "station":
                self._forget([one for one in self.root.children() if one.order > node.order])
        if node.state != "running" or not node.start:
            node.start = event.at
        if node.attempt != event.data["attempt"]:
            node.attempt, node.attempt_cost = event.data["attempt"], 0.0
        node.end, node.remark, node.route = None, "", ""
        node.bad_verdict = node.checking = node.tolerated = False
        self._move(node, "running")
        self._set_working(node, node.kind in _WORKERS)
        for parent in list(node.lineage())[1:-1]:
            self._set_working(parent, False)
            if parent.is_item and parent.workers and not parent.has_worked:
                parent.start, parent.has_worked = event.at, True
            if parent.state != "running":
                parent.start, parent.end, parent.checking = parent.start or event.at, None, True
                self._move(parent, "running")
        if node.kind == "agent":
            self.root.remark = ""  # Any hold is over.

    def _fan_out(self, node: LiveNode, event: Event) -> None:
        node.items, node.labels = event.data["items"], event.data.get("labels")
        node.first_item = event.data.get("first", 0)
        self._set_working(node, False)
        # An earlier pass may have had more items, and its failures get another try.
        places = range(event.data["items"] * bool(node.groups))
        kept = {paths.item("", node.first_item + index) for index in places}
        self._forget([one for one in node.children() if one.name not in kept])
        for item in list(node.children()):
            self._reset(item)
        node.items_done_earlier = node.count("done", "skipped", "failed")

    def _reject(self, node: LiveNode, event: Event) -> None:
        node.remark = f"rejected: {event.data['error']}"
        checks = [one for one in node.children("done") if one.name.startswith(":verify")]
        for rejecting in checks[-1:]:
            rejecting.bad_verdict = True
        if node.name.startswith("~"):
            self._settle(node, "failed", event.at)
        else:
            node.checking, node.end = True, None
            self._move(node, "running")

    def _end(self, node: LiveNode, event: Event) -> None:
        state = _ENDS[event.type]
        node.tolerated = event.type == "node_tolerated"
        if "cost_usd" in event.data:
            self.charge(node, event.data["cost_usd"])
        if event.type == "node_prompted":
            node.remark = "asks a question"
        else:  # An error that it only passes on is shown where it arose.
            node.remark = "" if event.data.get("passed_on") else event.data.get("error") or ""
        self._settle(node, state, event.at)
        # A check that breaks down stops its node, which has no event of its own to say so.
        while state not in ("done", "skipped") and node.parent and node.parent.checking:
            node = node.parent
            if not node.count("working", "running"):
                self._settle(node, state, event.at)

    def _settle(self, node: LiveNode, state: str, at: float) -> None:
        for child in list(node.children("working", "running")):
            self._settle(child, "interrupted" if state == "cancelled" else state, at)
        node.end = at
        self._set_working(node, False)
        self._move(node, state)

    def _node(self, path: str) -> LiveNode:
        if found := self._nodes.get(path):
            return found
        outer = paths.parent(path)
        while outer not in self._nodes:  # A step such as `:verify` in `:verify[0]` is no node.
            outer = paths.parent(outer)
        parent, name = self._nodes[outer], path[len(outer) :].removeprefix("/")
        if parent.graph and name in parent.graph:
            self._declare(parent, parent.graph)
            return self._nodes[path]
        graph = parent.graph if name.startswith(paths.COPIES) else None
        return self._add(parent, path, name, graph)

    def _declare(self, parent: LiveNode, declared: Declared) -> None:
        for name, node in declared.items():
            if (path := paths.child(parent.path, name)) not in self._nodes:
                self._add(parent, path, name, node.get("graph")).kind = node["kind"]
            else:
                self._reset(self._nodes[path])

    def _reset(self, node: LiveNode) -> None:
        """A resume tries again whatever has no result."""
        if node.state not in ("done", "skipped", "running") and not node.tolerated:
            node.remark, node.start, node.has_worked = "", None, False
            self._move(node, "pending")

    def _add(self, parent: LiveNode, path: str, name: str, graph: Declared | None) -> LiveNode:
        node = self._nodes[path] = LiveNode(path, name, parent, next(self._order), graph=graph)
        parent.groups.setdefault(node.group, {})[node] = None
        return node

    def _forget(self, nodes: list[LiveNode]) -> None:
        for node in nodes:
            self._forget(list(node.children()))
            assert node.parent is not None
            del self._nodes[node.path], node.parent.groups[node.group][node]

    def _set_working(self, node: LiveNode, working: bool) -> None:
        if working == (node in self.at_work):
            return
        if working:
            self.at_work[node] = None
        else:
            del self.at_work[node]
        for one in node.lineage():
            self._move(one, one.state, 1 if working else -1)

    def _move(self, node: LiveNode, state: str, more_workers: int = 0) -> None:
        before = node.group
        node.state = state
        node.workers += more_workers
        if node.parent and node.group != before:
            del node.parent.groups[before][node]
            node.parent.groups.setdefault(node.group, {})[node] = None
