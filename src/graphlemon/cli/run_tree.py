"""A run as a tree that its events keep up to date. An event costs the same in a run of any size."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from graphlemon import paths
from graphlemon.graph.data import Json
from graphlemon.journal import Event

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
_RUN_ENDS = ("run_done", "run_failed", "run_waiting", "run_interrupted", "run_cancelled")
_WORKERS = ("agent", "run", "call", "merge")


@dataclass(slots=True, eq=False)
class Branch:
    path: str
    name: str
    parent: "Branch | None"
    order: int
    kind: str = ""
    state: str = "pending"
    attempt: int = 0
    start: float | None = None
    end: float | None = None
    cost: float = 0.0
    """With all that is inside it."""
    counted: float = 0.0
    """What `cost` holds of the attempt under way."""
    remark: str = ""
    upset: bool = False
    """It did its job, and the news is bad: a gate that did not pass, say."""
    tolerated: bool = False
    checking: bool = False
    """It has no attempt under way, and only what is inside it keeps it running."""
    had_turn: bool = False
    """An item's clock starts with its first agent or command, and not while it waits for a slot."""
    workers: int = 0
    """The agents and commands at work, here or inside."""
    items: int | None = None
    inherited: int = 0
    """The items that an earlier pass finished."""
    labels: list[str | None] | None = None
    graph: Mapping[str, Json] | None = None
    """The sketch of its nested graph."""
    groups: dict[str, dict["Branch", None]] = field(default_factory=dict)
    """Its children by `group`, each in the order in which they came to it."""

    @property
    def group(self) -> str:
        # Thousands of items may have begun, of which all but a few wait for a slot.
        return "working" if self.workers else self.state

    @property
    def is_item(self) -> bool:
        return self.name.startswith("[")

    def within(self, *groups: str) -> Iterator["Branch"]:
        for group in groups or list(self.groups):
            yield from self.groups.get(group, ())

    def count(self, *groups: str) -> int:
        return sum(len(self.groups.get(group, ())) for group in groups)

    def lineage(self) -> Iterator["Branch"]:
        """Itself, and those around it from the nearest outwards."""
        branch: Branch | None = self
        while branch:
            yield branch
            branch = branch.parent


