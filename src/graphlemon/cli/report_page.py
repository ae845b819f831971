"""A task's report, set for a terminal. It knows the page's own layout, and reads no Markdown."""

import re
from collections.abc import Iterator

from graphlemon.cli.styles import STATES, Line, Span, wrapped
from graphlemon.text import printable

_OUTCOMES = {
    "Requirements": re.compile(r"- \S+ (\w+)"),
    "Gates": re.compile(r"- [^:]+: (\w+)"),
}
"""Where the items of a section say how they turned out."""
_MARKS = {
    **dict.fromkeys(("passed", "pass"), STATES["done"]),
    **dict.fromkeys(("failed", "fail"), STATES["failed"]),
}


def typeset(page: str, width: int) -> Iterator[Line]:
    title, *lines = printable(page).split("\n")
    yield from wrapped([], Span(title.removeprefix("# "), "strong"), width)
    section = ""
    for before, line in zip([title, *lines], lines, strict=False):
        if line.startswith("## ") and not before:
            section = line.removeprefix("## ")
            yield [Span(section, "heading")]
        elif not line.strip():
            yield []
        elif line.startswith("- "):
            yield from wrapped([Span("  "), _mark(section, line), Span(" ")], Span(line[2:]), width)
        else:
            text = line.lstrip(" ")
            yield from wrapped([Span("  " + line.removesuffix(text))], Span(text), width)


def _mark(section: str, item: str) -> Span:
    found = _OUTCOMES[section].match(item) if section in _OUTCOMES else None
    return Span(*_MARKS.get(found[1], STATES["skipped"])) if found else Span("•", "faint")
