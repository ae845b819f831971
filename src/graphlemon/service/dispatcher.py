"""Starts the queue's runs when their turn comes, each in a process of its own.

So a run that crashes or leaks takes no other with it, and each imports its own `call` functions.
"""

import asyncio
import logging
import subprocess
import time
from dataclasses import dataclass

from graphlemon.journal import Cause, Entry, Hold, Journal, Status
from graphlemon.retention.trials import discard_lost_trials
from graphlemon.runs.stopping import is_adoptable
from graphlemon.service.crashes import MOST_CRASHES, give_up
from graphlemon.service.run_process import HELD_UP, start_attendant
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status.obstacles import Obstacles, is_paused

log = logging.getLogger(__name__)

_LONGEST_REST_SECONDS = 300.0


@dataclass(frozen=True)
class _Rest:
    """Keeps a run that cannot get anywhere, as on a full disk, from being started in a loop."""

    until: float = 0.0
    seconds: float = 0.5
    crashes: int = 0


class Dispatcher:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._attendants: dict[str, subprocess.Popen[bytes]] = {}
        self._rests: dict[str, _Rest] = {}
        self._probing: dict[bool, str] = {}
        """The latest run with agents to be started, for the scripted model and for the real one."""
        self._tried: dict[str, float] = {}
        self._epochs: dict[str, int] = {}
        """Of each attendant's run, before the attendant took it."""
        journal.holds.probe_limits()  # Its login may be another than the one that was limited.

    def adopt_interrupted(self) -> None:
        discard_lost_trials(self._journal)
        for run in self._journal.runs_with(Status.INTERRUPTED):
            if is_adoptable(self._journal, run):
                self._journal.queue.add(run.id)

    async def tick(self) -> None:
        self._reap()
        if is_paused(self._journal):
            self._drop_leashes()
            return
        settings = load_home_settings(self._journal.home)  # Last, so that a typo blocks no pause.
        if len(self._attendants) < settings.max_tasks:
            self._start_next(settings)

    async def stop(self) -> None:
        self._drop_leashes()
        while any(process.poll() is None for process in self._attendants.values()):
            await asyncio.sleep(0.02)

    def _start_next(self, settings: HomeSettings) -> None:
        obstacles, now = Obstacles(self._journal, settings), time.time()
        entries = [
            one
            for one in self._journal.queue.entries()
            if not one.in_fleet and self._journal.is_kept_here(one.run_id)
        ]
        self._tried = {one.run_id: self._tried.get(one.run_id, 0) for one in entries}
        self._rests = {id: rest for id, rest in self._rests.items() if id in self._tried}
        probes = []
        # Among equals, what has begun is finished before more is begun.
        for entry in sorted(entries, key=lambda one: (-one.priority, one.status == Status.QUEUED)):
            if len(self._attendants) >= settings.max_tasks:
                return
            resting = self._rests.get(entry.run_id, _Rest()).until > now
            if resting or entry.run_id in self._attendants:
                continue
            if (obstacle := obstacles.of(entry)) is None:
                self._start(entry)
            elif obstacle.hold and self._may_probe(obstacle.hold):
                probes.append(entry)
        # They take turns, because the trouble may be one run's own.
        for entry in sorted(probes, key=lambda one: self._tried[one.run_id]):
            room = len(self._attendants) < settings.max_tasks
            if room and self._probing.get(entry.scripted) not in self._attendants:
                self._start(entry)

    def _may_probe(self, hold: Hold) -> bool:
        # A service that has just started tries at once: its login may be new.
        return hold.until <= time.time() or hold.scripted not in self._probing

    def _start(self, entry: Entry) -> None:
        if self._journal.is_owned(entry.run_id):
            return
        log.info("%s: %s", entry.run_id, "starts" if entry.status == Status.QUEUED else "goes on")
        self._tried[entry.run_id] = time.time()
        if entry.has_agents or entry.parked:
            self._probing[entry.scripted] = entry.run_id
        self._epochs[entry.run_id] = entry.epoch
        self._attendants[entry.run_id] = start_attendant(self._journal.home, entry.run_id)

    def _reap(self) -> None:
        for run_id, process in list(self._attendants.items()):
            if process.poll() is None:
                continue
            del self._attendants[run_id]
            assert process.stdin is not None
            dropped = process.stdin.closed
            process.stdin.close()
            run = self._journal.run(run_id)
            log.info("%s: %s", run_id, f"{run.status} ({run.parked})" if run.parked else run.status)
            rest = self._rests.pop(run_id, _Rest())
            code = 0 if dropped else process.returncode
            # One that died before it took the run, as during an upgrade, says nothing of the run.
            took_it = run.epoch != self._epochs.pop(run_id)
            crashes = rest.crashes + 1 if took_it and code not in (0, HELD_UP) else 0
            if crashes == MOST_CRASHES:
                give_up(self._journal, run_id, code, "the service's log")
            elif code or run.parked in (Cause.OUTAGE, Cause.LIMIT):
                longer = min(rest.seconds * 2, _LONGEST_REST_SECONDS)
                self._rests[run_id] = _Rest(time.time() + rest.seconds, longer, crashes)

    def _drop_leashes(self) -> None:
        for process in self._attendants.values():
            assert process.stdin is not None
            process.stdin.close()
