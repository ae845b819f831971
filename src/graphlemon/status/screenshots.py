"""The pictures of a run's demonstrations."""

from contextlib import suppress
from pathlib import PurePath

from graphlemon.factory.demonstrations.reading import reports_in
from graphlemon.factory.demonstrations.screenshots import NAME, keep, screenshots_folder
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import Journal
from graphlemon.status.details import NotFound


def screenshot(journal: Journal, run_id: str, name: str) -> bytes:
    """`name` is the last part of a `Seen.screenshot`."""
    folder = screenshots_folder(journal.home, run_id)
    if NAME.fullmatch(name):
        if not (folder / name).exists():
            _fetch(journal, run_id, name)
        with suppress(FileNotFoundError):
            return (folder / name).read_bytes()
    raise NotFound(f"Run {run_id} has no screenshot {name!r:.100}.")


def _fetch(journal: Journal, run_id: str, name: str) -> None:
    """In a fleet, another machine may have steered the run. The job's outcome has the picture."""
    for row in journal.nodes(run_id):
        path = row.output.get("screenshot") if isinstance(row.output, dict) else None
        if row.kind == "run" and isinstance(path, str) and PurePath(path).name == name:
            key = JobKey(run_id, row.path, row.attempt)
            if (job := journal.fleet_jobs.find(run_id=run_id, key=str(key))) and job.outcome:
                encoded = reports_in(job.outcome["output"]).get("screenshot", "")
                keep(encoded, screenshots_folder(journal.home, run_id))
