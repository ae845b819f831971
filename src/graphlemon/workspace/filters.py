"""The user's clean filters, such as git-crypt's, run from their own settings and checkout.

A store holds a filtered file as the user committed it, or else as an agent wrote it. LFS is not
run as a filter: `lfs.py` does its work.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon.text import brief
from graphlemon.workspace import lfs, trees
from graphlemon.workspace.git import Git, terminated
from graphlemon.workspace.trees import Edit, Entry
from graphlemon.workspace.user_git import CannotCommit, copy_object, run_unattended, seeing_store

SECONDS = 120.0
_NONE = ("unspecified", "unset", "set", "lfs")
_RULE = re.compile(r"^(?![ \t]*#).*\sfilter=(\S+)", re.MULTILINE)
_PROGRAMS = r"^(filter\..*\.(clean|smudge|process)|gpg\.(.*\.)?(program|defaultkeycommand))$"
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".cjs", ".mjs", ".rb", ".pl", ".pm", ".sed", ".awk")
_SHORTEST_LINE = 8  # A shorter piece of a cipher text may be in any file.


@dataclass
class Filtering:
    """The filters of some paths in work that goes from `start` to `end`."""

    user: Git
    store: Git
    start: str
    before: dict[str, str]
    after: dict[str, str]
    on_disk: dict[str, str]
    _blobs: dict[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    async def of(
        cls, user: Git, store: Git, start: str, end: str, paths: Collection[str]
    ) -> "Filtering":
        on_disk = await _names(user, paths)
        files = [*await trees.entries(store, start), *await trees.entries(store, end)]
        if not await _named_in(store, [start, end], files):
            return cls(user, store, start, {}, {}, on_disk)
        # A filtered file may have been moved, so the paths that it could come from count too.
        before = await _names_at(user, store, start, {*paths, *files})
        after = await _names_at(user, store, end, {*paths, *files})
        return cls(user, store, start, before, after, on_disk)

    def name(self, path: str) -> str | None:
        return self.after.get(path) or self.before.get(path) or self.on_disk.get(path)

    def lost(self, paths: Iterable[str]) -> list[str]:
        """A sentence for each path that a change to the attributes takes from its filter."""
        return [
            f"{path} must go through the git filter '{name}', and the change to .gitattributes "
            "would have it committed without. Put that rule back."
            for path in paths
            if (name := self.before.get(path)) and self.after.get(path) != name
        ]

    async def garbled(self, edit: Edit) -> list[str]:
        """A sentence, if an agent has edited a cipher text as though it were the file."""
        name = self.before.get(edit.path)
        are_files = edit.old.mode in trees.REGULAR and edit.new.mode in trees.REGULAR
        if not (name and are_files) or await self._is_stored(edit):
            return []
        stored = await self.store.output("cat-file", "blob", edit.old.object_id)
        written = await self.store.output("cat-file", "blob", edit.new.object_id)
        lines = {line for line in stored.splitlines() if line.strip()}
        if not any(line in written for line in lines if len(line) >= _SHORTEST_LINE):
            return []
        smudge = ("cat-file", "--filters", f"--path={edit.path}", edit.old.object_id)
        async with seeing_store(self.user, self.store) as borrower:
            plain = await self._run(borrower, edit.path, *smudge, required=False)
        if not lines.isdisjoint(plain.splitlines()):
            return []
        return [
            f"What you see of {edit.path} is the output of the git filter '{name}', so editing it "
            "would destroy the file. Put it back as it was, or replace it whole."
        ]

    async def cleaned(self, edit: Edit) -> Edit:
        """The edit as the user's `git add` would store it. Raises `CannotCommit`."""
        if edit.new.mode not in trees.REGULAR or not self.name(edit.path):
            return edit
        if await self._is_stored(edit):
            return edit
        # A filter may salt its output, and a file must not change from one commit to the next.
        if (key := (edit.path, edit.new.object_id)) not in self._blobs:
            content = await self.store.output("cat-file", "blob", edit.new.object_id)
            self._blobs[key] = await self.clean(edit.path, content)
        return Edit(edit.path, edit.old, Entry(edit.new.mode, self._blobs[key]))

    async def clean(self, path: str, content: bytes) -> str:
        add = ("hash-object", "-w", "--stdin", f"--path={path}")
        async with seeing_store(self.user, self.store) as borrower:
            made = await self._run(borrower, path, *add, stdin=content, required=True)
            return await copy_object(borrower, self.store, "blob", made.decode().strip())

    async def _is_stored(self, edit: Edit) -> bool:
        """Whether it is a copy of a file that has been through the same filter."""
        files, name = await trees.entries(self.store, self.start), self.name(edit.path)
        sources = (path for path, one in files.items() if one.object_id == edit.new.object_id)
        return any(path == edit.path or self.before.get(path) == name for path in sources)

    async def _run(
        self, git: Git, path: str, *args: str, stdin: bytes = b"", required: bool
    ) -> bytes:
        name = self.name(path) or ""
        if name not in (drivers := await _drivers(git)):
            raise CannotCommit(f"{path} cannot be committed. {unknown(name)}")
        # Git stores the clear text if a filter fails, unless that filter is required.
        settings = ["-c", "core.safecrlf=false"]
        if required and drivers[name] & {"clean", "process"}:
            settings += ["-c", f"filter.{name}.required=true"]
        try:
            if self.on_disk.get(path) != name:  # The rule is not in their checkout.
                rules = Path(git.env["GIT_OBJECT_DIRECTORY"]).with_name("attributes")
                rules.write_bytes(terminated([f"* filter={name}"], "\n"))
                settings += ["-c", f"core.attributesFile={rules}"]
                if await _names(git, [path], *settings) != {path: name}:
                    raise CannotCommit("the attributes in that checkout overrule it")
            return await run_unattended(git, *settings, *args, stdin=stdin, seconds=SECONDS)
        except CannotCommit as error:
            raise CannotCommit(
                f"{path} must go through the git filter '{name}', which does not work in "
                f"{git.cwd}: {brief(str(error), 6)}\nMake `git add` work for such a file there."
            ) from None


