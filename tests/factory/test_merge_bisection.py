import asyncio
import random

import pytest

from graphlemon.factory.merging.bisection import sift
from graphlemon.factory.merging.records import Queued


def sifted(size, fails, contains=None):
    """Gives the numbers kept and blamed, and each set that was tried."""
    under, tried = contains or {}, []
    queue = [
        Queued(id=str(n), branch="", tip="", title="", contains=tuple(map(str, under.get(n, ()))))
        for n in range(size)
    ]

    async def passes(branches, *, to_blame=False):
        numbers = {int(one.id) for one in branches}
        tried.extend([numbers] * (numbers not in tried))
        return not fails(numbers, to_blame)

    kept, failed = asyncio.run(sift(queue, passes))
    return [int(one.id) for one in kept], [int(one[-1].id) for one in failed], tried


def test_branches_that_agree_are_tried_once():
    assert sifted(10, lambda *_: False) == ([*range(10)], [], [{*range(10)}])


@pytest.mark.parametrize("bad", range(10))
def test_one_bad_branch_of_ten_leaves_two_of_eight_runs_for_the_target_and_a_rerun(bad):
    kept, blamed, tried = sifted(10, lambda numbers, _: bad in numbers)
    assert (kept, blamed) == ([n for n in range(10) if n != bad], [bad])
    assert len(tried) <= 6
    assert {*kept} in tried


def test_a_failure_that_does_not_come_again_blames_nobody():
    kept, blamed, _ = sifted(10, lambda numbers, to_blame: len(numbers) == 10 and not to_blame)
    assert (kept, blamed) == ([*range(10)], [])


def test_whatever_fails_the_rest_pass_together_and_none_is_blamed_in_vain():
    for seed in range(300):
        dice = random.Random(seed)
        size = dice.randint(2, 14)
        clashes = [
            {*dice.sample(range(size), dice.randint(1, 2))} for _ in range(dice.randint(0, 4))
        ]
        contains = {n: [x for x in range(n) if dice.random() < 0.1] for n in range(size)}

        def fails(numbers, _=False, clashes=clashes):
            return any(clash <= numbers for clash in clashes)

        kept, blamed, tried = sifted(size, fails, contains)
        expected = []
        for n in range(size):
            expected += [n] * ({*contains[n]} <= {*expected} and not fails({*expected, n}))
        assert kept == expected, seed
        assert all(fails({n, *(x for x in kept if x < n)}) for n in blamed), seed
        assert not kept or {*kept} in tried, seed
        assert all({*contains[n]} <= one for one in tried for n in one), seed
