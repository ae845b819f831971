"""A run as text for people."""

import json
import re
import shlex
from collections.abc import Iterator
from datetime import datetime

from graphlemon.cli import output
from graphlemon.cli.output import MARKS, Line
from graphlemon.status.views import NodeView, RunView
from graphlemon.text import duration, first_line

_ANSWERS = "[--approve | --reject] [--note TEXT] [--value JSON]"
_WIDEST = 100
_MOST_FAILURES = 10
"""On a terminal, more would scroll the result out of sight."""


def show_summary(view: RunView) -> None:
    if not output.is_terminal(stream := output.results()):
        output.show("\n".join(map(str, _lines(view, on_terminal=False))))
        return
    from graphlemon.cli.screen import painted, wrapped  # Importing rich takes 20 ms.

    width = min(output.terminal_size(stream)[0], _WIDEST)
    rows = wrapped(_lines(view, on_terminal=True), width)
    output.show_painted("".join(painted(row, stream.encoding) + "\n" for row in rows))


def node_table(view: RunView) -> str:
    rows: list[tuple[str, ...]] = [("STATUS", "PATH", "KIND", "TIME", "COST", "")]
    for node in view.nodes:
        cost = f"${node.cost_usd:.2f}" if node.cost_usd else ""
        error = first_line(node.error or "", 80)
        rows.append((node.status, node.path, node.kind, _took(node), cost, error))
    return output.table(rows)


def _lines(view: RunView, *, on_terminal: bool) -> Iterator[Line]:
    if view.kind == "task":
        # A graph need not import the factory.
        from graphlemon.cli.report_page import report_lines
        from graphlemon.status.details import task_report

        lines = report_lines(task_report(view.id), scripted=view.scripted, on_terminal=on_terminal)
        yield from (*lines, Line())
    elif result := _result(view):
        yield from (Line(result), Line())
    most = _MOST_FAILURES if on_terminal else len(view.failures)
    for failure in view.failures[:most]:
        yield from _block(f"{failure['path'] or 'The graph'} failed:", "red", failure["error"])
    if more := len(view.failures[most:]):
        yield Line((f"{more:,} more failed.", "red"), f" All: graphlemon show {view.id} | less\n")
    yield from _waits(view)
    yield from _closing(view)


def _result(view: RunView) -> str:
    if view.result is None or isinstance(view.result, str):
        return view.result or ""
    if isinstance(view.result, dict) and isinstance(report := view.result.get("report"), str):
        return f"{report.rstrip()}\n\nThe whole result: graphlemon show {view.id} --json"
    return json.dumps(view.result, indent=2, ensure_ascii=False)


def _block(heading: str, style: str, text: str) -> Iterator[Line]:
    yield Line((heading, style))
    yield from (Line(line, prefix="  " * bool(line.strip())) for line in re.split("\r?\n", text))
    yield Line()


def _waits(view: RunView) -> Iterator[Line]:
    questions = {node.path for node in view.nodes if node.kind == "ask"}
    paths_by_reason: dict[str, list[str]] = {}
    for wait in view.waiting:
        if (path := wait["path"]) in questions:
            yield from _block(f"{path} asks:", "yellow", wait["reason"])
            command = f"graphlemon answer {view.id} {shlex.quote(path)}"
            yield Line("To answer: ", (command, "bold"), f" {_ANSWERS}\n")
        else:
            paths_by_reason.setdefault(wait["reason"], []).append(path)
    for reason, (first, *others) in paths_by_reason.items():
        who = f"{first} and {len(others)} more wait" if others else f"{first} waits"
        yield from _block(f"{who}:", "yellow", reason)


def _closing(view: RunView) -> Iterator[Line]:
    cost = f"${view.cost_usd:.2f}" + ", not billed: the model is scripted" * view.scripted
    _, style = MARKS.get(view.status, ("", "cyan"))
    yield Line(f"Run {view.id}: ", (view.status, style), f" ({cost})", prefix="")
    if view.obstacle:
        yield Line((view.obstacle, "yellow"))
    if view.branch:
        yield Line("Branch ", (view.branch, "bold"), f" in {view.repo}")
    if view.status in ("waiting", "interrupted", "failed"):
        yield Line("To go on: ", (f"graphlemon resume {view.id}", "bold"))


def _took(node: NodeView) -> str:
    if not (node.started_at and node.ended_at):
        return ""
    spent = datetime.fromisoformat(node.ended_at) - datetime.fromisoformat(node.started_at)
    return duration(spent.total_seconds())
