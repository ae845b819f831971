"""A fleet's worker: it offers the queue's runs to Temporal, and does the activities it is given."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

from graphlemon.fleet import workflows
from graphlemon.fleet.job_runner import BEAT_SECONDS
from graphlemon.journal import Entry, Journal, JournalError, Status
from graphlemon.process.orphans import supervising
from graphlemon.service.child_runs import MOST_CRASHES, ChildRun
from graphlemon.service.loop import repeating, retain
from graphlemon.service.passes import warn_if_bare
from graphlemon.service.worker_executors import WorkerExecutors
from graphlemon.settings import Fleet, HomeSettings, load_home_settings
from graphlemon.status.queue_waits import Obstacles, is_paused

log = logging.getLogger(__name__)

_OFFER_SECONDS = 0.5
_OFFER_AGAIN_SECONDS = 2.0
# Few wait in Temporal at once, so that a later run with a higher priority is not far behind.
_ON_OFFER = 8


@asynccontextmanager
async def working(home: Path, jobs: int) -> AsyncIterator[None]:
    """At the end of the block, runs and jobs stop cleanly, and other workers take them up."""
    settings = load_home_settings(home)
    assert settings.fleet is not None
    with Journal(home) as journal, supervising(home):
        client = await workflows.connect(settings.fleet)
        await warn_if_bare(home)
        journal.holds.probe_limits()  # Its login may be another than the one that was limited.
        executors, passes = WorkerExecutors(journal), _Passes(journal)
        worker = partial(
            Worker,
            client,
            max_heartbeat_throttle_interval=timedelta(seconds=settings.fleet.lost_after / 8),
            disable_eager_activity_execution=True,
            max_cached_workflows=0,  # Or workflows would wait for a worker that is frozen.
        )
        for_runs = worker(
            task_queue=workflows.RUNS,
            workflows=[workflows.OneActivity],
            activities=[passes.make_pass],
            max_concurrent_activities=settings.max_tasks,
        )
        for_jobs = worker(
            task_queue=workflows.JOBS,
            activities=[executors.run_job],
            max_concurrent_activities=jobs,
        )
        offers = _Offers(client, settings.fleet)
        periodic = repeating(
            ("The queue", _OFFER_SECONDS, lambda: offers(journal, load_home_settings(home))),
            ("Idle runs", 5, executors.close_idle),
            ("Retention", 60, lambda: retain(home)),
        )
        async with aclosing(executors), for_jobs, for_runs, periodic:
            log.info("Working for the fleet, with %d slots", jobs)
            yield


class _Passes:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @activity.defn(name=workflows.RUNS)
    async def make_pass(self, run_id: str) -> None:
        """A run that waits for a person has no workflow, and gets a new one when it is answered."""
        if self._is_paused():
            return
        # The count is kept in the heartbeats, since each try may be on another worker.
        [crashes] = activity.info().heartbeat_details or [0]
        retried = activity.info().attempt > 1
        child = ChildRun(self._journal, run_id, by_force=retried)
        log.info("%s: %s", run_id, "is taken over" if retried else "is taken up")
        try:
            while child.process.poll() is None:
                activity.heartbeat(crashes)
                await asyncio.sleep(BEAT_SECONDS / 2)
                if self._is_paused():
                    child.stop()
        finally:
            child.stop()
            await asyncio.to_thread(child.process.wait)
        if code := child.process.returncode:
            activity.heartbeat(crashes := child.crashes_in_a_row(crashes))
            if crashes < MOST_CRASHES:
                raise workflows.retry_error(f"The pass ended with {code}.")
            child.give_up("the workers' logs")

    def _is_paused(self) -> bool:
        with suppress(JournalError):
            return is_paused(self._journal)
        return False


class _Offers:
    """Every worker does this, and Temporal starts each run's workflow only once.

    So `submit` and `answer` need only the journal, and lose nothing while Temporal is away.
    """

    def __init__(self, client: Client, fleet: Fleet) -> None:
        self._client, self._fleet = client, fleet
        self._offered: dict[tuple[str, int], float] = {}
        self._just_started = True

    async def __call__(self, journal: Journal, settings: HomeSettings) -> None:
        now = time.monotonic()
        self._offered = {key: until for key, until in self._offered.items() if until > now}
        for entry in [] if is_paused(journal) else self._due(journal, settings):
            if (key := (entry.run_id, entry.epoch)) not in self._offered:
                await workflows.start(
                    self._client, self._fleet, workflows.RUNS, entry.run_id, entry.priority
                )
                # The workflow that was found may have been the last pass's, on its way out.
                self._offered[key] = time.monotonic() + _OFFER_AGAIN_SECONDS

    def _due(self, journal: Journal, settings: HomeSettings) -> list[Entry]:
        obstacles, due, held = Obstacles(journal, settings), list[Entry](), []
        places = _ON_OFFER
        for entry in journal.queue.entries():
            # Only those that were never tried count, or a few that cannot start would block all.
            is_new = not entry.epoch
            if not entry.in_fleet or (is_new and not places):
                continue
            if entry.status == Status.RUNNING and journal.is_owned(entry.run_id):
                continue
            if (obstacle := obstacles.of(entry)) is None:
                due.append(entry)
                places -= is_new
            elif obstacle.hold and (self._just_started or obstacle.hold.until <= time.time()):
                held.append((entry, obstacle.hold))
        if held:  # One goes ahead: that which has been tried least.
            entry, hold = min(held, key=lambda one: one[0].epoch)
            journal.holds.extend(hold)
            due.append(entry)
        self._just_started = False
        return due
