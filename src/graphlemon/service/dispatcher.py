"""Starts the queue's runs when their turn comes, each in a process of its own.

So a run that crashes or leaks takes no other with it, and each imports its own `call` functions.
"""

import asyncio
import logging
import time
from dataclasses import dataclass
from pathlib import Path

from graphlemon.journal import Cause, Entry, Hold, Journal, Status
from graphlemon.retention.trial_runs import discard_lost_trials, is_trial
from graphlemon.runs.sandboxing import DEMOS
from graphlemon.service.child_runs import MOST_CRASHES, ChildRun
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status.queue_waits import Obstacles, is_paused

log = logging.getLogger(__name__)

_LONGEST_BACKOFF_SECONDS = 300.0


@dataclass(frozen=True)
class _Backoff:
    """Keeps a run that cannot get anywhere, as on a full disk, from being started in a loop."""

    until: float = 0.0
    seconds: float = 0.5
    crashes: int = 0


class Dispatcher:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._children: dict[str, ChildRun] = {}
        self._backoffs: dict[str, _Backoff] = {}
        self._probing: dict[bool, str] = {}
        """The latest run with agents to be started, for the scripted model and for the real one."""
        self._tried: dict[str, float] = {}
        journal.holds.probe_limits()  # Its login may be another than the one that was limited.

    def adopt_interrupted(self) -> None:
        """Queues the runs that were killed. One that a person stopped stays stopped."""
        journal, demos = self._journal, (self._journal.home / DEMOS).resolve()
        discard_lost_trials(journal)
        for run in journal.runs_with(Status.INTERRUPTED):
            is_sample = run.repo is not None and Path(run.repo).parent == demos
            if is_sample or is_trial(journal, run.id) or journal.decisions.is_stopped(run.id):
                continue
            if run.in_fleet or journal.is_kept_here(run.id):
                journal.queue.add(run.id)

    async def tick(self) -> None:
        self._reap()
        if is_paused(self._journal):
            self._stop_children()
            return
        settings = load_home_settings(self._journal.home)  # Last, so that a typo blocks no pause.
        if len(self._children) < settings.max_tasks:
            self._start_next(settings)

    async def aclose(self) -> None:
        self._stop_children()
        while any(child.process.poll() is None for child in self._children.values()):
            await asyncio.sleep(0.02)

    def _start_next(self, settings: HomeSettings) -> None:
        obstacles, now = Obstacles(self._journal, settings), time.time()
        entries = [
            one
            for one in self._journal.queue.entries()
            if not one.in_fleet and self._journal.is_kept_here(one.run_id)
        ]
        self._tried = {one.run_id: self._tried.get(one.run_id, 0) for one in entries}
        self._backoffs = {id: one for id, one in self._backoffs.items() if id in self._tried}
        probes = []
        # Among equals, what has begun is finished before more is begun.
        for entry in sorted(entries, key=lambda one: (-one.priority, one.status == Status.QUEUED)):
            if len(self._children) >= settings.max_tasks:
                return
            backs_off = self._backoffs.get(entry.run_id, _Backoff()).until > now
            if backs_off or entry.run_id in self._children:
                continue
            if (obstacle := obstacles.of(entry)) is None:
                self._start(entry)
            elif obstacle.hold and self._may_probe(obstacle.hold):
                probes.append(entry)
        # They take turns, because the trouble may be one run's own.
        for entry in sorted(probes, key=lambda one: self._tried[one.run_id]):
            has_slot = len(self._children) < settings.max_tasks
            if has_slot and self._probing.get(entry.scripted) not in self._children:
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
        self._children[entry.run_id] = ChildRun(self._journal, entry.run_id)

    def _reap(self) -> None:
        for run_id, child in list(self._children.items()):
            if child.process.poll() is None:
                continue
            self._children.pop(run_id).stop()
            run = self._journal.run(run_id)
            log.info("%s: %s", run_id, f"{run.status} ({run.parked})" if run.parked else run.status)
            backoff = self._backoffs.pop(run_id, _Backoff())
            crashes = child.crashes_in_a_row(backoff.crashes)
            failed = child.process.returncode and not child.was_stopped
            if crashes == MOST_CRASHES:
                child.give_up("the service's log")
            elif failed or run.parked in (Cause.OUTAGE, Cause.LIMIT):
                longer = min(backoff.seconds * 2, _LONGEST_BACKOFF_SECONDS)
                self._backoffs[run_id] = _Backoff(time.time() + backoff.seconds, longer, crashes)

    def _stop_children(self) -> None:
        for child in self._children.values():
            child.stop()
