"""Whole tasks whose tests are folded, and whose reviewer asks for mends."""

import json
import sqlite3
from contextlib import closing

import pytest

import shop
from harness import git
from shop import DONE, HELD_OUT, OLD_TESTS, PASS, RIGHT, TEST

FILE = "tests/test_prices.py"
SHARE = "\n\ndef test_discount_takes_a_share():\n    assert discount(8100, 25) == 6075\n"
FLOOR = "\n\ndef test_discount_stops_at_zero():\n    assert discount(7300, 140) == 0\n"
IMPORTED = OLD_TESTS.replace("import total", "import discount, total")
FOLDED = IMPORTED + SHARE + FLOOR
ROUNDED = RIGHT.replace("return max(", "return round(max(").replace("/ 100)", "/ 100), 2)")
CENTS = "\n\ndef test_discount_gives_cents():\n    assert discount(1, 100 / 3) == 0.67\n"
CAVEAT = "shop/prices.py:6 It gives fractions of a cent."
TWICE = "A refund would pay twice."
MEND = {"path": "shop/prices.py", "line": 6, "reason": "Round it to cents."}


def folds(text=FOLDED, *more, **turn):
    command = f"{TEST} {FILE} -k discount"
    return [
        {"write": FILE, "content": text, **turn},
        {"bash": f"rm -f {HELD_OUT}"},
        *more,
        {"answer": {"summary": "Folded.", "command": command}},
    ]


def reviews(expect=(), **answer):
    return [{"answer": PASS[0]["answer"] | answer, "expect": list(expect)}]


def do(lemon, nodes, *options, **more):
    ran = shop.do(lemon, nodes, *options, settings=shop.MUTANTS, **more)
    assert (ran.code, ran["failures"]) == (0, []), ran
    return ran


def delivered(lemon, branch="graphlemon/t"):
    names = lemon.git("diff", "--name-only", "main", branch).splitlines()
    return {name: lemon.git("show", f"{branch}:{name}") + "\n" for name in names}


def whole_suite_runs(lemon):
    with closing(sqlite3.connect(lemon.home / "journal.db")) as db:
        rows = db.execute("SELECT inputs FROM work_node_run WHERE kind = 'run'").fetchall()
    runs = [json.loads(inputs or "{}") for (inputs,) in rows]
    return sum(one.get("command") == TEST and "same_as" not in one for one in runs)


def test_a_small_task_is_ready_in_one_commit_after_five_agents_and_two_runs_of_the_suite(lemon):
    spoils = {"write": "shop/prices.py", "content": shop.WRONG}
    nodes = {
        "validator@1/fold_tests": folds(
            FOLDED, spoils, expect=["adds 4 lines of code and 9 lines"]
        ),
        "validator@1/review": reviews(["+def test_discount_stops_at_zero"]),
    }
    ran = do(lemon, nodes)
    assert (ran["result"]["readiness"], ran["result"]["concerns"]) == ("ready", [])
    assert delivered(lemon) == {"shop/prices.py": RIGHT, FILE: FOLDED}
    assert lemon.git("log", "--format=%s", "main..graphlemon/t") == "Add discount"
    assert (len(shop.agents(ran)), whole_suite_runs(lemon)) == (5, 2)
    assert ran["result"]["acceptance_tests"] == [FILE]


@pytest.mark.slow
def test_a_fold_that_loses_a_kill_or_an_old_test_is_refused_and_the_tests_come_as_they_are(lemon):
    lost = ["The folded tests miss what the Benchmark caught", "shop/prices.py:6"]
    nodes = {
        "validator@1/fold_tests": folds(IMPORTED + SHARE),
        "validator@1/fold_tests_again": folds(FOLDED.replace("== 3", "> 0"), expect=lost),
    }
    result = do(lemon, nodes)["result"]
    assert delivered(lemon) == {"shop/prices.py": RIGHT, shop.DELIVERED: shop.BENCHMARK}
    assert (result["readiness"], result["why_unfolded"]) == (
        "ready",
        "The fold changed what is locked.",
    )


def test_a_failed_fold_delivers_and_a_caveat_and_an_untested_line_stay_concerns_in_a_revision(
    lemon,
):
    spare = RIGHT.replace("percent):\n", "percent):\n    if price is None:\n        return -1\n")
    said = {"answer": DONE["answer"] | {"caveats": [CAVEAT]}}
    nodes = {
        "coder@1/writer": [shop.codes(spare)[0], said],
        "*/fold_tests": [{"error": 400}],
        "validator@1/review": reviews(["fractions of a cent", "shop/prices.py:7"]),
    }
    result = do(lemon, nodes)["result"]
    assert (result["readiness"], result["caveats"]) == ("needs_review", [CAVEAT])
    places = [(one["path"], one["line"]) for one in result["concerns"]]
    assert places[:2] == [("shop/prices.py", 6), ("shop/prices.py", 7)]
    assert result["concerns"][0]["reason"] == "It gives fractions of a cent."
    assert delivered(lemon) == {"shop/prices.py": spare, shop.DELIVERED: shop.BENCHMARK}

    proof = {"id": "R3", "proof": "review", "text": "It is announced."}
    nodes = {
        "planner@1/:draw": shop.small(requirements=[proof]),
        "coder@1/writer": [{"write": "NEWS.md", "content": "Discounts.\n"}, DONE],
        "validator@1/review": PASS,
    }
    revised = lemon("revise", "t", "Announce it.", "--json", *lemon.script({"nodes": nodes}))
    assert revised["result"]["concerns"] == result["concerns"], revised


