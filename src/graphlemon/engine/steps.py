"""The one move behind every kind and modifier: find a path's result, or work and journal it."""

import asyncio
import json
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar

from graphlemon.engine.results import NodeFailed, Result, Stopped, Waiting, result_of
from graphlemon.engine.scope import Run, Scope
from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.graph.data import MAX_OUTPUT_BYTES, Json
from graphlemon.graph.values import is_too_large
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import RULING, UNFINISHED, Failure, JournalError, NodeRecord, Status
from graphlemon.process.disk_space import DiskFull
from graphlemon.process.waiting import awake_timeout
from graphlemon.text import head, printable

Work = Callable[[NodeRecord], Awaitable[Result]]
Body = Callable[[Scope], Awaitable[Result]]

TIMED: ContextVar[tuple[NodeRecord, asyncio.Timeout, float] | None] = ContextVar("", default=None)
"""The innermost attempt with a timeout over the current work, its deadline and its seconds."""

_LONGEST_ERROR = 8000


async def step(
    scope: Scope, kind: str, definition: Json, work: Work, *, timeout: float | None = None
) -> Result:
    """Journals work that only waits, for children or a person, and so holds no slot."""
    fingerprint = scope.fingerprint(definition)
    if found := recall(scope, fingerprint):
        return found
    return await attempt(scope, kind, fingerprint, work, timeout, reopen=True)


def recall(scope: Scope, fingerprint: str) -> Result | None:
    """The result that the journal holds for this path, if it still stands."""
    run = scope.run
    run.visited.add(scope.path)
    if ruling := run.journal.ruling(scope.path):
        run.journal.supersede([ruling])  # Whoever made it has looked by now, and will rule again.
    return _valid_result(run.journal.last_attempt(scope.path), fingerprint)


def recall_ruling(scope: Scope, fingerprint: str) -> Result | None:
    scope.run.visited.add(scope.path)
    return _valid_result(scope.run.journal.ruling(scope.path), fingerprint)


def is_ruled(scope: Scope, path: str, status: Status) -> bool:
    ruling = scope.run.journal.ruling(path)
    return ruling is not None and not ruling.superseded and ruling.status == status


def _valid_result(row: NodeRecord | None, fingerprint: str) -> Result | None:
    if row is None or row.superseded or row.stamp is None or row.fingerprint != fingerprint:
        return None
    return result_of(row)


def withdraw(scope: Scope, row: NodeRecord | None) -> None:
    """Takes back a result that turned out to be of no use, so that a resume tries again."""
    if row:
        row.stamp = None
        scope.run.journal.save(row)


def retire_unreached(run: Run, paths: Iterable[str]) -> None:
    """Supersedes those of the paths that a redo has cut out of the run, with all inside them."""
    for path in paths:
        if path not in run.visited:
            run.journal.supersede(run.journal.at(path))
            retire_unreached(run, run.journal.inherited(path))


async def attempt(
    scope: Scope, kind: str, fingerprint: str, work: Work, timeout: float | None, *, reopen: bool
) -> Result:
    """Does the work once. Its result is on disk before anyone can act on it."""
    journal = scope.run.journal
    await scope.run.size.admit(scope.path, len(scope.run.visited))
    row = _begin(scope, kind, fingerprint, reopen)
    try:
        try:
            result = await (work(row) if timeout is None else _timed(work, row, timeout))
            scope.run.size.add_value(scope.path, _stored_size(result.output))
        except NodeFailed as stop:
            scope.run.disk_space.check(stop)
            retire_unreached(scope.run, journal.inherited(scope.path))
            raise
        except JournalError:
            raise
        except RecursionError:
            raise failure(scope, "its data nests too deeply. Flatten it.", retry=False) from None
        except (GraphlemonError, OSError) as error:
            scope.run.disk_space.check(error)
            raise failure(scope, str(error), retry=not isinstance(error, BadInput)) from error
    except Stopped as stop:
        row.error = cause(scope.path, stop)
        status = Status.WAITING if isinstance(stop, Waiting) else Status.FAILED
        _end(scope, row, status, passed_on=stop.arose_inside(scope.path))
        raise
    except (asyncio.CancelledError, DiskFull):
        _end(scope, row, Status.INTERRUPTED)
        raise
    retire_unreached(scope.run, journal.inherited(scope.path))
    result = _keep(row, result)
    _end(scope, row, Status.DONE)
    await journal.committed()
    return result


