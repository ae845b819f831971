"""Text with colours for a terminal. Styles travel beside the text, so no text can be markup."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

import click
from rich.cells import cell_len, chop_cells, set_cell_size

from graphlemon.text import head, printable

_STYLES: dict[str, dict[str, Any]] = {
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "wary": {"fg": "yellow"},
    "busy": {"fg": "cyan"},
    "faint": {"dim": True},
    "strong": {"bold": True},
    "heading": {"fg": "cyan", "bold": True},
}
_ASCII = str.maketrans("✓✗○■–•…·›→━─│├└⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "+xo#-*~->>=-||`*****.....")
_LONGEST_LINE = 500

STATES = {
    "done": ("✓", "good"),
    "failed": ("✗", "bad"),
    "waiting": ("?", "wary"),
    "interrupted": ("■", "wary"),
    "cancelled": ("■", "wary"),
    "blocked": ("–", "wary"),
    "skipped": ("–", "faint"),
}
"""The mark and the style of each state in which nothing moves."""


class Span(NamedTuple):
    text: str
    style: str = ""


Line = list[Span]


def is_terminal(stream: TextIO | None) -> bool:
    """Whether the stream shows on a terminal that can move its cursor."""
    return bool(stream and stream.isatty()) and os.environ.get("TERM", "") not in ("", "dumb")


def size_of(stream: TextIO) -> tuple[int, int]:
    """Columns and rows, or the usual ones for a terminal that has no size or has hung up."""
    columns = rows = 0
    with suppress(OSError):
        columns, rows = os.get_terminal_size(stream.fileno())
    return columns or 80, rows or 24


def painted(line: Iterable[Span], encoding: str) -> str:
    """The only place where control codes join text, and only after the text has lost its own."""
    plain = bool(os.environ.get("NO_COLOR"))
    text = "".join(
        click.style(printable(text), **_STYLES[style]) if style and not plain else printable(text)
        for text, style in line
        if text
    )
    if not encoding.lower().startswith("utf"):
        return text.translate(_ASCII).encode(encoding, "replace").decode(encoding)
    return text


def one_line(text: str) -> str:
    """Anyone's text in a form whose width can be measured."""
    return printable(" ".join(text[:_LONGEST_LINE].split()))


def gist(error: str) -> str:
    """An error's first line. One that only introduces a program's output gets the end of that."""
    first, _, rest = error.strip().partition("\n")
    last = rest.rpartition("\n")[2] if first.endswith(":") else ""
    return head(one_line(f"{first} {last}"), 160)


def width_of(line: Iterable[Span]) -> int:
    return sum(cell_len(span.text) for span in line)


def clipped(line: Line, width: int) -> Line:
    if width_of(line) <= width:
        return line
    kept: Line = []
    left = width - 1
    for text, style in line:
        if cell_len(text) > left:
            return [*kept, Span(set_cell_size(text, max(left, 0)) + "…" * (width > 0), style)]
        kept.append(Span(text, style))
        left -= cell_len(text)
    return kept


def wrapped(lead: Line, span: Span, width: int) -> Iterator[Line]:
    """The text after its lead, broken between words, and hanging beneath its own beginning."""
    indent = min(width_of(lead), width // 4)
    text, room = "", width - width_of(lead)
    for space, word in re.findall(r"(\s*)(\S+)", printable(span.text).expandtabs()):
        for piece in chop_cells(word, max(width - indent, 2)):
            if cell_len(text + space + piece) > room:
                yield [*lead, Span(text, span.style)]
                lead, text, space, room = [Span(" " * indent)], "", "", width - indent
            text, space = text + space + piece, ""
    yield [*lead, Span(text, span.style)]


def money(dollars: float) -> str:
    return "" if dollars <= 0 else "<$0.01" if dollars < 0.005 else f"${dollars:,.2f}"
