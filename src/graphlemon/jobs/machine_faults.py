"""Trouble with the machine says nothing of the work, so the work is done again."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from graphlemon.agents.protocol import Ending, Queued, Report
from graphlemon.errors import Fault
from graphlemon.jobs.logs import Log
from graphlemon.jobs.protocol import AgentJob, CommandJob, Outcome, SetupFailed
from graphlemon.process.command import Disturbed
from graphlemon.text import tail

_MOST_TRIES = 5
_PAUSES, _LONGER_PAUSES = (2.0, 15.0), (60.0, 240.0, 600.0)
# The last words of a shell, make, npm, tox, Go or cargo whose child got SIGKILL or SIGTERM.
_KILLED = re.compile(
    r"\b(Killed|Terminated)(: \d+)?$|(Error|exited with|exit code) 1(37|43)\b|exit -(9|15) "
    r"|signal:? '?(SIG(KILL|TERM)|killed|terminated|9,|15,)",
    re.MULTILINE,
)
_NETWORK_FAULT = re.compile(
    r"\b(ETIMEDOUT|ECONNRESET|EAI_AGAIN|E429|E50[234])\b|Temporary failure in name resolution"
    r"|[Cc]onnection reset|Read timed out|i/o timeout|too many (429|50\d) error responses"
    r"|Too Many Requests|Bad Gateway|Service Unavailable|Gateway Time-?out"
)


async def undisturbed(
    job: AgentJob | CommandJob, work: Callable[[], Awaitable[Outcome]], log: Log, report: Report
) -> Outcome:
    """A command runs again here. An agent needs a new attempt, since its conversation is stale."""
    # The code under test can kill too, so the second kill counts.
    tries, doubts_a_kill = 0, isinstance(job, CommandJob) and job.collect
    while True:
        try:
            outcome = await work()
            if not (doubts_a_kill and was_killed(outcome)):
                return outcome
            doubts_a_kill, why = False, "Something killed it."
        except SetupFailed as error:
            if error.limit or not (doubts_a_kill and _KILLED.search(str(error))):
                raise
            doubts_a_kill, why = False, "Something killed its set-up."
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


def was_killed(outcome: Outcome) -> bool:
    ran = outcome.output
    said = f"exited with {ran['code']}\n{tail(ran['stdout'], 1000)}\n{tail(ran['stderr'], 1000)}"
    return bool(ran["code"] and not ran.get("timed_out") and _KILLED.search(said))


async def despite_the_network(
    set_up: Callable[[], Awaitable[None]],
    undo: Callable[[], Awaitable[None]],
    log: Log,
    *,
    is_verdict: bool,
) -> None:
    """If its failure would be a verdict on a change, it waits longer, and never is one."""
    pauses = [*_PAUSES, *_LONGER_PAUSES * is_verdict]
    while True:
        try:
            return await set_up()
        except SetupFailed as error:
            if not (is_network_fault(error) and (pauses or is_verdict)):
                raise
            if not pauses:
                told = f"A registry is out of reach. Resume once it is back: {error}"
                raise Fault(told) from None
        log.entry("again", f"The network failed set-up. It starts afresh in {pauses[0]:g} s.")
        await asyncio.sleep(pauses.pop(0))
        await undo()


def is_network_fault(error: SetupFailed) -> bool:
    """What the sandbox blocks looks the same, and will be blocked again."""
    return not (error.blocked or error.limit) and bool(_NETWORK_FAULT.search(str(error)))
