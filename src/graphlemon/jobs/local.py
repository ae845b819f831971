"""The executor that runs jobs on this machine."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from graphlemon.agents import protocol as agents
from graphlemon.agents.protocol import EDITING_TOOLS, SHELL_TOOL, Ending, Report
from graphlemon.errors import Fault
from graphlemon.jobs import offline, protocol, setup_home
from graphlemon.jobs.caches import RunCache, RunCaches
from graphlemon.jobs.commands import add_effects, run_command
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import AccessGrant, JobFolders, temporary_folder
from graphlemon.jobs.logs import Log
from graphlemon.jobs.machine_faults import despite_the_network, undisturbed
from graphlemon.jobs.past_setup import PastSetup
from graphlemon.jobs.protocol import AgentJob, CommandJob, Job, JobKey, Outcome, SetupFailed
from graphlemon.jobs.registries.access import Registries
from graphlemon.jobs.repo_instructions import RepoInstructions
from graphlemon.jobs.services.serving import note_for_agents, with_services
from graphlemon.jobs.setup import Setup, TrustedBase
from graphlemon.jobs.slot_numbers import Slots
from graphlemon.process.disk_space import DiskSpace
from graphlemon.process.limits import DiskLimitExceeded
from graphlemon.process.waiting import checking
from graphlemon.redaction import Secrets
from graphlemon.workspace import Identity, Store, Worktree, checkout, disk, recover
from graphlemon.workspace.git_rules import GitRules
from graphlemon.workspace.job_actions import JobActions
from graphlemon.workspace.kept_setup import KeptSetup
from graphlemon.workspace.slot_state import unsaved_mark

_SALVAGED = "/salvaged"  # After a job's key, it names the pin for the edits of one that is cut off.
_KILLED = 124  # From here on, exit codes are those of a timeout or a signal.
_WHAT_IS_COMMITTED = (
    "A new file that git ignores, or that you compiled, is committed only if you `git add -f` it "
    "by name, and a link that leaves the repository never is. A file that you edit keeps its line "
    "endings and byte order mark; to change those, use a shell command such as sed."
)


@dataclass(frozen=True)
class LocalExecutor:
    policy: Policy
    author: Identity | None
    agent: Callable[[], Awaitable[agents.Agent]]
    """It is called when an agent is first needed, so that a graph of commands needs no login."""
    caches: RunCaches
    registries: Registries
    base: TrustedBase
    repo_instructions: RepoInstructions = field(default_factory=RepoInstructions)
    disk_space: DiskSpace = field(default_factory=DiskSpace)
    secrets: Secrets = field(default_factory=Secrets)
    slots: Slots = field(default_factory=Slots)
    rules: GitRules = field(default_factory=GitRules)
    with_trailers: bool = False
    """Whether commits say how their files were chosen. A task reads that, and delivers others."""
    reuses_worktrees = True

    @property
    def sandboxed(self) -> bool:
        return self.policy.sandboxed

    def survives(self, key: JobKey) -> bool:
        return False

    async def execute(self, key: JobKey, job: Job, report: Report) -> Outcome:
        if isinstance(job, protocol.RecoveryJob):
            store, pin = Store(Path(job.store)), f"{job.key}{_SALVAGED}"
            commit = await recover(store, job.worktree, pin) or store.pinned(job.key)
            is_lost = commit is None and unsaved_mark(store, pin).exists()
            return Outcome(Ending.LOST if is_lost else Ending.DONE, output=commit)
        if self.policy.in_past:
            job = self._in_past(job)
        policy = self.policy.opening(job.user_text) if isinstance(job, CommandJob) else self.policy
        # A command with the user's rights shares no cache with agents, even of its own run.
        group = "at the base" if job.workspace.commit == self.base.commit else "later"
        if isinstance(job, AgentJob) or job.confined:
            group = "confined"

        async def attempt() -> Outcome:
            async with self.caches.used(job.workspace.store, group) as cache:
                return await _Attempt(self, key, job, policy, cache, log, report).run()

        with Log(policy.home, key, self.secrets) as log:
            return await undisturbed(job, attempt, log, report)

    @asynccontextmanager
    async def set_up(
        self, key: JobKey, workspace: protocol.WorktreeSpec
    ) -> AsyncIterator[JobFolders]:
        """Holds a worktree that is ready for a confined command, and runs none."""
        job = self._in_past(CommandJob(workspace, ()))
        async with self.caches.used(workspace.store, "confined") as cache:
            with Log(self.policy.home, key, self.secrets) as log:
                attempt = _Attempt(self, key, job, self.policy, cache, log, lambda _: None)
                async with attempt.prepared() as (_, folders):
                    yield replace(folders, grants=await attempt.prepare_home(folders))

    def _in_past(self, job: AgentJob | CommandJob) -> AgentJob | CommandJob:
        """Nothing runs outside the sandbox, and a graph's jobs are set up as a task's are."""
        workspace = replace(job.workspace, setup=job.workspace.setup or self.base.command)
        if isinstance(job, CommandJob):
            return replace(job, workspace=workspace, confined=True)
        tools = tuple(one for one in job.call.tools if one not in offline.WEB_TOOLS)
        system = f"{job.call.system}\n\n{offline.NOTE}" if SHELL_TOOL in tools else job.call.system
        return AgentJob(workspace, job.call.model_copy(update={"tools": tools, "system": system}))


@dataclass
class _Attempt:
    """One try at a job: it takes a worktree, sets that up, does the work and commits it."""

    executor: LocalExecutor
    key: JobKey
    job: AgentJob | CommandJob
    policy: Policy
    cache: RunCache
    log: Log
    report: Report

    def __post_init__(self) -> None:
        if isinstance(self.job, AgentJob):
            self._actions = JobActions(self.job.call.prompt)
        else:
            self._actions = JobActions(commands=[" ".join(self.job.argv)], by_agent=False)

    async def run(self) -> Outcome:
        spec = self.job.workspace
        if spec.store is None or spec.commit is None:
            async with temporary_folder() as scratch:
                return await self._work(JobFolders(self.policy.folder, scratch, scratch))
        async with self.prepared() as (kept, folders):
            return await self._work_in(kept, folders)

    @asynccontextmanager
    async def prepared(self) -> AsyncIterator[tuple[KeptSetup, JobFolders]]:
        executor, spec = self.executor, self.job.workspace
        assert spec.store is not None
        assert spec.commit is not None
        store, prefer = Store(Path(spec.store)), Path(spec.worktree) if spec.worktree else None
        salvage = f"{self.key}{_SALVAGED}" if spec.writes else None
        taking = checkout(store, spec.commit, prefer=prefer, salvage=salvage, rules=executor.rules)
        async with taking as worktree, temporary_folder() as temporary:
            with executor.slots.held(worktree) as (slot, lock):
                locks = (*worktree.locks, lock)
                folders = JobFolders(worktree.path, worktree.scratch, temporary, store, slot, locks)
                # Jobs that share a cache can reach each other in any case.
                kept = KeptSetup(worktree, user=self.cache.name)
                await kept.take_over()
                worktree.provide(self.policy.folder, self.policy.settings.copied)
                yield kept, await self._set_up(kept, folders, spec.commit)

    async def _set_up(self, kept: KeptSetup, folders: JobFolders, commit: str) -> JobFolders:
        executor, policy, job, own = self.executor, self.policy, self.job, self.job.workspace.setup
        command, base = own or policy.settings.setup, executor.base
        if not command or (isinstance(job, AgentJob) and SHELL_TOOL not in job.call.tools):
            return folders

        async def run(line: str, folders: JobFolders) -> protocol.CommandOutput:
            # Only a task names its own, and a graph's node has a timeout for this.
            seconds = policy.settings.test_timeout if own else None
            step = CommandJob(protocol.WorktreeSpec(), ("sh", "-c", line), confined=True)
            step = replace(step, seconds=seconds, wanted_lines=protocol.NO_LINES)
            async with with_services(policy, folders, self.log) as folders:
                return await run_command(step, folders, policy, self.log, executor.disk_space)

        folders = replace(folders, tools=kept.tools)
        uses_slot = await executor.slots.matter(policy, kept.worktree.store, base.commit, command)
        kind = PastSetup if policy.in_past else Setup
        setup = kind(policy, executor.registries, base, kept, folders, self.cache, run, uses_slot)
        try:
            ensure = partial(setup.ensure, command, commit)
            is_verdict = bool(own) and commit != base.commit
            await despite_the_network(ensure, kept.drop, self.log, is_verdict=is_verdict)
        except SetupFailed as error:
            if isinstance(error.__cause__, DiskLimitExceeded):
                await self._free_disk(kept)
            if isinstance(job, CommandJob) or own is None:
                raise
            # A change can break set-up, as with a misspelt dependency, and must be mendable.
            await kept.mark_done("")
            told = f'<input name="setup_failure">\nIn your working folder, {error}\n</input>'
            prompt = f"{job.call.prompt}\n\n{told}"
            self.job = replace(job, call=job.call.model_copy(update={"prompt": prompt}))
            return folders
        return replace(folders, set_up=kept.home)

    async def _work_in(self, kept: KeptSetup, folders: JobFolders) -> Outcome:
        job, worktree = self.job, kept.worktree
        builds = await self.cache.builds(worktree.path)
        if isinstance(job, CommandJob) or SHELL_TOOL in job.call.tools:
            await builds.give(worktree, job, self.executor.base.commit)
        try:
            async with checking(worktree.require_present, 1):
                outcome = await self._work(folders)
        except (asyncio.CancelledError, Fault) as error:
            if isinstance(error, DiskLimitExceeded):
                await self._free_disk(kept)
            elif job.workspace.writes:
                await self._commit(worktree, Outcome())
            raise
        if isinstance(job, CommandJob) and job.collect:
            await add_effects(outcome.output, kept, builds, is_set_up=bool(folders.set_up))
        outcome = replace(outcome, commit=job.workspace.commit, worktree=str(worktree.path))
        outcome = await self._commit(worktree, outcome) if job.workspace.writes else outcome
        # A command that was killed may have left half a file, with a date that says it is new.
        if outcome.commit and (isinstance(job, AgentJob) or 0 <= outcome.output["code"] < _KILLED):
            await builds.take(worktree, job, outcome.commit)
        return outcome

    async def _work(self, folders: JobFolders) -> Outcome:
        folders = replace(folders, grants=await self.prepare_home(folders))
        if not (self._runs_code or (isinstance(self.job, CommandJob) and self.job.gets_services)):
            return await self._run(folders)
        async with with_services(self.policy, folders, self.log) as served:
            return await self._run(served)

    async def _run(self, folders: JobFolders) -> Outcome:
        if isinstance(self.job, AgentJob):
            return await self._call_agent(self.job, folders)
        ran = await run_command(self.job, folders, self.policy, self.log, self.executor.disk_space)
        return Outcome(output=ran)

    @property
    def _runs_code(self) -> bool:
        """Whether it runs any that is confined."""
        job, extensions = self.job, self.executor.repo_instructions.extensions
        if isinstance(job, CommandJob):
            return job.confined
        return SHELL_TOOL in job.call.tools or bool(extensions.hooks or extensions.servers)

    async def prepare_home(self, folders: JobFolders) -> tuple[AccessGrant, ...]:
        access = self.executor.registries.plain
        # What set-up made may lead into the scratch home, as Yarn's `.pnp.cjs` does.
        if not (self._runs_code or folders.set_up):
            return (access.grant,)
        with disk.as_fault():
            self.policy.prepare(folders)
            grants = access.prepare(folders), await self.cache.grant(folders)
        if folders.set_up:
            await disk.in_thread(setup_home.restore, folders.set_up, folders.home)
        return grants

    async def _call_agent(self, job: AgentJob, folders: JobFolders) -> Outcome:
        agent, instructions = await self.executor.agent(), self.executor.repo_instructions
        committing = _WHAT_IS_COMMITTED if job.workspace.writes else None
        services = note_for_agents(self.policy) if SHELL_TOOL in job.call.tools else None
        system = "\n\n".join(
            filter(None, [job.call.system, committing, services, instructions.notes])
        )
        prompt = job.call.prompt
        if job.workspace.worktree not in (None, str(folders.cwd)):
            prompt += f" That folder has moved from {job.workspace.worktree} to {folders.cwd}."
        call = job.call.model_copy(update={"system": system, "prompt": prompt})
        if folders.store:
            self.report(agents.WorktreeTaken(str(folders.cwd)))
        self.log.entry("prompt", prompt)
        context = agents.AgentContext(
            folders.cwd,
            self.policy.environment(folders),
            self.policy.confinement(folders),
            self.policy.sandboxed,
            folders.locks,
            await instructions.extensions_at(folders.store, job.workspace.commit),
        )
        result = await agent.run(call, context, self._relay)
        self.report(result.spent)
        if result.ending is not Ending.DONE:
            self.log.entry(result.ending, result.error)
        return Outcome(
            result.ending,
            result.output,
            self.executor.secrets.hide(result.error),
            model=result.model,
            denials=result.denials,
            resets_at=result.resets_at,
        )

    def _relay(self, update: agents.AgentUpdate) -> None:
        if isinstance(update, agents.Activity):
            self.log.entry(update.kind, update.text)
            if update.tool == SHELL_TOOL:
                self._actions.commands.append(update.subject)
            elif update.tool in EDITING_TOOLS:
                self._actions.edited.append(update.subject)
        self.report(update)

    async def _free_disk(self, kept: KeptSetup) -> None:
        """Deletes what a command wrote before it met the cap on disk."""
        self.executor.caches.retire(self.cache)
        await kept.worktree.clear_scratch()
        await kept.drop()

    async def _commit(self, worktree: Worktree, done: Outcome) -> Outcome:
        spec = self.job.workspace
        parent, author = spec.parent or spec.commit, self.executor.author
        assert parent is not None
        assert author is not None
        snapshot = await worktree.snapshot(
            parent=parent,
            writes=spec.writes[0],
            within=spec.writes[1:],
            message=spec.message,
            author=author,
            pin=str(self.key),
            actions=self._actions,
            with_trailers=self.executor.with_trailers,
        )
        for path, why in snapshot.left_out.items():
            self.log.entry("left out", f"{path}: {why}")
        return replace(
            done,
            commit=snapshot.commit,
            added_outside=tuple(one.path for one in snapshot.outside if one.status == "A"),
            changed_outside=tuple(one.path for one in snapshot.outside if one.status != "A"),
            submodules=snapshot.submodules,
            objection=snapshot.objection,
        )
