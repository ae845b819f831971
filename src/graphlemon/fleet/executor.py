"""The executor that hands agents and commands to a fleet's workers. Merges and diffs stay here."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from temporalio.client import Client, WorkflowFailureError
from temporalio.service import RPCError

from graphlemon.agents.protocol import Queued, Replied, Report, Spent, WorktreeTaken
from graphlemon.errors import Fault
from graphlemon.fleet import stored_jobs, workflows
from graphlemon.graph.data import Json
from graphlemon.jobs.protocol import Job, JobKey, Outcome, RecoveryJob
from graphlemon.journal import Journal, JournalError, RunRecord
from graphlemon.settings import Fleet
from graphlemon.workspace import exchange

_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class FleetExecutor:
    fleet: Fleet
    client: Client
    journal: Journal
    run: RunRecord
    mirror: Path | None
    sandboxed: bool

    @property
    def reuses_worktrees(self) -> bool:
        return False  # The next job may go to another worker.

    def survives(self, key: JobKey) -> bool:
        found = self.journal.fleet_jobs.find(run_id=key.run_id, key=str(key))
        return found is not None and not found.cancelled

    async def execute(self, key: JobKey, job: Job, report: Report) -> Outcome:
        if isinstance(job, RecoveryJob):
            return await self._recover(job)
        packed = stored_jobs.pack(stored_jobs.StoredJob(key, job, self.sandboxed), self.mirror)
        token = self.journal.fleet_jobs.post(self.run, str(key), packed)
        try:
            outcome = stored_jobs.unpack_end(await self._end_of(token, report))
        except asyncio.CancelledError:
            with suppress(JournalError):  # Then the run's next owner rejoins the job.
                self.journal.fleet_jobs.cancel(self.run, token)
                # The row is about to be saved, over whatever cost its worker has entered.
                row = self.journal.fleet_jobs.find(token=token)
                if spent := row and row.progress and row.progress.get("spent"):
                    report(Spent(**spent))
            raise
        if job.workspace.store and job.workspace.writes:
            await self._obtain(Path(job.workspace.store), outcome.commit)
        return outcome

    async def _end_of(self, token: str, report: Report) -> Json:
        """The journal has the truth. Temporal only says when to look at it sooner."""
        lease, relayed, ended = 0, dict[str, Json](), asyncio.Event()
        report(Queued(waiting=True))
        starter = asyncio.create_task(self._keep_started(token, ended))
        try:
            while not starter.done():
                row = None
                with suppress(JournalError):
                    row = self.journal.fleet_jobs.find(token=token)
                if row:
                    if row.lease != lease:
                        lease = row.lease
                        report(Queued(waiting=False))
                    _relay(relayed, relayed := row.progress or {}, report)
                    if row.outcome is not None:
                        return row.outcome
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await ended.wait()
                ended.clear()
            return starter.result()  # It ends only by raising.
        finally:
            starter.cancel()

    async def _keep_started(self, token: str, ended: asyncio.Event) -> None:
        """Starts the job's workflow until cancelled, since one can end with no outcome.

        That happens when a thawed worker takes the lease from the one that Temporal chose.
        """
        while True:
            # Temporal is away, or has forgotten the workflow.
            with suppress(Fault, RPCError, WorkflowFailureError):
                workflow = await workflows.start(self.client, self.fleet, workflows.JOBS, token)
                await workflow.result()
                ended.set()
            await asyncio.sleep(1)

    async def _recover(self, job: RecoveryJob) -> Outcome:
        """The edits of a cancelled job, once its worker has stopped it."""
        row = self.journal.fleet_jobs.find(run_id=self.run.id, key=job.key)
        if not (row and row.lease):
            return Outcome()
        end = row.outcome or await self._end_of(row.token, lambda _: None)
        await self._obtain(Path(job.store), commit := end.get("commit"))
        return Outcome(output=commit)

    async def _obtain(self, store: Path, commit: str | None) -> None:
        url = exchange.of(store)
        assert url is not None
        await exchange.Client(store, url).obtain(self.run.id, [commit])


def _relay(before: Json, now: Json, report: Report) -> None:
    if now.get("worktree") != before.get("worktree"):
        report(WorktreeTaken(now["worktree"]))
    if now.get("spent") != before.get("spent"):
        report(Spent(**now["spent"]))
    if now.get("replies") != before.get("replies"):
        report(Replied())
