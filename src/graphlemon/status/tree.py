"""The dashboard's tree: all of a run's nodes in order, with those that have yet to start."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from graphlemon import paths
from graphlemon.factory.gates import gate_titles
from graphlemon.factory.history import Visit
from graphlemon.factory.outputs import Validated
from graphlemon.factory.routes import new_round_after
from graphlemon.graph.data import Json
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import RULING, Event, Journal, NodeRecord, RunRecord, Status
from graphlemon.journal.browsing import Span
from graphlemon.status.attempt_logs import latest_activity
from graphlemon.status.board import cards
from graphlemon.status.details import is_rejected
from graphlemon.status.next_steps import HomeStatus
from graphlemon.status.run_secrets import secrets_of
from graphlemon.text import head

_IN_TURN = re.compile(r"~|@|:verify|:draw|:question|:resolve")
_INDEX = re.compile(r"\[(\d+)\]")
_STRUCTURE_EVENTS = ("graph_start", "node_fanned_out")
_CONTAINERS = ("station", "graph", "plan", "jury", "ask")
_MOST_ACTIVITIES = 64


@dataclass(slots=True, eq=False)
class TreeNode:
    path: str
    name: str
    """What the path adds to that of the node around it."""
    kind: str
    status: str = Status.PENDING
    start: float | None = None
    end: float | None = None
    cost: float = 0.0
    """It includes the cost of all that is inside the node."""
    children: list["TreeNode"] = field(default_factory=list)
    needs: list["TreeNode"] = field(default_factory=list)
    graph_began: float | None = None
    """When the graph that declares it began. No graph declares an item, a check or a juror."""
    facts: dict[str, Json] = field(default_factory=dict)

    def flattened(self, parent: "TreeNode | None" = None) -> Iterator[Json]:
        """Yields the node and all inside it. Empty fields are left out, as there may be many."""
        data = {"path": self.path, "name": self.name, "kind": self.kind, "status": self.status}
        more = {"start": self.start, "end": self.end, "cost": round(self.cost, 6), **self.facts}
        more["needs"] = [need.path for need in self.needs]
        inside = {"parent": parent.path} if parent else {}
        yield data | inside | {key: value for key, value in more.items() if value}
        for child in self.children:
            yield from child.flattened(self)


def tree(journal: Journal, run_id: str) -> Json:
    seq, run = journal.browsing.last_seq(), journal.run(run_id)
    root = _Builder(journal, run).root()
    _mark_critical(root)
    whole = {
        "run": cards(journal, [run], HomeStatus(journal))[0],
        "now": time.time(),
        # An ended run changes only with a later event, so it need not be read again till then.
        "settled_at": seq if run.ended_at else None,
        "nodes": list(root.flattened()),
        "gate_titles": gate_titles(),
    }
    return secrets_of(journal, run_id).hide_in(whole)


class _Builder:
    def __init__(self, journal: Journal, run: RunRecord) -> None:
        self.journal, self.run = journal, run
        self.spans: dict[str, list[Span]] = {}
        self.kinds: dict[str, str] = {}
        for span in sorted(journal.browsing.spans(run.id), key=lambda span: span.attempt):
            self.kinds[span.path] = span.kind
            if not span.superseded:
                self.spans.setdefault(span.path, []).append(span)
        self.inside = paths.tree(self.spans)
        self.events: dict[tuple[str, str], list[Event]] = {}
        for event in journal.browsing.events(run.id, types=_STRUCTURE_EVENTS):
            self.events.setdefault((event.type, event.path or ""), []).append(event)
        self.verdicts = journal.browsing.verdicts(run.id)
        self.decided = {row.path: row for row in self.verdicts if not row.superseded}
        self.activities = 0

    def root(self) -> TreeNode:
        root = TreeNode("", "", self.run.kind, self.run.status)
        latest = self.events.get(("graph_start", ""), [])[-1:]
        self._fill(root, [(event.at, event.data["nodes"]) for event in latest], {})
        if self.run.kind == "task":
            self._keep_current_visits(root)
        root.start = min((child.start for child in root.children if child.start), default=None)
        return root

    def _node(self, path: str, name: str, declaration: Json) -> TreeNode:
        node = TreeNode(path, name, self.kinds.get(path) or declaration["kind"])
        if spans := self.spans.get(path):
            self._record(node, spans)
        node.facts["about"] = declaration.get("about")
        if path in self.inside or node.status == Status.RUNNING:
            since = node.start or math.inf
            begun = self.events.get(("graph_start", path), ())
            graphs = [(event.at, event.data["nodes"]) for event in begun if event.at >= since]
            inner = {one[len(path) + 1 :] for one in self.inside.get(path, ())}
            if not inner.isdisjoint(declaration.get("graph", ())):
                graphs.append((since, declaration["graph"]))
            self._fill(node, graphs, declaration)
            if fanned := self.events.get(("node_fanned_out", path)):
                node.facts["items"] = fanned[-1].data["items"]
                numbered = enumerate(fanned[-1].data["labels"], fanned[-1].data.get("first", 0))
                labels = {f"[{n}]": one for n, one in numbered}
                for child in node.children:
                    child.facts["label"] = labels.get(child.name)
        if spans and not _is_container(node):
            self._note_work(node, spans[-1])
        if path in self.decided:
            _note_verdicts(node, self.decided[path])
        if spans and is_rejected(spans[-1]):
            checks = [child for child in node.children if child.name.startswith(":verify")]
            for rejected in [*checks[-1:], node] if name.startswith("~") else checks[-1:]:
                rejected.facts["verdict"] = "rejected"
        return node

    def _record(self, node: TreeNode, spans: list[Span]) -> None:
        outcome = spans[0] if spans[0].attempt == RULING else spans[-1]
        abandoned = outcome.status == Status.RUNNING and self.run.status != Status.RUNNING
        node.status = Status.INTERRUPTED if abandoned else outcome.status
        node.start, node.end = min(span.started_at for span in spans), outcome.ended_at
        node.cost = sum(span.cost_usd for span in spans)
        if (attempts := len(spans) - (spans[0].attempt == RULING)) > 1:
            node.facts["attempts"] = attempts
        if outcome.error:
            node.facts["error"] = head(" ".join(outcome.error[:1000].split()), 200)

    def _note_work(self, node: TreeNode, last: Span) -> None:
        if last.attempt == RULING:
            return
        at_work = last.status == self.run.status == Status.RUNNING
        end = None if at_work else last.ended_at or last.started_at
        node.facts["worked"] = [last.started_at, end]
        if at_work and self.activities < _MOST_ACTIVITIES:
            self.activities += 1
            key = JobKey(self.run.id, node.path, last.attempt)
            node.facts["activity"] = latest_activity(self.journal, key)

    def _fill(self, parent: TreeNode, graphs: list[tuple[float, Json]], own: Json) -> None:
        declared = {name: (at, one) for at, nodes in graphs for name, one in nodes.items()}
        names = {_name(path, parent.path): path for path in self._within(parent.path, declared)}
        unreached = parent.status != Status.DONE
        children: dict[str, TreeNode] = {}
        for name, (at, declaration) in declared.items():
            if name in names or unreached:
                children[name] = self._node(paths.child(parent.path, name), name, declaration)
                children[name].graph_began = at
        for name, child in children.items():
            needs = declared[name][1]["needs"]
            child.needs = [children[need] for need in needs if need in children]
        repeated = {"graph": own["graph"]} if "graph" in own else {}
        for name in names.keys() - declared.keys():
            declaration = repeated if name.startswith(paths.COPIES) else {}
            children[name] = self._node(names[name], name, declaration)
        parent.children = list(children.values())
        parent.cost += sum(child.cost for child in parent.children)
        _arrange(parent)

    def _within(self, parent: str, declared: Json) -> Iterator[str]:
        """Yields the nearest nodes inside a path. The `:verify` of `:verify[0]` is no node."""
        steps = list(self.inside.get(parent, ()))
        for path in steps:
            if path in self.kinds or _name(path, parent) in declared:
                yield path
            else:
                steps += self.inside.get(path, ())

    def _keep_current_visits(self, root: TreeNode) -> None:
        """After a redo, later visits stand in the journal until the task reaches them again."""
        visits = {node.path: node for node in root.children}
        rows = [row for row in self.verdicts if row.kind == "station" and row.inputs]
        latest = {row.path: row.inputs for row in rows}
        in_turn = dict.fromkeys(row.path for row in rows if row.inputs == latest[row.path])
        root.children, reached = [], 0.0
        for path in sorted(in_turn, key=lambda path: latest[path]["round"]):
            visit = visits.get(path) or TreeNode(path, path, "station")
            if visit.start is None and self.run.status != Status.QUEUED:
                continue
            if (visit.start or math.inf) > reached:
                visit.facts |= latest[path]
                visit.needs = root.children[-1:]
                root.children.append(visit)
                reached = visit.start or math.inf


def _name(path: str, parent: str) -> str:
    return path[len(parent) :].removeprefix("/")


def _is_container(node: TreeNode) -> bool:
    """A container's time is that of its children or of a person, and no work of its own."""
    checks = (":verify", ":merge", "~")
    working = (child for child in node.children if not child.name.startswith(checks))
    return node.kind in _CONTAINERS or "items" in node.facts or any(working)


