"""What a linter or type checker complains of, and which of it is new."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from graphlemon.factory.command_results import CheckRun
from graphlemon.text import listed

_COLOUR = re.compile(r"\x1b(\[[\d;]*[mK]|\(B|\]8;[^\x1b\x07]*(\x1b\\|\x07))")
_WORD = re.compile(r"""[^\s:"'`()\[\]<>,=]+""")
_POSITION = re.compile(r'(?::\[?|\(|", line | line )(\d+)(?:[:,]\d+)*[\])]?')
# ESLint and its like name a file once, and then list its complaints.
_LISTED = re.compile(r" +(\d+):\d+ +(.*)")
# Rust's tools and ruff say what is wrong, and then point to the place on the next line.
_POINTER = re.compile(r"\s*(-->|┌─|╭─\[?|,-\[)\s*")
_WHOLE_FILE = re.compile(r"reformat|^\[warn\] |incorrectly sorted|^Diff in ", re.IGNORECASE)
# Quoted source, and what make and npm say of the command.
_ASIDE = re.compile(r" *\d* *[-+]? *\||\d+ +[-+]|[-+@>]|\.\.\.$|make(\[\d+\])?: |npm \w+!? |$")
# Without a path in it, such a line is a total, a sign of progress or the rest of a complaint.
_DETAIL = re.compile(
    r"^\s(?!.* SC\d{4})|\b\d+ (\w+ )?(file|error|warning|problem|issue|fix)|rated at"
)
_NUMBER = re.compile(r"\b\d+(\.\d+)?(m?s)?\b")
_GAVE_UP = re.compile(
    r"prevented further checking|could not compile|too many errors", re.IGNORECASE
)

Texts = Mapping[str, str]


class Comparison(NamedTuple):
    worse: str | None = None
    """The new complaints, as they were printed."""
    hides: str | None = None
    """What the old failure keeps from being seen."""


class Complaint(NamedTuple):
    path: str
    line: int | None
    """None if it is about the file as a whole."""
    message: str
    """Without its place and its numbers, which an edit elsewhere can change."""
    printed: str


def compare(
    before: CheckRun, now: CheckRun, files: Collection[str], old_texts: Texts, new_texts: Texts
) -> Comparison:
    """Two runs that both failed. The texts are those of the changed files, where each exists."""
    if any(run.printed.startswith("…") for run in (before, now)):
        return Comparison(hides="any new complaint, since it prints too much to compare")
    (old, old_remarks), (new, new_remarks) = (_read(run.printed, files) for run in (before, now))
    remarks = [line for wording, line in new_remarks.items() if wording not in old_remarks]
    fresh = _unaccounted(old, new, old_texts, new_texts)
    # Beside complaints that have places, a line that names a file may only be a sign of progress.
    unplaced = [] if new else remarks
    named = [line for line in unplaced if any(path in line for path in new_texts)]
    if worse := [one.printed for one in fresh] or named:
        return Comparison(worse="\n".join(worse))
    if not new:
        return Comparison(hides="any new complaint, since it names no places")
    if remarks or now.code > before.code:
        said = f"it now says {remarks[0]!r}" if remarks else f"it now exits with {now.code}"
        return Comparison(hides=f"whether it is worse: {said}")
    if whole := listed([one.path for one in new if not one.line and one.path in new_texts]):
        return Comparison(hides=f"any new complaint of {whole}, which it rejects as a whole")
    gave_up = _GAVE_UP.search(now.printed)
    return Comparison(hides="what it did not get to check" if gave_up else None)


def names_places(run: CheckRun, files: Collection[str]) -> bool:
    """Whether a failed run has complaints that a later one's could be compared with."""
    return bool(_read(run.printed, files)[0])


