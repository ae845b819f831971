"""What set-up made in a worktree: whether it still holds, and who may be given it."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from graphlemon.workspace import disk, layout
from graphlemon.workspace.disk import in_thread
from graphlemon.workspace.files_of_commit import expand
from graphlemon.workspace.spare_copy import SpareCopy
from graphlemon.workspace.worktree import Worktree

# Each run of tox or nox builds and installs the project again, which may write its version from
# git into a module. Each run of Gradle writes its history.
_ALWAYS_ALTERED = re.compile(r"(^|/)(\.tox|\.nox|\.gradle|build|[^/]*\.egg-info|_version\.py)$")


@dataclass(frozen=True)
class KeptSetup:
    worktree: Worktree
    user: str = ""
    """Names the group of jobs that has the worktree now. They may share what any of them made."""

    @property
    def home(self) -> Path:
        """The folder with what set-up left in its home."""
        return self.worktree.path.with_name("home")

    @property
    def tools(self) -> Path:
        """The folder for programs that set-up installs. No other job can write it."""
        return self.worktree.path.with_name("tools")

    async def take_over(self) -> None:
        """Of what set-up made, a new user gets only what no agent has made or changed."""
        worktree, state = self.worktree, self.worktree.state
        if state.user == self.user or not (state.made or state.setup):
            return
        if state.is_trusted and await self._mend():
            await in_thread(worktree.files.renew, state.made, state.set_up_at)
            await worktree.record(user=self.user)
            return
        await self.drop()
        await worktree.record(salvage=worktree.salvage, is_contested=bool(state.user))

    async def holds(self, command: str) -> bool:
        """Whether what `command` made is here, and fits the present commit.

        It does not when the command, a dependency file or a file that it rewrote has changed, or
        someone altered what it made, and there is no spare. Ask before any work is done here.
        """
        is_same = self.worktree.state.setup == self._digest(command) and self._knows_rewrites()
        return is_same and await self._mend()

    async def is_needed(self, command: str, *, keep: bool = False) -> bool:
        """Whether to run it now. If so, what the last one made is gone, unless we `keep` it."""
        state = self.worktree.state
        if await self.holds(command):
            return False
        await self._forget()
        if not keep:
            await in_thread(self._remove_folders)
            if state.made:
                await self.worktree.sweep()
        return True

    async def drop(self) -> None:
        """Leaves only the commit's files, and those that were provided."""
        await self._forget()
        await in_thread(self._remove_folders)
        await self.worktree.sweep()

    async def mark_done(self, command: str, *, trusted: bool = False) -> None:
        """Keeps what `command` made, through resets and out of commits, and undoes the rest."""
        worktree, state = self.worktree, self.worktree.state
        made = await in_thread(worktree.files.inventory, worktree.sources)
        state.made = _without_wheel_leftovers(made)
        state.rewritten, _ = await worktree.effects()
        await in_thread(worktree.files.sweep, state.made, worktree.index)
        await worktree.restore()
        await in_thread(self._save_spares)
        await worktree.record(
            salvage=worktree.salvage,
            setup=self._digest(command),
            is_trusted=trusted,
            set_up_at=(worktree.path / ".git/index").stat().st_ctime_ns,  # It is newly written.
            user=self.user,
        )

    async def has_dependencies_of(self, commit: str) -> bool:
        other = await expand(self.worktree.git, commit)
        return other.dependencies == self.worktree.files.commit.dependencies

    @property
    def rewritten(self) -> dict[str, str]:
        """The diff of each file of this commit that set-up changes."""
        known = self.worktree.state.rewritten or {}
        return {path: diff for path, (old, _, diff) in known.items() if self._entry(path) == old}

    async def _forget(self) -> None:
        await self.worktree.record(
            salvage=None, setup=None, made={}, rewritten=None, is_trusted=False
        )

    def _remove_folders(self) -> None:
        disk.remove(self.home)
        disk.remove(self.tools)
        disk.remove(self._spares)

    @property
    def _spares(self) -> Path:
        return self.worktree.path.with_name("spares")

    def _spare(self, name: str) -> SpareCopy:
        return SpareCopy(self._spares / layout.safe_name(name))

    def _save_spares(self) -> None:
        state = self.worktree.state
        disk.remove(self._spares)
        for name in set(map(self._outermost, state.made)):
            if name in state.altered or _ALWAYS_ALTERED.search(name):
                self._spare(name).save(self.worktree.path / name)

    async def _mend(self) -> bool:
        """Undoes what jobs did to what set-up made. False if that cannot be done."""
        worktree, state = self.worktree, self.worktree.state
        names = set(map(self._outermost, await in_thread(worktree.files.altered, state.made)))
        can_mend = all(map(self._can_mend, names))
        if names:
            made = await in_thread(self._restored, names) if can_mend else state.made
            await worktree.record(made=made, altered=sorted({*state.altered, *names}))
        return can_mend

    def _can_mend(self, name: str) -> bool:
        files, sources = self.worktree.files, self.worktree.sources
        is_shared = name in files.folders or name in files.tracked
        is_shared |= any(name in (one, *disk.parents(one)) for one in sources)
        is_reached = all(disk.is_folder(files.root / one) for one in disk.parents(name))
        return is_reached and not is_shared and self._spare(name).exists()

    def _restored(self, names: set[str]) -> dict[str, str]:
        files, made = self.worktree.files, self.worktree.state.made
        for name in names:
            self._spare(name).restore(files.root / name)
        return made | {name: files.stamp(name) for name in made if self._outermost(name) in names}

    def _outermost(self, name: str) -> str:
        return [name, *(one for one in disk.parents(name) if one in self.worktree.state.made)][-1]

    def _knows_rewrites(self) -> bool:
        """Whether each file that set-up rewrote is now as set-up found it, or as it left it."""
        known = self.worktree.state.rewritten
        return known is not None and all(
            self._entry(path) in (old, new, "") for path, (old, new, _) in known.items()
        )

    def _entry(self, path: str) -> str:
        """A file's mode and blob, or nothing if the commit lacks it."""
        return " ".join(self.worktree.files.tracked.get(path, ()))

    def _digest(self, command: str) -> str:
        # Installed scripts name the worktree's own path, so they break when the home moves.
        facts = [command, str(self.worktree.path), *self.worktree.files.commit.dependencies]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _without_wheel_leftovers(made: dict[str, str]) -> dict[str, str]:
    """From its `build` folder, setuptools would put a deleted module into tox's next wheel."""
    found = (re.fullmatch(r"(.*/|)build/bdist\.[^/]+", name) for name in made)
    parts = [one[1] for one in found if one and {f"{one[1]}.tox", f"{one[1]}.nox"} & made.keys()]
    stale = tuple(f"{part}build/" for part in parts)
    return {name: one for name, one in made.items() if not f"{name}/".startswith(stale)}
