"""Server-sent events: the journal's own, in batches, and a pulse for what leaves no event."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.requests import Request
from starlette.responses import Response

from graphlemon.journal import Journal, Status
from graphlemon.status import listing
from graphlemon.status.queue_waits import is_paused
from graphlemon.web import requests
from graphlemon.web.replies import Readers, encoded
from graphlemon.web.requests import parsed, require_run

_LOOK_SECONDS, _BUSY_PULSE_SECONDS, _IDLE_PULSE_SECONDS = 0.25, 1, 15
_BATCH = 1000
_RETRY_MILLISECONDS = 1000


@dataclass
class _Follower:
    run_id: str | None
    after: int
    state: str = ""
    pulsed_at: float = 0.0
    behind: bool = False

    def look(self, journal: Journal) -> list[ServerSentEvent]:
        messages = []
        if events := journal.browsing.events(self.run_id, self.after, _BATCH):
            self.after = events[-1].seq or 0
            shown = zip(events, listing.shown_events(journal, events), strict=True)
            batch = [{"run": event.run_id, **view} for event, view in shown]
            messages.append(self._message("events", encoded(batch)))
        self.behind = len(events) == _BATCH
        own = self.run_id
        runs = journal.runs_with(Status.RUNNING) if own is None else journal.runs_called([own])
        running = [run.id for run in runs if run.status == Status.RUNNING]
        state = encoded({"running": running, "paused": is_paused(journal)})
        # Logs and costs grow between events, and a killed run leaves none.
        rest = _BUSY_PULSE_SECONDS if running else _IDLE_PULSE_SECONDS
        if state != self.state or time.monotonic() - self.pulsed_at >= rest:
            self.state, self.pulsed_at = state, time.monotonic()
            messages.append(self._message("pulse", state))
        return messages

    def _message(self, event: str, data: str) -> ServerSentEvent:
        return ServerSentEvent(data, event=event, id=str(self.after), retry=_RETRY_MILLISECONDS)


async def event_stream(request: Request) -> Response:
    given = dict(request.query_params)
    if resumed := request.headers.get("last-event-id"):
        given["after"] = resumed
    query = parsed(requests.Following, given)
    readers: Readers = request.app.state.readers
    closing: asyncio.Event = request.app.state.closing
    await readers.run(lambda journal: require_run(journal, query.run))
    latest = await readers.run(lambda journal: journal.browsing.last_seq())
    follower = _Follower(query.run, latest if query.after is None else min(query.after, latest))

    async def messages() -> AsyncIterator[ServerSentEvent]:
        while not closing.is_set():
            for message in await readers.run(follower.look):
                yield message
            with suppress(TimeoutError):
                await asyncio.wait_for(closing.wait(), 0 if follower.behind else _LOOK_SECONDS)

    return EventSourceResponse(messages())
