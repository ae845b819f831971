"""The arithmetic, against published values and against what it promises."""

import itertools
import math
import random

import pytest

from graphlemon.status.backtests import intervals


def chances(cases, first, second):
    """Each count of cases that only the first, and only the second side solves, with its chance."""
    for ours, theirs in itertools.product(range(cases + 1), repeat=2):
        if (rest := cases - ours - theirs) >= 0:
            ways = math.comb(cases, ours) * math.comb(cases - ours, theirs)
            yield ours, theirs, ways * first**ours * second**theirs * (1 - first - second) ** rest


# The examples in Newcombe's "Two-sided confidence intervals for the single proportion" (1998).
@pytest.mark.parametrize(
    ("count", "of", "expected"),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_a_share_has_wilson_s_interval(count, of, expected):
    assert intervals.wilson(count, of) == pytest.approx(expected, abs=5e-5)


# As R's exact2x2 gives them.
@pytest.mark.parametrize(
    ("first", "second", "p"), [(2, 9, 0.06543), (1, 8, 0.03906), (4, 21, 0.0009105), (0, 0, 1)]
)
def test_two_sides_are_compared_by_the_exact_test(first, second, p):
    assert intervals.sign_test(first, second) == pytest.approx(p, rel=1e-4)


def test_a_gap_has_the_interval_of_r_s_exact2x2():
    assert intervals.paired_gap(1, 13, 30) == pytest.approx((-0.60803, -0.13129), abs=1e-4)


@pytest.mark.parametrize(("freedom", "t"), [(2, 4.303), (4, 2.776), (9, 2.262), (120, 1.980)])
def test_student_s_t_is_that_of_the_tables(freedom, t):
    assert intervals.student(freedom) == pytest.approx(t, abs=1e-3)


def test_a_share_s_interval_holds_it_95_times_in_100_on_average():
    def coverage(rate):
        ends = ((count, *intervals.wilson(count, 10)) for count in range(11))
        held = (count for count, low, high in ends if low <= rate <= high)
        return sum(math.comb(10, x) * rate**x * (1 - rate) ** (10 - x) for x in held)

    found = [coverage(percent / 100) for percent in range(5, 96)]
    assert 0.945 < sum(found) / len(found) < 0.965
    assert min(found) > 0.91


def test_a_gap_s_interval_holds_it_whatever_the_truth_and_agrees_with_the_test():
    for first, second in itertools.product(range(11), repeat=2):
        if first + second <= 10:
            low, high = intervals.paired_gap(first, second, 10)
            assert (low > 0 or high < 0) == (intervals.sign_test(first, second) <= 0.05)
            held = 0
            for ours, theirs, chance in chances(10, first / 10.01, second / 10.01):
                low, high = intervals.paired_gap(ours, theirs, 10)
                held += chance * (low <= (first - second) / 10.01 <= high)
            assert held >= 0.95


@pytest.mark.parametrize(("first", "second"), [(0.2, 0), (0.4, 0), (0.3, 0.1), (0.5, 0.2)])
def test_the_cases_that_are_asked_for_show_the_gap_about_four_times_in_five(first, second):
    cases = intervals.cases_to_see(first - second, first + second)
    found = chances(cases, first, second)
    power = sum(chance for x, y, chance in found if intervals.sign_test(x, y) <= 0.05)
    assert 0.76 < power < 0.9


def test_intervals_of_ten_skewed_costs_hold_the_truth_over_nine_times_in_ten():
    draw, mean, held = random.Random(20), math.exp(0.7**2 / 2), {"mean": 0, "ratio": 0}
    for _ in range(1000):
        costs = [draw.lognormvariate(0, 0.7) for _ in range(10)]
        dearer = [cost * 3 * draw.lognormvariate(-(0.5**2) / 2, 0.5) for cost in costs]
        low, high = intervals.ratio_of_sums(costs, [1] * 10)
        held["mean"] += low <= mean <= high
        low, high = intervals.ratio_of_sums(dearer, costs)
        held["ratio"] += low <= 3 <= high
    assert all(910 < count < 980 for count in held.values()), held


@pytest.mark.parametrize(
    ("tops", "bottoms"), [([1, 2], [1, 1]), ([1, 2, 3], [0, 1, 0]), ([0, 0, 0], [1, 1, 1])]
)
def test_a_ratio_that_rests_on_too_little_has_no_interval(tops, bottoms):
    assert intervals.ratio_of_sums(tops, bottoms) is None
