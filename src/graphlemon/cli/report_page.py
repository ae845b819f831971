"""A task's report as lines: laid out for a terminal, and as Markdown elsewhere."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

from graphlemon.cli.output import MARKS, Line, Span
from graphlemon.factory.reporting.page import page
from graphlemon.factory.reporting.sections import Entry, Room, Telling

_MARKS = {
    **dict.fromkeys(("passed", "pass", "ready"), MARKS["done"]),
    **dict.fromkeys(("failed", "fail"), MARKS["failed"]),
    "needs_review": ("!", "yellow"),
    "nothing_to_do": ("○", "cyan"),
    "": ("•", "dim"),
}
_MARGIN = len("Time and cost ✓ ")
_NARROWEST = 64


def shortened(telling: Telling, columns: int, rows: int) -> Telling:
    """Cuts good news as little as makes the report fit. What needs a person is never cut."""
    width = max(columns - _MARGIN, _NARROWEST)
    for room in (Room(600, 5), Room(3 * width - 20, 3), Room(2 * width - 10, 3), Room(width, 3)):
        if _height(short := replace(telling, room=room), columns) <= rows:
            return short
    return replace(telling, room=Room(width, 2))


def report_lines(telling: Telling, *, on_terminal: bool) -> Iterator[Line]:
    if not on_terminal:
        yield Line(page(telling))
        return
    (words, title), readiness = telling.headline, telling.report.readiness
    mark, style = _MARKS[readiness or ""]
    if readiness:
        yield Line((f"{words}: ", f"bold {style}"), (title, "bold"), prefix=(f"{mark} ", style))
    else:
        yield Line((title, "bold"), prefix="")
    for entry in telling.opening():
        yield Line(*_spans(entry), prefix=("  • " if entry.form == "bullet" else "  ", style))
    for number, (heading, entries) in enumerate(telling.sections().items()):
        if not (number and telling.room):
            yield Line()
        yield from _section(heading, entries)


def _section(heading: str, entries: list[Entry]) -> Iterator[Line]:
    for entry in entries:
        mark: Span = "  "
        if entry.form == "bullet" and (entry.outcome or len(entries) > 1):
            symbol, style = _MARKS.get(entry.outcome, MARKS["skipped"])
            mark = f"{symbol} ", style
        for line in entry.text.splitlines() or [""]:
            text = line.lstrip(" ") if entry.form == "prose" else line
            prefix: list[Span] = [(heading.ljust(_MARGIN - 2), "bold cyan"), mark]
            yield Line(*_spans(replace(entry, text=text)), prefix=prefix) if text else Line()
            heading = "" if text else heading


def _spans(entry: Entry) -> tuple[Span, ...]:
    return ((entry.place, "bold"), "  ", entry.text) if entry.place else (entry.text,)


def _height(telling: Telling, columns: int) -> int:
    rows = 0
    for line in report_lines(telling, on_terminal=True):
        margin = len(str(Line(*line.margin)))
        width = max(columns - margin, 2)
        rows += len(textwrap.wrap(str(line)[margin:], width, break_on_hyphens=False)) or 1
    return rows
