"""One node in full, and a run's documents. Secrets are hidden in both."""

from graphlemon.errors import BadInput
from graphlemon.factory.reporting.report import Report, report_of
from graphlemon.factory.reporting.sections import Telling
from graphlemon.graph.data import Json
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import RULING, Journal, NodeRecord, Status
from graphlemon.journal.browsing import Span
from graphlemon.redaction import Secrets
from graphlemon.settings import home_folder
from graphlemon.status.attempt_logs import activity
from graphlemon.status.backlogs import progress
from graphlemon.status.backtests.account import cases_of
from graphlemon.status.run_secrets import secrets_of
from graphlemon.status.views import outcome_of

_WORDED = ("Caveats", "Mutants", "Not verified", "Left to CI", "Lessons")


class NotFound(BadInput):
    """What was asked for is not in the journal."""


def rows_at(journal: Journal, run_id: str, path: str) -> list[NodeRecord]:
    if rows := journal.browsing.at(run_id, path):
        return rows
    raise NotFound(f"Run {run_id} has no node {path!r:.200} that has started.")


def is_rejected(row: NodeRecord | Span) -> bool:
    """An attempt that did its work has an error only if a check has rejected that work."""
    return row.attempt != RULING and row.status == Status.DONE and row.error is not None


def node(
    journal: Journal, run_id: str, path: str, attempt: int | None, secrets: Secrets | None = None
) -> Json:
    """Gives the node as it is now, or as one of its attempts left it."""
    rows = rows_at(journal, run_id, path)
    attempts = {row.attempt: row for row in rows if row.attempt != RULING}
    if attempt is not None and attempt not in attempts:
        raise NotFound(f"{path} has no attempt {attempt}.")
    tried = attempts.get(attempt or max(attempts, default=0))
    outcome = tried if tried and attempt else outcome_of(rows)
    if tried and tried.superseded and not outcome.superseded:  # It is skipped or blocked by now.
        tried = None
    key = tried and JobKey(run_id, path, tried.attempt)
    prompt, entries = activity(journal, key) if key else (None, [])
    data = {
        "path": path,
        "attempt": tried and tried.attempt,
        "prompt": prompt,
        "inputs": tried.inputs if tried and tried.kind != "station" else None,
        "activity": entries,
        "output": outcome.output,
        "trimmed": outcome.output is None and journal.history.is_trimmed(run_id),
        "error": outcome.error or (tried and tried.error),
        "rejected": bool(tried and is_rejected(tried)),
        "commit": outcome.commit,
        "attempts": list(map(_attempt, attempts.values())),
    }
    return (secrets or secrets_of(journal, run_id)).hide_in(data)


def _attempt(row: NodeRecord) -> Json:
    named = ("attempt", "status", "superseded", "model", "usage", "cost_usd", "error")
    times = {"start": row.started_at, "end": row.ended_at}
    return {name: getattr(row, name) for name in named} | times


def _plan(rows: list[NodeRecord]) -> Json:
    """Reads the Planner's nodes, so that a plan can be shown while it waits for approval."""
    plan: Json = dict.fromkeys(("brd", "prd", "sdd"))
    written = (row for row in rows if row.stamp and row.output)  # Retention drops outputs.
    for row in sorted(written, key=lambda row: row.ended_at or 0):
        station, _, name = row.path.partition("/")
        if station.startswith("planner@") and name in plan:
            plan[name] = row.output
        elif station.startswith("planner@") and name.startswith(":draw") and "/" not in name:
            plan["prd"] = row.output.get("prd") or plan["prd"]  # A small task's is in the drawing.
    return plan


def documents(journal: Journal, run_id: str) -> Json:
    """Gives a task's report and plan, a backlog's tasks, a backtest's cases, or a result."""
    run = journal.run(run_id)
    found = {"result": progress(journal, run) if run.kind == "backlog" else run.result}
    if run.kind == "backtest":
        found = {"cases": cases_of(run)}
    if run.kind == "task":
        rows = [row for row in journal.nodes(run_id) if not row.superseded]
        found = _plan(rows) | {"trimmed": journal.history.is_trimmed(run_id)}
        found["report"] = report_of(journal.spec(run_id)["task"]["text"], rows).model_dump()
    found = secrets_of(journal, run_id).hide_in(found)
    if run.kind == "task":
        # The dashboard words these as the terminal does, with nothing said twice.
        sections = Telling(Report.model_validate(found["report"]), run.scripted).sections()
        found["wording"] = {name: [one.text for one in sections.get(name, [])] for name in _WORDED}
    return found


def task_report(run_id: str) -> Report:
    with Journal(home_folder()) as journal:
        return Report.model_validate(documents(journal, run_id)["report"])
