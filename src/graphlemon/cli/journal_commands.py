"""The commands that read the journal."""

import codecs
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from graphlemon.cli.output import json_option, show, show_either, show_json, table, tell
from graphlemon.errors import BadInput, did_you_mean
from graphlemon.paths import is_within
from graphlemon.text import first_line

if TYPE_CHECKING:
    from graphlemon.journal import Event, Journal

_POLL_SECONDS = 0.2

follow_option = click.option("--follow", is_flag=True, help="Go on until the run stops.")


@click.command()
@json_option
def ls(as_json: bool) -> None:
    """List the runs, the newest first."""
    from graphlemon.factory.concerns import words
    from graphlemon.journal import Status
    from graphlemon.status.backtests.account import in_brief
    from graphlemon.status.listing import listed_rows
    from graphlemon.status.views import first_concerns, readiness_of

    with open_journal() as journal:
        runs, costs = journal.runs_with(*Status), journal.browsing.costs()
        # The table needs no more of an ended run than its title, which was hidden when saved.
        wanted = [run for run in runs if as_json or run.ended_at is None]
        listed = list(listed_rows(journal, wanted, costs, outcomes=as_json))
    if as_json:
        show_json(listed)
    elif not runs:
        tell("There are no runs yet. Try: graphlemon demo")
    else:
        by_id = {run.id: row for run, row in zip(wanted, listed, strict=True)}
        rows: list[tuple[str, ...]] = [("ID", "STATUS", "STARTED", "COST", "TITLE")]
        for run in runs:
            started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created_at))
            cost = "scripted" if run.scripted else f"${costs.get(run.id, 0):.2f}"
            row = by_id.get(run.id, {"title": run.title})
            readiness, concerns = readiness_of(run)
            notes = first_concerns(concerns, 1, 80) or [first_line(row.get("obstacle") or "", 100)]
            if run.kind == "backtest":
                notes = [notes[0] or in_brief(run)]
            title = ": ".join(filter(None, [words(readiness), row["title"]]))
            title += f"  [{notes[0]}]" * bool(notes[0])
            rows.append((run.id, run.status, started, cost, title))
        show(table(rows))


@click.command("show")
@click.argument("id")
@click.option("--nodes", is_flag=True, help="List its nodes too, and give a task's report in full.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the run as one page, to share.",
)
@follow_option
@json_option
def show_run(id: str, nodes: bool, html: Path | None, follow: bool, as_json: bool) -> None:
    """Show a run: a task's report, a backlog's tasks, or a graph's nodes and result."""
    from graphlemon.cli.outcome_lines import outcome_in_words
    from graphlemon.cli.progress import showing_progress
    from graphlemon.cli.summary import node_table, show_summary
    from graphlemon.status.listing import shown

    with open_journal() as journal:
        if follow and journal.run(id).kind == "backlog":
            _follow_tasks(journal, id)
        elif follow:
            with showing_progress() as progress:
                for event in _events(journal, id, follow=True):
                    progress.show(event)
        view = shown(journal, id)
        if html:
            from graphlemon.web.html_export import write_shared_page

            write_shared_page(journal, id, html)
            tell(f"Wrote {html}. It holds the run's prompts, logs and diffs.")
    if as_json:
        show_json(view.as_json())
        return
    if nodes or not (follow or view.kind in ("task", "backlog", "backtest")):
        show(node_table(view) + "\n")
    show_summary(view, in_full=nodes, outcome=outcome_in_words(view) if view.outcome else "")


@click.command()
@click.argument("id")
@follow_option
@json_option
def events(id: str, follow: bool, as_json: bool) -> None:
    """List what happened in a run, in order."""
    from graphlemon.status.views import view_event

    with open_journal() as journal:
        if as_json:
            show_json([view_event(event) for event in _events(journal, id, follow)])
            return
        for event in _events(journal, id, follow):
            data, at = event.data or {}, time.strftime("%H:%M:%S", time.localtime(event.at))
            reason = first_line(data.get("error") or data.get("move") or "", 160)
            reason = "the model is scripted" if data.get("scripted") else reason
            show(f"{event.seq:>6}  {at}  {event.type:<16}  {event.path or ''}  {reason}".rstrip())


