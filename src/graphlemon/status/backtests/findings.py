"""What a comparison of two sides shows, in sentences."""

from typing import NamedTuple

from graphlemon.factory.backtest.records import SideName
from graphlemon.status.backtests.table import Comparison, Estimate, Gap, Table
from graphlemon.status.backtests.words import amount, counted, number

_TOO_FEW = "The cases are too few to tell which"


class Finding(NamedTuple):
    headline: str
    grounds: str
    more: SideName | None = None
    """The side that has more of it, if the cases can tell."""


def heading(table: Table, pair: Comparison) -> str:
    if pair.first != "compared":
        return "The factory beside one plain agent"
    label = next(side.label for side in table.sides if side.side == "compared")
    return f"{label} beside the present settings"


def findings(pair: Comparison) -> tuple[Finding, Finding, Finding]:
    """On what was solved, on what was wrong but called done, and on the cost."""
    names: dict[SideName, str] = {"factory": "the factory", "plain": "the plain agent"}
    if pair.first == "compared":
        names = {"compared": "the compared file", "factory": "the present factory"}
    solved = _finding(pair.solved, names, "solves more", "solved")
    # Whoever looks for cheaper settings is apt to read "too few to tell" as "just as good".
    if pair.first == "compared" and not solved.more and (gap := pair.solved.difference) and gap.low:
        doubt = f"The file is not shown to hold: it may be {_points(-gap.low)} points worse."
        solved = solved._replace(grounds=f"{solved.grounds} {doubt}")
    misleads = "more often calls wrong work done", "did so in"
    return solved, _finding(pair.wrong_called_done, names, *misleads), _cost(pair, *names.values())


def _finding(gap: Gap, names: dict[SideName, str], does: str, did: str) -> Finding:
    headline = f"{names[gap.more].capitalize()} {does}." if gap.more else f"{_TOO_FEW} {does}."
    if (found := gap.difference) is None or found.low is None or found.high is None:
        return Finding(headline, "In every case, one of the two fails only on wording.")
    first, second = names.values()
    low, value, high = (_points(one, "+") for one in (found.low, found.value, found.high))
    p = "p < 0.001" if gap.p < 0.001 else f"p = {gap.p:.2g}"
    grounds = (
        f"Of {counted(gap.cases, 'case')}, {first} alone {did} {gap.only_first}, and {second} "
        f"alone {did} {gap.only_second}. The gap is {value} points [{low} to {high}], {p}."
    )
    if gap.needed:
        size = "that size" if found.value else f"{_points(gap.needed.gap)} points"
        grounds += f" To show a gap of {size} takes about {gap.needed.cases:,} cases."
    return Finding(headline, grounds, gap.more)


def _points(gap: float, sign: str = "") -> str:
    """A bound near zero keeps a digit, since it is read for which side of zero it is on."""
    return f"{gap * 100:{sign}.{1 if abs(gap) < 0.01 else 0}f}" if gap else "0"


def _cost(pair: Comparison, first: str, second: str) -> Finding:
    cost, time = pair.dollars_ratio, pair.minutes_ratio
    if cost is None or not cost.value:
        return Finding("The costs cannot be compared.", "One of the two spent nothing.")
    took = f", and took {_times(time)} as long" if time else ""
    grounds = f"{first.capitalize()} spent {_times(cost)} as much as {second}{took}."
    if cost.low is None or cost.high is None or cost.low <= 1 <= cost.high:
        return Finding(f"{_TOO_FEW} costs more.", grounds)
    word, dearer = ("more", pair.first) if cost.value > 1 else ("less", pair.second)
    return Finding(f"{first.capitalize()} costs {word}.", grounds, dearer)


def _times(ratio: Estimate) -> str:
    value, interval = amount(ratio, number)
    return f"{value} times" + f" [{interval}]" * bool(interval)
