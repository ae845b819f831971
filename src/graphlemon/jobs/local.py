"""The executor that runs jobs on this machine."""

import asyncio
import os
import re
import shlex
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from graphlemon import process
from graphlemon.agents.login import GIT_PLACES
from graphlemon.agents.permissions import EDITING_TOOLS
from graphlemon.agents.protocol import Activity, Agent, AgentUpdate, Ending, Place, Placed, Report
from graphlemon.errors import Fault
from graphlemon.graph.data import MAX_OUTPUT_BYTES, Json
from graphlemon.jobs import homes
from graphlemon.jobs.caches import RunCache, RunCaches
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.home_writes import in_scratch_home
from graphlemon.jobs.installed_programs import activated
from graphlemon.jobs.job_folders import JobFolders, temporary_folder
from graphlemon.jobs.logs import Log
from graphlemon.jobs.machine_faults import despite_the_network, undisturbed
from graphlemon.jobs.protocol import (
    NO_LINES,
    AgentJob,
    CommandJob,
    DiffJob,
    Job,
    JobKey,
    MergeJob,
    Outcome,
    RecoveryJob,
    ResolutionJob,
    SetupFailed,
    UnresolvedJob,
    WorktreeSpec,
)
from graphlemon.jobs.registries import Registries
from graphlemon.jobs.repo_instructions import RepoInstructions
from graphlemon.jobs.setup import Base, Setup, filled_the_disk
from graphlemon.jobs.slots import Slots
from graphlemon.process.disk_space import DiskSpace
from graphlemon.process.polling import checking
from graphlemon.redaction import Secrets
from graphlemon.text import head
from graphlemon.workspace import Identity, Store, Worktree, checkout, disk, recover
from graphlemon.workspace.git_rules import GitRules
from graphlemon.workspace.intent import Intent
from graphlemon.workspace.slot_state import is_unsaved

MAX_REPORT_BYTES = 4 * MAX_OUTPUT_BYTES
MOST_MADE = 5000
_LONGEST_LOGGED = 1000

_WHAT_IS_COMMITTED = (
    "A new file that git ignores, or that you compiled, is committed only if you `git add -f` it "
    "by name, and a link that leaves the repository never is. A file that you edit keeps its line "
    "endings and byte order mark; to change those, use a shell command such as sed."
)


