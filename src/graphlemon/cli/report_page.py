"""A task's report, set for a terminal. It knows the page's own layout, and reads no Markdown."""

import re
from collections.abc import Iterator

from graphlemon.cli.lines import MARKS, Line
from graphlemon.status.details import report_page
from graphlemon.status.views import RunView
from graphlemon.text import printable

_OUTCOMES = {
    "Requirements": re.compile(r"- \S+ (\w+)"),
    "Gates": re.compile(r"- [^:]+: (\w+)"),
}
"""Where the items of a section say how they turned out."""
_MARKS = {
    **dict.fromkeys(("passed", "pass"), MARKS["done"]),
    **dict.fromkeys(("failed", "fail"), MARKS["failed"]),
}


def report_lines(view: RunView, *, on_terminal: bool) -> Iterator[Line]:
    page = report_page(view.id)
    yield from typeset(page) if on_terminal else [Line(page)]


def typeset(page: str) -> Iterator[Line]:
    title, *lines = printable(page).split("\n")
    yield Line((title.removeprefix("# "), "bold"), prefix="")
    section = ""
    for before, line in zip([title, *lines], lines, strict=False):
        if line.startswith("## ") and not before:
            section = line.removeprefix("## ")
            yield Line((section, "bold cyan"))
        elif not line.strip():
            yield Line()
        elif line.startswith("- "):
            mark, style = _mark(section, line)
            yield Line(line[2:], prefix=(f"  {mark} ", style))
        else:
            text = line.lstrip(" ")
            yield Line(text, prefix="  " + line.removesuffix(text))


def _mark(section: str, item: str) -> tuple[str, str]:
    found = _OUTCOMES[section].match(item) if section in _OUTCOMES else None
    return _MARKS.get(found[1], MARKS["skipped"]) if found else ("•", "dim")