def _read(output: str, files: Collection[str]) -> tuple[list[Complaint], dict[str, str]]:
    """Gives the complaints, and the other lines by their wording without numbers and plurals.

    `files` are the repository's, by which a path is told from any other word.
    """
    found, remarks, by_name = [], {}, dict[str, list[str]]()
    for path in sorted(files, key=len):
        by_name.setdefault(_last_word(path), []).append(path)
    lines = _COLOUR.sub("", output).replace("\r\n", "\n").split("\n")
    heading = ""
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        path, start, end = _first_path(line, by_name)
        position = _POSITION.match(line, end) if path else None
        if heading and (row := _LISTED.fullmatch(line)):
            found.append(_complaint(heading, row[1], row[2], f"{heading}{line}"))
        elif position and _POINTER.fullmatch(line[:start]):
            found.append(_complaint(path, position[1], before, f"{before}\n{line}"))
        elif position and not line.lstrip().startswith(("make", "File ", "at ")):
            message = line[:start] + line[position.end() :]
            found.append(_complaint(path, position[1], message, line))
        elif path and _LISTED.fullmatch(after):
            heading = path
        elif path and (_WHOLE_FILE.search(line) or line.strip() == line[start:end]):
            found.append(_complaint(path, None, line[:start] + line[end:], line))
        elif not path and _POINTER.match(line):
            remarks[_NUMBER.sub("", before + line)] = before
        elif not (
            _ASIDE.match(line) or _POINTER.match(after) or (not path and _DETAIL.search(line))
        ):
            remarks[re.sub(r"s\b", "", _NUMBER.sub("", line))] = line
    return found, remarks


def _complaint(path: str, line: str | None, message: str, printed: str) -> Complaint:
    wording = " ".join(_NUMBER.sub("", message).split())
    at = int(line) if line and not _WHOLE_FILE.search(message) else None
    return Complaint(path, at, wording, printed)


def _first_path(line: str, by_name: Mapping[str, list[str]]) -> tuple[str, int, int]:
    """A tool may print a path from the root, from the folder that it ran in, or from `/`."""
    for word in _WORD.finditer(line):
        # A path may hold spaces, so the whole line up to here is compared with it.
        known, so_far = by_name.get(_last_word(word[0]), []), line[: word.end()]
        whole = [path for path in known if so_far.endswith(path)]
        inner = [path for path in known if path.endswith("/" + word[0].removeprefix("./"))]
        if path := next(iter(whole[-1:] + inner), None):
            start = word.end() - len(path) if whole else word.start()
            return path, min(start, word.start()), word.end()
    return "", 0, 0


def _last_word(path: str) -> str:
    return "".join(_WORD.findall(path)[-1:]).rpartition("/")[2]


def _unaccounted(
    before: Sequence[Complaint], now: Sequence[Complaint], old_texts: Texts, new_texts: Texts
) -> list[Complaint]:
    """The new complaints. An old one about a line accounts for only one, in the same code."""
    old_lines, new_lines = (
        {path: text.split("\n") for path, text in texts.items()} for texts in (old_texts, new_texts)
    )

    @cache
    def origins(path: str) -> dict[int, Sequence[int]]:
        """For each new line, the old lines that it is, or was edited from."""
        blocks = SequenceMatcher(None, old_lines[path], new_lines[path]).get_opcodes()
        return {
            line: [old_start + line - start] if tag == "equal" else range(old_start, old_end)
            for tag, old_start, old_end, start, end in blocks
            for line in range(start, end)
        }

    def stayed(old: Complaint, new: Complaint) -> bool:
        if old.path != new.path:
            return False
        if not (old.line and new.line and new.path in old_lines and new.path in new_lines):
            return old.line == new.line
        return old.line == new.line == 1 or old.line - 1 in origins(new.path).get(new.line - 1, ())

    def moved(old: Complaint, new: Complaint) -> bool:
        source, renamed = _around(old_lines, old), old.path not in new_lines
        return (renamed or old.path == new.path) and source == _around(new_lines, new) != []

    unused: dict[str, list[Complaint]] = {}
    for old in before:
        unused.setdefault(old.message, []).append(old)
    fresh = list(now)
    for same in (stayed, moved):
        left, fresh = fresh, []
        for new in left:
            alike = unused.get(new.message, [])
            if match := next((old for old in alike if same(old, new)), None):
                if match.line:  # A formatter may reject one file in any number of pieces.
                    alike.remove(match)
            else:
                fresh.append(new)
    return fresh


def _around(files: Mapping[str, list[str]], complaint: Complaint) -> list[str]:
    """With its neighbours, since a line such as `except:` is the same everywhere."""
    lines, at = files.get(complaint.path, []), complaint.line
    return [line.strip() for line in lines[max(at - 2, 0) : at + 1] if line.strip()] if at else []