@dataclass(frozen=True)
class LocalExecutor:
    policy: Policy
    folder: Path
    """The user's folder: where jobs without a store run, and where `copy` files come from."""
    author: Identity | None
    agent: Callable[[], Awaitable[Agent]]
    """Called when one is first needed, so that a graph of commands needs no login."""
    caches: RunCaches
    registries: Registries
    base: Base
    repo_instructions: RepoInstructions = field(default_factory=RepoInstructions)
    room: DiskSpace = field(default_factory=DiskSpace)
    secrets: Secrets = field(default_factory=Secrets)
    slots: Slots = field(default_factory=Slots)
    rules: GitRules = field(default_factory=GitRules)
    with_trailers: bool = False
    """For a task, which reads them and delivers other commits."""

    @property
    def sandboxed(self) -> bool:
        return self.policy.sandboxed

    def survives(self, key: JobKey) -> bool:
        return False

    async def execute(self, key: JobKey, job: Job, report: Report) -> Outcome:
        match job:
            case MergeJob(store, commits):
                merged = await Store(Path(store)).merge(commits, pin=str(key))
                left = {"conflicts": merged.conflicts, "rest": merged.rest}
                return Outcome(output=left, commit=merged.commit)
            case ResolutionJob(store, conflicted, commit):
                mended = await Store(Path(store)).mend_merge(conflicted, commit, pin=str(key))
                return Outcome(commit=mended)
            case DiffJob(store, old, new, paths):
                return Outcome(output=await Store(Path(store)).diff(old, new, paths))
            case UnresolvedJob():
                return Outcome(output=await _unresolved(job))
            case RecoveryJob(store, worktree, cut_off):
                return await _recovered(Store(Path(store)), worktree, cut_off)
        with Log(self.policy.home, key, self.secrets) as log:
            policy = self.policy.opening(job.user_text) if isinstance(job, CommandJob) else None
            work = partial(replace(self, policy=policy or self.policy)._at, job, key, log, report)
            return await undisturbed(job, work, log, report)

    async def _at(
        self, job: AgentJob | CommandJob, key: JobKey, log: Log, report: Report
    ) -> Outcome:
        site = job.site
        if isinstance(job, AgentJob):
            intent = Intent(job.call.prompt)
        else:
            intent = Intent(commands=[" ".join(job.argv)], by_agent=False)

        def hear(news: AgentUpdate) -> None:
            if isinstance(news, Activity) and news.kind == "tool":
                tool, _, subject = news.text.partition(": ")
                if tool == "Bash" or tool in EDITING_TOOLS:
                    (intent.commands if tool == "Bash" else intent.edited).append(subject)
            report(news)

        async def work(area: JobFolders, cache: RunCache) -> Outcome:
            area = await self._furnished(area, job, cache)
            if isinstance(job, CommandJob):
                return await self._run(job, area, log)
            return await self._ask(job, area, log, hear)

        if site.store is None or site.commit is None:
            async with temporary_folder() as scratch, self._cache(job) as cache:
                return await work(JobFolders(self.folder, scratch, scratch), cache)
        async with self._cache(job) as cache, self._worktree(site, key, cache) as (worktree, area):
            try:
                if isinstance(job, CommandJob) or "Bash" in job.call.tools:
                    area = await self._set_up(site, worktree, area, cache, log)
            except SetupFailed as error:
                if isinstance(job, CommandJob) or site.setup is None:
                    raise
                # A change can break set-up, as with a misspelt dependency, and must be mendable.
                await worktree.mark_set_up("")
                told = f'<input name="setup_failure">\nIn your working folder, {error}\n</input>'
                prompt = f"{job.call.prompt}\n\n{told}"
                job = replace(job, call=job.call.model_copy(update={"prompt": prompt}))
            try:
                async with checking(worktree.require_present, 1):
                    outcome = await work(area, cache)
            except (asyncio.CancelledError, Fault) as error:
                if filled_the_disk(error):
                    await self._empty(worktree, cache)
                elif site.writes:
                    await self._commit(worktree, site, key, Outcome(), intent, log)
                raise
            if isinstance(job, CommandJob) and job.collect:
                outcome = replace(outcome, output=outcome.output | await _effects(worktree, area))
            if not site.writes:
                return replace(outcome, commit=site.commit, worktree=str(area.cwd))
            return await self._commit(worktree, site, key, outcome, intent, log)

    def _cache(self, job: AgentJob | CommandJob) -> AbstractAsyncContextManager[RunCache]:
        """A command with the user's rights shares nothing with agents, even of its own run."""
        if isinstance(job, AgentJob) or job.confined:
            return self.caches.used(job.site.store, "confined")
        is_at_base = job.site.commit == self.base.commit
        return self.caches.used(job.site.store, "at the base" if is_at_base else "later")

    @asynccontextmanager
    async def _worktree(
        self, site: WorktreeSpec, key: JobKey, cache: RunCache
    ) -> AsyncIterator[tuple[Worktree, JobFolders]]:
        assert site.store is not None
        assert site.commit is not None
        store = Store(Path(site.store))
        prefer = Path(site.worktree) if site.worktree else None
        salvage = _salvage(str(key)) if site.writes else None
        async with (
            checkout(
                store, site.commit, prefer=prefer, salvage=salvage, rules=self.rules
            ) as worktree,
            temporary_folder() as temporary,
        ):
            with self.slots.held(worktree) as (slot, lock):
                locks = (*worktree.locks, lock)
                area = JobFolders(worktree.path, worktree.scratch, temporary, store, slot, locks)
                # Jobs that share a cache can reach each other in any case.
                await worktree.hand_to(cache.name)
                worktree.provide(self.folder, self.policy.settings.copied)
                yield worktree, area

    async def _furnished(
        self, area: JobFolders, job: AgentJob | CommandJob, cache: RunCache
    ) -> JobFolders:
        access, extensions = self.registries.plain, self.repo_instructions.extensions
        if isinstance(job, CommandJob):
            runs_confined = job.confined
        else:
            runs_confined = "Bash" in job.call.tools or bool(extensions.hooks or extensions.servers)
        # What set-up made may lead into the scratch home, as Yarn's `.pnp.cjs` does.
        if not (runs_confined or area.set_up):
            return replace(area, grants=(access.grant,))
        with disk.as_fault():
            self.policy.furnish(area)
            grants = access.furnish(area), await cache.grant(area)
        if area.set_up:
            await disk.in_thread(homes.restore, area.set_up, area.home)
        return replace(area, grants=grants)

    async def _empty(self, worktree: Worktree, cache: RunCache) -> None:
        """Frees what a command wrote before it met the cap on disk."""
        self.caches.retire(cache)
        await worktree.clear_scratch()
        await worktree.drop_setup()

    async def _commit(
        self,
        worktree: Worktree,
        site: WorktreeSpec,
        key: JobKey,
        done: Outcome,
        intent: Intent,
        log: Log,
    ) -> Outcome:
        parent = site.parent or site.commit
        assert parent is not None
        assert self.author is not None
        snapshot = await worktree.snapshot(
            parent=parent,
            writes=site.writes[0],
            within=site.writes[1:],
            message=site.message,
            author=self.author,
            pin=str(key),
            intent=intent,
            with_trailers=self.with_trailers,
        )
        for path, why in snapshot.left_out.items():
            log.entry("left out", f"{path}: {why}")
        return replace(
            done,
            commit=snapshot.commit,
            added_outside=tuple(one.path for one in snapshot.outside if one.status == "A"),
            changed_outside=tuple(one.path for one in snapshot.outside if one.status != "A"),
            submodules=snapshot.submodules,
            objection=snapshot.objection,
            worktree=str(worktree.path),
        )

    async def _set_up(
        self, site: WorktreeSpec, worktree: Worktree, area: JobFolders, cache: RunCache, log: Log
    ) -> JobFolders:
        async def run(line: str, area: JobFolders) -> Json:
            # Only a task names its own, and a graph's node has a timeout for this.
            seconds = self.policy.settings.test_timeout if site.setup else None
            job = CommandJob(WorktreeSpec(), ("sh", "-c", line), confined=True, seconds=seconds)
            return (await self._run(replace(job, wanted_lines=NO_LINES), area, log)).output

        if not (command := site.setup or self.policy.settings.setup):
            return area
        assert site.commit is not None
        uses_slot = await self.slots.matter(self.policy, worktree.store, self.base.commit, command)
        setup = Setup(
            self.policy, self.registries, self.base, worktree, area, cache, run, uses_slot
        )
        try:
            ensure = partial(setup.ensure, command, site.commit)
            is_verdict = bool(site.setup) and site.commit != self.base.commit
            await despite_the_network(ensure, worktree.drop_setup, log, is_verdict=is_verdict)
        except SetupFailed as error:
            if filled_the_disk(error.__cause__):
                await self._empty(worktree, cache)
            raise
        return replace(area, set_up=worktree.kept_home)

    async def _run(self, job: CommandJob, area: JobFolders, log: Log) -> Outcome:
        if job.confined:
            env = activated(self.policy.environment(area), area)
        else:
            env = {**os.environ, "GRAPHLEMON_SLOT": str(area.slot)}
            env |= self.policy.redirections(area, env)
            for name in GIT_PLACES if area.store else ():
                env.pop(name, None)
        if job.collect:
            reports = Path(tempfile.mkdtemp(prefix="reports-", dir=area.scratch)).resolve()
            env["GRAPHLEMON_REPORTS"] = str(reports)
        command = process.Command(
            job.argv,
            area.cwd,
            env | {"PWD": str(area.cwd)} | job.env,
            locks=area.locks,
            confinement=self.policy.confinement(area) if job.confined and self.sandboxed else None,
        )
        line = shlex.join(job.argv)
        # A test command comes first in its line, before pages of hooks for its runners.
        log.entry("run", head(line, _LONGEST_LOGGED) if job.collect else line)
        wanted = re.compile(job.wanted_lines.encode()) if job.wanted_lines else None
        furnished = in_scratch_home(area, job.user_text) if job.user_text.lines else None
        began = time.monotonic()
        with log.stream() as out, log.stream() as errors:
            ended = await process.run(
                command,
                stdin=job.stdin.encode(),
                limit=MAX_OUTPUT_BYTES,
                wanted=wanted,
                seconds=job.seconds,
                on_output=out,
                on_errors=errors,
            )
        if job.seconds and ended.code and ended.slept:  # Its own clocks and connections broke.
            raise process.Disturbed("The machine slept while it ran.")
        output = {
            "code": ended.code,
            "stdout": ended.stdout.decode(errors="replace"),
            "stderr": ended.stderr.decode(errors="replace"),
        }
        if ended.timed_out:
            stopped = f"It was stopped after {job.seconds:g} s (`test_timeout`)."
            log.entry("stopped", stopped)
            output |= {"timed_out": True, "stderr": f"{output['stderr']}\n{stopped}"}
        for name, tried in asdict(ended.connections).items():
            if tried and (job.collect or ended.code):
                output[name] = list(map(str, tried))
        if furnished is not None and (made := in_scratch_home(area, job.user_text) - furnished):
            output["discarded"] = sorted(made)
        if ended.code:
            self.room.check(f"{output['stdout']}{output['stderr']}")
        if job.collect:
            output |= {"reports": _reports(reports), "seconds": round(time.monotonic() - began, 1)}
        return Outcome(output=output)

    async def _ask(self, job: AgentJob, area: JobFolders, log: Log, report: Report) -> Outcome:
        agent = await self.agent()

        def relay(news: AgentUpdate) -> None:
            if isinstance(news, Activity):
                log.activity(news)
            report(news)

        committing = _WHAT_IS_COMMITTED if job.site.writes else None
        system = "\n\n".join(
            filter(None, [job.call.system, committing, self.repo_instructions.notes])
        )
        prompt = job.call.prompt
        if job.site.worktree not in (None, str(area.cwd)):
            prompt += f" That folder has moved from {job.site.worktree} to {area.cwd}."
        call = job.call.model_copy(update={"system": system, "prompt": prompt})
        if area.store:
            report(Placed(str(area.cwd)))
        log.entry("prompt", call.prompt)
        place = Place(
            area.cwd,
            activated(self.policy.environment(area), area),
            self.policy.confinement(area),
            self.sandboxed,
            area.locks,
            await self.repo_instructions.extensions_at(area.store, job.site.commit),
        )
        result = await agent.run(call, place, relay)
        report(result.spent)
        if result.ending is not Ending.DONE:
            log.entry(result.ending, result.error)
        return Outcome(
            result.ending,
            result.output,
            self.secrets.hide(result.error),
            model=result.model,
            denials=result.denials,
            resets_at=result.resets_at,
        )


