"""Which of a run's events deserve a line of their own, and that line."""

from collections import Counter
from collections.abc import Iterator

from graphlemon.cli.run_tree import Branch
from graphlemon.cli.styles import Line, Span, gist, money
from graphlemon.journal import Event
from graphlemon.text import duration

_NEWS = {
    "node_failed": ("failed", "bad"),
    "node_waiting": ("waiting", "wary"),
    "node_asked": ("asks", "wary"),
    "run_held": ("held", "wary"),
    "node_rejected": ("rejected", "wary"),
    "node_tolerated": ("going on", "wary"),
    "node_answered": ("answered", "good"),
    "prompt_withdrawn": ("answered", "wary"),
    "tool_denied": ("denied", "wary"),
    "task_moved": ("route", "busy"),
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


class Lines:
    """News is what goes wrong or changes course. Routine is for where no tree shows it."""

    def __init__(self, *, routine: bool) -> None:
        self._routine = routine
        self._told: Counter[tuple[Branch, str]] = Counter()
        self._counted: dict[Branch, tuple[int, float]] = {}
        self._rejected: set[str] = set()

    def of(self, event: Event, branch: Branch) -> Iterator[Line]:
        """`branch` is the event's own, and has taken it in."""
        fan = None  # The outermost fan-out around it that is too large to tell item by item.
        for one in branch.lineage():
            if one.is_item and one.parent and (one.parent.items or 0) > _FEW_ITEMS:
                fan = one.parent
        if event.type in ("run_start", "run_resumed"):
            yield from ([Span(text)] for told in _opening(event) for text in told.splitlines())
        elif event.type in _NEWS:
            yield from self._news(event, branch, fan)
        elif event.type == "node_completed" and branch.upset and branch.kind == "station":
            yield _line("setback", "wary", event, branch, branch.remark)
        elif self._routine and fan is None and self._is_milestone(event, branch):
            verdict = branch.remark if " -> " not in branch.remark else ""
            yield _line(_ROUTINE[event.type], "", event, branch, verdict)
        if self._routine and fan is not None and branch.parent is fan:
            yield from self._count(fan, event.at)

    def _news(self, event: Event, branch: Branch, fan: Branch | None) -> Iterator[Line]:
        word, style = _NEWS[event.type]
        reason = event.data.get("error") or event.data.get("move") or ""
        if event.type == "node_rejected":
            self._rejected.add(branch.path)
        if branch.path and reason.startswith(tuple(branch.path + step for step in "/[@~")):
            if not (self._routine and _is_outermost(branch)):
                return  # It was told where it arose.
            reason = ""
        elif event.type == "node_tolerated":
            if fan:
                return
            reason = ""
        if fan:
            self._told[fan, word] += 1
            if self._told[fan, word] == _FEW_ITEMS + 1:
                more = f"{fan.path}  and more. To list them: graphlemon events {event.run_id}"
                yield [Span(f"{word:<8}  ", style), Span(more)]
            if self._told[fan, word] > _FEW_ITEMS:
                return
        yield _line(word, style, event, branch, reason)

    def _is_milestone(self, event: Event, branch: Branch) -> bool:
        if event.type == "node_accepted":
            return branch.path in self._rejected
        if event.type == "node_start":
            again = branch.attempt > 1 and branch.kind == "agent"
            return again or (_is_outermost(branch) and branch.kind not in ("value", "text"))
        if event.type == "node_completed" and not _is_outermost(branch):
            in_task = any(one.kind == "station" for one in branch.lineage())
            return branch.is_item or branch.kind in ("agent", "run")[: 1 if in_task else 2]
        return event.type in _ROUTINE and _is_outermost(branch)

    def _count(self, fan: Branch, now: float) -> Iterator[Line]:
        """A line for each tenth of a fan-out, and one a minute while its items end more slowly."""
        assert fan.items is not None
        ended, failed = fan.count("done", "skipped", "failed"), fan.count("failed")
        before, then = self._counted.setdefault(fan, (0, now))
        tenth = ended * 10 // fan.items > before * 10 // fan.items
        if tenth or (ended > before and now - then > _QUIET_SECONDS):
            self._counted[fan] = ended, now
            facts = [f"{ended:,}/{fan.items:,}", f"{failed:,} failed" * bool(failed)]
            yield [Span("  ".join(filter(None, ["progress", fan.path, *facts, money(fan.cost)])))]


def _is_outermost(branch: Branch) -> bool:
    return branch.parent is not None and branch.parent.parent is None


def _line(word: str, style: str, event: Event, branch: Branch, reason: str) -> Line:
    facts = [branch.path]
    if event.type == "node_start" and branch.attempt > 1:
        facts.append(f"attempt {branch.attempt}")
    if "seconds" in event.data:
        facts += [duration(event.data["seconds"]), money(branch.cost)]
    facts.append(gist(reason))
    return [Span(f"{word:<8}  ", style), Span("  ".join(filter(None, facts)))]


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
