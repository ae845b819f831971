"""The API that outlives the kills: it plays each task's script, makes trouble, and keeps a bill."""

import random
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, islice

from graphlemon.agents.claude_code.prices import estimate
from graphlemon.agents.scripted import Script, ScriptedApi, server
from graphlemon.agents.scripted.request import ApiError

# Claude Code rides out three failures by itself, so it takes four for the engine to hear of them.
_TROUBLES = (
    *(("429",), ("529",) * 4, ("cut",), ("hang",), ("stall",), ("cut",) * 4),
    *(("520",) * 4, ("pings",), ("529",), ("cut",), ("429", "529"), ("cut", "cut")),
)
# Four in a row, even if a kill falls among them. Each of these holds all agents for a minute.
_HOLDS = (("429",) * 7, ("spend limit",), ("disabled",), ("401",) * 9)
_TASKS_PER_HOLD = 25
_CLOSED = {
    "spend limit": "You have reached your specified API usage limits. Access returns tomorrow.",
    "disabled": "This organization has been disabled.",
}
_USAGE = {"input_tokens": 1000, "output_tokens": 100}
_SILENCE_SECONDS = 300


@dataclass
class Call:
    run_id: str
    path: str
    at: float
    trouble: str | None
    usd: float = 0.0
    """What was billed. A response that has begun is billed whole, however little arrives."""


class TroubledApi(ScriptedApi):
    def __init__(self, tasks, seed, untroubled, seconds_of_pings):
        super().__init__(Script())
        self.calls = []
        players = [*tasks, untroubled]
        self._players = {one.id: ScriptedApi(one.script(), keep_requests=False) for one in players}
        self._pings = [{"type": "ping"}] * round(seconds_of_pings)
        self._rng = random.Random(seed)
        self._due = _deal(tasks, self._rng)
        self._answered = Counter()
        self._lock = threading.Lock()
        self._current = threading.local()
        self.dealt = {trouble for troubles in self._due.values() for trouble in troubles}

    def events(self, message, plain=server._stream):
        """Stands in for the server's own stream."""
        start, *rest = plain(message)
        return [start, *self._pings * (self._current.call.trouble == "pings"), *rest]

    def respond(self, request):
        run_id = "t" + re.search(r"Ticket #(\d+):", request.text)[1]
        with self._lock:
            node = run_id, request.path
            due = self._due.get((*node, self._answered[node]))
            trouble = due.pop(0) if due else None
            self._answered[node] += trouble in (None, "pings")
            call = self._current.call = Call(*node, time.time(), trouble)
            self.calls.append(call)
        if trouble == "hang":
            self._closed.wait(_SILENCE_SECONDS)
            raise ConnectionAbortedError
        if trouble in _CLOSED:
            raise ApiError(400, _CLOSED[trouble])
        if trouble and trouble.isdecimal():
            raise ApiError(int(trouble), "Trouble made by the soak")
        message = self._players[run_id].respond(request) | {"usage": _USAGE}
        call.usd = estimate(message["model"], _USAGE).cost_usd
        return message

    def transmit(self, request, pieces):
        trouble = self._current.call.trouble
        whole = len(pieces) if trouble in (None, "pings") else self._rng.randrange(len(pieces))
        for piece in pieces[:whole]:
            yield piece
            # So that some kills fall in the middle of a stream.
            time.sleep(1 if piece.startswith(b"event: ping") else 0.04)
        if trouble == "stall":
            self._closed.wait(_SILENCE_SECONDS)


def _deal(tasks, rng):
    """What goes wrong before a node's nth response. The smallest soak lacks only the holds."""
    troubles = list(islice(cycle(_HOLDS), len(tasks) // _TASKS_PER_HOLD))
    troubles += islice(cycle(_TROUBLES), max(8, len(tasks) * 3 // 2))
    places = [
        (task.id, path, nth)
        for task in tasks
        for path, turns in task.script().nodes.items()
        for nth in range(len(turns))
    ]
    return dict(zip(rng.sample(places, len(troubles)), map(list, troubles), strict=True))
