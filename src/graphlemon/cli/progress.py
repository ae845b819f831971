"""A run's progress on stderr: a live tree on a terminal, and plain lines elsewhere."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import NamedTuple

from graphlemon.cli.live_details import LiveDetails
from graphlemon.cli.live_tree import LiveNode
from graphlemon.cli.output import Line, is_terminal, money, short_error, tell
from graphlemon.journal import Event
from graphlemon.text import duration

_NOTABLE = {
    "node_failed": ("failed", "red"),
    "node_waiting": ("waiting", "yellow"),
    "node_asked": ("asks", "yellow"),
    "run_held": ("held", "yellow"),
    "node_rejected": ("rejected", "yellow"),
    "node_tolerated": ("going on", "yellow"),
    "node_answered": ("answered", "green"),
    "prompt_withdrawn": ("answered", "yellow"),
    "tool_denied": ("denied", "yellow"),
    "task_moved": ("route", "cyan"),
    "merge_tried": ("tried", "cyan"),
    "commit_tried": ("tried", "cyan"),
    "side_judged": ("judged", "cyan"),
}
_ROUTINE = {
    "node_start": "start",
    "node_completed": "done",
    "node_skipped": "skipped",
    "node_blocked": "blocked",
    "node_accepted": "accepted",
    "node_interrupted": "stopped",
}
_FEW_ITEMS = 10
_QUIET_SECONDS = 60


class Progress(NamedTuple):
    show: Callable[[Event], None]
    paused: Callable[[], AbstractContextManager[None]]


@contextmanager
def showing_progress(*, plain: bool = False) -> Iterator[Progress]:
    with closing(LiveDetails()) as details:
        live = is_terminal(sys.stderr) and not plain
        lines = _EventLines(details, routine=not live)
        if not live:
            yield Progress(lines.tell, nullcontext)
            return
        from graphlemon.cli.live_view import LiveView  # Importing rich takes 20 ms.

        with closing(LiveView(sys.stderr, details, lines.of)) as view:
            view.start()
            yield Progress(view.inbox.append, view.paused)


class _EventLines:
    """Tells what goes wrong or changes course. With `routine`, it also tells what a tree would."""

    def __init__(self, details: LiveDetails, *, routine: bool) -> None:
        self._details, self._routine = details, routine
        self._told: Counter[tuple[LiveNode, str]] = Counter()
        self._counted: dict[LiveNode, tuple[int, float]] = {}
        self._rejected: set[str] = set()

    def tell(self, event: Event) -> None:
        for line in self.of(event):
            tell(str(line))

    def of(self, event: Event) -> Iterator[Line]:
        """Takes the event into the tree, and gives the lines that it deserves."""
        node = self._details.take(event)
        fan = None  # The outermost fan-out around it that is too large to tell item by item.
        for one in node.lineage():
            if one.is_item and one.parent and (one.parent.items or 0) > _FEW_ITEMS:
                fan = one.parent
        if event.type in ("run_start", "run_resumed"):
            yield from (Line(text.rstrip("\n"), prefix="") for text in _opening(event))
        elif event.type in _NOTABLE:
            yield from self._notable(event, node, fan)
        elif event.type == "node_completed" and node.bad_verdict and node.kind == "station":
            yield _line("setback", "yellow", event, node, node.remark)
        elif event.type == "side_moved" and self._routine and event.data["move"]:
            yield _line("at", "", event, node, f"{event.data['move']}  {money(node.cost)}")
        elif self._routine and fan is None and self._is_milestone(event, node):
            yield _line(_ROUTINE[event.type], "", event, node, node.remark)
        if self._routine and fan is not None and node.parent is fan:
            yield from self._count(fan, event.at)

    def _notable(self, event: Event, node: LiveNode, fan: LiveNode | None) -> Iterator[Line]:
        word, style = _NOTABLE[event.type]
        reason = event.data.get("error") or event.data.get("move") or ""
        if event.type == "node_rejected":
            self._rejected.add(node.path)
        passed_on, tolerated = event.data.get("passed_on"), event.type == "node_tolerated"
        sums_up = self._routine and _is_outermost(node)
        if (passed_on and not sums_up) or (tolerated and fan):
            return  # It was told where it arose.
        if fan:
            self._told[fan, word] += 1
            if self._told[fan, word] == _FEW_ITEMS + 1:
                more = f"{fan.path}  and more. To list them: graphlemon events {event.run_id}"
                yield Line(more, prefix=(f"{word:<8}  ", style))
            if self._told[fan, word] > _FEW_ITEMS:
                return
        yield _line(word, style, event, node, "" if passed_on or tolerated else reason)

    def _is_milestone(self, event: Event, node: LiveNode) -> bool:
        if event.type == "node_accepted":
            return node.path in self._rejected
        if event.type == "node_start":
            again = node.attempt > 1 and node.kind == "agent"
            return again or (_is_outermost(node) and node.kind not in ("value", "text"))
        if event.type == "node_completed" and not _is_outermost(node):
            in_task = any(one.kind == "station" for one in node.lineage())
            return node.is_item or node.kind in ("agent", "run")[: 1 if in_task else 2]
        return event.type in _ROUTINE and _is_outermost(node)

    def _count(self, fan: LiveNode, now: float) -> Iterator[Line]:
        """Gives a line for each tenth of a fan-out, or one a minute if that takes longer."""
        assert fan.items is not None
        ended, failed = fan.count("done", "skipped", "failed"), fan.count("failed")
        before, then = self._counted.setdefault(fan, (0, now))
        tenth = ended * 10 // fan.items > before * 10 // fan.items
        if tenth or (ended > before and now - then > _QUIET_SECONDS):
            self._counted[fan] = ended, now
            facts = [f"{ended:,}/{fan.items:,}", f"{failed:,} failed" * bool(failed)]
            yield Line("  ".join(filter(None, ["progress", fan.path, *facts, money(fan.cost)])))


def _is_outermost(node: LiveNode) -> bool:
    return node.parent is not None and node.parent.parent is None


def _line(word: str, style: str, event: Event, node: LiveNode, reason: str) -> Line:
    facts = [event.data.get("side", node.path)]
    if event.type == "node_start" and node.attempt > 1:
        facts.append(f"attempt {node.attempt}")
    if "seconds" in event.data:
        facts += [duration(event.data["seconds"]), money(node.cost)]
    facts.append(short_error(reason))
    return Line("  ".join(filter(None, facts)), prefix=(f"{word:<8}  ", style))


def _opening(event: Event) -> Iterator[str]:
    data = event.data
    if data["scripted"]:
        billed = "the model is scripted, so nothing is billed"
    elif data["billing"]:
        billed = f"billed to {data['billing']}, up to ${data['budget']:g}"
    elif data["merges"]:
        billed = f"only a merge conflict would bill your login, up to ${data['budget']:g}"
    else:
        billed = "no agents, so nothing is billed"
    yield f"{'Run' if event.type == 'run_start' else 'Resuming'} {event.run_id}: {billed}."
    if data["unconfined"]:
        yield f"Agents and their code run unconfined. {data['unconfined']}"
    yield from data["notices"]
