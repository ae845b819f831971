"""Whole backtests, with the real agent binary and a scripted model."""

from collections import Counter

import pytest

import shop
from backtest.histories import QUICK_TEST, backtest, commit, factory, history, plain, script
from graphlemon.journal import Journal
from harness import contents
from watching import until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox"), pytest.mark.timeout(900)]
SKILL = ".graphlemon/skills/implementation/SKILL.md"
DOLLAR = {"usage": {"output_tokens": 70_000}}
"""A turn that costs a little over a dollar on sonnet."""


def verdicts(ran):
    attempts = ran["result"]["attempts"]
    return {one["run"]: (one["judgement"] or {}).get("verdict") for one in attempts}


def counts(ran, name):
    return [side[name] and side[name]["count"] for side in ran["result"]["table"]["sides"]]


def test_each_side_wins_a_case_and_nothing_of_the_user_s_is_touched(lemon):
    commits = history(lemon, 2, shop.MUTANTS)
    commit(lemon, "Amend a skill", {SKILL: "Learnt later."})
    before = contents(lemon.folder)
    told = {"expect": ["multiplies a price by 2", shop.TEST], "forbid": ["double(100)"]}
    runs = {"1-factory": factory(1, **told), "1-plain": plain(1, right=False, **told)}
    runs |= {"2-factory": factory(2, right=False, forbid=["Learnt later"]), "2-plain": plain(2)}
    ran = backtest(lemon, runs, "--cases", 2)
    assert ran.code == 0, ran
    assert "It can cost $80 at most" in ran.stderr.split("\n")[1]
    assert "b-2-factory  validator@1" in ran.stderr
    assert all(x in ran.stderr for x in ("case[2]/judge-plain", f"{commits[1][:7]} wrong, ready"))
    assert [case["commit"] for case in ran["result"]["cases"]] == commits
    assert verdicts(ran) == {
        "b-1-factory": "solved",
        "b-1-plain": "wrong",
        "b-2-factory": "wrong",
        "b-2-plain": "solved",
    }
    assert counts(ran, "solved") == counts(ran, "wrong_called_done") == [1, 1]
    assert counts(ran, "wrong_called_ready") == [1, None]
    for side in ran["result"]["table"]["sides"]:
        own = (lemon("show", f"b-{n}-{side['side']}", "--json")["cost_usd"] for n in (1, 2))
        assert side["dollars"] == pytest.approx(sum(own), abs=1e-5)
    assert "too few to tell" in lemon("show", "b", "--html", page := lemon.root / "b.html").stdout
    assert page.read_text() == (lemon.home / "runs/b/backtest.html").read_text()
    assert "return price + 2" in (lemon.home / "runs/b/backtest.html").read_text()
    assert contents(lemon.folder) == before
    assert not [*(lemon.home / "stores").iterdir()]


def test_it_keeps_to_its_budget_and_repeats_no_agent_after_a_kill(lemon):
    """The compared settings have another coder, and too small a budget to finish."""
    history(lemon, 1, {"test": QUICK_TEST})
    (lemon.home / "config.toml").parent.mkdir(exist_ok=True)
    (lemon.home / "config.toml").write_text('max_tasks = 1\nmodels.coder = "claude-sonnet-4-5"\n')
    (cheap := lemon.root / "cheap.toml").write_text('budget = 0.5\nmodels.coder = "opus"\n')
    runs = {
        "1-factory": factory(1, **DOLLAR),
        "1-plain": plain(1, **DOLLAR, delay=3600),
        "1-compared": factory(1, **DOLLAR),
    }
    ran = backtest(lemon, runs, "--cases", 1, "--compare", cheap, "--budget", 0.9)
    assert (ran.code, [one["path"] for one in ran["waiting"]]) == (3, [":budget"]), ran
    assert ran["result"]["attempts"] == []
    assert lemon.requests()[-1]["path"] == "coder@1/writer"
    assert 0.9 < ran["cost_usd"] < 1.3

    with lemon.start("resume", "b", "--budget", 50) as process:
        until(lambda: lemon.requests()[-1]["path"] == "plain", seconds=600, every=0.2)
        process.kill()
    runs["1-plain"] = plain(1, **DOLLAR)
    ran = lemon("resume", "b", "--json", *script(lemon, runs))
    assert ran.code == 0, ran
    assert verdicts(ran) == {"b-1-factory": "solved", "b-1-plain": "solved", "b-1-compared": None}
    assert "It spent its $0.5" in ran["result"]["attempts"][2]["said"]
    assert ran["result"]["sides"]["compared"] == "cheap.toml"
    with Journal(lemon.home) as journal:
        rows = [row for side in journal.backtests.sides("b") for row in journal.nodes(side)]
    agents = [row for row in rows if row.conversation]
    assert set(Counter((x.run_id, x.path) for x in agents if x.status == "done").values()) == {1}
    assert {x.run_id: x.model for x in agents if x.path in ("plain", "coder@1/writer")} == {
        "b-1-factory": "claude-sonnet-4-5",
        "b-1-plain": "claude-sonnet-4-5",
        "b-1-compared": "opus",
    }


