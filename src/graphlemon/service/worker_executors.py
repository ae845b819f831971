"""A worker's jobs. A run keeps an executor here, with its stores and login, while it sends work."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from temporalio import activity

from graphlemon.errors import Fault, GraphlemonError
from graphlemon.fleet import stored_jobs, workflows
from graphlemon.fleet.job_runner import BEAT_SECONDS, JobRunner
from graphlemon.jobs.protocol import AgentJob
from graphlemon.journal import Journal
from graphlemon.process.waiting import checking
from graphlemon.runs.deployment import deployment_for_queue
from graphlemon.runs.deployment.fleet import on_this_machine
from graphlemon.runs.executor_setup import Wiring, wired
from graphlemon.runs.spec import Spec
from graphlemon.workspace import exchange

log = logging.getLogger(__name__)

_IDLE_SECONDS = 30


@dataclass
class _CachedWiring:
    held: AsyncExitStack = field(default_factory=AsyncExitStack)
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    ready: tuple[Spec, Wiring] | None = None
    users: int = 0
    used_at: float = 0.0


class WorkerExecutors:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # By run and epoch, since a resume may bring other settings.
        self._cache: dict[tuple[str, int], _CachedWiring] = {}

    async def aclose(self) -> None:
        for cached in self._cache.values():
            await cached.held.aclose()

    async def close_idle(self) -> None:
        for key, cached in list(self._cache.items()):
            if not cached.users and time.monotonic() - cached.used_at > _IDLE_SECONDS:
                await self._cache.pop(key).held.aclose()

    @activity.defn(name=workflows.JOBS)
    async def run_job(self, token: str) -> None:
        try:
            async with checking(activity.heartbeat, BEAT_SECONDS):
                if packed := self._journal.fleet_jobs.job(token):
                    await self._run_job(token, stored_jobs.unpack(packed))
        except Exception as error:
            # The trouble is this worker's and not the job's, so Temporal will try another.
            expected = isinstance(error, GraphlemonError | OSError)
            log.error("A job was handed back: %s", error, exc_info=not expected)
            raise workflows.retry_error(type(error).__name__) from None

    async def _run_job(self, token: str, stored_job: stored_jobs.StoredJob) -> None:
        run = self._journal.run(stored_job.key.run_id)
        cached = self._cache.setdefault((run.id, run.epoch), _CachedWiring())
        cached.users += 1
        try:
            async with cached.opening:
                cached.ready = cached.ready or await self._open(run.id, cached.held)
            spec, wiring = cached.ready
            if stored_job.sandboxed and not wiring.executor.sandboxed:
                raise Fault(f"Run {run.id} needs a sandbox. {wiring.unconfined}")
            wiring.disk_space.check()
            store = await stored_job.store_under(spec.source.mirror if spec.source else None)
            if store and spec.exchange:
                commits = stored_job.job.workspace.commit, stored_job.job.workspace.parent
                await exchange.Client(store.path, spec.exchange.url).obtain(run.id, commits)
            agent = await wiring.agent() if isinstance(stored_job.job, AgentJob) else None
            if taken := self._journal.fleet_jobs.take(token):
                log.info("%s: begins", stored_job.key)
                tools = wiring.executor, wiring.disk_space, store, agent
                await JobRunner(self._journal, taken, stored_job, *tools).work()
            # Not for a job that is handed back: an executor that has seen a full disk must close.
            cached.used_at = time.monotonic()
        finally:
            cached.users -= 1

    async def _open(self, run_id: str, held: AsyncExitStack) -> tuple[Spec, Wiring]:
        home, deployment = self._journal.home, deployment_for_queue(self._journal)
        await deployment.enter(home, stored := Spec.model_validate(self._journal.spec(run_id)))
        spec = await on_this_machine(home, run_id, stored)
        wiring = await held.enter_async_context(wired(home, run_id, spec, deployment))
        self._journal.stored_secrets.learn(run_id, wiring.secrets)
        return spec, wiring
