"""Keeps a file's line endings and byte order mark through an edit that did not mean to change them.

An agent's tools show neither, and write LF and no mark.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import Path
from posixpath import basename

from graphlemon.workspace.disk import in_thread
from graphlemon.workspace.git import Git
from graphlemon.workspace.job_actions import JobActions, mentions

_LARGEST_FILE = 8 << 20
_UNDOES = r"\b(conver[ts]|normali[sz]|switch|chang|unif|replac|remov|strip|drop|fix|no\b|without)"
_DEMANDS = rf"{_UNDOES}|\b(give|uses?|(re)?saved?|must|should|shall|only|(in)?to (CR)?LF)\b"
_KEEP_BEFORE = r"\b(keep|kept|preserv|retain|leav|(not|n't|never|without) (chang|convert))"
_KEEP_AFTER = r"\b(stay|remain|unchanged|intact|preserved|kept|as (they|it) |not change)"
_FEW_WORDS = r"([^\s,;]* +){0,5}"
# Such a sentence is about what the program does, and not about its files.
_BEHAVIOUR = (
    r"\b(inputs?|outputs?|upload\w*|pars(e|er|es|ing)|strings?|returns?|reading)\b(?![./]\w)"
)


def _with_endings_of(old: bytes, new: bytes) -> bytes:
    """A line that `old` has keeps its ending. A new one gets that of the old lines at its place."""
    crlf, lines = old.count(b"\r\n"), old.count(b"\n")
    plain = new.replace(b"\r\n", b"\n")
    if not crlf:  # Some CRLF among LF is no tool's habit, and so is meant.
        return plain if lines and new.count(b"\r\n") == new.count(b"\n") else new
    if crlf == lines:
        return plain.replace(b"\n", b"\r\n")
    is_crlf = [line.endswith(b"\r\n") for line in BytesIO(old) if line.endswith(b"\n")]
    before, after = list(BytesIO(old.replace(b"\r\n", b"\n"))), list(BytesIO(plain))
    for _, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes():
        for number in range(first, last):
            if is_crlf[max(0, min(start + number - first, end - 1, lines - 1))]:
                after[number] = after[number].replace(b"\n", b"\r\n")
    return b"".join(after)


def _with_mark_of(old: bytes, new: bytes) -> bytes:
    return BOM_UTF8 + new.removeprefix(BOM_UTF8) if new and old.startswith(BOM_UTF8) else new


@dataclass(frozen=True)
class _Trait:
    restore: Callable[[bytes, bytes], bytes]
    words: str
    """How a task speaks of it."""
    commands: str
    """How a shell line changes it."""

    def meant(
        self, actions: JobActions, old: Mapping[str, bytes], alone: Collection[str]
    ) -> set[str]:
        """The files in which it was changed on purpose. In those `alone`, nothing else was."""
        lines = (line for one in actions.commands for line in re.split(r"\n|&&", one))
        converting = "\n".join(line for line in lines if _says(line, self.commands))
        meant = _named(converting, old)
        meant |= {path for path in old if (converting or path in alone) and not actions.wrote(path)}
        sentences = list(self._sentences(actions.prompt))
        for path in _named(" ".join(sentences), old) or old:
            # To say what a file has now is not to ask for a change.
            asks = rf"{_UNDOES}{_FEW_WORDS}({self.words})|{_other_endings(old[path])}"
            if any(_says(one, asks) and (path in alone or _demands(one)) for one in sentences):
                meant.add(path)
        return meant

    def _sentences(self, prompt: str) -> Iterator[str]:
        """The sentences that speak of this trait, other than to say that it must stay."""
        kept = rf"{_KEEP_BEFORE}{_FEW_WORDS}({self.words})|({self.words}){_FEW_WORDS}{_KEEP_AFTER}"
        for sentence in re.split(r"\n|\\n|[.!?] ", prompt):
            if _says(sentence, self.words) and not _says(sentence, kept):
                yield sentence


def _says(text: str, pattern: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE | re.ASCII))


def _demands(sentence: str) -> bool:
    return _says(sentence, _DEMANDS) and not _says(sentence, _BEHAVIOUR)


def _other_endings(old: bytes) -> str:
    """How a task names the endings that this file lacks, wholly or in part."""
    crlf = old.count(b"\r\n")
    to_lf, to_crlf = r"(?<!CR[-/])\b(LF|unix|dos2unix)\b", r"\b(CR[-/]?LF|windows|dos|unix2dos)\b"
    return to_crlf if not crlf else to_lf if crlf == old.count(b"\n") else f"{to_lf}|{to_crlf}"


_ENDINGS = _Trait(
    _with_endings_of,
    r"\b((CR[-/]?)?LF|EOLs?|line[- ]?(endings?|ends|terminators?)|carriage returns?|dos2unix"
    r"|(unix|dos|windows)([- ]style)? (newlines?|endings|line breaks))\b",
    r"dos2unix|unix2dos|fromdos|todos\b|\b(sed|perl|tr|awk|printf|replace)\b.*\\(r|015|x0d)",
)
_MARK = _Trait(
    _with_mark_of, r"\b(BOMs?|byte[- ]order marks?)\b", r"dos2unix|\b(sed|perl)\b.*\\(xef|357)"
)


def _named(text: str, paths: Collection[str]) -> set[str]:
    globs = re.findall(r"\*\.\w+", text)
    return {
        path
        for path in paths
        if mentions(text, basename(path)) or any(fnmatchcase(path, one) for one in globs)
    }


async def restore(git: Git, origins: Mapping[str, str], actions: JobActions) -> None:
    """Mends files on disk. `origins` has the blob that each one started as."""
    files = {path: git.cwd / path for path in origins}
    if small := await in_thread(_small, files):
        blobs = await git.read_blobs([origins[path] for path in small])
        await in_thread(_restore, files, dict(zip(small, blobs, strict=True)), actions)


def _small(files: Mapping[str, Path]) -> list[str]:
    return [
        path
        for path, file in files.items()
        if not file.is_symlink() and file.stat().st_size < _LARGEST_FILE
    ]


def _restore(files: Mapping[str, Path], old: Mapping[str, bytes], actions: JobActions) -> None:
    found = {path: files[path].read_bytes() for path in old}
    texts = {path: new for path, new in found.items() if b"\0" not in new + old[path]}
    alone = {path for path, new in texts.items() if _bare(new) == _bare(old[path])}
    for trait in (_MARK, _ENDINGS):
        restored = {path: trait.restore(old[path], new) for path, new in texts.items()}
        if differing := {path: old[path] for path in texts if restored[path] != texts[path]}:
            for path in differing.keys() - trait.meant(actions, differing, alone):
                texts[path] = restored[path]
    for path, text in texts.items():
        if text != found[path]:
            rewrite(files[path], text)


def _bare(text: bytes) -> bytes:
    return text.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def rewrite(file: Path, content: bytes) -> None:
    """Writes a new file, since the old one may be a hard link to one outside the worktree."""
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(content)
    file.chmod(mode)