def _note_verdicts(node: TreeNode, row: NodeRecord) -> None:
    if not isinstance(row.output, dict):
        return
    said: dict[str, str] = {}
    if row.kind == "station":
        output = Visit.of(row).output
        node.facts |= {"verdict": output.verdict, "route": new_round_after(output)}
        if isinstance(output, Validated):
            said = {name: gate.status for name, gate in output.gates.items()}
            said |= {"review": output.review.category} if output.review else {}
    else:
        node.facts["verdict"] = row.output.get("category")
        said = {one["juror"]: one["category"] for one in row.output.get("judgments", ())}
    for child in node.children:
        if child.status == Status.DONE and child.name in said:
            child.facts["verdict"] = said[child.name]


def _arrange(parent: TreeNode) -> None:
    """Puts a node's children in order, and joins its steps: a drawing, then the drawn graph."""
    steps: dict[object, list[TreeNode]] = {}
    for child in parent.children:
        steps.setdefault(_step_of(child), []).append(child)
    ordered = sorted(steps.values(), key=_beginning)
    for step in ordered:
        if step[0].graph_began is None:
            step.sort(key=lambda one: ([*map(int, _INDEX.findall(one.name))], one.name))
    parent.children = [child for step in ordered for child in step]
    for before, after in pairwise(ordered):
        if max(one.end or math.inf for one in before) <= _beginning(after):
            awaited = {need for one in before for need in one.needs}
            last = [one for one in before if one not in awaited]
            for first in after:
                first.needs = first.needs or last


def _step_of(child: TreeNode) -> object:
    if child.graph_began is not None:
        return child.graph_began
    if child.kind == "station" or _IN_TURN.match(child.name):
        return child.name
    return child.name.partition("[")[0] if child.name[0] in ":[" else None


def _beginning(step: list[TreeNode]) -> float:
    return min(one.start or math.inf for one in step)


def _mark_critical(parent: TreeNode) -> None:
    """Starts from the child that ended last, and goes back through whichever need was met last."""
    child = _last(parent.children)
    while child:
        child.facts["critical"] = True
        _mark_critical(child)
        child = _last(child.needs)


def _last(nodes: list[TreeNode]) -> TreeNode | None:
    begun = (one for one in nodes if one.start and one.status != Status.BLOCKED)
    return max(begun, key=lambda one: (one.end or math.inf, -(one.start or 0)), default=None)
