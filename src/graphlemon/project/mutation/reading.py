"""What a reader of any language finds in a file: what it does, and how to make it do otherwise."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from graphlemon.text import head

INDENT = "\t"
"""It starts a token that only says how deep a statement lies."""
BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_SWAPS = {"==": "!=", "===": "!==", "+": "-", "+=": "-="}
_SWAPS |= {new: old for old, new in _SWAPS.items()} | {"*": "/", "/": "*"}
_EXTREMES = {"min": "max", "max": "min", "Min": "Max", "Max": "Min"}
_TRUTHS = {"true": "false", "false": "true", "True": "False", "False": "True"}

LOGS = re.compile(
    r"(.*(\.|->|::))?[$@_]*(\w+_)?(?i:s?log(ger|ging)?|tracing)(\(.*\))?(\.|->|::)(Log)?"
    r"(?i:trace|debug|info(rmation)?|warn(ing)?|error|exception|critical|log|print(ln)?|getLogger)f?"
    r"|console\.(trace|debug|info|warn|error)|trace|debug|(info|warn|error)!|(trace|debug)!|error_log"
)
"""Matches what a logging call calls."""
COMPLAINS = re.compile(
    r".*(Error|Exception|Warning|Errorf|Fatal\w*|[eE]rrors\.\w+|[sS]tderr.*)(\.new|::new)?"
    r"|(.*[.:])?(raise|fail|error|abort|die|exit|panic|warn|expect|bail|anyhow|eprint(ln)?|perror"
    r"|unreachable|invariant|trigger_error|deprecated?)!?",
    re.S,
)
"""Matches what is called with the text of an error."""
HELPS = re.compile(
    r".*(\b(option|argument|description|describe|usage|help|about|Field|flag\.\w+)"
    r"|Parser|add_\w*(parser|parsers|group))",
    re.S,
)
"""Matches what is called with a help text, among other texts."""
WORDING = re.compile(r"(?i)(.*[._$])?(help(_?text)?|usage|epilog|metavar|err(or)?_?(msg|message))")
"""Matches the name of something that holds the text of an error, or a help text."""
MESSAGE = re.compile(r"(?i)(.*[._$])?(msg|message|reason|hint)")
"""Matches a name that holds the text of an error, if the next statement raises one."""
TUNING = re.compile(r"(?i).*(timeout|maxsize|stacklevel|capacity|(buf(fer)?|chunk|block)_?size).*")
"""Matches the name of a number for which one more or less makes no difference."""


class Kind(IntEnum):
    """Of a line's mutants, the earlier kinds are chosen first."""

    HUNK = auto()
    CONDITION = auto()
    STATEMENT = auto()
    BOUNDARY = auto()
    OPERATOR = auto()
    CONSTANT = auto()
    OPERAND = auto()
    """One part of an `and` or an `or` stops counting. Each part needs a test of its own."""
    ELEMENT = auto()
    TEXT = auto()
    CRASH = auto()
    """It compiles nearly anywhere, but shows only whether a test reaches the line."""


class Edit(NamedTuple):
    kind: Kind
    start: int
    end: int
    text: bytes
    change: str


class Import(NamedTuple):
    line: int
    name: str
    """It is empty for one that is there for its effect, or for other files to use."""
    source: str