async def _timed(work: Work, row: NodeRecord, timeout: float) -> Result:
    try:
        async with awake_timeout(timeout) as limit:
            timed = TIMED.set((row, limit.deadline, timeout))
            try:
                return await work(row)
            finally:
                TIMED.reset(timed)
    except (GraphlemonError, OSError) as error:
        if limit.deadline.expired() and not isinstance(error, JournalError | DiskFull):
            raise Fault(f"timed out after {timeout:g} s") from None
        raise


def _begin(scope: Scope, kind: str, fingerprint: str, reopen: bool) -> NodeRecord:
    journal = scope.run.journal
    if earlier := journal.at(scope.path):
        journal.supersede(row for row in earlier if row.fingerprint != fingerprint)
    row = journal.last_attempt(scope.path)
    unfinished = row and not row.superseded and row.status in UNFINISHED
    if row and unfinished and (reopen or _survives(scope, row)):
        row.status, row.error, row.ended_at = Status.RUNNING, None, None
    else:
        number = row.attempt + 1 if row else 1
        row = NodeRecord(scope.run.id, scope.path, number, kind, fingerprint, time.time())
    journal.save(row, "node_start", attempt=row.attempt)
    return row


def _survives(scope: Scope, row: NodeRecord) -> bool:
    key = JobKey(row.run_id, row.path, row.attempt)
    return row.status == Status.INTERRUPTED and scope.run.executor.survives(key)


def _keep(row: NodeRecord, result: Result) -> Result:
    row.output, row.commit, row.rejection = result.output, result.commit, result.rejection
    row.failures = list(result.failures)
    row.stamp = os.urandom(8).hex()
    return result_of(row)


def _end(scope: Scope, row: NodeRecord, status: Status, **data: Json) -> None:
    row.status, row.ended_at = status, time.time()
    event = "node_completed" if status is Status.DONE else f"node_{status}"
    seconds = round(row.ended_at - row.started_at, 3)
    data.update(attempt=row.attempt, seconds=seconds, cost_usd=row.cost_usd, error=row.error)
    scope.run.journal.save(row, event, **data)


def rule(
    scope: Scope,
    kind: str,
    status: Status,
    *,
    fingerprint: str = "",
    event: str | None = None,
    error: str | None = None,
    inputs: Json = None,
    **data: Json,
) -> NodeRecord:
    """Records a decision about a path that is not an attempt at it. `data` goes into the event."""
    now = time.time()
    row = NodeRecord(scope.run.id, scope.path, RULING, kind, fingerprint, now, status)
    row.error, row.inputs = error and _tidy(error), inputs
    row.ended_at = None if status is Status.RUNNING else now
    scope.run.visited.add(scope.path)
    scope.run.journal.save(row, event, error=row.error, **data)
    return row


def supersede_earlier(scope: Scope) -> None:
    """Supersedes all that earlier passes did at a node that will not run in this one."""
    journal = scope.run.journal
    journal.supersede(journal.at(scope.path))
    retire_unreached(scope.run, journal.inherited(scope.path))


async def settle(scope: Scope, ruling: NodeRecord, result: Result) -> Result:
    """Makes `result` what a ruling just made stands for."""
    result = _keep(ruling, result)
    await scope.run.journal.committed()
    return result


def failure(scope: Scope, error: str, *, retry: bool = True) -> NodeFailed:
    error = scope.run.journal.secrets.hide(error)
    return NodeFailed([Failure(scope.path, _tidy(error))], retry=retry)


def rule_failed(scope: Scope, kind: str, error: GraphlemonError) -> NodeFailed:
    """Fails a path outside any attempt, as when its condition cannot be evaluated."""
    rule(scope, kind, Status.FAILED, event="node_failed", error=str(error))
    return failure(scope, str(error), retry=False)


def cause(path: str, stop: Stopped) -> str:
    reasons = stop.waits or stop.failures
    own = [why for where, why in reasons if where == path]
    return own[0] if own else head(f"{reasons[0].path}: {reasons[0].error}", 500)


def _tidy(error: str) -> str:
    return printable(head(error, _LONGEST_ERROR))


def _stored_size(output: Json) -> int:
    """The output's size in bytes. Raises BadInput for one that the journal does not take."""
    if output is None:
        return 0
    if is_too_large(output):
        raise output_too_large()
    try:
        text = json.dumps(output, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise BadInput(f"its output is not JSON: {error}.") from None
    if (size := len(text.encode(errors="replace"))) > MAX_OUTPUT_BYTES:
        raise output_too_large()
    return size


def output_too_large() -> BadInput:
    return BadInput(
        f"its output is over the limit of {MAX_OUTPUT_BYTES // 2**20} MB. "
        "Write large data to a file and pass its name on."
    )