def mending(source):
    return {
        "validator@1/fold_tests": folds(),
        "validator@1/review": reviews(mends=[MEND]),
        "validator@1/mender": [
            {"write": "shop/prices.py", "content": source, "expect": ["Round it to cents."]},
            {"write": FILE, "content": FOLDED + CENTS},
            DONE,
        ],
        "validator@1/mended/review": reviews(
            ["+    return round(", "D1 (a mend"], settled=[{"id": "D1", "reason": "It rounds."}]
        ),
    }


@pytest.mark.slow
def test_a_mend_costs_no_round_and_outlives_the_merge_queue_with_the_folded_tests(lemon):
    shop.repository(lemon, settings=shop.MUTANTS)
    nodes = mending(ROUNDED)
    assert shop.do(lemon, nodes, "--approve-plan", "--land", "merge").code == 3
    (lemon.folder / "shop/prices.py").write_text(f'"""Prices."""\n\n\n{shop.PRICES}')
    lemon.git("commit", "-qam", "Meanwhile")
    assert lemon("answer", "t", "--approve").code == 0
    ran = lemon("resume", "t", "--json")

    result = ran["result"]
    assert (ran.code, result["readiness"], result["setbacks"]) == (0, "ready", []), ran
    assert result["mended"] == [MEND | {"line": 9}]
    assert (lemon.folder / "shop/prices.py").read_text() == f'"""Prices."""\n\n\n{ROUNDED}'
    assert (lemon.folder / FILE).read_text() == FOLDED + CENTS
    assert lemon.git("log", "--format=%s").splitlines() == ["Add discount", "Meanwhile", "Start"]
    assert [path for path in shop.agents(ran) if not path.startswith(("planner", "coder"))] == [
        *nodes
    ]
    (mirror,) = (lemon.home / "stores").iterdir()
    assert "7300" not in git(mirror, "log", "--all", "-p")


@pytest.mark.slow
def test_a_mend_that_fails_a_gate_is_dropped_and_the_defect_is_the_first_concern(lemon):
    ran = do(lemon, mending(shop.WRONG))
    assert delivered(lemon) == {"shop/prices.py": RIGHT, FILE: FOLDED}
    result = ran["result"]
    assert (result["readiness"], result["concerns"], result["mended"]) == (
        "needs_review",
        [MEND],
        [],
    )
    assert shop.stations(ran)[-2:] == ["validator@1", "landing"]


@pytest.mark.slow
def test_one_juror_of_the_plan_or_of_the_change_is_heard_and_no_jury_sits_on_the_mend(lemon):
    nodes = mending(ROUNDED)
    nodes["validator@1/review_jury/security"] = nodes.pop("validator@1/review")
    nodes["planner@1/:draw"] = shop.small(risk="high")
    nodes["planner@1/:draw/*/safety"] = shop.votes("fail", TWICE)
    nodes["planner@1/:draw/*"] = PASS
    ran = shop.do(lemon, nodes)
    objection = {"path": None, "line": None, "reason": f"A juror objected to the plan: {TWICE}"}
    assert ran["result"]["concerns"][0] == objection
    assert (ran.code, ran["result"]["mended"]) == (0, [MEND]), ran
    assert [path for path in shop.agents(ran) if "/mended/" in path] == [
        "validator@1/mended/review"
    ]


# As with a floor on coverage, a run of a few tests exits with 1 though they pass.
FLOOR_ON_COVERAGE = """\
def pytest_sessionfinish(session):
    if session.config.args[0].startswith("tests/"):
        session.exitstatus = 1
"""
SPARE = "\n\ndef spare():\n    return 1\n"
SPARE_TEST = "\n\ndef test_spare():\n    assert spare()\n"


@pytest.mark.slow
def test_a_fold_that_fails_in_the_suite_costs_no_round_and_a_mend_may_move_and_drop_tests(lemon):
    own = OLD_TESTS.replace("import total", "import spare, total") + SPARE_TEST
    moved = {"path": shop.DELIVERED, "line": 1, "reason": "Move these, and drop spare."}
    nodes = {
        "coder@1/writer": [{"write": FILE, "content": own}, *shop.codes(RIGHT + SPARE)],
        "validator@1/fold_tests": folds(FOLDED + "\n\ndef test_no():\n    assert 0\n"),
        "validator@1/unfolded/review": reviews(mends=[moved]),
        "validator@1/mender": [
            {"write": FILE, "content": FOLDED},
            {"bash": f"rm {shop.DELIVERED}"},
            *shop.codes(),
        ],
        "validator@1/mended/review": reviews(settled=[{"id": "D1", "reason": "Done."}]),
    }
    settings = {"checks": ["python -Bc 'import tests.test_prices'"]}
    ran = shop.do(lemon, nodes, files={"conftest.py": FLOOR_ON_COVERAGE}, settings=settings)

    assert shop.stations(ran) == ["baseline", "planner@1", "coder@1", "validator@1", "landing"]
    assert delivered(lemon) == {"shop/prices.py": RIGHT, FILE: FOLDED}
    assert ran["result"]["why_unfolded"] == ""
    reasons = [one["reason"] for one in ran["result"]["concerns"] if not one["path"]]
    assert reasons == [f"Seen once, with the new tests arranged otherwise: {FILE}::test_no fails."]
    (mirror,) = (lemon.home / "stores").iterdir()
    assert "7300" not in git(mirror, "log", "--all", "-p")
