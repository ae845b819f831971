"""How a side's run has ended: with a result, or stopped by something that says nothing of it."""

from collections.abc import Iterable, Sequence
from typing import Literal

from graphlemon.journal import Event, NodeRecord, RunRecord, Status

Ending = Literal["done", "asks", "spent", "waits", "crashed"]


def ending_of(run: RunRecord, events: Sequence[Event]) -> Ending:
    """`events` are the run's own. A crash, a login or a usage limit is no verdict."""
    if run.status == Status.DONE:
        return "done"
    if run.status != Status.WAITING:
        return "crashed"
    reasons = {one.path: one for one in events if one.type in ("node_asked", "node_waiting")}
    asked = {path for path, one in reasons.items() if one.data.get("kind") == "ask"}
    paths = [wait.path for wait in run.waits]
    if run.parked:
        return "waits"
    if any(path in reasons and reasons[path].data.get("limit") for path in paths):
        return "spent"
    return "asks" if paths and asked.issuperset(paths) else "waits"


def seconds_at_work(rows: Iterable[NodeRecord]) -> float:
    """While any agent or command ran, which leaves out a wait for a usage limit or a resume."""
    spans = (row for row in rows if row.ended_at and (row.conversation or row.kind == "run"))
    total = reached = 0.0
    for start, end in sorted((row.started_at, row.ended_at or 0.0) for row in spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
