"""What becomes of each run: its logs, its commits, and its rows in the journal."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from graphlemon.agents.claude_code import leftover_files
from graphlemon.agents.programs import SCRIPTED_FOLDER
from graphlemon.errors import BadInput, Fault
from graphlemon.factory.merging.records import copies
from graphlemon.factory.tended import TENDED
from graphlemon.journal import ENDED, Journal, Owned, RunRecord, Status
from graphlemon.retention import pools, private_repositories
from graphlemon.retention.exchanges import Exchanges, leaves_no_work
from graphlemon.retention.sweep import DAY, Sweep
from graphlemon.settings import run_folder
from graphlemon.status.judging import records as outcome_memos
from graphlemon.status.judging.pieces import keep_pieces
from graphlemon.workspace import Repository, Store, pins
from graphlemon.workspace.compaction import untidy_mark
from graphlemon.workspace.pins import Pins
from graphlemon.workspace.pool import slots_of, unsaved_in


@dataclass(frozen=True)
class _Commits:
    """Where a run's commits are pinned."""

    mirrored: list[Pins]
    sealed: list[Pins]

    @property
    def work(self) -> set[str]:
        return {commit for one in (*self.mirrored, *self.sealed) for commit in one.work}

    @property
    def paths(self) -> list[Path]:
        return [*(one.store.path for one in self.sealed), *(one.folder for one in self.mirrored)]


