"""All of a run's nodes as one tree, with those that have yet to start."""

import math
import time
from collections.abc import Iterator

from graphlemon import paths
from graphlemon.factory.routes import MOVES
from graphlemon.graph.data import Json
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import RULING, Event, Journal, NodeRecord, RunRecord, Status
from graphlemon.journal.browsing import Span
from graphlemon.settings import load_home_settings
from graphlemon.status.attempt_logs import latest_activity
from graphlemon.status.board import card
from graphlemon.status.details import is_rejected
from graphlemon.status.order import arrange, mark_critical
from graphlemon.status.run_secrets import secrets_of
from graphlemon.status.tree_nodes import Place
from graphlemon.text import head

_SHAPES = ("graph_start", "node_fanned_out")
_HOLDERS = ("station", "graph", "plan", "jury", "ask")
_MOST_ACTIVITIES = 64


def tree(journal: Journal, run_id: str) -> Json:
    seq, run = journal.recent.last_seq(), journal.run(run_id)
    root = _Builder(journal, run).root()
    mark_critical(root)
    whole = {
        "run": card(journal, run, load_home_settings(journal.home)),
        "now": time.time(),
        # An ended run changes only with a later event, so it need not be read again till then.
        "settled_at": seq if run.ended_at else None,
        "nodes": list(_flattened(root, None)),
    }
    return secrets_of(journal, run_id).hide_in(whole)


def _flattened(place: Place, parent: Place | None) -> Iterator[Json]:
    yield place.as_json(parent)
    for child in place.children:
        yield from _flattened(child, place)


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
        self.shapes: dict[tuple[str, str], list[Event]] = {}
        for event in journal.browsing.events(run.id, types=_SHAPES):
            self.shapes.setdefault((event.type, event.path or ""), []).append(event)
        self.verdicts = journal.browsing.verdicts(run.id)
        self.decided = {row.path: row for row in self.verdicts if not row.superseded}
        self.activities = 0

    def root(self) -> Place:
        root = Place("", "", self.run.kind, self.run.status)
        latest = self.shapes.get(("graph_start", ""), [])[-1:]
        self._fill(root, [(event.at, event.data["nodes"]) for event in latest], {})
        if self.run.kind == "task":
            self._keep_current_visits(root)
        root.start = min((child.start for child in root.children if child.start), default=None)
        return root

    def _place(self, path: str, name: str, sketch: Json) -> Place:
        place = Place(path, name, self.kinds.get(path) or sketch["kind"])
        if spans := self.spans.get(path):
            self._record(place, spans)
        place.facts["about"] = sketch.get("about")
        if path in self.inside or place.status == Status.RUNNING:
            since = place.start or math.inf
            begun = self.shapes.get(("graph_start", path), ())
            graphs = [(event.at, event.data["nodes"]) for event in begun if event.at >= since]
            fanned = self.shapes.get(("node_fanned_out", path))
            inner = {one[len(path) + 1 :] for one in self.inside.get(path, ())}
            if not inner.isdisjoint(sketch.get("graph", ())):
                graphs.append((since, sketch["graph"]))
            self._fill(place, graphs, sketch)
            if fanned:
                self._name_items(place, fanned[-1].data)
        if spans and not _only_holds(place):
            self._note_work(place, spans[-1])
        if path in self.decided:
            _note_verdicts(place, self.decided[path])
        if spans and is_rejected(spans[-1]):
            _note_rejection(place)
        return place

    def _record(self, place: Place, spans: list[Span]) -> None:
        outcome = spans[0] if spans[0].attempt == RULING else spans[-1]
        abandoned = outcome.status == Status.RUNNING and self.run.status != Status.RUNNING
        place.status = Status.INTERRUPTED if abandoned else outcome.status
        place.start, place.end = min(span.started_at for span in spans), outcome.ended_at
        place.cost = sum(span.cost_usd for span in spans)
        if (attempts := len(spans) - (spans[0].attempt == RULING)) > 1:
            place.facts["attempts"] = attempts
        if outcome.error:
            place.facts["error"] = head(" ".join(outcome.error[:1000].split()), 200)

    def _note_work(self, place: Place, last: Span) -> None:
        if last.attempt == RULING:
            return
        at_work = last.status == self.run.status == Status.RUNNING
        place.facts["worked"] = [
            last.started_at,
            None if at_work else last.ended_at or last.started_at,
        ]
        if at_work and self.activities < _MOST_ACTIVITIES:
            self.activities += 1
            key = JobKey(self.run.id, place.path, last.attempt)
            place.facts["activity"] = latest_activity(self.journal, key)

    def _fill(self, holder: Place, graphs: list[tuple[float, Json]], own: Json) -> None:
        declared = {name: (at, node) for at, nodes in graphs for name, node in nodes.items()}
        names = {_name(path, holder.path): path for path in self._within(holder.path, declared)}
        unreached = holder.status != Status.DONE
        children: dict[str, Place] = {}
        for name, (at, sketch) in declared.items():
            if name in names or unreached:
                children[name] = self._place(paths.child(holder.path, name), name, sketch)
                children[name].graph = at
        for name, child in children.items():
            child.needs = [
                children[need] for need in declared[name][1]["needs"] if need in children
            ]
        for name in names.keys() - declared.keys():
            sketch = (
                {"graph": own["graph"]} if "graph" in own and name.startswith(paths.COPIES) else {}
            )
            children[name] = self._place(names[name], name, sketch)
        holder.children = list(children.values())
        holder.cost += sum(child.cost for child in holder.children)
        arrange(holder)

    def _within(self, holder: str, declared: Json) -> Iterator[str]:
        """The nearest nodes inside a path. A step such as `:verify` in `:verify[0]` is no node."""
        steps = list(self.inside.get(holder, ()))
        for path in steps:
            if path in self.kinds or _name(path, holder) in declared:
                yield path
            else:
                steps += self.inside.get(path, ())

    def _name_items(self, place: Place, fanned: Json) -> None:
        place.facts["items"] = fanned["items"]
        labels = {f"[{index}]": label for index, label in enumerate(fanned["labels"]) if label}
        for child in place.children:
            if label := labels.get(child.name):
                child.facts["label"] = label

    def _keep_current_visits(self, root: Place) -> None:
        """After a redo, later visits stand in the journal until the task reaches them again."""
        visits = {place.path: place for place in root.children}
        rows = [row for row in self.verdicts if row.kind == "station" and row.inputs]
        latest = {row.path: row.inputs for row in rows}
        in_turn = dict.fromkeys(row.path for row in rows if row.inputs == latest[row.path])
        root.children, reached = [], 0.0
        for path in sorted(in_turn, key=lambda path: latest[path]["round"]):
            visit = visits.get(path) or Place(path, path, "station")
            if visit.start is None and self.run.status != Status.QUEUED:
                continue
            if (visit.start or math.inf) > reached:
                visit.facts |= latest[path]
                visit.needs = root.children[-1:]
                root.children.append(visit)
                reached = visit.start or math.inf


