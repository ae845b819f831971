"""Set-up in a worktree. Only at the user's own commit does it get logins and the shared cache."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from graphlemon.jobs import setup_home, variables
from graphlemon.jobs.caches import RunCache, SharedCache
from graphlemon.jobs.configured_addresses import network_line
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import AccessGrant, JobFolders, temporary_folder
from graphlemon.jobs.protocol import CommandOutput, SetupFailed
from graphlemon.jobs.registries.access import Registries
from graphlemon.jobs.registries.scrubbing import scrub
from graphlemon.process.limits import DiskLimitExceeded, LimitExceeded
from graphlemon.redaction import HIDDEN
from graphlemon.text import tail
from graphlemon.workspace import disk
from graphlemon.workspace.kept_setup import KeptSetup

_CLOCK_SLACK_NS = 2 * 10**9  # Files' dates come from a coarser clock.
_SHORTEST_HIDDEN = 5
_NO_LOGINS = (
    "\nIt ran without your registry logins, which only set-up at your own commit gets. If a change "
    "to the dependencies needs one, commit that change yourself and start again, or hand agents a "
    "read-only token with the setting `env`."
)


@dataclass(frozen=True)
class TrustedBase:
    """The commit that a run's work goes back to, and its set-up. No agent wrote either."""

    commit: str | None = None
    command: str | None = None
    fetching: str = ""
    """For a run at an old commit: a line with the tests and checks that download as they run."""


@dataclass(frozen=True)
class Setup:
    """Brings one job's worktree to where its set-up has run."""

    policy: Policy
    registries: Registries
    base: TrustedBase
    kept: KeptSetup
    folders: JobFolders
    cache: RunCache
    run: Callable[[str, JobFolders], Awaitable[CommandOutput]]
    """It runs a confined shell line."""
    uses_slot: bool

    async def ensure(self, command: str, commit: str) -> None:
        """Raises SetupFailed. Either way the worktree is at `commit` afterwards."""
        if not await self.kept.is_needed(self._recipe(command)):
            return
        if TrustedBase(commit, command) == self.base:
            await self._at_base(command)
            return
        try:
            if not (await self._goes_by_base(command) and await self._from_base(command, commit)):
                await self._untrusted(command)
        except SetupFailed as error:
            if error.limit or not self.registries.with_logins:
                raise
            raise SetupFailed(f"{error}{_NO_LOGINS}", **vars(error)) from None

    async def _goes_by_base(self, command: str) -> bool:
        if not (self.base.commit and self.base.command):
            return False
        if self.registries.with_logins:
            return True
        # Runs that take turns in a worktree would each undo the other's set-up.
        is_alike = self.kept.worktree.state.is_contested and command == self.base.command
        return is_alike and await self.kept.has_dependencies_of(self.base.commit)

    async def _from_base(self, command: str, commit: str) -> bool:
        """Sets up at the base and moves on. False if all is still to do: the change may mend it."""
        worktree, base = self.kept.worktree, self.base
        assert base.commit is not None
        assert base.command is not None
        await worktree.reset(base.commit)
        await self.kept.drop()
        try:
            await self._at_base(base.command)
        except SetupFailed as error:
            await worktree.reset(commit)
            if error.limit:
                raise
            await self.kept.drop()
            return False
        await worktree.reset(commit)
        # An installer that finds the private packages in place need not ask a mirror for them.
        keep = bool(self.registries.mirrors)
        if not await self.kept.is_needed(self._recipe(command), keep=keep):
            return True
        try:
            await self._untrusted(command)
        except SetupFailed as error:
            if error.limit or not keep:
                raise
            await self.kept.drop()  # Some commands fail unless they start from nothing.
            try:
                await self._untrusted(command)
            except SetupFailed as again:
                if again.limit:
                    raise
                raise error from None
        return True

    async def _at_base(self, command: str) -> None:
        shared, recipe = self._shared, self._recipe(command)
        began = time.time_ns() - _CLOCK_SLACK_NS
        try:
            await self._run(command, shared)
        except SetupFailed as error:
            if isinstance(error.__cause__, DiskLimitExceeded):
                await disk.in_thread(shared.delete)
            raise
        finally:
            if self.registries.with_logins:
                folders = [self.kept.worktree.path, self.kept.tools, shared.path]
                await disk.in_thread(scrub, folders, self.registries.tokens, began)
            await disk.in_thread(shared.mark_written)
        await self.kept.mark_done(recipe, trusted=True)

    async def _untrusted(self, command: str) -> None:
        await self._run(command)
        await self.kept.mark_done(self._recipe(command))

    async def _run(self, command: str, shared: SharedCache | None = None) -> None:
        """Logins come only with `shared`. They and TMPDIR are gone before other code runs."""
        access = (shared and self.registries.with_logins) or self.registries.plain
        logins = self.registries if access is self.registries.with_logins else None
        try:
            async with temporary_folder() as temporary:
                folders = replace(self.folders, temporary=temporary)
                with disk.as_fault():
                    self.policy.prepare(folders)
                    registries = access.prepare(folders)
                    cache = shared.grant(folders) if shared else await self.cache.grant(folders)
                    disk.make_folder(self.kept.tools)
                    disk.make_folder(self.kept.tools / "bin")
                    tools = AccessGrant(writable=(self.kept.tools,))
                    folders = replace(folders, grants=(registries, cache, tools))
                    prepared = setup_home.stamps(folders.home)
                await disk.in_thread(setup_home.restore, self.kept.home, folders.home)
                ran = await self._run_line(command, folders, shared)
            if not ran["code"]:
                await disk.in_thread(setup_home.keep, folders, self.kept.home, prepared, logins)
        except LimitExceeded as error:
            text = f"the set-up command `{command}` did not finish. {error}"
            raise SetupFailed(text, limit=True) from error
        finally:
            await self.kept.worktree.clear_scratch()
        if ran["code"]:
            raise self._failure(command, ran)

    async def _run_line(
        self, command: str, folders: JobFolders, shared: SharedCache | None
    ) -> CommandOutput:
        return await self.run(command, folders)

    def _failure(self, command: str, ran: CommandOutput) -> SetupFailed:
        said = (ran["stdout"] + ran["stderr"]).strip()
        for token in sorted(self.registries.tokens, key=len, reverse=True):
            said = said.replace(token, HIDDEN) if len(token) >= _SHORTEST_HIDDEN else said
        text = f"the set-up command `{command}` exited with {ran['code']}:\n"
        # npm gives the cause first, and then pages of help.
        text += said if len(said) < 2400 else f"{said[:900]}\n{tail(said, 1500)}"
        advice = ""
        if blocked := ran.get("blocked", []):
            advice = (
                f"\nThe sandbox kept it from {', '.join(blocked)}. To allow that, put this in "
                f".graphlemon/config.toml: {network_line(self.policy.settings, blocked)}"
            )
        return SetupFailed(text + advice, blocked, ran.get("unanswered", []), set_up_output=text)

    @property
    def _shared(self) -> SharedCache:
        return SharedCache(self.policy.home, self.kept.worktree.store, self.cache.part)

    def _recipe(self, command: str) -> str:
        """What it makes may hold the slot's number or a variable, and lead into the cache."""
        given = (self.policy.settings.ci_env or {}) | variables.passed(self.policy.settings)
        slot = self.folders.slot if self.uses_slot else ""
        return f"{self._shared.identity()} GRAPHLEMON_SLOT={slot} {given} {command}"
