"""A run as text for people."""

import json
import shlex
import textwrap
from collections.abc import Iterator
from datetime import datetime

from graphlemon.cli.output import results, show, show_painted, table
from graphlemon.cli.report_page import typeset
from graphlemon.cli.styles import STATES, Line, Span, is_terminal, painted, size_of, wrapped
from graphlemon.status.views import NodeView, RunView
from graphlemon.text import duration, first_line, printable

_ANSWERS = "[--approve | --reject] [--note TEXT] [--value JSON]"
_WIDEST = 100
_MOST_FAILURES = 10
"""On a terminal, where more would scroll the result out of sight."""


def summary(view: RunView) -> str:
    return "\n".join("".join(span.text for span in line) for line in _lines(view, None))


def show_summary(view: RunView) -> None:
    if not is_terminal(stream := results()):
        show(summary(view))
        return
    lines = _lines(view, min(size_of(stream)[0], _WIDEST))
    show_painted("".join(painted(line, stream.encoding) + "\n" for line in lines))


def node_table(view: RunView) -> str:
    rows = [
        (
            node.status,
            node.path,
            node.kind,
            _took(node),
            f"${node.cost_usd:.2f}" if node.cost_usd else "",
            first_line(node.error or "", 80),
        )
        for node in view.nodes
    ]
    return table([("STATUS", "PATH", "KIND", "TIME", "COST", ""), *rows])


def _lines(view: RunView, width: int | None) -> Iterator[Line]:
    """Only a terminal has a width."""
    if body := _body(view):
        # A graph's result is data, which is shown as it is.
        yield from typeset(body, width) if width and view.kind == "task" else [[Span(body)]]
        yield []
    for trouble in _troubles(view, width):
        yield from (trouble, [])
    yield from _closing(view, width)


def _body(view: RunView) -> str:
    if view.kind == "task":
        from graphlemon.status.details import report_page

        return report_page(view.id)
    if view.result is None or isinstance(view.result, str):
        return view.result or ""
    if isinstance(view.result, dict) and isinstance(report := view.result.get("report"), str):
        return f"{report.rstrip()}\n\nThe whole result: graphlemon show {view.id} --json"
    return json.dumps(view.result, indent=2, ensure_ascii=False)


def _indented(text: str, width: int | None) -> str:
    if not width:
        return textwrap.indent(text, "  ")
    lines = printable(text).split("\n")
    rows = (row for line in lines for row in wrapped([Span("  ")], Span(line), width))
    return "\n".join("".join(span.text for span in row).rstrip() for row in rows)


def _troubles(view: RunView, width: int | None) -> Iterator[Line]:
    most = _MOST_FAILURES if width else len(view.failures)
    for failure in view.failures[:most]:
        error = _indented(failure["error"], width)
        yield [Span(f"{failure['path'] or 'The graph'} failed:", "bad"), Span(f"\n{error}")]
    if more := len(view.failures[most:]):
        yield [
            Span(f"{more:,} more failed.", "bad"),
            Span(f" All: graphlemon show {view.id} | less"),
        ]
    questions = {node.path for node in view.nodes if node.kind == "ask"}
    reasons: dict[str, list[str]] = {}
    for wait in view.waiting:
        path, reason = wait["path"], _indented(wait["reason"], width)
        if path in questions:
            yield [Span(f"{path} asks:", "wary"), Span(f"\n{reason}")]
            command = f"graphlemon answer {view.id} {shlex.quote(path)}"
            yield [Span("To answer: "), Span(command, "strong"), Span(f" {_ANSWERS}")]
        else:
            reasons.setdefault(reason, []).append(path)
    for reason, (first, *others) in reasons.items():
        who = f"{first} and {len(others)} more wait" if others else f"{first} waits"
        yield [Span(f"{who}:", "wary"), Span(f"\n{reason}")]


def _closing(view: RunView, width: int | None) -> Iterator[Line]:
    cost = f"${view.cost_usd:.2f}" + (
        ", not billed: the model is scripted" if view.scripted else ""
    )
    _, style = STATES.get(view.status, ("", "busy"))
    lead, spent = [Span(f"Run {view.id}: "), Span(view.status, style), Span(" ")], Span(f"({cost})")
    yield from wrapped(lead, spent, width) if width else [[*lead, spent]]
    if view.obstacle:
        yield [Span(view.obstacle, "wary")]
    if view.branch:
        yield [Span("Branch "), Span(view.branch, "strong"), Span(f" in {view.repo}")]
    if view.status in ("waiting", "interrupted", "failed"):
        yield [Span("To go on: "), Span(f"graphlemon resume {view.id}", "strong")]


def _took(node: NodeView) -> str:
    if not (node.started_at and node.ended_at):
        return ""
    spent = datetime.fromisoformat(node.ended_at) - datetime.fromisoformat(node.started_at)
    return duration(spent.total_seconds())