class Runs:
    def __init__(
        self, sweep: Sweep, journal: Journal, history_seconds: float, forget: Sequence[str]
    ) -> None:
        self._sweep, self._journal = sweep, journal
        self._exchanges, self._copies = Exchanges(sweep, journal), copies(journal.memos)
        # The day's budget is counted from the rows.
        self._history_seconds = max(history_seconds, sweep.keep_seconds, 2 * DAY)
        self._unwanted = {journal.run(run_id).id for run_id in forget}
        if live := sorted(filter(journal.is_owned, self._unwanted)):
            raise BadInput(f"Run {live[0]} is in progress. Stop it: graphlemon cancel {live[0]}")
        for run_id in self._unwanted:
            if journal.backtests.of(run_id) not in self._unwanted:
                journal.backtests.refuse_side(run_id, "forgotten alone", "gc --forget")
        here = [run for run in journal.runs() if run.in_fleet or journal.is_kept_here(run.id)]
        by_side = journal.backtests.by_side()
        self._runs: list[RunRecord] = []
        self._sides: dict[str, list[RunRecord]] = {}
        """They have no fate of their own, but share their backtest's."""
        for run in here:
            backtest = by_side.get(run.id)
            (self._sides.setdefault(backtest, []) if backtest else self._runs).append(run)
        queued = journal.queue.entries()
        self._awaited = {one: entry.run_id for entry in queued for one in entry.after}
        # A backlog that can go on would make a forgotten task again.
        for run in (x for x in self._runs if x.kind == "backlog" and x.status != Status.DONE):
            self._awaited |= dict.fromkeys(journal.backlogs.tasks(run.id, *Status), run.id)
        for run_id in self._unwanted & self._awaited.keys():
            if (later := self._awaited[run_id]) not in self._unwanted:
                raise BadInput(f"Run {later} comes after {run_id}. Cancel or forget that one too.")
        by_run, files = journal.history.conversations(), leftover_files.by_conversation()
        self._transcripts = {
            run_id: [path for one in conversations for path in files.get(one, ())]
            for run_id, conversations in by_run.items()
        }
        self._mirrors: dict[str, list[Store]] = {}
        for mirror in private_repositories.shared_mirrors(sweep.home):
            for one in pins.pins_in(mirror):
                self._mirrors.setdefault(one.folder.name, []).append(mirror)

    def sealed_of_ended(self) -> set[Store]:
        ended = (run for run in self._runs if run.status in ENDED)
        return {one.store for run in ended for one in self._commits(run).sealed}

    def _commits(self, run: RunRecord) -> _Commits:
        mirrors = self._mirrors.get(pins.group_of(run.id), [])
        sealed = (mirror.sealed_at(run.id) for mirror in mirrors)
        return _Commits(
            [Pins.of(mirror, run.id) for mirror in mirrors],
            [Pins.of(store, run.id) for store in sealed if store.path.exists()],
        )

    async def free_private_repositories(self) -> None:
        """Those of a backtest that failed or was cancelled stay while it can be resumed."""
        sweep = self._sweep
        for run in (one for one in self._runs if one.kind == "backtest"):
            is_given_up = run.ended_at is not None and sweep.is_old(run.ended_at)
            if run.status == Status.DONE or is_given_up or run.id in self._unwanted:
                with sweep.trying(f"Run {run.id}"), suppress(Owned):
                    await self._drop_private(run)

    async def _drop_private(self, run: RunRecord) -> None:
        if paths := self._private(run):
            why = "you asked" if run.id in self._unwanted else "its backtest has ended"
            if run.status != Status.DONE:
                self._trim(run, why)
            with self._unchanged(run):
                moved = self._sweep.set_aside(paths)
            await self._sweep.delete("private repositories", run.id, why, moved)

    def _private(self, run: RunRecord) -> list[Path]:
        if run.kind != "backtest":
            return []
        return self._sweep.present(private_repositories.all_paths(self._sweep.home, run.id))

    async def expire(self) -> None:
        with self._exchanges.held:
            for run in self._runs:
                with self._sweep.trying(f"Run {run.id}"), suppress(Owned):
                    await self._expire(run)
        await self._exchanges.prune()

    async def _expire(self, run: RunRecord) -> None:
        sweep, commits = self._sweep, self._commits(run)

        def keep(reason: str, advice: str | None = None) -> None:
            logs = [path for one in self._with_sides(run) for path in self._logs(one)]
            if (paths := [*logs, *commits.paths, *self._private(run)]) or run.status != Status.DONE:
                sweep.keep("run", run.id, reason, paths, advice)

        if run.id in self._unwanted:
            await self._forget(run, commits, "you asked")
            return
        if run.status in (Status.RUNNING, Status.QUEUED):
            keep("in progress" if run.status == Status.RUNNING else "queued")
            return
        stopped = run.ended_at or self._journal.history.last_event_at(run.id) or run.created_at
        if not sweep.is_old(stopped):
            keep("recent")
            return
        # Nothing of a backtest is anyone's work, however it has ended.
        is_done = run.status in ENDED if run.kind == "backtest" else run.status == Status.DONE
        for one in self._with_sides(run):
            await self._drop_logs(one)
            if is_done:
                self._trim(one)
        forget = f"graphlemon gc --forget {shlex.quote(run.id)}"
        ancient = sweep.now - stopped >= self._history_seconds and run.id not in self._awaited
        if is_done and (stranded := await self._stranded(run)):
            await self._drop_commits(commits, run.id, "the exchange has them")
            reason, fetch = stranded
            sweep.keep("run", run.id, reason, [], fetch and f"`{fetch}`, or `{forget}`")
        elif is_done and commits.paths and not await self._is_out(run, commits):
            store = shlex.quote(str([*commits.sealed, *commits.mirrored][0].store.path))
            fetch = f"git fetch {store} {run.commit or min(commits.work)}:refs/heads/NEW-BRANCH"
            keep("its work is not in your repository", f"`{fetch}`, or `{forget}`")
        elif is_done and not ancient:
            if commits.paths and run.branch and not sweep.dry_run:
                with suppress(Fault):  # A full disk must not keep the commits from going.
                    await keep_pieces(self._journal, run)
            await self._drop_commits(commits, run.id, "delivered")
            await self._exchanges.release(run, "delivered")
        elif ancient and (is_done or _has_ended_bare(run, commits)):
            await self._forget(run, commits, "older than `history_days`")
        else:
            resume = f"graphlemon resume {shlex.quote(run.id)}"
            keep(f"{run.status}, and can be resumed", f"`{resume}`, or `{forget}`")

    def _with_sides(self, run: RunRecord) -> list[RunRecord]:
        return [run, *self._sides.get(run.id, ())]

    async def _is_out(self, run: RunRecord, commits: _Commits) -> bool:
        """Whether the run's work is kept elsewhere, if only as the copies that a merge made."""
        if run.in_fleet or leaves_no_work(run):  # A fleet's exchange has every commit.
            return True
        forms = [{x} for x in self._forms(run)] or [commits.work]
        repository = Repository(Path(run.repo)) if run.repo else None
        return any([not x or (repository and await repository.reaches(x)) for x in forms])

    async def _stranded(self, run: RunRecord) -> tuple[str, str | None] | None:
        return await self._exchanges.stranded(run, self._forms(run)[1:])

    def _forms(self, run: RunRecord) -> list[str]:
        return [run.commit, *self._copies.get(run.commit, ())] if run.commit else []

    @contextmanager
    def _unchanged(self, run: RunRecord) -> Iterator[None]:
        """Raises Owned if it has been taken up since we looked. `resume` will not wait long."""
        if self._sweep.dry_run:
            yield
            return
        with self._journal.locks.owning(run.id):
            # In a fleet, another machine's pass may have forgotten it.
            if [now.epoch for now in self._journal.runs_called([run.id])] != [run.epoch]:
                raise Owned
            yield

    def _logs(self, run: RunRecord) -> list[Path]:
        own = [run_folder(self._sweep.home, run.id) / name for name in ("logs", SCRIPTED_FOLDER)]
        return self._sweep.present([*own, *self._transcripts.get(run.id, ())])

    async def _drop_logs(self, run: RunRecord, why: str = "old") -> None:
        if logs := self._logs(run):
            theirs = set(self._transcripts.get(run.id, ()))
            with self._unchanged(run):
                moved = self._sweep.set_aside(path for path in logs if path not in theirs)
            # An agent whose transcript has gone starts afresh, so these need no lock.
            moved += self._sweep.present(theirs)
            await self._sweep.delete("logs and transcripts", run.id, why, moved)

    def _trim(self, run: RunRecord, why: str = "old") -> None:
        """This comes before any commit goes, since it is what stops a `resume`."""
        history = self._journal.history
        if history.is_trimmed(run.id):
            return
        with self._unchanged(run):
            spec = self._journal.spec(run.id)
            # Its prompts are most of the spec, and only a resume would read them.
            slim = spec | {"library": {"profiles": {}, "skills": {}}, "inputs": {}}
            slim["task"] = spec.get("task") and spec["task"] | {"stations": {}}
            slim["backtest"] = spec.get("backtest") and spec["backtest"] | {"stations": {}}
            size = history.detail_bytes(run.id) + len(json.dumps(spec)) - len(json.dumps(slim))
            if not self._sweep.dry_run:
                self._journal.backlogs.close(run.id)
                history.trim(run.id, slim)
        self._sweep.freed("journal detail", run.id, why, size)

    async def _drop_commits(self, commits: _Commits, run_id: str, why: str) -> bool:
        sweep, moved = self._sweep, []
        for one in commits.sealed:
            if not await pools.empty(sweep, one.store, why):
                return False
            moved += sweep.set_aside([one.store.pool_path, one.store.path])
        for one in () if sweep.dry_run else commits.mirrored:
            untidy_mark(one.store).touch()
        # The mirror's pins go last, because they lead the next pass to the rest.
        await sweep.delete("commits", run_id, why, moved + [one.folder for one in commits.mirrored])
        return True

    async def _forget(self, run: RunRecord, commits: _Commits, why: str) -> None:
        sweep = self._sweep
        await self._drop_logs(run, why)
        self._trim(run, why)
        for side in self._sides.get(run.id, ()):  # First, since only its backtest leads to a side.
            await self._forget(side, self._commits(side), why)
        if await self._drop_commits(commits, run.id, why):
            # Only its row leads to its refs. But an exchange may be gone for good.
            if not (await self._exchanges.clear(run, why) or run.id in self._unwanted):
                return
            with self._unchanged(run):
                moved = sweep.set_aside([run_folder(sweep.home, run.id)])
                if not sweep.dry_run:
                    outcome_memos.forget(self._journal.memos, run.id)
                    self._journal.memos.set(TENDED + run.id, None)  # Its id may be used again.
                    self._journal.discard(run.id)
            await sweep.delete("summaries", run.id, why, moved)


def _has_ended_bare(run: RunRecord, commits: _Commits) -> bool:
    if run.status not in ENDED or (run.in_fleet and run.repo):  # Its work may be on other machines.
        return False
    slots = (slot for one in commits.sealed for slot in slots_of(one.store))
    return not (commits.work or any(map(unsaved_in, slots)))