@click.command()
@click.argument("id")
@click.argument("path", required=False)
@follow_option
@json_option
def logs(id: str, path: str | None, follow: bool, as_json: bool) -> None:
    """Print what the commands and agents at or under PATH said and did."""
    with open_journal() as journal:
        if journal.run(id).scripted:
            tell("The model of this run is scripted.")
        if journal.history.is_trimmed(id):
            tell("Retention has deleted this run's logs. `keep_days` says how long they stay.")
        pieces = _log_pieces(journal, id, path, follow)
        if as_json:
            texts: dict[tuple[str, int], str] = {}
            for source, text in pieces:
                texts[source] = texts.get(source, "") + text
            show_json([{"path": p, "attempt": n, "text": text} for (p, n), text in texts.items()])
            return
        last, ended = None, True
        for source, text in pieces:
            if source != last:
                show(("" if ended else "\n") + f"== {source[0]} (attempt {source[1]})")
            last, ended = source, text.endswith("\n")
            show(text, end="")


@click.command()
@click.option(
    "--since",
    default="24h",
    metavar="WHEN",
    help="As in 12h, 2d, 2026-03-01 or '2026-03-01 18:00' (default 24h).",
)
@json_option
def report(since: str, as_json: bool) -> None:
    """Say what is merged, what waits to be merged or for you, what failed, and the cost."""
    from graphlemon.cli.morning_lines import morning_lines
    from graphlemon.status.morning_report import morning_report

    with open_journal() as journal:
        found = morning_report(journal, since)
    show_either(as_json, found.as_json(), "\n".join(morning_lines(found)))


def open_journal() -> "Journal":
    from graphlemon.journal import Journal
    from graphlemon.settings import home_folder

    return Journal(home_folder())


def _looks(journal: "Journal", id: str, follow: bool) -> Iterator[None]:
    """Yields once, or until the run has stopped and once more."""
    while _goes_on(journal, id) and follow:
        yield
        time.sleep(_POLL_SECONDS)
    yield


def _goes_on(journal: "Journal", id: str) -> bool:
    run = journal.run(id)
    if run.in_fleet and run.status == "interrupted":  # Another worker takes what is in the queue.
        return any(entry.run_id == id for entry in journal.queue.entries())
    return run.status in ("running", "queued")


def _follow_tasks(journal: "Journal", id: str) -> None:
    """A backlog's own events would tell of every task again each time that one ends."""
    from graphlemon.cli.backlog_page import news
    from graphlemon.status.backlogs import progress
    from graphlemon.status.run_secrets import secrets_of

    tell(f"Following the tasks of {id}.")
    before, seen = None, None
    for _ in _looks(journal, id, follow=True):
        if seen != (seen := journal.browsing.last_seq()):
            now = secrets_of(journal, id).hide_in(progress(journal, journal.run(id)))
            for line in news(before, now):
                tell(line)
            before = now


def _events(journal: "Journal", id: str, follow: bool) -> Iterator["Event"]:
    from graphlemon.status.run_secrets import secrets_of

    seen = 0
    for _ in _looks(journal, id, follow):
        if found := journal.events(id, after=seen):
            seen = found[-1].seq or seen
            shown = secrets_of(journal, id).hide_in([event.data for event in found])
            yield from (one._replace(data=data) for one, data in zip(found, shown, strict=True))


def _log_pieces(
    journal: "Journal", id: str, path: str | None, follow: bool
) -> Iterator[tuple[tuple[str, int], str]]:
    from graphlemon.jobs.logs import fetched_log
    from graphlemon.jobs.protocol import JobKey
    from graphlemon.status.run_secrets import secrets_of

    new_decoder = codecs.getincrementaldecoder("utf-8")
    read: dict[tuple[str, int], tuple[int, codecs.IncrementalDecoder]] = {}
    found, rows = False, []
    for _ in _looks(journal, id, follow):
        rows = sorted(journal.nodes(id), key=lambda row: row.started_at)
        secrets = secrets_of(journal, id)
        for row in rows:
            if path is not None and not is_within(row.path, path):
                continue
            found, source = True, (row.path, row.attempt)
            if (file := fetched_log(journal, JobKey(id, *source))).exists():
                offset, decoder = read.get(source) or (0, new_decoder("replace"))
                with file.open("rb") as stream:
                    stream.seek(offset)
                    if text := decoder.decode(stream.read()):
                        yield source, secrets.hide(text)
                    read[source] = stream.tell(), decoder
    if path is not None and not found:
        hint = did_you_mean(path, {row.path for row in rows})
        raise BadInput(f"Run {id} has no node '{path}'.{hint} See: graphlemon show {id} --nodes")