def unknown(name: str) -> str:
    return (
        f"Your git attributes name the filter '{name}', and your git settings do not define it. "
        f"Set it up or unlock it. To commit its files as they are: "
        f"git config filter.{name}.clean cat"
    )


async def named(user: Git, store: Git, commit: str) -> dict[str, bool]:
    """The filters that the commit's or the user's attributes name, and whether each is defined."""
    names = await _named_in(store, [commit], await trees.entries(store, commit))
    config = user.env.get("XDG_CONFIG_HOME") or "~/.config"
    shared = ("config", "--type=path", f"--default={config}/git/attributes", "core.attributesFile")
    for query in (shared, ("rev-parse", "--git-path", "info/attributes")):
        if (file := user.cwd / await user.text(*query, ok=(0, 128))).is_file():
            names |= _named_by(file.read_bytes())
    drivers = await _drivers(user) if names else {}
    return {name: name in drivers for name in sorted(names)}


async def programs_among(user: Git, paths: Collection[str]) -> list[str]:
    """The paths that the user's commands for filtering and signing run, as far as texts tell."""
    settings = await user.records("config", "-z", "--get-regexp", _PROGRAMS, ok=(0, 1))
    commands = [one.partition("\n")[2] for one in settings if not one.startswith("filter.lfs.")]
    if not commands:
        return []
    others = {*paths, *await user.records("ls-files", "-z")}
    texts: list[tuple[str, str | None]] = [("\n".join(commands), None)]
    while texts:
        text, folder = texts.pop()
        for path in [path for path in others if _mentions(text, folder, path)]:
            others.remove(path)
            if (file := user.cwd / path).is_file():
                texts.append((file.read_text(errors="replace"), posixpath.dirname(path)))
    return [path for path in paths if path not in others]


def _mentions(text: str, folder: str | None, path: str) -> bool:
    """Whether a command, or a script in `folder`, names the file as one that it could run."""
    above, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    if folder is not None and suffix not in _SCRIPTS:
        return False
    module = path.removesuffix(".py").removesuffix("/__main__").replace("/", ".")
    words = (path, module, *((name, stem) if above == folder else ()))
    patterns = (rf"(?<![\w.-]){re.escape(word)}(?![\w./-])" for word in words if word in text)
    return any(re.search(pattern, text) for pattern in patterns)


async def _drivers(user: Git) -> Mapping[str, set[str]]:
    """Each defined filter, with the keys that it has."""
    query = ("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$")
    drivers: dict[str, set[str]] = {}
    for record in await user.records(*query, ok=(0, 1)):
        name, _, key = record.removeprefix("filter.").rpartition(".")
        drivers.setdefault(name, set()).add(key)
    return drivers


async def _named_in(store: Git, commits: list[str], files: Iterable[str]) -> set[str]:
    if not (rules := set(lfs.attributes_files(files))):
        return set()
    search = ("grep", "--text", "-hF", "filter=", *commits, "--", *rules)
    return _named_by(await store.output(*search, ok=(0, 1)))


def _named_by(rules: bytes) -> set[str]:
    return set(_RULE.findall(rules.decode(errors="replace"))).difference(_NONE)


async def _names_at(user: Git, store: Git, commit: str, paths: Collection[str]) -> dict[str, str]:
    """The paths' filters, with the commit's .gitattributes in place of the checkout's."""
    with trees.temporary_index(store.folder) as index:
        await store.using(GIT_INDEX_FILE=index).output("read-tree", commit)
        async with seeing_store(user, store) as borrower:
            return await _names(borrower.using(GIT_INDEX_FILE=index), paths, cached=True)


async def _names(
    git: Git, paths: Collection[str], *settings: str, cached: bool = False
) -> dict[str, str]:
    found = await git.filters(paths, *settings, cached=cached)
    return {path: name for path, name in found.items() if name not in _NONE}
