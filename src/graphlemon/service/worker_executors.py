"""A worker's jobs. Each run gets a bench here, with its stores and login, while it sends work."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Self

from temporalio import activity

from graphlemon.errors import Fault, GraphlemonError
from graphlemon.fleet import stored_jobs, workflows
from graphlemon.fleet.job_runner import BEAT_SECONDS, JobRunner
from graphlemon.jobs.protocol import AgentJob
from graphlemon.journal import Journal
from graphlemon.runs.deployment import deployment_for_queue
from graphlemon.runs.deployment.fleet import on_this_machine
from graphlemon.runs.sandboxing import require_on_worker
from graphlemon.runs.spec import Spec
from graphlemon.runs.wiring import Wiring, wired
from graphlemon.settings import HomeSettings
from graphlemon.workspace import exchange

log = logging.getLogger(__name__)

_IDLE_SECONDS = 30


@dataclass
class _Bench:
    held: AsyncExitStack = field(default_factory=AsyncExitStack)
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    ready: tuple[Spec, Wiring] | None = None
    users: int = 0
    used_at: float = 0.0


class WorkerExecutors:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # By run and epoch, since a resume may bring other settings.
        self._benches: dict[tuple[str, int], _Bench] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for bench in self._benches.values():
            await bench.held.aclose()

    async def close_idle(self, *_: Journal | HomeSettings) -> None:
        for key, bench in list(self._benches.items()):
            if not bench.users and time.monotonic() - bench.used_at > _IDLE_SECONDS:
                await self._benches.pop(key).held.aclose()

    @activity.defn(name=workflows.JOBS)
    async def do(self, token: str) -> None:
        beating = asyncio.create_task(_beat())
        try:
            if packed := self._journal.fleet_jobs.job(token):
                await self._do(token, stored_jobs.unpack(packed))
        except Exception as error:
            # The trouble is this worker's and not the job's, so Temporal will try another.
            expected = isinstance(error, GraphlemonError | OSError)
            log.error("A job was handed back: %s", error, exc_info=not expected)
            raise workflows.again(type(error).__name__) from None
        finally:
            beating.cancel()

    async def _do(self, token: str, parcel: stored_jobs.StoredJob) -> None:
        run = self._journal.run(parcel.key.run_id)
        bench = self._benches.setdefault((run.id, run.epoch), _Bench())
        bench.users += 1
        try:
            spec, wiring = await self._open(bench, run.id)
            if parcel.sandboxed and not wiring.executor.sandboxed:
                raise Fault(f"Run {run.id} needs a sandbox. {wiring.unconfined}")
            wiring.room.check()
            store = await parcel.store_under(spec.source.mirror if spec.source else None)
            if store and spec.exchange:
                commits = parcel.job.workspace.commit, parcel.job.workspace.parent
                await exchange.obtain(store.path, spec.exchange.url, run.id, commits)
            agent = await wiring.agent() if isinstance(parcel.job, AgentJob) else None
            if taken := self._journal.fleet_jobs.take(token):
                log.info("%s: begins", parcel.key)
                tools = wiring.executor, wiring.room, store, agent
                await JobRunner(self._journal, taken, parcel, *tools).work()
            # Not for a job that is handed back: a bench that has seen a full disk must close.
            bench.used_at = time.monotonic()
        finally:
            bench.users -= 1

    async def _open(self, bench: _Bench, run_id: str) -> tuple[Spec, Wiring]:
        async with bench.opening:
            if bench.ready is None:
                home, stored = self._journal.home, Spec.model_validate(self._journal.spec(run_id))
                await require_on_worker(home, stored)
                spec = await on_this_machine(home, run_id, stored)
                making = wired(home, run_id, spec, deployment_for_queue(self._journal))
                wiring = await bench.held.enter_async_context(making)
                self._journal.stored_secrets.learn(run_id, wiring.secrets)
                bench.ready = spec, wiring
        return bench.ready


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(BEAT_SECONDS)
