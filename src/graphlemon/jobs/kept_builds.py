"""Build outputs, kept from one job in a worktree to the next. Between jobs they lie out of reach.

Whatever a job ran could have forged them. So a job that judges gets only what commands built from
code that is the user's own, or that is still in the commit that it judges. A mutant gets what any
command built, and what it builds serves no other job that judges.
"""

import asyncio
import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon.jobs.protocol import AgentJob, CommandJob
from graphlemon.workspace import Worktree, build_outputs, disk, layout
from graphlemon.workspace.build_outputs import Files, Kind
from graphlemon.workspace.files_of_commit import expand
from graphlemon.workspace.spare_copy import SpareCopy

_PLAIN_MKDIR = re.compile(r"\bmkdir\s+(?!-p|--parents)")
_CLOCK_SLACK = 0.02  # Files' dates come from a coarser clock.


@dataclass(frozen=True)
class _Origin:
    files: Files
    by_agent: bool
    by_mutant: bool


@dataclass
class _Output:
    """One folder or file of a worktree, such as `target`."""

    kind: Kind
    folder: Path
    lines: set[str] = field(default_factory=set)
    """The commands that are known to make it."""
    latest: _Origin | None = None
    earliest: _Origin | None = None
    """That of the spare copy, which serves when the latest will not."""

    @property
    def path(self) -> Path:
        return self.folder / "latest"

    @property
    def spare(self) -> SpareCopy:
        return SpareCopy(self.folder / "earliest")

    def is_for(self, job: AgentJob | CommandJob) -> bool:
        """A command that would not make it must not find it, as a linter would."""
        if isinstance(job, AgentJob):
            return True
        line = _line_of(job)
        if not self.kind.sees_options:
            return self.lines == {line}
        if self.kind.is_for_scripts:
            return line in self.lines or self.kind.is_named_in(line)
        return self.kind.is_named_in(line) and not _PLAIN_MKDIR.search(line)


class KeptBuilds:
    """Those of one worktree, for one group of a run's jobs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._outputs: dict[str, _Output] = {}
        self._given: list[str] = []
        self._given_at = 0

    async def give(self, worktree: Worktree, job: AgentJob | CommandJob, base: str | None) -> None:
        """Moves into the worktree what this job may start from."""
        self._given = []
        if not self._outputs or _commits_outputs(job):
            return
        users = (await expand(worktree.git, base)).files if base else {}
        await disk.in_thread(self._give, worktree, job, users)
        if isinstance(job, AgentJob):
            await worktree.leave_out(self._given)

    def _give(self, worktree: Worktree, job: AgentJob | CommandJob, users: Files) -> None:
        now, is_agent = worktree.files.tracked, isinstance(job, AgentJob)

        def serves(origin: _Origin | None) -> bool:
            if origin is None or build_outputs.are_stale(origin.files, now):
                return False
            built = origin.files.items()
            is_in_view = all(entry in (now[path], users.get(path)) for path, entry in built)
            is_sound = _is_mutant(job) or (is_in_view and not origin.by_mutant)
            return bool(job.workspace.writes) or (is_sound and not origin.by_agent)

        for name, output in self._outputs.items():
            if not (output.is_for(job) and _has_room(worktree.path, name)):
                continue
            latest, output.latest = output.latest, None
            if latest and serves(latest):
                is_clean = not (latest.by_agent or latest.by_mutant)
                if is_clean and not output.earliest and (is_agent or latest.files != now):
                    output.spare.save(output.path)
                    output.earliest = latest if output.spare.exists() else None
            elif serves(output.earliest):
                output.spare.restore(output.path)
            else:
                output.earliest = output.earliest if is_agent else None
                continue
            (worktree.path / name).parent.mkdir(parents=True, exist_ok=True)
            output.path.rename(worktree.path / name)
            self._given.append(name)
        time.sleep(_CLOCK_SLACK if self._given else 0)
        self._given_at = time.time_ns() - int(_CLOCK_SLACK / 2 * 1e9)

    def unused(self, worktree: Worktree, new: Collection[str]) -> set[str]:
        """Those of the `new` files that were given, in outputs where the job wrote nothing."""
        found = set()
        for name in self._given:
            inside = [path for path in new if path == name or path.startswith(f"{name}/")]
            if all((worktree.path / one).lstat().st_ctime_ns < self._given_at for one in inside):
                found.update(inside)
        return found

    async def take(self, worktree: Worktree, job: AgentJob | CommandJob, commit: str) -> None:
        """Moves a job's outputs out of the worktree. `commit` has the files that it ended with."""
        if _commits_outputs(job):
            return
        provided = [*worktree.state.made, *worktree.sources]
        if not (found := await disk.in_thread(build_outputs.find, worktree.files, provided)):
            return
        files = (await expand(worktree.git, commit)).files
        origin = _Origin(files, isinstance(job, AgentJob), _is_mutant(job))
        for name, kind in found.items():
            output = _Output(kind, self._folder / layout.safe_name(name))
            if name in self._outputs and self._outputs[name].kind == kind:
                output = self._outputs[name]
            if not (kind.sees_options or output.is_for(job)):
                output.lines, output.earliest = set(), None
            self._outputs[name], output.latest = output, None
            if await disk.in_thread(_move_out, worktree.path / name, output):
                output.latest = origin
                output.lines.update([_line_of(job)] if isinstance(job, CommandJob) else [])
        # mypy and older makes compare whole seconds, and must see the next change as later.
        await asyncio.sleep(1 - time.time() % 1 + _CLOCK_SLACK)


def _move_out(path: Path, output: _Output) -> bool:
    """False if something in it is not ours to move, as what a container left may be."""
    try:
        output.folder.mkdir(parents=True, exist_ok=True)
        disk.remove(output.path)
        path.rename(output.path)
        build_outputs.trim(output.path, output.kind)
    except OSError:
        return False
    return True


def _commits_outputs(job: AgentJob | CommandJob) -> bool:
    """A command that writes may be there to commit what it builds."""
    return isinstance(job, CommandJob) and bool(job.workspace.writes)


def _is_mutant(job: AgentJob | CommandJob) -> bool:
    return isinstance(job, CommandJob) and job.is_mutant


def _line_of(job: CommandJob) -> str:
    return job.plain_line or " ".join(job.argv)


def _has_room(root: Path, name: str) -> bool:
    above = [root / one for one in disk.parents(name)]
    is_reached = all(disk.is_folder(one) or not os.path.lexists(one) for one in above)
    return is_reached and not os.path.lexists(root / name)
