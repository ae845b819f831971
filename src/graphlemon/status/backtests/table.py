"""A backtest's figures. The JSON of these classes is a public contract."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from graphlemon.factory.backtest.records import Attempt, BacktestResult, Case, SideName
from graphlemon.status.backtests import intervals

Outcome = Literal["solved", "wording", "wrong_called_done", "wrong_not_called_done", "stopped"]

_PAIRS: tuple[tuple[SideName, SideName], ...] = ("factory", "plain"), ("compared", "factory")
_GAP_WORTH_SEEING = 0.2


class Estimate(BaseModel, frozen=True):
    """`low` and `high` bound its 95% interval. They are None if the cases are too few for one."""

    value: float
    low: float | None = None
    high: float | None = None


class Share(BaseModel, frozen=True):
    count: int
    of: int
    rate: Estimate | None
    """None if `of` is zero."""


class Lines(BaseModel, frozen=True):
    """Those added and removed, summed over the cases for which the side delivered something."""

    own: int
    real: int


class SideFigures(BaseModel, frozen=True):
    """A case that fails only on wording is in no share, neither in its `count` nor in its `of`."""

    side: SideName
    label: str
    solved: Share
    wrong_called_done: Share
    wrong_called_ready: Share | None
    """These are among `wrong_called_done`. The plain agent calls nothing ready, and has None."""
    wrong_of_ready: Share | None
    """The same, as a share of what it called ready."""
    wrong_not_called_done: int
    wording: int
    stopped: int
    code_lines: Lines
    test_lines: Lines
    dollars: float
    dollars_per_case: Estimate | None
    dollars_per_solved: Estimate | None
    minutes_per_case: Estimate | None
    agent_calls: int


class Needed(BaseModel, frozen=True):
    """About how many cases in all would show a gap of some size, four times in five."""

    cases: int
    gap: float
    """The one that was found. After a tie, one that the cases so far may have missed."""


class Gap(BaseModel, frozen=True):
    """How much more often something befell the first of two sides, on the same cases."""

    cases: int
    """Those in which neither side fails only on wording."""
    only_first: int
    only_second: int
    difference: Estimate | None
    p: float
    more: SideName | None
    """The side that has more of it. None if the cases are too few to tell."""
    needed: Needed | None
    """Given if they are too few."""


class Comparison(BaseModel, frozen=True):
    first: SideName
    second: SideName
    solved: Gap
    wrong_called_done: Gap
    dollars_ratio: Estimate | None
    """The first side's dollars over the second's."""
    minutes_ratio: Estimate | None


class Table(BaseModel, frozen=True):
    cases: int
    """Those that every side has finished. No other is in any figure."""
    unfinished: list[str]
    """The commits of the others."""
    sides: list[SideFigures]
    comparisons: list[Comparison]
    scripted: bool


def table_of(result: BacktestResult) -> Table:
    attempts = attempts_by_case(result)
    finished = {commit for commit, own in attempts.items() if own and all(own.values())}
    cases = [case for case in result.cases if case.commit in finished]
    by_side = {
        side: [one for case in cases if (one := attempts[case.commit][side])]
        for side in result.sides
    }
    pairs = [pair for pair in _PAIRS if cases and set(pair) <= set(by_side)]
    return Table(
        cases=len(cases),
        unfinished=[commit for commit, own in attempts.items() if not all(own.values())],
        sides=[_figures(x, label, cases, by_side[x]) for x, label in result.sides.items()],
        comparisons=[_comparison(by_side[first], by_side[second]) for first, second in pairs],
        scripted=result.scripted,
    )


def attempts_by_case(result: BacktestResult) -> dict[str, dict[SideName, Attempt | None]]:
    """By commit and then by side, with None where a side has not finished."""
    made = {(one.commit, one.side): one for one in result.attempts}
    return {x.commit: {y: made.get((x.commit, y)) for y in result.sides} for x in result.cases}


def outcome_of(attempt: Attempt) -> Outcome:
    if attempt.judgement is None:
        return "stopped"
    if attempt.judgement.verdict != "wrong":
        return attempt.judgement.verdict
    return "wrong_called_done" if attempt.called_done else "wrong_not_called_done"


def _figures(side: SideName, label: str, cases: list[Case], own: list[Attempt]) -> SideFigures:
    counts = Counter(map(outcome_of, own))
    judged = len(own) - counts["wording"]
    ready = Counter(outcome_of(one) for one in own if one.readiness == "ready")
    wrong_ready, all_ready = ready["wrong_called_done"], ready.total() - ready["wording"]
    changes = [(x.judgement.change, y.real) for x, y in zip(own, cases, strict=True) if x.judgement]
    dollars, each = [one.dollars for one in own], [1] * len(own)
    return SideFigures(
        side=side,
        label=label,
        solved=_share(counts["solved"], judged),
        wrong_called_done=_share(counts["wrong_called_done"], judged),
        wrong_called_ready=None if side == "plain" else _share(wrong_ready, judged),
        wrong_of_ready=None if side == "plain" else _share(wrong_ready, all_ready),
        wrong_not_called_done=counts["wrong_not_called_done"],
        wording=counts["wording"],
        stopped=counts["stopped"],
        code_lines=Lines(
            own=sum(change.code_lines for change, _ in changes),
            real=sum(real.code_lines for _, real in changes),
        ),
        test_lines=Lines(
            own=sum(change.test_lines for change, _ in changes),
            real=sum(real.test_lines for _, real in changes),
        ),
        dollars=round(sum(dollars), 6),
        dollars_per_case=_ratio(dollars, each),
        dollars_per_solved=_ratio(dollars, [outcome_of(one) == "solved" for one in own]),
        minutes_per_case=_ratio([one.seconds / 60 for one in own], each),
        agent_calls=sum(one.agent_calls for one in own),
    )


def _comparison(first: list[Attempt], second: list[Attempt]) -> Comparison:
    return Comparison(
        first=first[0].side,
        second=second[0].side,
        solved=_gap(first, second, "solved"),
        wrong_called_done=_gap(first, second, "wrong_called_done"),
        dollars_ratio=_ratio([x.dollars for x in first], [x.dollars for x in second]),
        minutes_ratio=_ratio([x.seconds for x in first], [x.seconds for x in second]),
    )


def _gap(first: list[Attempt], second: list[Attempt], outcome: Outcome) -> Gap:
    pairs = zip(map(outcome_of, first), map(outcome_of, second), strict=True)
    has = Counter((x == outcome, y == outcome) for x, y in pairs if "wording" not in (x, y))
    cases, ours, theirs = has.total(), has[True, False], has[False, True]
    p = intervals.sign_test(ours, theirs)
    difference = more = needed = None
    if cases:
        difference = _estimate((ours - theirs) / cases, intervals.paired_gap(ours, theirs, cases))
    if p <= intervals.LEVEL:
        more = (first if ours > theirs else second)[0].side
    elif cases:
        needed = _needed(ours, theirs, cases)
    return Gap(
        cases=cases,
        only_first=ours,
        only_second=theirs,
        difference=difference,
        p=p,
        more=more,
        needed=needed,
    )


def _needed(ours: int, theirs: int, cases: int) -> Needed:
    _, unseen = intervals.paired_gap(ours, theirs, cases)
    gap = abs(ours - theirs) / cases or min(_GAP_WORTH_SEEING, unseen)
    needed = intervals.cases_to_see(gap, max((ours + theirs) / cases, gap))
    step = 5 if needed < 50 else 10 if needed < 200 else 50  # The figure is rough.
    return Needed(cases=math.ceil(needed / step) * step, gap=round(gap, 6))


def _share(count: int, of: int) -> Share:
    rate = _estimate(count / of, intervals.wilson(count, of)) if of else None
    return Share(count=count, of=of, rate=rate)


def _ratio(tops: Sequence[float], bottoms: Sequence[float]) -> Estimate | None:
    if not sum(bottoms):
        return None
    return _estimate(sum(tops) / sum(bottoms), intervals.ratio_of_sums(tops, bottoms))


def _estimate(value: float, interval: intervals.Interval | None) -> Estimate:
    low, high = (round(end, 6) for end in interval) if interval else (None, None)
    return Estimate(value=round(value, 6), low=low, high=high)