async def _effects(worktree: Worktree, area: JobFolders) -> dict[str, dict[str, str] | list[str]]:
    def storable(path: str) -> str:
        return os.fsencode(path).decode(errors="replace")

    rewritten, made = await worktree.effects()
    by_set_up = worktree.set_up_rewritten if area.set_up else {}
    return {
        "rewritten": {storable(path): diff for path, diff in rewritten.items()},
        "set_up_rewritten": {storable(path): diff for path, diff in by_set_up.items()},
        "made": [storable(path) for path in made[:MOST_MADE]],
    }


def _salvage(key: str) -> str:
    return f"{key}/salvaged"


async def _recovered(store: Store, worktree: str | None, key: str) -> Outcome:
    commit = await recover(store, worktree, _salvage(key)) or store.pinned(key)
    is_lost = commit is None and is_unsaved(store, _salvage(key))
    return Outcome(Ending.LOST if is_lost else Ending.DONE, output=commit)


async def _unresolved(job: UnresolvedJob) -> list[str]:
    store = Store(Path(job.store))
    edited = {change.path for change in await store.changes(job.conflicted, job.commit)}
    marked = await store.conflict_markers(job.commit, job.paths)
    return [path for path in job.paths if path in marked or path not in edited]


def _reports(folder: Path) -> list[str]:
    """Agents' code could have made these files, so none is read through a link."""
    found = sorted(folder.glob("*"))
    files = [file for file in found if file.is_file() and file.resolve().parent == folder]
    if sum(file.stat().st_size for file in files) > MAX_REPORT_BYTES:
        raise process.TooMuchOutput(
            f"The test reports are over {MAX_REPORT_BYTES:,} bytes. Make the tests print less."
        )
    return [file.read_text(encoding="utf-8-sig", errors="replace") for file in files]
