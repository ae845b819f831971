"""What a backtest decides about its sides: how each has ended, its time, and its budget."""

import asyncio

import pytest

import graphlemon
from backtest.histories import history
from graphlemon.agents.protocol import NO_VALID_ANSWER
from graphlemon.engine.admission import TOO_MANY_CALLS
from graphlemon.engine.generations import REJECTED
from graphlemon.journal import Event, Failure, Journal, NodeRecord, RunRecord
from graphlemon.retention import private_repositories
from graphlemon.runs.backtest.budget import SharedBudget
from graphlemon.runs.backtest.corrected_models import corrected
from graphlemon.runs.backtest.endings import ending_of, seconds_at_work
from graphlemon.settings.models import Models

ASKED = ("node_waiting", "q", {"kind": "ask"})
SPENT = ("node_waiting", "a", {"limit": "budget"})
PARKED = ("node_waiting", "a", {"limit": None})


@pytest.mark.parametrize(
    ("status", "parked", "waits", "events", "ending"),
    [
        ("done", None, "", [SPENT], "done"),
        ("waiting", None, "q", [ASKED], "asks"),
        ("waiting", None, "a", [SPENT], "spent"),
        ("waiting", None, "aq", [SPENT, ASKED], "spent"),
        ("waiting", "daily_budget", "a", [SPENT, PARKED], "waits"),
        ("waiting", "login", "aq", [ASKED, PARKED], "waits"),
        ("waiting", None, "d", [SPENT, ASKED], "waits"),
        ("failed", None, "", [], "crashed"),
        ("interrupted", None, "", [ASKED], "crashed"),
        ("cancelled", None, "", [], "crashed"),
    ],
)
def test_only_a_side_s_own_doing_is_a_result(status, parked, waits, events, ending):
    run = RunRecord("r", "task", "", 0, True, status=status, parked=parked)
    run.waits = [Failure(path, "why") for path in waits]
    assert ending_of(run, [Event("r", 0, *one) for one in events]) == ending


@pytest.mark.parametrize(
    ("failures", "ending"),
    [
        ({"plain": f"{NO_VALID_ANSWER}: 'done' is missing"}, "failed"),
        ({"draw": f"{REJECTED} 3 times: it has a cycle"}, "failed"),
        ({"writer": f"{TOO_MANY_CALLS} of 2 agent calls."}, "failed"),
        ({"jury": "too few voted", "jury/a": NO_VALID_ANSWER, "jury/b": NO_VALID_ANSWER}, "failed"),
        ({"jury": "too few voted", "jury/a": NO_VALID_ANSWER, "jury/b": "Error: 500"}, "crashed"),
        ({"baseline": "Set-up fails."}, "crashed"),
    ],
)
def test_a_side_whose_model_cannot_do_its_part_has_lost(failures, ending):
    run = RunRecord("r", "task", "", 0, True, status="failed")
    run.failures = [Failure(*one) for one in failures.items()]
    assert ending_of(run, []) == ending


def test_a_side_s_time_counts_parallel_work_once_and_no_wait():
    def row(kind, start, end, conversation=None):
        return NodeRecord("r", "p", 1, kind, "", start, ended_at=end, conversation=conversation)

    rows = [row("station", 0, 5000), row("run", 0, 10), row("agent", 5, 30, "c"), row("run", 6, 7)]
    rows += [row("agent", 40, None, "killed"), row("agent", 4000, 4005, "c")]
    assert seconds_at_work(rows) == 35


@pytest.mark.parametrize(
    ("ceiling", "spends", "given", "most_at_once"),
    [
        (30, [1, 1, 1], [10, 10, 10], 3),
        (25, [1, 1, 1], [10, 10, 10], 2),
        (15, [4, 4, 4], [10, 10, 7], 1),
        (15, [11, 4, 0], [10, 4, 0], 1),
        (0, [0, 0], [0, 0], 1),
    ],
)
def test_sides_never_count_on_the_same_dollars(ceiling, spends, given, most_at_once):
    spent, got, at_work, widths = {}, {}, set(), []
    budget = SharedBudget(ceiling, lambda: spent)

    async def side(name, dollars):
        async with budget.held(name, 10) as got[name]:
            at_work.add(name)
            widths.append(len(at_work))
            await asyncio.sleep(0)
            spent[name] = dollars
            at_work.remove(name)

    async def all_sides():
        await asyncio.gather(*(side(str(n), dollars) for n, dollars in enumerate(spends)))

    asyncio.run(all_sides())
    assert [*got.values()] == given
    assert max(widths) == most_at_once


@pytest.mark.parametrize(
    ("options", "compared", "said"),
    [
        (["--cases", "0"], None, "--cases cannot be 0. It must be from 1 to 100."),
        (["--commits", "9999"], None, "--commits cannot be 9999"),
        (["--budget", "-1"], None, "--budget cannot be -1"),
        (["--case-budget", "nan"], None, "--case-budget cannot be nan"),
        (["--id", "x" * 52], None, "it may have 51 characters"),
        (["--compare", "none.toml"], None, "none.toml"),
        ([], 'test = "true"', "every side of a backtest has the same test"),
        ([], 'format = ["/opt/later/tidy"]', "every side of a backtest has the same format"),
        ([], "tend = true", "changes none of your settings"),
    ],
)
@pytest.mark.usefixtures("sandbox")
def test_what_cannot_be_a_fair_experiment_is_refused(lemon, options, compared, said):
    history(lemon)
    if compared:
        (file := lemon.root / "other.toml").write_text(compared)
        options = ["--compare", file]
    ran = lemon("backtest", *lemon.script({}), *options)
    assert (ran.code, said in ran.stderr) == (2, True), ran
    assert not (lemon.home / "stores").exists()


@pytest.mark.parametrize(("compared", "its_own"), [("budget = 20", 20), ("jobs = 3", 5)])
def test_a_compared_file_has_the_budget_that_it_names_or_that_of_the_others(
    lemon, compared, its_own
):
    history(lemon, 0)
    (file := lemon.root / "other.toml").write_text(compared)
    ran = lemon("backtest", "--dry-run", "--case-budget", 5, "--compare", file)
    assert f"$5 + $5 + ${its_own}," in " ".join(ran.stderr.split()), ran


def test_its_store_stays_for_as_long_as_a_resume_could_need_it(lemon, monkeypatch):
    statuses = []

    async def note_status(home, backtest_id, _):
        with Journal(home) as journal:
            statuses.append(journal.run(backtest_id).status)

    history(lemon, 0)
    monkeypatch.setattr(private_repositories, "drop", note_status)
    graphlemon.backtest(dry_run=True, repo=lemon.folder)
    assert statuses == ["done"]


def test_without_the_sandbox_the_solutions_would_be_in_reach(lemon):
    history(lemon, settings={"sandbox": "off"})
    ran = lemon("backtest", *lemon.script({}))
    assert (ran.code, "could read each solution" in ran.stderr) == (2, True), ran


def test_only_a_model_that_has_answered_no_side_can_be_corrected():
    frozen = Models.model_validate({"coder": "sonnet", "fixer": "opsu", "juror": ["sonnet", "x"]})
    today = {"coder": "haiku", "fixer": "opus", "juror": ["sonnet", "y"], "tester": "opus"}
    assert corrected(frozen, Models.model_validate(today), {"sonnet"}) == Models.model_validate(
        {"coder": "sonnet", "fixer": "opus", "juror": ["sonnet", "y"]}
    )
