import pytest

pytestmark = pytest.mark.slow

NOTHING = [{"answer": []}]


def bug(line, title):
    return {"file": "calc.py", "line": line, "title": title, "trigger": "add", "severity": "major"}


def settled(verdict, **turn):
    texts = {"reproduction": "python calc.py", "evidence": "It printed -1.", "fix": "Use +."}
    return {"answer": {"verdict": verdict, **texts}, **turn}


@pytest.fixture(autouse=True)
def repository(lemon):
    lemon.repository({"calc.py": "print('sum is', 1 - 2)\n"})


def test_a_hunt_runs_dry_and_reports_what_was_reproduced(lemon, cook, called):
    script = {
        "hunt@1/finder[0]": [{"answer": [bug(1, "Subtracts"), bug(2, "Imagined")]}],
        "hunt@1/*": [{"answer": [], "expect": ["-the sums"]}],
        "hunt@2/*": [{"answer": [bug(1, "Reworded")], "expect": ["calc.py:1:Subtracts"]}],
        "hunt@3/*": NOTHING,
        "tried[0]/*": [
            {"bash": "python calc.py | tee scribble", "expect": ["Subtracts"]},
            settled("reproduced", expect=["sum is -1"]),
        ],
        "tried[1]/*": [settled("refuted")],
    }
    view = cook("bug-hunt", script, focus="-the sums")
    assert len(called()) == 3 * 3 + 2
    assert [one["title"] for one in view.result["findings"]] == ["Subtracts"]
    assert [one["title"] for one in view.result["dismissed"]] == ["Imagined"]
    assert view.result["complete"]
    assert "\n    python calc.py\n" in view.result["report"]
    assert (view.branch, lemon.git("status", "--porcelain")) == (None, "")


def test_a_round_with_a_crashed_finder_is_not_dry(cook, called):
    result = cook("bug-hunt", {"hunt@1/finder[1]": [{"error": 400}], "hunt@*": NOTHING}).result
    assert len(called()) == 3 * 3
    assert (result["dry"], result["findings"]) == (True, [])


def test_a_hunt_that_is_cut_off_says_so_and_keeps_what_it_could_not_try(cook):
    script = {
        "hunt@2/finder[1]": [{"error": 400}],
        "hunt@4/finder[0]": [{"answer": [bug(1, "Late")]}],
        "hunt@*": NOTHING,
        "tried[0]/*": [{"error": 400, "message": "No thanks"}],
    }
    result = cook("bug-hunt", script).result
    assert (result["dry"], result["complete"]) == (False, False)
    for text in ("did NOT run dry", "UNVERIFIED: Late", "No thanks"):
        assert text in result["report"]
