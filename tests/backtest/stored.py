"""A backtest and its sides, put straight into a journal."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from backtest.results import result
from finished_tasks import TASK, delivered, rows_of
from graphlemon.factory.reporting.report import report_of
from graphlemon.journal import Failure, Journal, NodeRecord, RunRecord, Status
from graphlemon.runs.driver import conclude
from graphlemon.settings import run_folder

SIDES = ["past-1-factory", "past-1-plain", "past-2-factory", "past-2-plain", "past-3-plain"]
COST = 0.82
"""Three agents of the first side at $0.14, and one of each other at $0.10."""


def store_backtest(lemon, status="done", text="Add up the prices", waits=()):
    """`past` has two cases done. Its sides are done, done, asking, out of budget and killed."""
    found = result(text, factory="S- ", plain="W- ").model_dump(mode="json")
    rows = list(rows_of(delivered(), SIDES[0]))
    question = {"inputs": {"schema": None}, "error": "Which currency?", "status": "waiting"}
    asking = [
        _agent(SIDES[2]),
        NodeRecord(SIDES[2], "person", 1, "ask", "", time.time(), **question),
    ]
    spent = Failure("plain", "the budget of $1 is spent. Resume with a larger --budget.")

    async def store():
        with Journal(lemon.home) as journal:
            spec = {"backtest": {"dry_run": False}}
            _store(journal, lemon, "past", "backtest", spec, status, result=found, waits=waits)
            _side(journal, lemon, 0, "done", rows, result=report_of(TASK, rows).model_dump())
            _side(journal, lemon, 1, "done", [_agent(SIDES[1])], result={"done": True})
            _side(journal, lemon, 2, "waiting", asking, waits=[Failure("person", "Which?")])
            _side(journal, lemon, 3, "waiting", [_agent(SIDES[3])], waits=[spent])
            _side(journal, lemon, 4, None, [_agent(SIDES[4])])

    _in_a_loop_of_its_own(store())


def store_dry_run(lemon, id, status):
    async def store():
        with Journal(lemon.home) as journal:
            found = result(factory="SS").model_dump(mode="json", include={"cases"})
            spec = {"backtest": {"dry_run": True}}
            _store(journal, lemon, id, "backtest", spec, status, result=found, has_agents=False)

    _in_a_loop_of_its_own(store())


def _agent(id):
    return NodeRecord(id, "plain", 1, "agent", "", time.time(), status="done", cost_usd=0.1)


def _side(journal, lemon, number, status, rows, **facts):
    id, kind = SIDES[number], "task" if SIDES[number].endswith("factory") else "graph"
    spec = {"past": {"backtest": "past"}, "task": {"text": TASK} if kind == "task" else None}
    spec["source"] = {"mirror": str(lemon.home / "stores/gone"), "base": "a" * 40}
    facts["repo"] = str(run_folder(lemon.home, "past") / "repositories" / id)
    if status == "done":
        facts |= {"branch": f"graphlemon/{id}", "commit": "b" * 40}
    _store(journal, lemon, id, kind, spec, status, rows, **facts)


def _store(journal, lemon, id, kind, spec, status, rows=(), waits=(), **facts):
    """With no status, it is left as a kill leaves it."""
    facts = {"has_agents": True, "repo": str(lemon.folder)} | facts
    run = RunRecord(id, kind, f"Title of {id}", time.time(), False, **facts)
    spec = spec | {"settings": {"budget": 40}, "folder": str(lemon.folder)}
    with journal.create(run, spec) as owned:
        owned.save_run("run_start")
        for row in rows:
            owned.save(row)
        if status:
            conclude(owned, Status(status), waits=waits)
        owned.flush()


def _in_a_loop_of_its_own(work):
    """The journal's writer needs one, and the caller's may be Playwright's."""
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, work).result()
