"""Intervals of 95%, and a test at 5%, that hold for the ten or twenty cases of a backtest."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from statistics import NormalDist, pvariance

Interval = tuple[float, float]

LEVEL = 0.05
_Z = NormalDist().inv_cdf(1 - LEVEL / 2)
_POWER = 0.8
_FEWEST = 6
"""With fewer cases, the test finds no difference even if one side has won them all."""
_STEPS = 400


def wilson(count: int, of: int) -> Interval:
    """Wilson's score interval for a share."""
    centre = count + _Z**2 / 2
    reach = _Z * math.sqrt(count * (of - count) / of + _Z**2 / 4)
    return max((centre - reach) / (of + _Z**2), 0), min((centre + reach) / (of + _Z**2), 1)


def sign_test(first: int, second: int) -> float:
    """The two-sided p of McNemar's exact test, from the cases that only one side has."""
    ways = sum(math.comb(first + second, count) for count in range(min(first, second) + 1))
    return min(2 * ways / (1 << (first + second)), 1)


@cache
def paired_gap(first: int, second: int, cases: int) -> Interval:
    """Fay and Lumbard's interval for `(first - second) / cases`.

    Unlike the usual ones, it leaves out zero just when `sign_test` finds a difference. So the
    page never draws a gap that its words deny.
    """
    return _least_gap(first, second, cases), -_least_gap(second, first, cases)


def _least_gap(first: int, second: int, cases: int) -> float:
    """The gap is the share of cases that differ, times how far those lean to the first side."""
    differ = first + second
    is_ahead = first > second and sign_test(first, second) <= LEVEL
    shares = _beta(differ, cases - differ + 1) if is_ahead else _beta(differ + 1, cases - differ)
    ways = [(wins, math.comb(differ, wins)) for wins in range(first, differ + 1)]

    def leans_less(gap: float, share: float) -> float:
        lean = (1 + gap / share) / 2
        if not 0 < lean < 1:
            return float(lean > 0)
        return sum(many * lean**wins * (1 - lean) ** (differ - wins) for wins, many in ways)

    def chance_under(gap: float) -> float:
        return sum(weight * leans_less(gap, share) for share, weight in shares)

    return _where(chance_under, LEVEL / 2, *((0, 1) if is_ahead else (-1, 0)))


def _beta(a: int, b: int) -> list[tuple[float, float]]:
    """A beta distribution as points with their weights."""
    if b == 0:
        return [(1, 1)]
    points = [(step + 0.5) / _STEPS for step in range(_STEPS)]
    logs = [(a - 1) * math.log(point) + (b - 1) * math.log(1 - point) for point in points]
    peak = max(logs)
    weights = [math.exp(log - peak) for log in logs]
    whole = sum(weights)
    return [(x, weight / whole) for x, weight in zip(points, weights, strict=True) if weight > 1e-9]


def cases_to_see(gap: float, differing: float) -> int:
    """How many cases show this gap four times in five, if that share of cases differs.

    This is Connor's formula, with a continuity correction since the test is exact.
    """
    spread = math.sqrt(differing - gap**2)
    reach = _Z * math.sqrt(differing) + NormalDist().inv_cdf(_POWER) * spread
    return max(math.ceil((reach / gap) ** 2 + 1 / gap), _FEWEST)


def ratio_of_sums(tops: Sequence[float], bottoms: Sequence[float]) -> Interval | None:
    """A jackknife interval for `sum(tops) / sum(bottoms)`. None if one case carries either sum.

    It is made on the log scale, since costs are never negative and a few cases cost a lot.
    """
    count, top, bottom = len(tops), sum(tops), sum(bottoms)
    rests = [(top - x, bottom - y) for x, y in zip(tops, bottoms, strict=True)]
    if count < 3 or min(map(min, rests)) <= 0:
        return None
    error = math.sqrt((count - 1) * pvariance([math.log(x / y) for x, y in rests]))
    factor = math.exp(student(count - 1) * error)
    return top / bottom / factor, top / bottom * factor


@cache
def student(freedom: int) -> float:
    """The t within which 95% of Student's distribution lies."""

    def area(angle: float) -> float:
        # With t = sqrt(freedom) * tan(angle), the density is a power of the cosine.
        points = ((step + 0.5) * angle / _STEPS for step in range(_STEPS))
        return angle * sum(math.cos(point) ** (freedom - 1) for point in points)

    angle = _where(area, (1 - LEVEL) * area(math.pi / 2), 0, math.pi / 2)
    return math.sqrt(freedom) * math.tan(angle)


def _where(rising: Callable[[float], float], value: float, low: float, high: float) -> float:
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < value else (low, middle)
    return (low + high) / 2
