"""Set-up in a run at an old commit. It is online only at the base, so it always begins there."""

import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from graphlemon.jobs.caches import SharedCache
from graphlemon.jobs.job_folders import JobFolders
from graphlemon.jobs.offline import WHEELS
from graphlemon.jobs.protocol import CommandOutput, SetupFailed
from graphlemon.jobs.setup import Setup
from graphlemon.workspace import disk

_KEEP_WHEELS = Path(__file__).with_name("keep_wheels.sh")


class PastSetup(Setup):
    async def ensure(self, command: str, commit: str) -> None:
        recipe, base = self._recipe(command), self.base
        if await self.kept.holds(recipe):
            return
        await self._by_base(commit)
        if not await self.kept.is_needed(recipe, keep=bool(base.command)):
            return
        try:
            await self._untrusted(command)
        except SetupFailed as error:
            if error.limit or command != base.command:
                raise
            # Many installers ask their registry whatever they have. If the change needs more than
            # the base installed, its tests will say so.
            await self._by_base(commit)
            await self.kept.mark_done(recipe)

    async def _by_base(self, commit: str) -> None:
        """Leaves the worktree at `commit`, with what set-up makes at the base."""
        worktree, base = self.kept.worktree, self.base
        if not (base.commit and base.command):
            return
        await worktree.reset(base.commit)
        try:
            recipe = self._recipe(base.command)
            if not (worktree.state.is_trusted and await self.kept.holds(recipe)):
                await self.kept.drop()
                await self._at_base(base.command)
            if base.fetching and not self._shared.has_fetched():
                await self._fetch(base.fetching)
                await worktree.reset(base.commit)
                if await self.kept.is_needed(recipe):
                    await self._at_base(base.command)
        finally:
            await worktree.reset(commit)

    async def _fetch(self, line: str) -> None:
        """Runs the commands that download as they go, for what the cache gains."""
        # Tests never get the user's logins.
        plain = replace(self.registries, with_logins=None)
        folders = replace(self.folders, set_up=self.kept.home)
        with suppress(SetupFailed):
            await replace(self, registries=plain, folders=folders)._run(line, self._shared)
        await disk.in_thread(self._shared.mark_fetched)

    async def _run_line(
        self, command: str, folders: JobFolders, shared: SharedCache | None
    ) -> CommandOutput:
        if shared is None:
            ran = await self.run(command, folders)
            ran.pop("blocked", None)  # No setting would allow these.
            return ran
        given = f"line={shlex.quote(command)} wheels={shlex.quote(str(shared.path / WHEELS))}"
        script = _KEEP_WHEELS.read_text(encoding="utf-8")
        return await self.run(f"{given}\n{script}", replace(folders, is_base_setup=True))