def _name(path: str, holder: str) -> str:
    return path[len(holder) :].removeprefix("/")


def _only_holds(place: Place) -> bool:
    """Whether its time is that of its children or of a person, and no work of its own."""
    checks = (":verify", ":merge", "~")
    working = (child for child in place.children if not child.name.startswith(checks))
    return place.kind in _HOLDERS or "items" in place.facts or any(working)


def _note_verdicts(place: Place, row: NodeRecord) -> None:
    if not isinstance(output := row.output, dict):
        return
    said = {one["juror"]: one["category"] for one in output.get("judgments", ())}
    if row.kind == "station":
        place.facts["verdict"] = output["verdict"]
        move = MOVES.get((row.inputs["station"], output["verdict"]))
        place.facts["route"] = move and move.starts_round and str(move.stage)
        said = {name: gate["status"] for name, gate in output.get("gates", {}).items()}
        said |= {"review": review["category"]} if (review := output.get("review")) else {}
    else:
        place.facts["verdict"] = output.get("category")
    for child in place.children:
        if child.status == Status.DONE and child.name in said:
            child.facts["verdict"] = said[child.name]


def _note_rejection(place: Place) -> None:
    checks = [child for child in place.children if child.name.startswith(":verify")]
    for rejecting in checks[-1:]:
        rejecting.facts["verdict"] = "rejected"
    if place.name.startswith("~"):
        place.facts["verdict"] = "rejected"
