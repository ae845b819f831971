"""How a side's run has ended: with a result, or stopped by something that says nothing of it."""

from collections.abc import Iterable, Sequence
from typing import Literal

from graphlemon.agents.protocol import NO_VALID_ANSWER
from graphlemon.engine.admission import TOO_MANY_CALLS
from graphlemon.engine.generations import REJECTED
from graphlemon.journal import Event, Failure, NodeRecord, RunRecord, Status
from graphlemon.paths import is_within
from graphlemon.workspace.export import CANNOT_BE_COMMITTED

Ending = Literal["done", "asks", "spent", "failed", "waits", "crashed"]
_OWN_DOING = NO_VALID_ANSWER, REJECTED, TOO_MANY_CALLS, CANNOT_BE_COMMITTED


def ending_of(run: RunRecord, events: Sequence[Event]) -> Ending:
    """`events` are the run's own. A crash, a login or a usage limit is no verdict."""
    if run.status == Status.DONE:
        return "done"
    if run.status == Status.FAILED and _is_own_doing(run.failures):
        return "failed"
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


def _is_own_doing(failures: Sequence[Failure]) -> bool:
    """Leaving such cases out would flatter a weak model, and a side that has many agents."""
    # A jury that lacks votes only passes on why its jurors gave none.
    causes = [
        one.error
        for one in failures
        if not any(x.path != one.path and is_within(x.path, one.path) for x in failures)
    ]
    return bool(causes) and all(one.startswith(_OWN_DOING) for one in causes)


def seconds_at_work(rows: Iterable[NodeRecord]) -> float:
    """While any agent or command ran, which leaves out a wait for a usage limit or a resume."""
    spans = (row for row in rows if row.ended_at and (row.conversation or row.kind == "run"))
    total = reached = 0.0
    for start, end in sorted((row.started_at, row.ended_at or 0.0) for row in spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