def test_a_question_stops_a_side_and_a_mistyped_model_can_be_corrected(lemon):
    history(lemon, 1, {"models.planner": "sonnet"})
    (other := lemon.root / "other.toml").write_text('\ufeff[models]\r\nplanner = "hiaku"\r\n')
    asks = {"planner@1/:draw": [{"answer": {"size": "unclear", "question": "Which currency?"}}]}
    runs = {
        "1-factory": asks,
        "1-plain": {"plain": [{"answer": {"done": False, "summary": "No."}}]},
    }
    refused = {"1-compared": {"planner@1/:draw": [{"error": 404, "message": "model: hiaku"}]}}
    ran = backtest(lemon, runs | refused, "--cases", 1, "--compare", other)
    assert (ran.code, [one["path"] for one in ran["failures"]]) == (1, ["case[1]/compared"]), ran
    assert verdicts(ran) == {"b-1-factory": None, "b-1-plain": "wrong"}
    assert "fell short" in ran.stderr
    stopped, idle = ran["result"]["attempts"]
    assert stopped["said"] == "It asked for a person: Which currency?"
    assert idle["judgement"]["problems"][0].endswith("No module named 'shop.double'")

    other.write_text('models.planner = "haiku"')
    ran = lemon("resume", "b", "--json", *script(lemon, runs | {"1-compared": asks}))
    assert (ran.code, ran["result"]["table"]["cases"]) == (0, 1), ran
    assert "haiku" in lemon.requests()[-1]["body"]["model"]


def test_a_useless_answer_is_a_loss_and_a_side_that_keeps_crashing_stops_the_spending(lemon):
    secret = "hunter2-of-the-tests"
    history(lemon, 3, {"test": f"API_TOKEN={secret} {QUICK_TEST}"})
    (lemon.home / "config.toml").parent.mkdir(exist_ok=True)
    (lemon.home / "config.toml").write_text('max_tasks = 1\nmodels.coder = "haiku"')
    runs = {"factory": {"*": [{"error": 400}]}, "plain": {"plain": [{"say": f"I saw {secret}"}]}}
    ran = backtest(lemon, runs, "--cases", 3)
    assert ran.code == 3, ran
    [wait] = ran["waiting"]
    assert "Factory has crashed on 2 cases in a row" in wait["reason"]
    assert verdicts(ran) == {"b-1-plain": None}
    assert "It failed at plain: The agent gave no valid" in ran["result"]["attempts"][0]["said"]
    with Journal(lemon.home) as journal:
        assert journal.backtests.sides("b") == ["b-1-factory", "b-1-plain", "b-2-factory"]
    assert secret not in ran.stdout + ran.stderr + (lemon.home / "runs/b/backtest.html").read_text()

    # The model that has lost a case stays, and the cases that crashed hold up no others.
    (lemon.home / "config.toml").write_text('max_tasks = 1\nmodels.coder = "opus"')
    ran = lemon("resume", "b", "--json", *script(lemon, runs | {"plain": plain(2)}))
    assert (ran.code, [*verdicts(ran)]) == (1, ["b-1-plain", "b-2-plain", "b-3-plain"]), ran
    assert "haiku" in lemon.requests()[-1]["body"]["model"]
