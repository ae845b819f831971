"""What a real model may well answer, and a script written for the happy path never does."""

import pytest

from shop import (
    BENCHMARK,
    DONE,
    PRD,
    RIGHT,
    TEST,
    WRONG,
    benchmark,
    codes,
    do,
    small,
    stations,
    votes,
)

pytestmark = pytest.mark.slow


def test_a_proof_that_runs_the_whole_suite_tells_the_fixer_nothing_of_the_benchmark(lemon):
    proofs = [
        {"id": "R3", "proof": "command", "command": TEST, "text": "All tests pass."},
        {"id": "R4", "proof": "command", "command": "cat shop/NEWS", "text": "There is news."},
    ]
    ran = do(
        lemon,
        {
            "planner@1/:draw": small(requirements=PRD["requirements"] + proofs),
            "coder@1/writer": codes(WRONG),
            "coder@2/fixer": [
                {"write": "shop/NEWS", "content": "New.\n", "expect": ["NEWS: No such file"]},
                *codes(),
            ],
            "planner@3/benchmark": benchmark(
                BENCHMARK.replace("6075", "6000 + 75"), expect=["complains of the acceptance"]
            ),
        },
        forbid={"coder@*": ["-2920", "7300, 140"]},
        settings={"checks": ["! grep -rn 6075 tests --include=*.py"]},
    )
    assert stations(ran)[-3:] == ["planner@3", "validator@3", "landing"], ran
    assert ran["result"]["not_verified"] == []


def test_a_runner_that_names_no_files_and_a_juror_that_quotes_leak_nothing(lemon):
    held_out = "tests/acceptance.sh"
    tap = """\
got=$(python -c 'from shop.prices import discount as d; print(int(d(7300, 140)))')
echo "TAP version 13"; echo "1..1"
[ "$got" = 0 ] && echo "ok 1 - floor" || printf 'not ok 1 - floor\\n# gave %s\\n' "$got"
[ "$got" = 0 ]
"""
    suite = f"[ -f {held_out} ] && exec sh {held_out}; printf 'TAP version 13\\n1..1\\nok 1 - a\\n'"
    tests = [{"requirement": name, "ids": ["floor"]} for name in ("R1", "R2")]
    coverage = {"files": [held_out], "command": f"sh {held_out}", "tests": tests}
    ran = do(
        lemon,
        {
            "planner@1/benchmark": [{"write": held_out, "content": tap}, {"answer": coverage}],
            "coder@1/writer": codes(WRONG),
            "jury@1/correctness": votes("code_defect", "There is no floor."),
            "jury@1/requirement_completeness": votes("test_defect", "140 of 7300 is unfair."),
            "jury@1/skill_defect": votes("environment"),
            "coder@2/fixer": [{"error": 400, "expect": ["There is no floor."]}],
        },
        *("--test", "sh suite.sh"),
        files={"suite.sh": suite},
        forbid={"coder@*": ["-2920", "floor fails", "140 of 7300"]},
    )
    assert "400" in ran["failures"][0]["error"], ran
    assert "forbid" not in ran["failures"][0]["error"]
    assert ran.nodes["validator@1"]["output"]["gates"]["suite"]["problems"] == []


def test_a_test_defect_where_there_is_no_benchmark_goes_to_the_fixer(lemon):
    kept = [{"id": "R1", "proof": "existing_suite", "text": "A price is never below zero."}]
    own = {"write": "tests/test_own.py", "content": "def test_own():\n    assert 1 == 2\n"}
    mended = own | {"content": "def test_own():\n    assert 1\n", "expect": ["A slip."]}
    ran = do(
        lemon,
        {
            "planner@1/:draw": small(requirements=kept),
            "coder@1/writer": [own, *codes()],
            "jury@*": votes("test_defect", "A slip."),
            "coder@2/fixer": [mended, DONE],
        },
    )
    assert stations(ran)[-4:] == ["jury@1", "coder@2", "validator@2", "landing"], ran


def test_a_flaky_test_does_not_hide_one_that_no_longer_runs(lemon, tmp_path):
    odd = f"""\
from pathlib import Path

import pytest

from shop import prices


def test_flaky():
    runs = Path({str(tmp_path / "runs")!r})
    runs.write_text(runs.read_text() + "x" if runs.exists() else "x")
    assert len(runs.read_text()) not in (2, 4)


@pytest.mark.skipif(hasattr(prices, "discount"), reason="")
def test_lost():
    pass
"""
    ran = do(
        lemon,
        {"coder@1/writer": codes(RIGHT), "coder@2/fixer": [{"error": 400}]},
        files={"tests/test_odd.py": odd},
        settings={"sandbox": "off"},
    )
    suite = ran.nodes["validator@1"]["output"]["gates"]["suite"]
    assert (suite["lost"], ran["branch"]) == (["tests/test_odd.py::test_lost"], None), ran
    assert suite["notes"][0] == "Flaky: tests/test_odd.py::test_flaky."
