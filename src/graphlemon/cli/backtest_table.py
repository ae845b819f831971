"""A backtest as text for people. The table and its findings come last, to stay on the screen."""

from collections.abc import Iterator

from graphlemon.cli.output import MARKS, Line, Span, one_line
from graphlemon.factory.backtest.records import Attempt, BacktestResult
from graphlemon.settings import home_folder
from graphlemon.status.backtests import words
from graphlemon.status.backtests.findings import findings, heading
from graphlemon.status.backtests.page import page_path
from graphlemon.status.backtests.table import Table, attempts_by_case, table_of
from graphlemon.status.views import RunView
from graphlemon.text import head

_MOST_OF_A_KIND = 3
_LONGEST_LABEL = 15


def result_lines(
    view: RunView, columns: int | None = None, *, in_full: bool = False
) -> Iterator[Line]:
    result, width = BacktestResult.model_validate(view.result or {}), columns or 80
    if not result.cases and view.status != "done":
        yield from (Line("No case has been chosen yet."), Line())
    elif not result.cases:
        yield from _passed_over(view, result, in_full)
        yield from (Line((words.NO_CASES, "yellow"), prefix=""), Line())
    elif not result.sides:
        yield from _passed_over(view, result, in_full)
        yield from _chosen(result)
        yield from (Line((words.SEEN_BEFORE, "dim"), prefix=""), Line())
    else:
        if in_full:
            yield from _passed_over(view, result, in_full)
        yield from _verdicts(result, width)
        yield from _figures(table_of(result), width)
        yield from _where_next(view, result)


def _chosen(result: BacktestResult) -> Iterator[Line]:
    yield Line((words.counted(len(result.cases), "case"), "bold"))
    for case in result.cases:
        yield Line(one_line(case.subject), prefix=f"  {case.commit[:7]}  {case.date}  ")
        tests = words.counted(len(case.tests), "test")
        about = f"{tests} to pass. The task is from {one_line(case.task.source)}."
        yield Line((about, "dim"), prefix=" " * 11)
    yield Line()


def _passed_over(view: RunView, result: BacktestResult, in_full: bool) -> Iterator[Line]:
    if not (groups := words.passed_over(result)):
        return
    yield Line((f"{words.counted(len(result.passed_over), 'commit')} passed over", "bold"))
    most = len(result.passed_over) if in_full else _MOST_OF_A_KIND
    for kind, commits in groups:
        yield Line(f"{one_line(kind)}: {len(commits):,}", prefix="  ")
        by_reason: dict[str, list[str]] = {}
        for one in commits[:most]:
            named = f"{one.commit[:7]}  {head(one_line(one.subject), 67)}"
            by_reason.setdefault(one_line(one.reason), []).append(named)
        for reason, alike in by_reason.items():
            yield from (Line(f"    {named}") for named in alike)
            yield Line((reason, "dim"), prefix=" " * 13)
        if more := len(commits[most:]):
            yield Line((f"    and {more:,} more", "dim"))
    if len(groups[0][1]) > most:
        yield Line("  All of them: ", (f"graphlemon show {view.id} --nodes", "bold"))
    yield Line()


def _verdicts(result: BacktestResult, width: int) -> Iterator[Line]:
    attempts = attempts_by_case(result)
    labels = {side: _label(label) for side, label in result.sides.items()}
    rows = [[("Case", "bold"), *((label, "bold") for label in labels.values())]]
    for number, case in enumerate(result.cases, 1):
        verdicts = map(words.verdict, attempts[case.commit].values())
        name = f"{number:>{len(str(len(result.cases)))}} {case.commit[:7]}"
        rows.append([(name, ""), *((word, MARKS[status][1]) for word, status in verdicts)])
    top, *lines = _aligned(rows)
    yield Line(*top, ("Subject", "bold"))
    for case, spans in zip(result.cases, lines, strict=True):
        room = max(width - len(str(Line(*spans))), 20)
        yield Line(*spans, head(one_line(case.subject), room))
        for side, attempt in attempts[case.commit].items():
            if attempt and (problem := _first_problem(attempt)):
                told = head(f"{labels[side]}: {one_line(problem)}", 2 * (width - 12))
                yield Line((told, "dim"), prefix="   | ")
    yield Line()


def _first_problem(attempt: Attempt) -> str:
    return next(iter(attempt.judgement.problems), "") if attempt.judgement else attempt.said


def _figures(table: Table, width: int) -> Iterator[Line]:
    if table.cases:
        beside = _table(table, under=False)
        fits = max(len(str(line)) for line in beside) <= width
        yield from beside if fits else _table(table, under=True)
        yield Line(("In brackets: 95% intervals. Those of dollars and minutes are rough.", "dim"))
    else:
        yield Line("No case has been finished by every side, so there is no table yet.", prefix="")
    yield Line()
    for pair in table.comparisons:
        if len(table.comparisons) > 1:
            yield Line((one_line(heading(table, pair)), "bold underline"), prefix="")
        for headline, grounds, _ in findings(pair):
            yield from (Line((headline, "bold"), prefix=""), Line(grounds, prefix="  "))
        yield Line()
    if table.scripted:
        yield Line((words.SCRIPTED, "yellow"), prefix="")
    yield from (Line((note, "dim"), prefix="") for note in words.notes(table))
    yield Line()


def _table(table: Table, *, under: bool) -> list[Line]:
    """Each interval is beside its figure, or `under` it."""
    labels = [(_label(side.label), "bold") for side in table.sides]
    rows = [[(words.counted(table.cases, "case"), "bold"), *labels]]
    for row in words.rows(table):
        label = "  " * row.is_part + row.label, ""
        spans = [cell.interval and f"[{cell.interval}]" for cell in row.cells]
        beside = zip(row.cells, [""] * len(spans) if under else spans, strict=True)
        rows.append([label, *((f"{cell.value} {span}".strip(), "") for cell, span in beside)])
        if under and any(spans):
            rows.append([("", ""), *((span, "dim") for span in spans)])
    return [Line(*spans[:-1]) for spans in _aligned(rows)]


def _aligned(rows: list[list[tuple[str, str]]]) -> Iterator[list[Span]]:
    """Each cell in its own style, and then its padding. `output.table` gives plain text."""
    from rich.cells import cell_len  # Importing rich takes 20 ms.

    widths = [max(cell_len(text) for text, _ in column) for column in zip(*rows, strict=True)]
    for row in rows:
        spans: list[Span] = []
        for cell, width in zip(row, widths, strict=True):
            spans += cell, " " * (width + 2 - cell_len(cell[0]))
        yield spans


def _label(label: str) -> str:
    return head(one_line(label), _LONGEST_LABEL)


def _where_next(view: RunView, result: BacktestResult) -> Iterator[Line]:
    if (page := page_path(home_folder(), view.id)).is_file():
        yield Line("The plot and the diffs: ", (str(page), "bold"))
    elif result.attempts:
        yield Line("The plot and the diffs: ", (f"graphlemon show {view.id} --html FILE", "bold"))
    if result.attempts:
        telling = next(filter(_first_problem, result.attempts), result.attempts[0])
        yield Line("One side of a case: ", (f"graphlemon show {telling.run}", "bold"))
        yield Line()
