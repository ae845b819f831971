"""A backtest beside real work: it is one run, and its sides are nobody's business."""

import asyncio
import json

import pytest

import graphlemon
from backtest.histories import QUICK_TEST, backtest, history
from backtest.stored import COST, SIDES, store_backtest, store_dry_run
from cli.test_completion import offered
from graphlemon import notices
from graphlemon.journal import Failure, Journal
from graphlemon.runs.backtest.past import private_source
from graphlemon.service.dispatcher import Dispatcher
from graphlemon.settings import run_folder
from graphlemon.status import changes, listing, tree
from graphlemon.status.backtests.page import page_path
from graphlemon.status.board import board
from graphlemon.status.morning_report import morning_report
from graphlemon.status.track_record import spent_by_repository
from graphlemon.workspace import Repository, Store
from harness import write_files
from retention.test_gc import age, backdate, gc
from service.test_notices import listening
from serving import configure, reaches, service, status, submit_nodes

ACCOUNT = "Cases done: 2 of 3. Solved: Factory 1, Plain agent 0."


def test_a_backtest_is_one_row_with_the_cost_of_its_sides_and_no_diff(lemon):
    store_backtest(lemon)
    with Journal(lemon.home) as journal:
        report, shown = morning_report(journal), board(journal)
        (row,), total = listing.listed(journal, None, "", 100, 0, outcomes=True)
        polled = json.dumps([report.as_json(), shown, row, tree.tree(journal, "past")])
        assert journal.browsing.repositories(10) == [str(lemon.folder)]
        assert (journal.browsing.deliveries(), spent_by_repository(journal)) == ([], {})
    ((section, item),) = [(name, x) for name, items in report.sections.items() for x in items]
    assert (section, item.id, item.detail, item.cost_usd) == ("landed", "past", ACCOUNT, COST)
    assert (report.billed.today_usd, report.outcomes, report.unreadable) == (COST, [], {})
    assert not any(report.readiness.values())
    (card,) = shown["finished"]
    assert (card["summary"], card["cost_usd"]) == (ACCOUNT, COST)
    assert {name for name, count in shown["counts"].items() if count} == {
        "all",
        "landed",
        "finished",
    }
    assert (total, shown["counts"]["all"], row["cost_usd"]) == (1, 1, COST)
    assert "diff --git" not in polled
    assert "diff --git" in json.dumps(graphlemon.show("past").result)
    _, line = lemon("ls").stdout.splitlines()
    assert line.endswith(f"$0.82  Title of past  [{ACCOUNT}]")


def test_only_the_backtest_asks_for_a_larger_budget_and_a_dry_run_for_nothing(lemon):
    store_backtest(lemon, "waiting", waits=[Failure(":budget", "The budget is spent.")])
    store_dry_run(lemon, "dry", "done")
    store_dry_run(lemon, "killed", None)
    with Journal(lemon.home) as journal:
        (item,) = [x for items in morning_report(journal).sections.values() for x in items]
        assert [card["id"] for card in board(journal)["needs_you"]] == ["past"]
    assert item.detail == "The budget is spent.\nCases done: 2 of 3."
    assert (item.section, item.command) == ("needs_you", "graphlemon resume past --budget 80")


def test_one_notice_stands_for_a_backtest(lemon, monkeypatch):
    async def finish(journal):
        async with notices.notifying(journal):
            store_backtest(lemon)
            store_dry_run(lemon, "dry", "done")

    monkeypatch.setattr(notices, "_EXIT_SECONDS", 120)
    with listening() as inbox:
        configure(lemon, f"notify = ['{inbox.url}']")
        with Journal(lemon.home) as journal:
            asyncio.run(finish(journal))
    assert inbox.titles == ["Run past is done"]
    assert f"{ACCOUNT}\nCost: $0.82" in inbox.notices[0]["message"]


@pytest.mark.slow
def test_a_side_opens_by_its_id_and_asks_nothing_of_its_reader(lemon):
    store_backtest(lemon)
    for side in SIDES:
        said = lemon("show", side).stdout
        assert "It is a side of the backtest past" in said
        for advice in ("to merge", "Branch ", "To answer", "To go on", "graphlemon resume"):
            assert advice not in said
        with Journal(lemon.home) as journal:
            card = tree.tree(journal, side)["run"]
        assert (card["backtest"], card["needs_you"], card["questions"]) == ("past", False, [])
    assert "It has stopped, and that is its result." in lemon("show", SIDES[3]).stdout
    with Journal(lemon.home) as journal:
        assert "go once it is judged" in changes.changes(journal, SIDES[0])["note"]


