"""Runs one job on a worker, and writes its progress, log and outcome to the journal."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from graphlemon.agents.protocol import Agent, AgentUpdate, Ending, Replied, Spent, WorktreeTaken
from graphlemon.errors import Fault
from graphlemon.fleet import stored_jobs
from graphlemon.graph.data import Json
from graphlemon.jobs.logs import log_file
from graphlemon.jobs.protocol import AgentJob, Executor, Job, Outcome, RecoveryJob
from graphlemon.journal import Journal, JournalError
from graphlemon.journal.fleet_jobs import AgentCost, FleetJob
from graphlemon.process.disk_space import DiskFull, DiskSpace
from graphlemon.workspace import Store, exchange

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
_MOST_LEASES = 10
_LOST = "Its worker was lost, and its edits with it."


@dataclass
class JobRunner:
    journal: Journal
    taken: FleetJob
    stored: stored_jobs.StoredJob
    executor: Executor
    disk_space: DiskSpace
    store: Store | None
    agent: Agent | None
    _progress: dict[str, Json] = field(default_factory=dict)
    _progress_written: Json = field(default_factory=dict)
    _log_sent: int = 0
    _may_go_on: bool = False
    """Whether the transcript here is the latest, and the edits that it tells of are saved."""

    async def work(self) -> None:
        job = self.stored.job_in(self.store and self.store.path)
        self._log_sent = self._log.stat().st_size if self._log.exists() else 0
        if self.taken.cancelled:
            return await self._finish(Outcome(Ending.MOVED), cancelled=True)
        if isinstance(job, AgentJob):
            if self.taken.lease > 1:  # A command just runs again. An agent needs a new attempt.
                return await self._finish(Outcome(Ending.LOST, error=_LOST))
            self._fetch_transcript(job)
        elif self.taken.lease > _MOST_LEASES:  # Or it could take down workers for ever.
            why = "each time its worker stopped or ran out of room"
            return await self._finish(Fault(f"it was begun {_MOST_LEASES} times, and {why}."))
        self._may_go_on = True
        working = asyncio.create_task(self._execute(job))
        try:
            while not (await asyncio.wait([working], timeout=BEAT_SECONDS))[0]:
                if not self._is_wanted():
                    return await self._finish(await self._stop(working), cancelled=True)
        except asyncio.CancelledError:
            # Temporal has given the job to another, or this worker is shutting down.
            left = await self._stop(working)
            if isinstance(job, AgentJob):
                return await self._finish(left)
            with suppress(JournalError):
                self._write_last({"progress": self._progress}, {})
            raise
        finally:
            working.cancel()
        if isinstance(error := working.exception(), DiskFull):
            if isinstance(job, AgentJob):
                return await self._finish(await self._stop(working))
            raise error  # This worker's trouble, so Temporal tries another.
        return await self._finish(error or working.result())

    async def _execute(self, job: Job) -> Outcome:
        async with self.disk_space.watched():
            outcome = await self.executor.execute(self.stored.key, job, self._on_update)
            self.disk_space.check()
            return outcome

    async def _stop(self, working: asyncio.Task[Outcome]) -> Outcome:
        working.cancel()
        await asyncio.wait([working])
        worktree = self._progress.get("worktree")
        try:
            commit = await self._edits(self.store, worktree) if self.store else None
        except Fault as fault:
            self._may_go_on = False
            return Outcome(Ending.LOST, error=f"Its worker stopped without its edits: {fault}")
        return Outcome(Ending.MOVED, None, "Its worker has stopped.", commit, worktree=worktree)

    async def _edits(self, store: Store, worktree: str | None) -> str | None:
        """The stop may have cut short their commit, or its way to the exchange."""
        key = self.stored.key
        if (commit := store.pinned(str(key))) is None:
            recovery = RecoveryJob(str(store.path), worktree, str(key))
            commit = (await self.executor.execute(key, recovery, self._on_update)).output
        if commit and not exchange.is_shared(store.path, key.run_id, commit):
            await store.pin(commit, str(key))
        return commit

    def _on_update(self, update: AgentUpdate) -> None:
        match update:
            case WorktreeTaken():
                self._progress["worktree"] = update.worktree
            case Spent():
                self._progress["spent"] = asdict(update)
            case Replied():
                self._progress["replies"] = self._progress.get("replies", 0) + 1

    def _is_wanted(self) -> bool:
        try:
            self._write({}, {})
            now = self.journal.fleet_jobs.find(token=self.taken.token)
        except JournalError:
            return True  # The work goes on while the database is away.
        return now is not None and now.lease == self.taken.lease and not now.cancelled

    async def _finish(self, end: Outcome | BaseException, *, cancelled: bool = False) -> None:
        changes = {"outcome": stored_jobs.pack_end(end), "job": None}
        if cancelled:
            changes["cancelled"] = True
        while True:
            for _ in range(2):  # A lost connection fails one call, and a wait may be cancelled.
                with suppress(JournalError):
                    return self._write_last(changes, self._transcript())
            await asyncio.sleep(BEAT_SECONDS)

    def _write_last(self, changes: Json, replaced: dict[str, bytes]) -> None:
        if not self._write(changes, replaced):
            log.warning("%s: refused, since another worker has it", self.stored.key)

    def _write(self, changes: Json, replaced: dict[str, bytes]) -> bool:
        progress, unsent = dict(self._progress), b""
        if self._log.exists():
            with self._log.open("rb") as stream:
                stream.seek(self._log_sent)
                unsent = stream.read()
        if progress != self._progress_written:
            changes = changes | {"progress": progress}
        if not (changes or unsent):
            return True
        appended = {self._log.name: unsent} if unsent else {}
        key, usage = self.stored.key, dict(progress.get("spent", {}))
        cost = AgentCost(key.path, key.attempt, usage.pop("cost_usd"), usage) if usage else None
        held = self.journal.fleet_jobs.write(
            self.taken, changes, appended=appended, replaced=replaced, cost=cost
        )
        self._progress_written, self._log_sent = progress, self._log_sent + len(unsent)
        return held

    @property
    def _log(self) -> Path:
        return log_file(self.journal.home, self.stored.key)

    def _transcript(self) -> dict[str, bytes]:
        job = self.stored.job
        if not (self._may_go_on and self.agent and isinstance(job, AgentJob)):
            return {}
        transcript = self.agent.transcript(job.call.conversation)
        return {} if transcript is None else {f"{job.call.conversation}.jsonl": transcript}

    def _fetch_transcript(self, job: AgentJob) -> None:
        """Only the journal's copy counts: one from an earlier visit may tell of lost edits."""
        if self.agent and job.call.resume:
            data = self.journal.fleet_jobs.read(self.taken.run_id, f"{job.call.conversation}.jsonl")
            self.agent.replace_transcript(job.call.conversation, data)
