"""What every contender is asked to do, and how it reports. It imports only the standard library,
since the peers live in another environment."""

import asyncio
import json
import resource
import sqlite3
import sys
import threading
import time
from contextlib import closing

SLOTS = 64
LANES, STAGES = 8, 5
WARM_UP = 10
# With two slots, first come, first served takes 4 + 10 units, and the best order 10.
LOOSE, CHAINED = 8, 10


def require(holds, complaint):
    """Not an `assert`, which `python -O` would drop."""
    if not holds:
        raise RuntimeError(f"The work was not done: {complaint}")


def skewed_pause(lane, stage, unit):
    return unit * (10 if lane == stage else 1)


def skewed_path(unit):
    return sum(skewed_pause(0, stage, unit) for stage in range(STAGES))


class Work:
    """The nodes' functions, which count their calls."""

    def __init__(self):
        self._calls, self._lock = 0, threading.Lock()

    def noop(self):
        with self._lock:
            self._calls += 1

    async def noop_async(self):
        self.noop()

    def pause(self, seconds):
        time.sleep(seconds)
        self.noop()

    async def pause_async(self, seconds):
        await asyncio.sleep(seconds)
        self.noop()

    def timed(self, function, calls):
        """The seconds that `function` takes, in which it must make this many calls."""
        self._calls, began = 0, time.perf_counter()
        function()
        seconds = time.perf_counter() - began
        require(self._calls == calls, f"{self._calls} nodes ran, of {calls}")
        return seconds


def durable(connection):
    """The journal's own settings."""
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    return connection


def require_rows(file, query, least):
    """Through a new connection, which sees only what was committed."""
    with closing(sqlite3.connect(file)) as connection:
        [found] = connection.execute(query).fetchone()
    require(found >= least, f"{file} has {found} rows, of {least}, for: {query}")


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3 / 1.024)


def serve(functions):
    """A contender's `main`: prints the result of the function that the command line names."""
    name, arguments = json.loads(sys.argv[1])
    print(json.dumps(functions[name](**arguments)))
