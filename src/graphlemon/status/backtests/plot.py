"""Where things go in the page's plots, in percent of the plot, so that its text never scales."""

import math
from collections.abc import Callable
from typing import NamedTuple

from graphlemon.status.backtests.table import Estimate, SideFigures, Table


class Span(NamedTuple):
    at: float
    low: float
    high: float


class Point(NamedTuple):
    side: SideFigures
    x: Span
    y: Span


class Plot(NamedTuple):
    points: list[Point]
    ticks: list[tuple[float, str]]
    """Those of the dollars."""


def solved_by_cost(table: Table) -> Plot:
    known = [
        (side, side.dollars_per_case, side.solved.rate)
        for side in table.sides
        if side.dollars_per_case and side.solved.rate
    ]
    # An interval from three cases can be so long that it would squeeze every point to the left.
    dearest = max((cost.value for _, cost, _ in known), default=0)
    reach = min(max((cost.high or cost.value for _, cost, _ in known), default=0), 3 * dearest)
    reach = max(reach * 1.05, 0.01)
    power = 10.0 ** math.floor(math.log10(reach / 5))
    step = next(size * power for size in (1, 2, 5, 10) if size * power * 5 >= reach)
    steps, digits = math.ceil(reach / step), 0 if step >= 1 else 2 if step >= 0.01 else 3
    ticks = [(100 * n / steps, f"${n * step:,.{digits}f}") for n in range(steps + 1)]
    points = [
        Point(side, _placed(cost, lambda x: x / (steps * step)), _placed(rate, lambda y: 1 - y))
        for side, cost, rate in known
    ]
    return Plot(points, ticks)


def gap(estimate: Estimate | None) -> Span | None:
    return _placed(estimate, lambda difference: (1 + difference) / 2) if estimate else None


def ratio(estimate: Estimate | None) -> Span | None:
    """On a log scale from a twentieth to twenty times, so that half and double lie alike."""
    if estimate is None or estimate.low is None:
        return None  # A point with no bar would look certain.
    return _placed(estimate, lambda times: (1 + math.log(max(times, 1 / 20), 20)) / 2)


def _placed(estimate: Estimate, along: Callable[[float], float]) -> Span:
    values = (estimate.value if x is None else x for x in (None, estimate.low, estimate.high))
    return Span(*(round(100 * min(along(value), 1), 2) for value in values))
