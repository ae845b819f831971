"""The JSON of the commands `ls`, `show` and `events`, with secrets hidden."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.journal import Event, Journal, RunRecord, Status
from graphlemon.journal.browsing import RunFilter
from graphlemon.redaction import secrets_of_home
from graphlemon.status import views
from graphlemon.status.looks import look_now, looked_at
from graphlemon.status.next_steps import HomeStatus
from graphlemon.status.run_secrets import hidden, secrets_in_list, secrets_of
from graphlemon.status.views import RunView


def shown(journal: Journal, run_id: str) -> RunView:
    obstacles = _obstacles_of(journal, [journal.run(run_id)])
    view = replace(look_now(journal, run_id), obstacle=obstacles.get(run_id))
    return hidden(view, secrets_of(journal, run_id))


def shown_events(journal: Journal, events: Sequence[Event]) -> list[Json]:
    of_home, ids = secrets_of_home(journal.home), {event.run_id for event in events}
    secrets = {id: secrets_in_list(journal, id, of_home) for id in filter(journal.has, ids)}
    return [secrets.get(one.run_id, of_home).hide_in(views.view_event(one)) for one in events]


def listed(
    journal: Journal,
    status: str | None,
    search: str,
    limit: int,
    offset: int,
    *,
    outcomes: bool = False,
) -> tuple[list[Json], int]:
    """Gives a page of runs, the newest first, and how many match in all."""
    if status in (Status.RUNNING, Status.INTERRUPTED):  # Only a run's lock tells these apart.
        either = RunFilter((Status.RUNNING, status), search)
        runs = journal.runs_called(journal.browsing.ids(either, journal.browsing.count(either)))
        runs = [run for run in runs if run.status == status]
        runs, total = runs[offset : offset + limit], len(runs)
    else:
        which = RunFilter([status] if status else (), search)
        runs = journal.runs_called(journal.browsing.ids(which, limit, offset))
        total = journal.browsing.count(which)
    costs = journal.browsing.costs([run.id for run in runs])
    return list(listed_rows(journal, runs, costs, outcomes=outcomes)), total


def listed_rows(
    journal: Journal, runs: list[RunRecord], costs: dict[str, float], *, outcomes: bool = False
) -> Iterator[Json]:
    """The dashboard asks too often to wait for git, and shows no outcomes."""
    of_home, obstacles = secrets_of_home(journal.home), _obstacles_of(journal, runs)
    found = [views.summarise(run, costs.get(run.id, 0)) for run in runs]
    for view in looked_at(journal, found, ask_forge=False) if outcomes else found:
        row = without(view.as_json(), ["nodes"]) | {"obstacle": obstacles.get(view.id)}
        if view.kind == "backtest":  # Its result holds every diff, and `show` gives that.
            row["result"] = None
        yield secrets_in_list(journal, view.id, of_home).hide_in(row)


def brief_row(row: Json) -> Json:
    """What the dashboard's list shows of a listed run."""
    readiness, concerns = views.readiness_of(RunView(**row))
    gravest = {"readiness": readiness, "concerns": concerns[:1], "concern_count": len(concerns)}
    return without(row, ["result", "failures", "waiting"]) | gravest


def _obstacles_of(journal: Journal, runs: list[RunRecord]) -> dict[str, str | None]:
    if not (unfinished := [run for run in runs if run.ended_at is None]):
        return {}
    try:
        home = HomeStatus(journal)
    except BadInput as error:  # This stops the service too, and must not stop a look at the runs.
        return {run.id: str(error) for run in unfinished if run.status == "queued"}
    return {run.id: home.obstacle(run) for run in unfinished}


def without(data: Mapping[str, Json], keys: Sequence[str]) -> dict[str, Json]:
    return {key: value for key, value in data.items() if key not in keys}
