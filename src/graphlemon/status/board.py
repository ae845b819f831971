"""The whole home at a glance, and the card that stands for a run in it."""

import time
from collections.abc import Sequence

from graphlemon.graph.data import Json
from graphlemon.journal import ENDED, UNFINISHED, Cause, Journal, RunRecord, Status
from graphlemon.journal.browsing import RunFilter
from graphlemon.redaction import secrets_of_home
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status.listing import without
from graphlemon.status.next_steps import HomeStatus, Item
from graphlemon.status.run_secrets import secrets_in_list
from graphlemon.status.views import iso, summarise
from graphlemon.text import head

_DAY_SECONDS = 24 * 3600
_MOST_OPEN, _MOST_QUEUED, _MOST_FINISHED = 100, 12, 30
_MOST_TROUBLES, _LONGEST_TROUBLE = 3, 3000


def board(journal: Journal) -> Json:
    settings, since = load_home_settings(journal.home), time.time() - _DAY_SECONDS
    standing, browsing = HomeStatus(journal, settings), journal.browsing
    needy, queued, begun = _open_runs(journal, standing)
    # The ended are read last, so that a run that ends meanwhile is not missed.
    ids = [
        *needy[:_MOST_OPEN],
        *queued[:_MOST_QUEUED],
        *begun[:_MOST_OPEN],
        *browsing.ids(RunFilter([Status.FAILED], ended_since=since), _MOST_FINISHED),
        *browsing.ids(
            RunFilter([Status.DONE, Status.CANCELLED], ended_since=since), _MOST_FINISHED
        ),
    ]
    found = {one["id"]: one for one in cards(journal, journal.runs_called(ids), standing)}
    every = [found[id] for id in dict.fromkeys(ids) if id in found]
    return {
        "counts": {
            "all": browsing.count(RunFilter()),
            "landed": browsing.count(RunFilter([Status.DONE], ended_since=since)),
            "failed": browsing.count(RunFilter([Status.FAILED], ended_since=since)),
            "finished": browsing.count(RunFilter(ENDED, ended_since=since)),
            "needs_you": len(needy),
            "queued": len(queued),
            "at_work": len(queued) + len(begun),
        },
        "spending": {
            "today_usd": standing.spent_today[False],
            "scripted_usd": standing.spent_today[True],
            "daily_budget_usd": settings.daily_budget,
        },
        "paused": standing.paused,
        "notices": _notices(journal, standing),
        "needs_you": [one for one in every if one["needs_you"]],
        "at_work": [one for one in every if not (one["ended_at"] or one["needs_you"])],
        "finished": [one for one in every if one["ended_at"]],
    }


def _open_runs(journal: Journal, standing: HomeStatus) -> tuple[list[str], list[str], list[str]]:
    """The ids of all that need a person, of the other queued ones in turn, and of the rest."""
    answered = {entry.run_id for entry in journal.queue.entries() if entry.answered}
    needy, queued, begun = [], [], []
    for run in journal.runs_with(Status.QUEUED, *UNFINISHED):
        # The usual case, which is told without a query for each run.
        stopped = run.status == Status.WAITING and not (run.parked or run.id in answered)
        if stopped or standing.of(run)[0].section == "needs_you":
            needy.append(run.id)
        elif run.status == Status.QUEUED:
            queued.append(run.id)
        else:
            begun.append(run)
    begun.sort(key=lambda run: run.status != Status.RUNNING)
    queued.sort(key=lambda id: standing.places.get(id, 0))
    return needy, queued, [run.id for run in begun]


def _notices(journal: Journal, standing: HomeStatus) -> list[Json]:
    found = [(item.title, item.detail, item.until) for item in standing.troubles()]
    limits = [hold.until for hold in journal.holds.all() if hold.cause == Cause.LIMIT]
    if (until := max(limits, default=0)) > time.time():
        found.append(("A usage limit is in force", "Agents go on when it resets.", iso(until)))
    return [{"title": title, "reason": reason, "until": until} for title, reason, until in found]


def card(journal: Journal, run: RunRecord, settings: HomeSettings) -> Json:
    return cards(journal, [run], HomeStatus(journal, settings))[0]


def cards(journal: Journal, runs: Sequence[RunRecord], standing: HomeStatus) -> list[Json]:
    costs = journal.browsing.costs([run.id for run in runs])
    of_home = secrets_of_home(journal.home)
    made = {run.id: _card(journal, run, standing.of(run), costs.get(run.id, 0)) for run in runs}
    return [secrets_in_list(journal, id, of_home).hide_in(one) for id, one in made.items()]


def _card(journal: Journal, run: RunRecord, items: list[Item], cost: float) -> Json:
    first, running = items[0], run.status == Status.RUNNING
    questions, waits = [], []
    for item in items:
        if item.section == "needs_you":
            if question := _question(journal, run, item):
                questions.append(question)
            else:
                waits.append((item.path or "", item.detail))
    visit = (run.kind == "task" and journal.browsing.station(run.id)) or {}
    own = without(vars(summarise(run, cost)), ["nodes", "result", "failures", "waiting"])
    return own | {
        "station": visit.get("station"),
        "round": visit.get("round"),
        "doing": journal.browsing.running(run.id, 3) if running else [],
        "needs_you": first.section == "needs_you",
        "questions": questions,
        "waits": _troubles(waits),
        "failures": _troubles(run.failures),
        "failure_count": len(run.failures),
        "reason": first.detail if first.section in ("parked", "queued") else None,
        "until": first.until,
        "summary": head(first.detail, 300) if run.ended_at else None,
        "pull_request": first.pull_request,
    }


def _troubles(found: Sequence[tuple[str, str]]) -> list[Json]:
    first = found[:_MOST_TROUBLES]
    return [{"path": path, "text": head(text, _LONGEST_TROUBLE)} for path, text in first]


def _question(journal: Journal, run: RunRecord, item: Item) -> Json:
    """The item as a question, unless it is none, or is being asked on the run's own terminal."""
    rows = journal.browsing.at(run.id, item.path) if item.path else []
    if not (rows and (row := rows[-1]).kind == "ask" and row.inputs):
        return None
    if row.status == run.status == Status.RUNNING:
        return None
    return {"path": row.path, "question": item.detail, "schema": row.inputs["schema"]}
