"""A run as text for people."""

import json
import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from graphlemon.cli import output
from graphlemon.cli.output import MARKS, Line
from graphlemon.factory.backlog.graph import TASKS_WAIT, task_node
from graphlemon.status import merges
from graphlemon.status.views import NodeView, RunView
from graphlemon.text import duration, first_line

_ANSWERS = "[--approve | --reject] [--note TEXT] [--value JSON]"
_TRIAL = re.compile(r"/trials/(mutant|clean)\[\d+\]$")
_WIDEST = 100
_REPORT_ROWS = 22
"""With the two closing lines, this makes a screen."""
_MOST_FAILURES = 10
"""On a terminal, more would scroll the result out of sight."""


def show_summary(view: RunView, *, in_full: bool = False, outcome: str = "") -> None:
    show_lines(lambda columns: _lines(view, columns, in_full, outcome))


def show_lines(lines_for: Callable[[int | None], Iterator[Line]]) -> None:
    """`lines_for` is given the columns, of which there are none if the output is not a terminal."""
    if not output.is_terminal(stream := output.results()):
        output.show("\n".join(map(str, lines_for(None))))
        return
    from graphlemon.cli.screen import painted, wrapped  # Importing rich takes 20 ms.

    width = min(output.terminal_size(stream)[0], _WIDEST)
    rows = wrapped(lines_for(width), width)
    output.show_painted("".join(painted(row, stream.encoding) + "\n" for row in rows))


def node_table(view: RunView) -> str:
    rows: list[tuple[str, ...]] = [("STATUS", "PATH", "KIND", "TIME", "COST", "")]
    trials = {x.path for x in view.nodes if x.status == "done" and _TRIAL.search(x.path)}
    counts = Counter(_TRIAL.sub("/trials", path) for path in trials)
    for node in (one for one in view.nodes if one.path not in trials):
        cost = f"${node.cost_usd:.2f}" if node.cost_usd else ""
        runs = f"{counts[node.path]} runs, which --json lists" if node.path in counts else ""
        remark = first_line(node.error or runs, 80)
        rows.append((node.status, node.path, node.kind, _took(node), cost, remark))
    return output.table(rows)


def _lines(view: RunView, columns: int | None, in_full: bool, outcome: str) -> Iterator[Line]:
    on_terminal, more_command, failures = columns is not None, "", view.failures
    if view.backtest:  # Its branch is gone once it is judged, and no person answers it.
        view = replace(view, branch=None, waiting=[])
    if view.kind == "task":
        # A graph need not import the factory.
        from graphlemon.cli.report_page import report_lines, shortened
        from graphlemon.factory.reporting.sections import Telling
        from graphlemon.status.details import task_report

        where = f"Branch {view.branch} in {view.repo}" if view.branch else ""
        telling = Telling(
            task_report(view.id), view.scripted, where=where, is_work=not view.backtest
        )
        # Until the work has passed, any detail may be what the reader has come for.
        if telling.report.readiness and not in_full:
            more_command = f"graphlemon show {view.id} --nodes"
            telling = replace(telling, in_full=more_command)
            width = columns or _WIDEST
            telling = shortened(telling, width, _REPORT_ROWS - len(textwrap.wrap(outcome, width)))
        yield from (*report_lines(telling, on_terminal=on_terminal), Line())
    elif view.kind == "backlog" and view.result:
        from graphlemon.cli.backlog_page import progress_lines

        yield from progress_lines(view)
        # The table has said which tasks' runs failed.
        told = {task_node(n) for n, one in enumerate(view.result["tasks"], 1) if one.get("has_run")}
        failures = [one for one in failures if in_full or one["path"] not in told]
    elif view.kind == "backtest":
        from graphlemon.cli.backtest_table import result_lines

        yield from result_lines(view, columns, in_full=in_full)
    elif result := _result(view):
        yield from (Line(result), Line())
    most = _MOST_FAILURES if on_terminal else len(failures)
    for failure in failures[:most]:
        yield from _block(f"{failure['path'] or 'The graph'} failed:", "red", failure["error"])
    if more := len(failures[most:]):
        yield Line((f"{more:,} more failed.", "red"), f" All: graphlemon show {view.id} | less\n")
    yield from waits(view)
    if outcome:
        yield Line(outcome, prefix="")
    yield from _closing(view, more_command)


def _result(view: RunView) -> str:
    if view.result is None or isinstance(view.result, str):
        return view.result or ""
    if view.kind == "merge":
        return merges.in_full(view.result)
    if isinstance(view.result, dict) and isinstance(report := view.result.get("report"), str):
        return f"{report.rstrip()}\n\nThe whole result: graphlemon show {view.id} --json"
    return json.dumps(view.result, indent=2, ensure_ascii=False)


def _block(heading: str, style: str, text: str) -> Iterator[Line]:
    yield Line((heading, style))
    yield from (Line(line, prefix="  " * bool(line.strip())) for line in re.split("\r?\n", text))
    yield Line()


def waits(view: RunView) -> Iterator[Line]:
    questions = {node.path for node in view.nodes if node.kind == "ask"}
    paths_by_reason: dict[str, list[str]] = {}
    for wait in view.waiting:
        path = wait["path"]
        if view.kind == "backlog" and path in (*questions, TASKS_WAIT):
            continue  # Its page has these.
        if path in questions:
            yield from _block(f"{path} asks:", "yellow", wait["reason"])
            command = f"graphlemon answer {view.id} {shlex.quote(path)}"
            yield Line("To answer: ", (command, "bold"), f" {_ANSWERS}\n")
        else:
            paths_by_reason.setdefault(wait["reason"], []).append(path)
    for reason, (first, *others) in paths_by_reason.items():
        who = f"{first} and {len(others)} more wait" if others else f"{first} waits"
        yield from _block(f"{who}:", "yellow", reason)


def _closing(view: RunView, more_command: str) -> Iterator[Line]:
    cost = f"${view.cost_usd:.2f}"
    if view.kind == "backlog" and "budget" in (view.result or ()):
        cost = f"${view.result['cost_usd']:.2f} of ${view.result['budget']:,g} with its tasks"
    cost += ", not billed: the model is scripted" * view.scripted
    _, style = MARKS.get(view.status, ("", "cyan"))
    # The terminal may fold this line, but adds no break to it, so the command can be copied.
    more = f". In full: {more_command}" if more_command else ""
    spans = f"Run {view.id}: ", (view.status, style), f" ({cost}){more}"
    yield Line(*spans, prefix=None if more else "")
    if view.obstacle:
        yield Line((view.obstacle, "yellow"))
    if view.branch and view.kind != "task":
        yield Line("Branch ", (view.branch, "bold"), f" in {view.repo}")
    # A backlog goes on by itself once its questions are answered and its tasks have ended.
    is_stuck = view.status == "waiting" and (view.kind != "backlog" or any(waits(view)))
    if view.backtest:
        whose = f"It is a side of the backtest {view.backtest}, an experiment on a past commit: "
        yield Line(whose, (f"graphlemon show {view.backtest}", "bold"))
    elif is_stuck or view.status in ("interrupted", "failed"):
        yield Line("To go on: ", (f"graphlemon resume {view.id}", "bold"))


def _took(node: NodeView) -> str:
    if not (node.started_at and node.ended_at):
        return ""
    spent = datetime.fromisoformat(node.ended_at) - datetime.fromisoformat(node.started_at)
    return duration(spent.total_seconds())
