"""Trouble with the machine says nothing of the work, so the work is done again."""

import asyncio
import re
import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

from graphlemon.agents.protocol import Ending, Queued, Report
from graphlemon.jobs.logs import Log
from graphlemon.jobs.protocol import AgentJob, CommandJob, Outcome, SetupFailed
from graphlemon.process import Disturbed

T = TypeVar("T")

_MOST_TRIES = 5
_NETWORK_PAUSES = (2.0, 15.0)
_KILLED = (128 + signal.SIGKILL, 128 + signal.SIGTERM)
_NETWORK_FAULT = re.compile(
    r"\b(ETIMEDOUT|ECONNRESET|EAI_AGAIN|E429|E50[234])\b|Temporary failure in name resolution"
    r"|[Cc]onnection reset|Read timed out|i/o timeout|too many (429|50\d) error responses"
    r"|Too Many Requests|Bad Gateway|Service Unavailable|Gateway Time-?out"
)


async def undisturbed(
    job: AgentJob | CommandJob, work: Callable[[], Awaitable[Outcome]], log: Log, report: Report
) -> Outcome:
    """A command runs again here. An agent needs a new attempt, since its conversation is stale."""
    tries, was_killed = 0, False
    while True:
        try:
            outcome = await work()
            if was_killed or not _is_killed(job, outcome):
                return outcome
            # The code under test can do that too, so the second time it counts.
            was_killed, why = True, "Something killed it."
        except Disturbed as trouble:
            if (task := asyncio.current_task()) and task.cancelling():  # It was saving its edits.
                raise asyncio.CancelledError from None
            if isinstance(job, AgentJob):
                return Outcome(Ending.LOST, error=str(trouble))
            if (tries := tries + 1) == _MOST_TRIES:
                raise Disturbed(f"{trouble} That is {tries} times in a row.") from None
            why = str(trouble)
        log.entry("again", why)
        report(Queued(waiting=False))  # Its time starts anew.


def _is_killed(job: AgentJob | CommandJob, outcome: Outcome) -> bool:
    return isinstance(job, CommandJob) and job.collect and outcome.output["code"] in _KILLED


async def despite_the_network(
    set_up: Callable[[], Awaitable[T]], undo: Callable[[], Awaitable[None]]
) -> T:
    for seconds in _NETWORK_PAUSES:
        try:
            return await set_up()
        except SetupFailed as error:
            if not is_network_fault(error):
                raise
        await asyncio.sleep(seconds)
        await undo()
    return await set_up()


def is_network_fault(error: SetupFailed) -> bool:
    """What the sandbox blocks looks the same, and will be blocked again."""
    return not (error.blocked or error.limit) and bool(_NETWORK_FAULT.search(str(error)))
