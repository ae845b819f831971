"""The dashboard's board: the whole home on one page, with a card for each run."""

import time
from collections.abc import Sequence

from graphlemon.graph.data import Json
from graphlemon.journal import ENDED, UNFINISHED, Cause, Journal, RunRecord, Status
from graphlemon.journal.browsing import RunFilter
from graphlemon.redaction import secrets_of_home
from graphlemon.status.backtests import account
from graphlemon.status.listing import without
from graphlemon.status.next_steps import HomeStatus, ReportItem
from graphlemon.status.run_secrets import secrets_in_list
from graphlemon.status.views import is_no_news, iso, summarise
from graphlemon.text import head

_DAY_SECONDS = 24 * 3600
_MOST_OPEN, _MOST_QUEUED, _MOST_FINISHED = 100, 12, 30
_MOST_TROUBLES, _LONGEST_TROUBLE = 3, 3000


def board(journal: Journal) -> Json:
    home, browsing, since = HomeStatus(journal), journal.browsing, time.time() - _DAY_SECONDS
    needy, queued, begun = _open_runs(journal, home)
    failed = RunFilter([Status.FAILED], ended_since=since)
    not_failed = RunFilter([Status.DONE, Status.CANCELLED], ended_since=since)
    # Ended runs are read last, so that a run that ends meanwhile is not missed.
    ids = needy[:_MOST_OPEN] + queued[:_MOST_QUEUED] + begun[:_MOST_OPEN]
    ids += browsing.ids(failed, _MOST_FINISHED) + browsing.ids(not_failed, _MOST_FINISHED)
    found = {one["id"]: one for one in cards(journal, journal.runs_called(ids), home)}
    every = [found[id] for id in dict.fromkeys(ids) if id in found]
    return {
        "counts": {
            "all": browsing.count(RunFilter()),
            "landed": browsing.count(RunFilter([Status.DONE], ended_since=since)),
            "failed": browsing.count(failed),
            "finished": browsing.count(RunFilter(ENDED, ended_since=since)),
            "needs_you": len(needy),
            "queued": len(queued),
            "at_work": len(queued) + len(begun),
        },
        "readiness": {
            name: browsing.count(RunFilter([Status.DONE], ended_since=since, readiness=name))
            for name in ("needs_review", "nothing_to_do")
        },
        "spending": {
            "today_usd": home.spent_today(scripted=False),
            "scripted_usd": home.spent_today(scripted=True),
            "daily_budget_usd": home.settings.daily_budget,
        },
        "paused": home.paused,
        "notices": _notices(journal, home),
        "needs_you": [one for one in every if one["needs_you"]],
        "at_work": [one for one in every if not (one["ended_at"] or one["needs_you"])],
        "finished": [one for one in every if one["ended_at"]],
    }


def _open_runs(journal: Journal, home: HomeStatus) -> tuple[list[str], list[str], list[str]]:
    """Gives the ids of the runs that need a person, of other queued ones, and of the rest."""
    answered = {entry.run_id for entry in journal.queue.entries() if entry.answered}
    needy, queued, begun = [], [], []
    for run in journal.runs_with(Status.QUEUED, *UNFINISHED):
        if is_no_news(journal, run, tending=()):
            continue
        # This is the usual case, and needs no query for each run.
        stopped = run.status == Status.WAITING and not (run.parked or run.id in answered)
        if (stopped and run.kind != "backlog") or home.of(run)[0].section == "needs_you":
            needy.append(run.id)
        elif run.status == Status.QUEUED:
            queued.append(run.id)
        else:
            begun.append(run)
    begun.sort(key=lambda run: run.status != Status.RUNNING)
    queued.sort(key=lambda id: home.queue_positions.get(id, 0))
    return needy, queued, [run.id for run in begun]


def _notices(journal: Journal, home: HomeStatus) -> list[Json]:
    found = [(item.title, item.detail, item.until) for item in home.troubles()]
    limits = [hold.until for hold in journal.holds.all() if hold.cause == Cause.LIMIT]
    if (until := max(limits, default=0)) > time.time():
        found.append(("A usage limit is in force", "Agents go on when it resets.", iso(until)))
    return [{"title": title, "reason": reason, "until": until} for title, reason, until in found]


def cards(journal: Journal, runs: Sequence[RunRecord], home: HomeStatus) -> list[Json]:
    costs = journal.browsing.costs([run.id for run in runs])
    of_home = secrets_of_home(journal.home)
    made = {run.id: _card(journal, run, home.of(run), costs.get(run.id, 0)) for run in runs}
    return [secrets_in_list(journal, id, of_home).hide_in(one) for id, one in made.items()]


def _card(journal: Journal, run: RunRecord, items: list[ReportItem], cost: float) -> Json:
    first, running = items[0], run.status == Status.RUNNING
    needs = {one: _question(journal, run, one) for one in items if one.section == "needs_you"}
    waits = [(item.path or "", item.detail) for item, question in needs.items() if not question]
    visit = (run.kind == "task" and journal.browsing.station(run.id)) or {}
    own = without(vars(summarise(run, cost)), ["nodes", "result", "failures", "waiting"])
    return own | {
        "backtest": journal.backtests.of(run.id),
        "progress": account.in_brief(run) if run.kind == "backtest" else None,
        "station": visit.get("station"),
        "round": visit.get("round"),
        "doing": journal.browsing.running(run.id, 3) if running else [],
        "needs_you": first.section == "needs_you",
        "questions": list(filter(None, needs.values())),
        "waits": _troubles(waits),
        "failures": _troubles(run.failures),
        "failure_count": len(run.failures),
        "reason": first.detail if first.section in ("parked", "queued") else None,
        "until": first.until,
        "summary": head(first.detail, 300) if run.ended_at else None,
        "pull_request": first.pull_request,
        "readiness": first.readiness,
        "concerns": list(first.concerns[:1]),
        "concern_count": len(first.concerns),
    }


def _troubles(found: Sequence[tuple[str, str]]) -> list[Json]:
    first = found[:_MOST_TROUBLES]
    return [{"path": path, "text": head(text, _LONGEST_TROUBLE)} for path, text in first]


def _question(journal: Journal, run: RunRecord, item: ReportItem) -> Json:
    """Gives None if the item is no question, or is being asked on the run's own terminal."""
    rows = journal.browsing.at(run.id, item.path) if item.path else []
    if not (rows and (row := rows[-1]).kind == "ask" and row.inputs):
        return None
    if row.status == run.status == Status.RUNNING:
        return None
    guide = row.inputs.get("guide", "")
    question = item.detail.removesuffix(f"\n\n{guide}")
    return {"path": row.path, "question": question, "guide": guide, "schema": row.inputs["schema"]}