@dataclass
class Reading:
    data: bytes
    tokens: list[tuple[int, str]] = field(default_factory=list)
    """All that bears on what the file does, but for its imports, each with its line."""
    imports: list[Import] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)

    @cached_property
    def starts(self) -> list[int]:
        """Where each line starts, and then where the file ends."""
        return [0, *(found.end() for found in re.finditer(rb"\n(?!\Z)", self.data)), len(self.data)]

    @cached_property
    def by_line(self) -> dict[int, list[str]]:
        """The tokens, once all have been read."""
        lines: dict[int, list[str]] = {}
        for line, token in self.tokens:
            lines.setdefault(line, []).append(token)
        return lines

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.starts) - 1)

    def text(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="replace")

    def quoted(self, start: int, end: int) -> str:
        return f"`{head(' '.join(self.text(start, min(end, start + 400)).split()), 60)}`"

    def note(self, start: int, end: int) -> None:
        """Adds this text to the tokens, line by line."""
        lines = enumerate(self.text(start, end).split("\n"), self.line_at(start))
        self.tokens += [(number, line.removesuffix("\r")) for number, line in lines]

    def edit(self, kind: Kind, start: int, end: int, text: str | bytes, how: str = "") -> None:
        """`how` follows the quoted text, and by default says what that becomes."""
        text = text.encode() if isinstance(text, str) else text
        how = how or f"becomes `{head(text.decode(errors='replace'), 60)}`"
        self.edits.append(Edit(kind, start, end, text, f"{self.quoted(start, end)} {how}"))

    def wrap(self, kind: Kind, start: int, end: int, form: str, how: str) -> None:
        """Puts the text where `form` has `%s`."""
        self.edit(kind, start, end, form.encode() % self.data[start:end], how)

    def swap(self, start: int, end: int, around: tuple[int, int]) -> None:
        """Changes an operator or a constant, if there is a plain way to."""
        old = self.text(start, end)
        number = re.fullmatch(r"(0|[1-9][\d_]*)(\.\d+)?([a-zA-Z]\d*)?", old)
        if number and len(old) < 16 and not re.search("[eExXbBoO]", old):
            # Where one is enough, two often does as well.
            value = 0 if number[1] == "1" else int(number[1].replace("_", "")) + 1
            kind, new = Kind.CONSTANT, f"{value}{old[number.end(1) :]}"
        elif old in _TRUTHS:
            kind, new = Kind.CONSTANT, _TRUTHS[old]
        elif old in BOUNDARIES:
            kind, new = Kind.BOUNDARY, BOUNDARIES[old]
        elif not (new := (_SWAPS | _EXTREMES).get(old, "")):
            return
        else:
            kind = Kind.OPERATOR
        self.edit(kind, start, end, new, f"becomes `{new}`{self._place('in', start, end, around)}")

    def drop_operand(
        self, start: int, end: int, around: tuple[int, int], sign: str, value: str, *, assigns: bool
    ) -> None:
        """Overrules it with a `value`, but keeps its text, so that its names are still used.

        One that `assigns` still runs, or what reads its name would crash under any test.
        """
        form = f"((%s) {sign} {value})" if assigns else f"({value} {sign} (%s))"
        how = f"is dropped{self._place('from', start, end, around)}"
        self.wrap(Kind.OPERAND, start, end, form, how)

    def _place(self, word: str, start: int, end: int, around: tuple[int, int]) -> str:
        is_alone = around == (start, end) or b"\n" in self.data[slice(*around)]
        return "" if is_alone else f" {word} {self.quoted(*around)}"

    def lengthen(self, start: int, end: int) -> None:
        """Changes a string, given with its quotes."""
        if found := re.fullmatch(rb"(\w*(\"\"\"|'''|[\"'`]).*)\2", self.data[start:end], re.S):
            self.edit(Kind.TEXT, start, end, found[1] + b"XX" + found[2], "gains `XX` at its end")

    def drop_element(self, start: int, end: int) -> None:
        """Drops an item of a list, a map or a call, if it has its lines to itself."""
        is_first = not self.data[self.starts[self.line_at(start) - 1] : start].strip()
        after = re.compile(rb"[ \t]*(,?)[ \t]*(\r?\n|#|//)").match(self.data, end)
        if is_first and after:
            change = f"{self.quoted(start, end)} is dropped"
            self.edits.append(Edit(Kind.ELEMENT, start, after.end(1), b"", change))

    def drop_link(self, start: int, arguments: int, end: int) -> None:
        """Drops a call that starts a line of a chain."""
        link = re.compile(rb"\n[ \t]*((\??\.|->)\w+)\Z")
        found = link.search(self.data, max(start, arguments - 200), arguments)
        if found and not self.data.startswith(b" as ", end):  # No line may start with that.
            self.edit(Kind.ELEMENT, found.start(1), end, "", "is dropped")


def is_clamp(left: str, right: str, branch: str) -> bool:
    """Whether the branch just takes one of two compared values. If they are equal, either does."""
    taken = re.sub(r"^[{\s]*(return\b|[\w.$>-]+ *=)?\s*|[;}\s]*$", "", branch[:400])
    return taken in (left, right, f"-{left}")
