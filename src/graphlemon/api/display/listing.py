"""Runs as the commands `ls` and `show` give them in JSON."""

from collections.abc import Sequence
from dataclasses import replace

from graphlemon.api.views import RunView, summarise, view_run
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.journal.browsing import Selection
from graphlemon.settings import load_home_settings


def shown(journal: Journal, run_id: str) -> RunView:
    obstacles = obstacles_of(journal, [journal.run(run_id)])
    return replace(view_run(journal, run_id), obstacle=obstacles.get(run_id))


def listed(
    journal: Journal, status: str | None, search: str, limit: int, offset: int
) -> tuple[list[Json], int]:
    """A page of runs, the newest first, and how many match in all."""
    if status in (Status.RUNNING, Status.INTERRUPTED):  # Only a run's lock tells these apart.
        either = Selection((Status.RUNNING, status), search)
        runs = journal.runs_called(journal.browsing.ids(either, journal.browsing.count(either)))
        runs = [run for run in runs if run.status == status]
        runs, total = runs[offset : offset + limit], len(runs)
    else:
        which = Selection([status] if status else (), search)
        runs = journal.runs_called(journal.browsing.ids(which, limit, offset))
        total = journal.browsing.count(which)
    costs, obstacles = journal.browsing.costs([run.id for run in runs]), obstacles_of(journal, runs)
    return [listed_row(run, costs.get(run.id, 0), obstacles.get(run.id)) for run in runs], total


def listed_row(run: RunRecord, cost: float, obstacle: str | None) -> Json:
    return without(replace(summarise(run, cost), obstacle=obstacle).as_json(), ["nodes"])


def obstacles_of(journal: Journal, runs: list[RunRecord]) -> dict[str, str | None]:
    if not (unfinished := [run for run in runs if run.ended_at is None]):
        return {}
    from graphlemon.api.standing import Standing  # Slow to import, and seldom needed.

    try:
        standing = Standing(journal, load_home_settings(journal.home))
    except BadInput as error:  # This stops the service too, and must not stop a look at the runs.
        return {run.id: str(error) for run in unfinished if run.status == "queued"}
    return {run.id: standing.obstacle(run) for run in unfinished}


def without(data: Json, keys: Sequence[str]) -> Json:
    return {key: value for key, value in data.items() if key not in keys}
