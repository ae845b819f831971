"""Which of a worktree's files are a job's work."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from posixpath import basename

from graphlemon.errors import BadInput
from graphlemon.graph import globs
from graphlemon.text import listed
from graphlemon.workspace import disk, file_kinds, line_endings, trees
from graphlemon.workspace.agent_index import Staged
from graphlemon.workspace.git import Git, terminated
from graphlemon.workspace.job_actions import JobActions, mentions, names_file
from graphlemon.workspace.trees import Edit
from graphlemon.workspace.worktree_files import WorktreeFiles

_LARGEST_SEARCHED = 1 << 20
_PROVIDED = "set-up or `copy` provides it"


@dataclass
class FileSelection:
    files: WorktreeFiles
    provided: set[str]
    """What set-up made or `copy` brought."""
    new: set[str]
    changed: set[str]
    """Tracked files that may have changed."""
    gone: set[str]
    ignored: dict[str, str]
    """New files, each with the pattern that ignores it."""
    left_out: dict[str, str] = field(default_factory=dict)
    """What someone might look for in the commit, with why it is not there."""
    forced: list[str] = field(default_factory=list)
    """Ignored files that are in `new` all the same."""
    doubted: list[str] = field(default_factory=list)
    """The forced files that only seem meant, and that the job must be asked about."""
    lost_links: list[str] = field(default_factory=list)
    """Links that seem meant, and cannot be committed."""

    @classmethod
    async def of(
        cls, git: Git, files: WorktreeFiles, made: Mapping[str, str], provided: Collection[str]
    ) -> "FileSelection":
        """Chooses as `git add --all` would, but without caches and what set-up made."""
        present, gone = await disk.in_thread(files.survey, made, provided)
        new = present - files.tracked.keys()
        ignored = await _ignored(git, new)
        changed = present.intersection(await git.records("diff-files", "--name-only", "-z"))
        return cls(files, {*made, *provided}, new - ignored.keys(), changed, gone, ignored)

    async def settle(
        self, git: Git, staged: Staged, actions: JobActions, writes: Collection[str]
    ) -> None:
        """Brings the choice, and the files on disk, in line with what the job meant."""
        await self._follow_removals(git, staged)
        await disk.in_thread(self._settle, staged, actions, writes)
        if actions.by_agent:
            await line_endings.restore(git, self._origins(staged), actions)
        if any("--renormalize" in command for command in actions.commands):
            await disk.in_thread(self._renormalize, staged)

    def _settle(self, staged: Staged, actions: JobActions, writes: Collection[str]) -> None:
        self.files.make_writable(self.new | self.changed)
        if actions.by_agent:
            self._drop_compiled(actions)
            self.left_out |= dict.fromkeys(filter(actions.wrote, self.provided), _PROVIDED)
        self._take_forced(staged)
        self._weigh_ignored(actions, writes)
        self.files.make_writable(self.new)
        self._follow_modes(staged)
        self._settle_links(actions)

    def _is_provided(self, path: str) -> bool:
        """A folder that set-up made may also hold work, unless `survey` passes it over."""
        return path in self.provided or not (
            path in self.ignored or self.provided.isdisjoint(disk.parents(path))
        )

    def _take_forced(self, staged: Staged) -> None:
        added = staged.entries.keys() - self.files.tracked.keys()
        for path in added - self.new - self.left_out.keys():
            if self._is_provided(path):
                self.left_out[path] = _PROVIDED
            elif path in self.ignored or self.files.is_vendored(path):
                self.ignored.pop(path, None)
                self.forced.append(path)
                self.new.add(path)

    async def _follow_removals(self, git: Git, staged: Staged) -> None:
        tracked = self.files.tracked
        untracked = staged.removed - self.gone
        ignored = await _ignored(git, {one for one in untracked if self.files.has(one)})
        # An index that has lost most of the repository was emptied, which means nothing.
        rest = untracked - ignored.keys()
        if len(rest) > len(tracked) / 2 and len({path.partition("/")[0] for path in rest}) > 1:
            untracked = set()
        self.gone |= untracked
        self.changed -= untracked

    def _follow_modes(self, staged: Staged) -> None:
        for path, entry in staged.entries.items():
            given = self.files.tracked.get(path)
            is_taken = path in self.new or (
                given and path not in self.provided and path not in self.gone
            )
            was = given.mode if given else trees.REGULAR[0]
            file = self.files.root / path
            if is_taken and {was, entry.mode} == {*trees.REGULAR} and _is_regular(self.files, path):
                disk.make_writable(str(file))
                line_endings.rewrite(file, file.read_bytes())
                file.chmod(int(entry.mode[-3:], 8))
                (self.changed if given else self.new).add(path)

    def _weigh_ignored(self, actions: JobActions, writes: Collection[str]) -> None:
        """An ignored file stays out, unless it seems to be what the job was for."""
        spelled_out = {glob.removeprefix("/") for glob in writes}
        moved = self._moved()
        written = {path for path in self.ignored if actions.by_agent and actions.wrote(path)}
        text = actions.prompt + self._text_of_work() if written else ""
        for path, pattern in sorted(self.ignored.items()):
            name = basename(path)
            is_meant = path in moved or (path in written and mentions(text, name))
            # Whoever ignored a file by its own name meant that very file.
            is_singled_out = basename(pattern) == name
            # A rule such as `*.pem` is about the file's kind. One for a folder may be an accident.
            by_accident = not fnmatchcase(name, basename(pattern))
            is_plain = by_accident or path in moved or mentions(actions.prompt, name)
            is_doubted = is_meant and actions.by_agent and is_plain
            if not is_singled_out and (path in spelled_out or is_doubted):
                self.new.add(path)
                self.forced.append(path)
                if path not in spelled_out:
                    self.doubted.append(path)
            elif path in written or is_meant or names_file(actions.prompt, path):
                self.left_out[path] = f"git ignores {pattern}"

    def _moved(self) -> set[str]:
        """The ignored files that are tracked ones in another folder."""
        gone = {(basename(one), self.files.tracked[one].object_id) for one in self.gone}
        names = {name for name, _ in gone}
        return {
            path
            for path in self.ignored
            if (name := basename(path)) in names and (name, self.files.blob_id(path)) in gone
        }

    def _text_of_work(self) -> str:
        paths = (one for one in self.new | self.changed if not one.endswith("ignore"))
        files = (self.files.root / path for path in paths if _is_regular(self.files, path))
        small = (file for file in files if file.stat().st_size < _LARGEST_SEARCHED)
        texts = (text for file in small if b"\0" not in (text := file.read_bytes()))
        return b"\n".join([b"", *texts]).decode(errors="replace")

    def _drop_compiled(self, actions: JobActions) -> None:
        """An agent compiles to try its work, and what it leaves is for this machine only."""
        compiled = [
            one for one in self.new if not file_kinds.is_fixture(one) and self._is_compiled(one)
        ]
        if not compiled:
            return
        text = actions.prompt + self._text_of_work()
        had = {entry.object_id for entry in self.files.tracked.values()} - {self.files.id_of(b"")}
        for path in compiled:
            is_named = names_file(text, path) or names_file(text, basename(path))
            is_meant = is_named or actions.wrote(path) or actions.added(path)
            if not (is_meant or self.files.blob_id(path) in had):
                self.new.remove(path)
                self.left_out[path] = "a compiler made it"

    def _is_compiled(self, path: str) -> bool:
        if (self.files.root / path).is_symlink():
            return False
        with (self.files.root / path).open("rb") as file:
            return file_kinds.is_compiled(path, file.read(4))

    def _settle_links(self, actions: JobActions) -> None:
        """Takes only links that work in any checkout, and those that the commit had already."""
        root, tracked = self.files.root, self.files.tracked
        had = {entry.object_id for entry in tracked.values() if entry.mode not in trees.REGULAR}
        for path in sorted(self.new | self.changed):
            if not (root / path).is_symlink() or self.files.blob_id(path) in had:
                continue
            if target := disk.portable_target(root, path):
                (root / path).unlink()
                (root / path).symlink_to(target)
                continue
            self.new.discard(path)
            self.changed.discard(path)
            self.gone = {one for one in self.gone if not one.startswith(f"{path}/")}
            self.left_out[path] = "it is a link that leaves the repository"
            if names_file(actions.prompt, path) or path in tracked or path in self.files.folders:
                self.lost_links.append(path)

    def _origins(self, staged: Staged) -> dict[str, str]:
        """The blob that each changed or moved file started as."""
        tracked = {
            path: entry.object_id
            for path in self.changed | self.gone
            if (entry := self.files.tracked[path]).mode in trees.REGULAR
        }
        gone = {tracked[path] for path in self.gone if path in tracked}
        moved = {path: one.object_id for path, one in staged.entries.items() if path in self.new}
        return {path: blob for path, blob in moved.items() if blob in gone} | {
            path: blob for path, blob in tracked.items() if path in self.changed
        }

    def _renormalize(self, staged: Staged) -> None:
        """`git add --renormalize` changes line endings in the index alone."""
        for path in (staged.entries.keys() & self.files.tracked.keys()) - self.gone:
            if (
                path not in self.provided
                and _is_regular(self.files, path)
                and self.files.is_untouched(path)
            ):
                plain = (self.files.root / path).read_bytes().replace(b"\r\n", b"\n")
                if self.files.id_of(plain) == staged.entries[path].object_id:
                    line_endings.rewrite(self.files.root / path, plain)
                    self.changed.add(path)

    def objection(self, committed: Collection[str]) -> str | None:
        """What the job must be told before its work can stand."""
        told = []
        if doubted := [path for path in self.doubted if path in committed]:
            told.append(
                f"Git ignores these files, which seem to be part of the work: {listed(doubted)}. "
                "They are tracked now. Delete each one that does not belong in the commit."
            )
        if self.lost_links:
            told.append(
                f"These links leave the repository, and were undone: {listed(self.lost_links)}. "
                "Use a relative link inside the repository, or a real file."
            )
        return " ".join(told) or None


def _is_regular(files: WorktreeFiles, path: str) -> bool:
    return files.has(path) and not (files.root / path).is_symlink()


async def _ignored(git: Git, paths: Collection[str]) -> dict[str, str]:
    """The paths that are ignored, each with its pattern."""
    if not paths:
        return {}
    # This command refuses literal pathspecs; "./" keeps a leading colon from being magic.
    records = await git.using(GIT_LITERAL_PATHSPECS="0").records(
        *("check-ignore", "--no-index", "--verbose", "-z", "--stdin"),
        stdin=terminated("./" + path for path in paths),
        ok=(0, 1),
    )
    matches = zip(records[3::4], records[2::4], strict=True)
    return {path.removeprefix("./"): one for path, one in matches if not one.startswith("!")}


def split_by_writes(
    edits: list[Edit], *limits: Sequence[str], submodules: Collection[str] = ()
) -> tuple[list[Edit], list[Edit]]:
    """The edits that every list of gitignore patterns allows, and the others.

    No pattern allows an edit in a submodule, since no commit of ours could deliver it.
    """
    for glob in (glob for each in limits for glob in each):
        if glob.replace("\\\\", "").endswith("\\"):
            raise BadInput(f"writes: {glob} ends in a backslash. Write it as in .gitignore.")
    refused = {edit.path for edit in edits for each in limits if not globs.matches(edit.path, each)}
    closed = set(submodules)
    refused |= closed | {
        edit.path for edit in edits if not closed.isdisjoint(disk.parents(edit.path))
    }
    # A new file cannot take the place of a file or folder that must stay.
    taken = refused | {folder for path in refused for folder in disk.parents(path)}
    refused |= {
        edit.path
        for edit in edits
        if edit.change.status == "A"
        and (edit.path in taken or not refused.isdisjoint(disk.parents(edit.path)))
    }
    return (
        [edit for edit in edits if edit.path not in refused],
        [edit for edit in edits if edit.path in refused],
    )
