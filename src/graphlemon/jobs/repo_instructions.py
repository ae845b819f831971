"""What a repository has for agents: its notes, and its hooks and MCP servers.

They are read once, at the run's base commit, so that no agent can brief the ones that judge it.
"""

import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from graphlemon.agents.protocol import Extension, Extensions
from graphlemon.bounded_reads import TooLarge, read_bytes
from graphlemon.errors import BadInput
from graphlemon.graph.data import MAX_OUTPUT_BYTES
from graphlemon.process.command import TooMuchOutput
from graphlemon.text import listed
from graphlemon.workspace import Store
from graphlemon.workspace.file_kinds import is_fixture, is_generated

NOTES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
LONGEST_NOTES = 40_000
"""It counts characters. Every request of every agent pays for them."""
_MOST_LOOKED_FOR = 50
_MOST_LISTED = 200
_HEADING = "# The repository's notes for agents"
_NESTED = re.compile(rf"(.+?)/({'|'.join(map(re.escape, NOTES))})")
# These hold other people's code, or files for projects that this one generates.
_NOT_OWN = re.compile(r"(^|/)(_*vendor(ed|s)?|3rd_?-?party|site-packages|Pods|templates?)/|\{\{")
_SHOW = ("cat-file", "--batch", "--follow-symlinks")

_CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")

Reader = Callable[[str], Awaitable[bytes | None]]
"""Gives a file by its path from the root. It follows links, but never out of the root."""


class _Overlong(BadInput):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path}: {TooLarge(MAX_OUTPUT_BYTES)}. Shorten it, and commit that.")


@dataclass(frozen=True)
class RepoInstructions:
    notes: str = ""
    extensions: Extensions = field(default_factory=Extensions)
    commit: str | None = None
    """Where they were read."""

    async def extensions_at(self, store: Store | None, commit: str | None) -> Extensions:
        """Leaves out extensions whose scripts have changed, through which a coder could speak."""
        given = self.extensions
        if not (store and commit and self.commit and (given.hooks or given.servers)):
            return given
        changed = [change.path for change in await store.changes(self.commit, commit)]
        hooks = {
            event: [
                group.model_copy(update={"hooks": [x for x in group.hooks if _is_kept(x, changed)]})
                for group in groups
            ]
            for event, groups in given.hooks.items()
        }
        servers = {name: one for name, one in given.servers.items() if _is_kept(one, changed)}
        return Extensions(hooks=hooks, mcpServers=servers)


def _is_kept(extension: Extension, changed: Sequence[str]) -> bool:
    """A script in `.claude/` may read any other file there."""
    line = " ".join([extension.command or "", *(extension.args or ())])
    names = {
        r"\.claude/" if path.startswith(".claude/") else rf"{re.escape(path)}(?![\w./-])"
        for path in changed
    }
    return not any(re.search(rf"(?<![\w.-]){name}", line) for name in names)


async def read_repo_instructions(
    read: Reader, files: Iterable[str] = (), *, extensions: bool
) -> RepoInstructions:
    """The notes of subfolders are looked for among `files`."""
    notes = await _notes(read, files)
    if not extensions:
        return RepoInstructions(notes)
    hooks = (await _extensions(read, ".claude/settings.json")).hooks
    servers = (await _extensions(read, ".mcp.json")).servers
    return RepoInstructions(notes, Extensions(hooks=hooks, mcpServers=servers))


def from_commit(store: Store, commit: str) -> Reader:
    async def read(path: str) -> bytes | None:
        query = f"{commit}:{path}\n".encode()
        try:
            answer = await store.git.output(*_SHOW, stdin=query, limit=MAX_OUTPUT_BYTES)
        except TooMuchOutput:
            raise _Overlong(path) from None
        header, _, content = answer.partition(b"\n")
        return content[:-1] if header.split()[1:2] == [b"blob"] else None

    return read


def from_folder(folder: Path) -> Reader:
    async def read(path: str) -> bytes | None:
        file = folder / path
        try:
            inside = file.is_file() and file.resolve().is_relative_to(folder.resolve())
            return read_bytes(file, MAX_OUTPUT_BYTES) if inside else None
        except TooLarge:
            raise _Overlong(path) from None
        except OSError:
            return None

    return read


async def _notes(read: Reader, files: Iterable[str]) -> str:
    """Claude Code would read these only together with the repository's hooks and settings."""
    found = at_root = await _texts(read, NOTES)
    notes = "\n\n".join(f"{_HEADING}: {path}\n\n{text}" for text, path in found.items())
    if len(notes) > LONGEST_NOTES:
        rest = f"[Cut short. The rest is in {', '.join(found.values())}.]"
        notes = f"{notes[:LONGEST_NOTES]}\n\n{rest}"
    nested = _nested(path for path in files if path not in found.values())
    left = [path for paths in nested.values() for path in paths]
    for folder, paths in list(nested.items())[:_MOST_LOOKED_FOR]:
        texts = await _texts(read, paths)
        parts = [
            f"{_HEADING}, for work under {folder}/: {path}\n\n"
            + (f"The same as {found[text]}, above." if text in found else text)
            for text, path in texts.items()
            if text not in at_root
        ]
        longer = "\n\n".join(filter(None, [notes, *parts]))
        others = [path for path in left if path not in paths]
        if len(longer + _not_shown(others)) <= LONGEST_NOTES:
            notes, left, found = longer, others, texts | found
    return (notes + _not_shown(left)).lstrip()


def _nested(files: Iterable[str]) -> dict[str, list[str]]:
    """The notes of each subfolder that is the project's own, outer folders first."""
    found: dict[str, list[str]] = {}
    for path in files:
        if not (match := _NESTED.fullmatch(path)) or path in NOTES or not path.isprintable():
            continue
        if not (is_fixture(path) or is_generated(path) or _NOT_OWN.search(path)):
            found.setdefault(match[1], []).append(path)
    return dict(sorted(found.items(), key=lambda item: (item[0].count("/"), item[0])))


def _not_shown(paths: Sequence[str]) -> str:
    if not paths:
        return ""
    advice = "Read each before you work in its folder"
    return f"\n\n[These notes for agents did not fit. {advice}: {listed(paths, _MOST_LISTED)}.]"


async def _texts(read: Reader, names: Sequence[str]) -> dict[str, str]:
    """Each distinct text of these files and of their imports, with its path."""
    paths, found = list(names), dict[str, str]()
    for path in paths:  # It grows as imports are found.
        try:
            text = (await read(path) or b"").decode("utf-8-sig", errors="replace")
        except _Overlong:
            if path in NOTES:
                raise
            text = "[It is too large to show.]"  # An `@` may as well name a video.
        text = text.replace("\r\n", "\n").strip()
        if text and text not in found:
            found[text] = path
            for name in _IMPORT.findall(_CODE.sub("", text[:LONGEST_NOTES])):
                target = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                outside = target.split("/")[0] in ("", "..")
                if not outside and target not in paths and len(paths) < _MOST_LOOKED_FOR:
                    paths.append(target)
    return found


async def _extensions(read: Reader, path: str) -> Extensions:
    text = (await read(path) or b"").decode("utf-8-sig", errors="replace")
    try:
        return Extensions.model_validate_json(text.strip() or "{}")
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = ": ".join(filter(None, [path, ".".join(map(str, error["loc"]))]))
        raise BadInput(
            f"{place}: {error['msg']}. Commit a mended file, or turn `repository_hooks` off."
        ) from None
