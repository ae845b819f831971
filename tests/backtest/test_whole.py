"""Whole backtests, with the real agent binary and a scripted model."""

import pytest

from backtest.histories import backtest, factory, history, plain
from harness import contents

pytestmark = [pytest.mark.slow]


def verdicts(ran):
    attempts = ran["result"]["attempts"]
    return {x["run"]: (x["judgement"] or {}).get("verdict") for x in attempts}


def test_each_side_wins_a_case_and_nothing_of_the_user_s_is_touched(lemon):
    commits = history(lemon, 2)
    before = contents(lemon.folder)
    runs = {
        "1-factory": factory(1),
        "1-plain": plain(
            1, right=False, expect=["multiplies a price by 2"], forbid=["double(100)"]
        ),
        "2-factory": factory(2, right=False),
        "2-plain": plain(2),
    }
    ran = backtest(lemon, runs, "--cases", 2)
    assert ran.code == 0, ran
    assert "It can cost $80 at most" in ran.stderr.split("\n")[1]
    assert [case["commit"] for case in ran["result"]["cases"]] == commits
    assert verdicts(ran) == {
        "b-1-factory": "solved",
        "b-1-plain": "wrong",
        "b-2-factory": "wrong",
        "b-2-plain": "solved",
    }
    assert contents(lemon.folder) == before
    assert not [*(lemon.home / "stores").iterdir()]
    print(ran["result"]["table"], ran.stderr, lemon("show", "b").stdout)
