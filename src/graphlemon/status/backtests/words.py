"""What the terminal and the page both say of a backtest."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from graphlemon.factory.backtest.records import Attempt, BacktestResult, PassedOver
from graphlemon.factory.concerns import Readiness
from graphlemon.status.backtests.table import (
    Estimate,
    Lines,
    Outcome,
    Share,
    SideFigures,
    Table,
    outcome_of,
)
from graphlemon.text import listed

SEEN_BEFORE = (
    "A model may have seen public history in its training, and may recall the real change. "
    "That can flatter every side."
)
SCRIPTED = (
    "The model was scripted. This shows the machinery and no model's skill, and its dollars are "
    "made up."
)
NO_CASES = (
    "No commit made a case. A case is a commit that changes code and tests, and whose tests fail "
    "at its parent and pass with it. Look further back with --commits, or from another branch "
    "with --base. If the tests did not run, give the commands with --setup and --test."
)


class Cell(NamedTuple):
    value: str
    interval: str = ""


class Row(NamedTuple):
    label: str
    cells: list[Cell]
    is_part: bool = False
    """Whether it says more about the row above."""


class Verdict(NamedTuple):
    word: str
    status: str
    """That of a run whose mark and colour suit it."""


_VERDICTS: dict[Outcome, Verdict] = {
    "solved": Verdict("solved", "done"),
    "wording": Verdict("wording only", "waiting"),
    "wrong_called_done": Verdict("wrong", "failed"),
    "wrong_not_called_done": Verdict("fell short", "failed"),
    "stopped": Verdict("stopped", "cancelled"),
}
_CLAIMS: dict[Readiness | None, str] = {
    "ready": "It called the work ready",
    "needs_review": "It called the work done, but in need of review",
    "nothing_to_do": "It found nothing to do",
    None: "It called the work done",
}


def verdict(attempt: Attempt | None) -> Verdict:
    if attempt is None:
        return Verdict("not finished", "skipped")
    found = _VERDICTS[outcome_of(attempt)]
    is_worst = found.word == "wrong" and attempt.readiness == "ready"
    return found._replace(word="wrong, ready") if is_worst else found


def claim(attempt: Attempt) -> str:
    if not attempt.called_done:
        return "It did not call the task done"
    return _CLAIMS[attempt.readiness]


def rows(table: Table) -> list[Row]:
    def row(label: str, cell: Callable[[SideFigures], Cell]) -> Row:
        return Row(label.strip(), [cell(side) for side in table.sides], label.startswith(" "))

    fell_short = row("Fell short, and said so", lambda x: Cell(str(x.wrong_not_called_done)))
    return [
        row("Solved", lambda x: _share(x.solved)),
        row("Wrong but called done", lambda x: _share(x.wrong_called_done)),
        row("Wrong but called ready", lambda x: _share(x.wrong_called_ready)),
        row(" of all it called ready", lambda x: _share(x.wrong_of_ready)),
        *[fell_short] * any(side.wrong_not_called_done for side in table.sides),
        row("Fails only on wording", lambda x: Cell(str(x.wording))),
        row("Stopped, with nothing", lambda x: Cell(str(x.stopped))),
        row("Lines of code", lambda x: _lines(x.code_lines)),
        row("Lines of tests", lambda x: _lines(x.test_lines)),
        row("Dollars", lambda x: Cell(dollars(x.dollars))),
        row(" per case", lambda x: amount(x.dollars_per_case, dollars)),
        row(" per solved case", lambda x: amount(x.dollars_per_solved, dollars)),
        row("Minutes per case", lambda x: amount(x.minutes_per_case, number)),
        row("Agent calls", lambda x: Cell(f"{x.agent_calls:,}")),
    ]


def notes(table: Table) -> Iterator[str]:
    if table.unfinished:
        commits = listed([commit[:7] for commit in table.unfinished])
        yield f"Not counted, since not every side has finished them: {commits}."
    if any(side.wording for side in table.sides):
        yield (
            "Work that fails only on wording which the task never gave is neither solved nor "
            "wrong. Its case is left out of that side's shares, and of comparisons with it."
        )
    yield SEEN_BEFORE


def passed_over(result: BacktestResult) -> list[tuple[str, list[PassedOver]]]:
    """By kind, with the commonest first."""
    groups: dict[str, list[PassedOver]] = {}
    for one in result.passed_over:
        groups.setdefault(one.kind, []).append(one)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def dollars(amount: float) -> str:
    return f"${amount:.3f}" if 0 < amount < 0.0095 else f"${amount:,.2f}"


def _share(share: Share | None) -> Cell:
    if share is None or (rate := share.rate) is None or rate.low is None or rate.high is None:
        return Cell("–")
    interval = f"{rate.low * 100:.0f}–{rate.high:.0%}"
    return Cell(f"{share.count} of {share.of}, {rate.value:.0%}", interval)


def amount(found: Estimate | None, shown: Callable[[float], str]) -> Cell:
    if found is None:
        return Cell("–")
    if found.low is None or found.high is None:
        return Cell(shown(found.value))
    return Cell(shown(found.value), f"{shown(found.low)}–{shown(found.high).lstrip('$')}")


def _lines(lines: Lines) -> Cell:
    return Cell(f"{lines.own:,} (real: {lines.real:,})")


def number(value: float) -> str:
    return f"{value:,.{2 if value < 2 else 1 if value < 100 else 0}f}"
