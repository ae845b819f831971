"""A task's report as lines: laid out for a terminal, and as Markdown elsewhere."""

from collections.abc import Iterator

from graphlemon.cli.output import MARKS, Line
from graphlemon.factory.reporting.page import Bullet, page, sections, title
from graphlemon.factory.reporting.report import Report

_MARKS = {
    **dict.fromkeys(("passed", "pass"), MARKS["done"]),
    **dict.fromkeys(("failed", "fail"), MARKS["failed"]),
    "": ("•", "dim"),
}


def report_lines(report: Report, *, scripted: bool, on_terminal: bool) -> Iterator[Line]:
    if not on_terminal:
        yield Line(page(report, scripted=scripted))
        return
    yield Line((title(report), "bold"), prefix="")
    for heading, entries in sections(report, scripted=scripted).items():
        yield from (Line(), Line((heading, "bold cyan")))
        for entry in entries:
            if isinstance(entry, Bullet):
                mark, style = _MARKS.get(entry.outcome, MARKS["skipped"])
                yield Line(entry.text, prefix=(f"  {mark} ", style))
                continue
            for line in entry.splitlines():
                indent = line.removesuffix(text := line.lstrip(" "))
                yield Line(text, prefix=f"  {indent}" * bool(text))