@pytest.mark.parametrize(
    ("wish", "instead"),
    [
        (graphlemon.merge, "show"),
        (lambda id: graphlemon.revise(id, "More"), "show"),
        (lambda id: graphlemon.answer(id, {"approved": True}), "show"),
        (lambda id: graphlemon.resume(id, queued=True), "resume"),
        (graphlemon.cancel, "cancel"),
        (lambda id: gc(forget=[id]), "gc --forget"),
        (lambda id: graphlemon.submit(backlog_text="- One\n- Two", after=id), "submit --after"),
        (
            lambda id: graphlemon.submit(graph={"nodes": [{"node_id": "a", "value": 1}]}, after=id),
            "submit --after",
        ),
    ],
)
def test_what_is_for_work_refuses_a_side(lemon, wish, instead):
    store_backtest(lemon)
    for side in SIDES[0], SIDES[2]:
        with pytest.raises(graphlemon.BadInput, match=f"is a side .* graphlemon {instead} past$"):
            wish(side)


def test_completion_offers_a_side_only_to_be_read(lemon):
    store_backtest(lemon)
    assert (offered(lemon, "resume "), len(offered(lemon, "show "))) == (["past"], 1 + len(SIDES))


def test_the_service_takes_up_a_killed_backtest_but_no_side_and_cancel_ends_both(lemon):
    store_backtest(lemon, None)
    with Journal(lemon.home) as journal:
        Dispatcher(journal).adopt_interrupted()
        assert [entry.run_id for entry in journal.queue.entries()] == ["past"]
    graphlemon.cancel("past")
    states = [status(lemon, id) for id in SIDES]
    assert states == ["done", "done", "waiting", "waiting", "cancelled"]


def add_private_repositories(lemon):
    """As a kill leaves them: the backtest's own, and a side's with work that is nowhere else."""
    lemon.repository({"a.txt": "a"})

    async def make():
        users, head = Repository(lemon.folder), lemon.git("rev-parse", "HEAD")
        for name in ("past", SIDES[0]):
            _, source = await private_source(lemon.home, users, "past", name, head)
            for store in Store(source.mirror), await Store(source.mirror).sealed(name):
                await store.pin(head, f"{name}/coder")

    asyncio.run(make())


def swept(lemon, **options):
    """Gives the count of private repositories and stores that are left, and the runs."""
    kept = gc(**options).kept
    assert not any("fetch" in (item.advice or "") or item.name in SIDES for item in kept)
    places = "stores/*", "sealed/*", "runs/past/repositories/*"
    with Journal(lemon.home) as journal:
        runs = {run.id for run in journal.runs()}
        assert journal.backtests.by_side().keys() == runs - {"past"}
    return sum(len([*lemon.home.glob(place)]) for place in places), runs


@pytest.mark.parametrize(
    ("state", "at_once", "when_old", "lasts"),
    [
        ("done", 0, 0, False),
        ("cancelled", 6, 0, False),
        ("waiting", 6, 6, True),
        (None, 6, 6, True),
    ],
)
def test_sides_and_stores_go_with_their_backtest(lemon, state, at_once, when_old, lasts):
    store_backtest(lemon, state)
    add_private_repositories(lemon)
    write_files(run_folder(lemon.home, SIDES[2]), {"logs/log": "Old."})
    (page := page_path(lemon.home, "past")).write_text("The page")
    every = {"past", *SIDES}
    assert swept(lemon, dry_run=True, forget=["past"]) == (6, every)
    assert swept(lemon) == (at_once, every)

    backdate(lemon, 20)
    assert swept(lemon) == (when_old, every)
    assert not [*lemon.home.glob("runs/*/logs")]
    assert page.exists()
    view = graphlemon.show("past")
    assert (len(view.result["attempts"]), view.cost_usd) == (4, COST)
    if state == "cancelled":
        with pytest.raises(graphlemon.BadInput, match="only the summary"):
            graphlemon.resume("past")

    backdate(lemon, 400)
    assert swept(lemon) == ((6, every) if lasts else (0, set()))
    assert swept(lemon, forget=["past"] * lasts) == (0, set())
    assert not [*lemon.home.glob("runs/*")]


def test_the_stores_of_a_backtest_that_the_journal_lacks_go_after_a_day(lemon):
    add_private_repositories(lemon)
    assert swept(lemon, older_than=0) == (6, set())
    age(run_folder(lemon.home, "past"), days=2)
    assert swept(lemon) == (0, set())


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_under_the_service_a_backtest_gives_up_its_place_to_wait_out_a_usage_limit(lemon):
    history(lemon, settings={"test": QUICK_TEST})
    configure(lemon, "max_tasks = 1")
    limited = {"*": [{"error": 429, "resets_in": 3600}]}
    runs = {"1-factory": limited, "1-plain": limited}
    assert backtest(lemon, runs, "--cases", 1, "--budget", 0).code == 3
    graphlemon.resume("b", queued=True, budget=40)
    submit_nodes(lemon, "free", {"node_id": "a", "value": 1})
    with service(lemon), Journal(lemon.home) as journal:
        reaches(lemon, "free", "done")
        (item,) = morning_report(journal).sections["parked"][1:]
        assert [entry.run_id for entry in journal.queue.entries()] == ["b"]
    assert (item.id, item.detail) == ("b", "A usage limit holds its agents.\nCases done: 0 of 1.")
    assert len(lemon.requests()) == 1
    assert "judge-plain" in lemon("draw", "b").stdout
