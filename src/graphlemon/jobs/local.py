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
from graphlemon.agents.claude_code.login import GIT_PLACES
from graphlemon.agents.claude_code.permissions import EDITING_TOOLS
from graphlemon.agents.protocol import (
    Activity,
    Agent,
    AgentContext,
    AgentUpdate,
    Ending,
    Report,
    WorktreeTaken,
)
from graphlemon.errors import Fault
from graphlemon.graph.data import MAX_OUTPUT_BYTES, Json
from graphlemon.jobs import setup_home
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
from graphlemon.jobs.setup import Setup, TrustedBase
from graphlemon.jobs.slot_numbers import Slots
from graphlemon.process.disk_space import DiskSpace
from graphlemon.process.limits import DiskLimitExceeded
from graphlemon.process.polling import checking
from graphlemon.redaction import Secrets
from graphlemon.text import head
from graphlemon.workspace import Identity, Store, Worktree, checkout, disk, recover
from graphlemon.workspace.git_rules import GitRules
from graphlemon.workspace.job_actions import JobActions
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
    base: TrustedBase
    repo_instructions: RepoInstructions = field(default_factory=RepoInstructions)
    disk_space: DiskSpace = field(default_factory=DiskSpace)
    secrets: Secrets = field(default_factory=Secrets)
    slots: Slots = field(default_factory=Slots)
    rules: GitRules = field(default_factory=GitRules)
    with_trailers: bool = False
    """For a task, which reads them and delivers other commits."""

    @property
    def sandboxed(self) -> bool:
        return self.policy.sandboxed

    @property
    def reuses_worktrees(self) -> bool:
        return True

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
        workspace = job.workspace
        if isinstance(job, AgentJob):
            actions = JobActions(job.call.prompt)
        else:
            actions = JobActions(commands=[" ".join(job.argv)], by_agent=False)

        def hear(update: AgentUpdate) -> None:
            if isinstance(update, Activity) and update.tool in ("Bash", *EDITING_TOOLS):
                subjects = actions.commands if update.tool == "Bash" else actions.edited
                subjects.append(update.subject)
            report(update)

        async def work(folders: JobFolders, cache: RunCache) -> Outcome:
            folders = await self._prepared(folders, job, cache)
            if isinstance(job, CommandJob):
                return await self._run(job, folders, log)
            return await self._ask(job, folders, log, hear)

        if workspace.store is None or workspace.commit is None:
            async with temporary_folder() as scratch, self._cache(job) as cache:
                return await work(JobFolders(self.folder, scratch, scratch), cache)
        async with (
            self._cache(job) as cache,
            self._worktree(workspace, key, cache) as (worktree, folders),
        ):
            try:
                if isinstance(job, CommandJob) or "Bash" in job.call.tools:
                    folders = await self._set_up(workspace, worktree, folders, cache, log)
            except SetupFailed as error:
                if isinstance(job, CommandJob) or workspace.setup is None:
                    raise
                # A change can break set-up, as with a misspelt dependency, and must be mendable.
                await worktree.mark_set_up("")
                told = f'<input name="setup_failure">\nIn your working folder, {error}\n</input>'
                prompt = f"{job.call.prompt}\n\n{told}"
                job = replace(job, call=job.call.model_copy(update={"prompt": prompt}))
            try:
                async with checking(worktree.require_present, 1):
                    outcome = await work(folders, cache)
            except (asyncio.CancelledError, Fault) as error:
                if isinstance(error, DiskLimitExceeded):
                    await self._empty(worktree, cache)
                elif workspace.writes:
                    await self._commit(worktree, workspace, key, Outcome(), actions, log)
                raise
            if isinstance(job, CommandJob) and job.collect:
                outcome = replace(
                    outcome, output=outcome.output | await _effects(worktree, folders)
                )
            if not workspace.writes:
                return replace(outcome, commit=workspace.commit, worktree=str(folders.cwd))
            return await self._commit(worktree, workspace, key, outcome, actions, log)

    def _cache(self, job: AgentJob | CommandJob) -> AbstractAsyncContextManager[RunCache]:
        """A command with the user's rights shares nothing with agents, even of its own run."""
        if isinstance(job, AgentJob) or job.confined:
            return self.caches.used(job.workspace.store, "confined")
        is_at_base = job.workspace.commit == self.base.commit
        return self.caches.used(job.workspace.store, "at the base" if is_at_base else "later")

    @asynccontextmanager
    async def _worktree(
        self, workspace: WorktreeSpec, key: JobKey, cache: RunCache
    ) -> AsyncIterator[tuple[Worktree, JobFolders]]:
        assert workspace.store is not None
        assert workspace.commit is not None
        store = Store(Path(workspace.store))
        prefer = Path(workspace.worktree) if workspace.worktree else None
        salvage = _salvage(str(key)) if workspace.writes else None
        async with (
            checkout(
                store, workspace.commit, prefer=prefer, salvage=salvage, rules=self.rules
            ) as worktree,
            temporary_folder() as temporary,
        ):
            with self.slots.held(worktree) as (slot, lock):
                locks = (*worktree.locks, lock)
                folders = JobFolders(worktree.path, worktree.scratch, temporary, store, slot, locks)
                # Jobs that share a cache can reach each other in any case.
                await worktree.hand_to(cache.name)
                worktree.provide(self.folder, self.policy.settings.copied)
                yield worktree, folders

    async def _prepared(
        self, folders: JobFolders, job: AgentJob | CommandJob, cache: RunCache
    ) -> JobFolders:
        access, extensions = self.registries.plain, self.repo_instructions.extensions
        if isinstance(job, CommandJob):
            runs_confined = job.confined
        else:
            runs_confined = "Bash" in job.call.tools or bool(extensions.hooks or extensions.servers)
        # What set-up made may lead into the scratch home, as Yarn's `.pnp.cjs` does.
        if not (runs_confined or folders.set_up):
            return replace(folders, grants=(access.grant,))
        with disk.as_fault():
            self.policy.prepare(folders)
            grants = access.prepare(folders), await cache.grant(folders)
        if folders.set_up:
            await disk.in_thread(setup_home.restore, folders.set_up, folders.home)
        return replace(folders, grants=grants)

    async def _empty(self, worktree: Worktree, cache: RunCache) -> None:
        """Frees what a command wrote before it met the cap on disk."""
        self.caches.retire(cache)
        await worktree.clear_scratch()
        await worktree.drop_setup()

    async def _commit(
        self,
        worktree: Worktree,
        workspace: WorktreeSpec,
        key: JobKey,
        done: Outcome,
        actions: JobActions,
        log: Log,
    ) -> Outcome:
        parent = workspace.parent or workspace.commit
        assert parent is not None
        assert self.author is not None
        snapshot = await worktree.snapshot(
            parent=parent,
            writes=workspace.writes[0],
            within=workspace.writes[1:],
            message=workspace.message,
            author=self.author,
            pin=str(key),
            actions=actions,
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
        self,
        workspace: WorktreeSpec,
        worktree: Worktree,
        folders: JobFolders,
        cache: RunCache,
        log: Log,
    ) -> JobFolders:
        async def run(line: str, folders: JobFolders) -> Json:
            # Only a task names its own, and a graph's node has a timeout for this.
            seconds = self.policy.settings.test_timeout if workspace.setup else None
            job = CommandJob(WorktreeSpec(), ("sh", "-c", line), confined=True, seconds=seconds)
            return (await self._run(replace(job, wanted_lines=NO_LINES), folders, log)).output

        if not (command := workspace.setup or self.policy.settings.setup):
            return folders
        assert workspace.commit is not None
        uses_slot = await self.slots.matter(self.policy, worktree.store, self.base.commit, command)
        setup = Setup(
            self.policy, self.registries, self.base, worktree, folders, cache, run, uses_slot
        )
        try:
            ensure = partial(setup.ensure, command, workspace.commit)
            is_verdict = bool(workspace.setup) and workspace.commit != self.base.commit
            await despite_the_network(ensure, worktree.drop_setup, log, is_verdict=is_verdict)
        except SetupFailed as error:
            if isinstance(error.__cause__, DiskLimitExceeded):
                await self._empty(worktree, cache)
            raise
        return replace(folders, set_up=worktree.kept_home)

    async def _run(self, job: CommandJob, folders: JobFolders, log: Log) -> Outcome:
        if job.confined:
            env = activated(self.policy.environment(folders), folders)
        else:
            env = {**os.environ, "GRAPHLEMON_SLOT": str(folders.slot)}
            env |= self.policy.redirections(folders, env)
            for name in GIT_PLACES if folders.store else ():
                env.pop(name, None)
        if job.collect:
            reports = Path(tempfile.mkdtemp(prefix="reports-", dir=folders.scratch)).resolve()
            env["GRAPHLEMON_REPORTS"] = str(reports)
        command = process.Command(
            job.argv,
            folders.cwd,
            env | {"PWD": str(folders.cwd)} | job.env,
            locks=folders.locks,
            confinement=self.policy.confinement(folders)
            if job.confined and self.sandboxed
            else None,
        )
        line = shlex.join(job.argv)
        # A test command comes first in its line, before pages of hooks for its runners.
        log.entry("run", head(line, _LONGEST_LOGGED) if job.collect else line)
        wanted = re.compile(job.wanted_lines.encode()) if job.wanted_lines else None
        prepared = in_scratch_home(folders, job.user_text) if job.user_text.lines else None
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
        if prepared is not None and (made := in_scratch_home(folders, job.user_text) - prepared):
            output["discarded"] = sorted(made)
        if ended.code:
            self.disk_space.check(f"{output['stdout']}{output['stderr']}")
        if job.collect:
            output |= {"reports": _reports(reports), "seconds": round(time.monotonic() - began, 1)}
        return Outcome(output=output)

    async def _ask(self, job: AgentJob, folders: JobFolders, log: Log, report: Report) -> Outcome:
        agent = await self.agent()

        def relay(update: AgentUpdate) -> None:
            if isinstance(update, Activity):
                log.activity(update)
            report(update)

        committing = _WHAT_IS_COMMITTED if job.workspace.writes else None
        system = "\n\n".join(
            filter(None, [job.call.system, committing, self.repo_instructions.notes])
        )
        prompt = job.call.prompt
        if job.workspace.worktree not in (None, str(folders.cwd)):
            prompt += f" That folder has moved from {job.workspace.worktree} to {folders.cwd}."
        call = job.call.model_copy(update={"system": system, "prompt": prompt})
        if folders.store:
            report(WorktreeTaken(str(folders.cwd)))
        log.entry("prompt", call.prompt)
        context = AgentContext(
            folders.cwd,
            activated(self.policy.environment(folders), folders),
            self.policy.confinement(folders),
            self.sandboxed,
            folders.locks,
            await self.repo_instructions.extensions_at(folders.store, job.workspace.commit),
        )
        result = await agent.run(call, context, relay)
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


async def _effects(
    worktree: Worktree, folders: JobFolders
) -> dict[str, dict[str, str] | list[str]]:
    def storable(path: str) -> str:
        return os.fsencode(path).decode(errors="replace")

    rewritten, made = await worktree.effects()
    by_set_up = worktree.set_up_rewritten if folders.set_up else {}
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