class Outline:
    def __init__(self) -> None:
        self.root = Branch("", "", None, 0, state="starting")
        self.at_work: dict[Branch, None] = {}
        self.run_id = ""
        self.opening: Json = {}
        """The data of the event with which the run's present owner began."""
        self._branches = {"": self.root}
        self._order = count(1)
        self._last_at = 0.0

    def take(self, event: Event) -> Branch:
        """Gives the branch that the event is about."""
        self.run_id, data = event.run_id, event.data or {}
        branch = self._branch(event.path or "")
        branch.kind = data.get("kind", branch.kind)
        if event.type in _ENDS:
            self._end(branch, event)
        elif event.type in _RUN_ENDS:
            self._settle(self.root, event.type.removeprefix("run_"), event.at)
        elif handler := _HANDLERS.get(event.type):
            handler(self, branch, event)
        self._last_at = event.at
        return branch

    def abandon(self) -> None:
        """Stops the clocks of a run whose owner was killed, which leaves no event."""
        if self.root.state == "running":
            self._settle(self.root, "interrupted", self._last_at)

    def charge(self, branch: Branch, so_far: float) -> None:
        """Takes in what the attempt under way has cost."""
        more, branch.counted = so_far - branch.counted, so_far
        if more:
            for one in branch.lineage():
                one.cost += more

    def _open(self, root: Branch, event: Event) -> None:
        self.abandon()
        root.state, root.start, root.end, root.remark = "running", event.at, None, ""
        self.opening = event.data

    def _queue(self, root: Branch, event: Event) -> None:
        root.state, root.start = "queued", None

    def _hold(self, root: Branch, event: Event) -> None:
        root.remark = event.data["error"]

    def _route(self, branch: Branch, event: Event) -> None:
        branch.remark = event.data["move"]

    def _graph(self, holder: Branch, event: Event) -> None:
        self._declare(holder, event.data["nodes"])
        self._work(holder, False)

    def _start(self, branch: Branch, event: Event) -> None:
        if branch.state == "done":  # A redo. Whatever of this still stands will send no event.
            if branch.items is not None:
                self._forget(list(branch.within()))
            if branch.kind == "station":
                self._forget([one for one in self.root.within() if one.order > branch.order])
        if branch.state != "running" or not branch.start:
            branch.start = event.at
        if branch.attempt != event.data["attempt"]:
            branch.attempt, branch.counted = event.data["attempt"], 0.0
        branch.end = None
        branch.remark, branch.upset, branch.checking, branch.tolerated = "", False, False, False
        self._move(branch, "running")
        self._work(branch, branch.kind in _WORKERS)
        for holder in list(branch.lineage())[1:-1]:
            self._work(holder, False)
            if holder.is_item and holder.workers and not holder.had_turn:
                holder.start, holder.had_turn = event.at, True
            if holder.state != "running":
                holder.start, holder.end, holder.checking = holder.start or event.at, None, True
                self._move(holder, "running")
        if branch.kind == "agent":
            self.root.remark = ""  # Any hold is over.

    def _fan_out(self, branch: Branch, event: Event) -> None:
        branch.items, branch.labels = event.data["items"], event.data.get("labels")
        self._work(branch, False)
        # An earlier pass may have had more items, and its failures get another try.
        kept = {paths.item("", index) for index in range(event.data["items"] * bool(branch.groups))}
        self._forget([one for one in branch.within() if one.name not in kept])
        for item in list(branch.within()):
            self._reset(item)
        branch.inherited = branch.count("done", "skipped", "failed")

    def _reject(self, branch: Branch, event: Event) -> None:
        branch.remark = f"rejected: {event.data['error']}"
        checks = [one for one in branch.within("done") if one.name.startswith(":verify")]
        for rejecting in checks[-1:]:
            rejecting.upset = True
        if branch.name.startswith("~"):
            self._settle(branch, "failed", event.at)
        else:
            branch.checking, branch.end = True, None
            self._move(branch, "running")

    def _end(self, branch: Branch, event: Event) -> None:
        state = _ENDS[event.type]
        branch.tolerated = event.type == "node_tolerated"
        if "cost_usd" in event.data:
            self.charge(branch, event.data["cost_usd"])
        if event.type == "node_prompted":
            branch.remark = "asks a question"
        elif state != "done" or branch.kind != "station":
            branch.remark = event.data.get("error") or ""
        self._settle(branch, state, event.at)
        # A check that breaks down stops its node, which has no event of its own to say so.
        while state not in ("done", "skipped") and branch.parent and branch.parent.checking:
            branch = branch.parent
            if not branch.count("working", "running"):
                self._settle(branch, state, event.at)

    def _settle(self, branch: Branch, state: str, at: float) -> None:
        for child in list(branch.within("working", "running")):
            self._settle(child, "interrupted" if state == "cancelled" else state, at)
        branch.end = at
        self._work(branch, False)
        self._move(branch, state)

    def _branch(self, path: str) -> Branch:
        if found := self._branches.get(path):
            return found
        outer = paths.parent(path)
        while outer not in self._branches:  # A step such as `:verify` in `:verify[0]` is no node.
            outer = paths.parent(outer)
        holder, name = self._branches[outer], path[len(outer) :].removeprefix("/")
        if holder.graph and name in holder.graph:
            self._declare(holder, holder.graph)
            return self._branches[path]
        return self._add(
            holder, path, name, holder.graph if name.startswith(paths.COPIES) else None
        )

    def _declare(self, holder: Branch, sketch: Mapping[str, Json]) -> None:
        for name, node in sketch.items():
            if (path := paths.child(holder.path, name)) not in self._branches:
                self._add(holder, path, name, node.get("graph")).kind = node["kind"]
            else:
                self._reset(self._branches[path])

    def _reset(self, branch: Branch) -> None:
        """A resume tries again whatever has no result."""
        if branch.state not in ("done", "skipped", "running") and not branch.tolerated:
            branch.remark, branch.start, branch.had_turn = "", None, False
            self._move(branch, "pending")

    def _add(self, holder: Branch, path: str, name: str, graph: Json) -> Branch:
        branch = self._branches[path] = Branch(path, name, holder, next(self._order), graph=graph)
        holder.groups.setdefault(branch.group, {})[branch] = None
        return branch

    def _forget(self, branches: list[Branch]) -> None:
        for branch in branches:
            self._forget(list(branch.within()))
            assert branch.parent is not None
            del self._branches[branch.path], branch.parent.groups[branch.group][branch]

    def _work(self, branch: Branch, working: bool) -> None:
        if working == (branch in self.at_work):
            return
        if working:
            self.at_work[branch] = None
        else:
            del self.at_work[branch]
        for one in branch.lineage():
            self._move(one, one.state, 1 if working else -1)

    def _move(self, branch: Branch, state: str, more_workers: int = 0) -> None:
        before = branch.group
        branch.state = state
        branch.workers += more_workers
        if branch.parent and branch.group != before:
            del branch.parent.groups[before][branch]
            branch.parent.groups.setdefault(branch.group, {})[branch] = None


_HANDLERS: dict[str, Callable[[Outline, Branch, Event], None]] = {
    "run_start": Outline._open,
    "run_resumed": Outline._open,
    "run_queued": Outline._queue,
    "run_held": Outline._hold,
    "task_moved": Outline._route,
    "graph_start": Outline._graph,
    "node_start": Outline._start,
    "node_fanned_out": Outline._fan_out,
    "node_rejected": Outline._reject,
}
