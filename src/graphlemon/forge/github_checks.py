"""Commit statuses, check runs and the logs of Actions on GitHub."""

from datetime import datetime

from pydantic import BaseModel

from graphlemon.forge.checks import Check, State, if_allowed, summary_of
from graphlemon.forge.rest import Rest
from graphlemon.forge.shapes import Text, each

_ACTIONS = "github-actions"
# What is missing here gives no verdict: cancelled, skipped, stale, action_required and waiting.
_STATES: dict[str, State] = {
    "success": "passed",
    "neutral": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "pending": "pending",
    "queued": "pending",
    "requested": "pending",
    "in_progress": "pending",
}


class _Status(BaseModel):
    id: int
    context: Text
    state: str
    description: Text = ""
    target_url: Text = ""
    created_at: datetime | None = None


class _Output(BaseModel):
    title: Text = ""
    summary: Text = ""
    text: Text = ""


class _App(BaseModel):
    slug: str = ""


class _Suite(BaseModel):
    id: int


class _Job(BaseModel):
    """A job of Actions is also a check run, with the same id."""

    id: int
    name: Text
    status: str
    conclusion: str | None
    html_url: Text = ""
    completed_at: datetime | None = None
    output: _Output = _Output()
    app: _App | None = _App(slug=_ACTIONS)
    check_suite: _Suite | None = None


class _WorkflowRun(BaseModel):
    id: int
    workflow_id: int
    event: str
    check_suite_id: int = 0


class _Annotation(BaseModel):
    path: Text
    start_line: int
    message: Text = ""


async def checks(rest: Rest, name: str, commit: str) -> list[Check]:
    path = f"/repos/{name}/commits/{commit}/status"
    reading = rest.pages(path, "statuses", per_page=100)
    found = [
        Check(
            name=one.context,
            state=_STATES[one.state],
            url=one.target_url,
            summary=summary_of(one.description),
            commit=commit,
            id=one.id,
            at=one.created_at,
        )
        for one in each(_Status, await if_allowed(reading, f"the commit statuses of {name}"))
        if one.state in _STATES
    ]
    return found + [
        Check(
            name=one.name,
            state=state,
            url=one.html_url,
            summary=summary_of(one.output.title, one.output.summary, one.output.text),
            commit=commit,
            source="actions" if one.app and one.app.slug == _ACTIONS else "check_run",
            id=one.id,
            at=one.completed_at,
        )
        for one in await _latest_jobs(rest, name, commit)
        if (state := _STATES.get(one.conclusion or one.status))
    ]


async def log_of(rest: Rest, name: str, check: Check) -> str:
    path = f"/repos/{name}"
    if check.source == "actions" and (
        log := await rest.tail(f"{path}/actions/jobs/{check.id}/logs")
    ):
        return log
    if check.source == "status":
        return check.summary
    reading = rest.get(f"{path}/check-runs/{check.id}/annotations", per_page=50)
    notes = each(_Annotation, await if_allowed(reading, f"the check runs of {name}"))
    lines = (summary_of(f"{one.path}:{one.start_line}: {one.message}") for one in notes)
    return "\n".join(filter(None, (check.summary, *lines)))


async def _latest_jobs(rest: Rest, name: str, commit: str) -> list[_Job]:
    path = f"/repos/{name}/commits/{commit}/check-runs"
    reading = rest.pages(path, "check_runs", per_page=100)
    listed = await if_allowed(reading, f"the check runs of {name}, so only Actions is looked at")
    if listed is None:
        return await _jobs_of_actions(rest, name, commit)
    jobs = sorted(each(_Job, listed), key=lambda one: one.id)
    # Each run of a workflow is a suite of its own, and only Actions knows which replaces which.
    is_plain = len({one.name for one in jobs}) == len(jobs)
    runs = [] if is_plain else await _workflow_runs(rest, name, commit)
    workflows = {one.check_suite_id: (one.workflow_id, one.event) for one in runs}
    latest = {
        (
            one.app and one.app.slug,
            one.check_suite and workflows.get(one.check_suite.id),
            one.name,
        ): one
        for one in jobs
    }
    return list(latest.values())


async def _jobs_of_actions(rest: Rest, name: str, commit: str) -> list[_Job]:
    runs = sorted(await _workflow_runs(rest, name, commit), key=lambda one: one.id)
    jobs = []
    for run in {(one.workflow_id, one.event): one for one in runs}.values():
        path = f"/repos/{name}/actions/runs/{run.id}/jobs"
        jobs += each(_Job, await rest.pages(path, "jobs", per_page=100))
    return jobs


async def _workflow_runs(rest: Rest, name: str, commit: str) -> list[_WorkflowRun]:
    path = f"/repos/{name}/actions/runs"
    reading = rest.pages(path, "workflow_runs", head_sha=commit, per_page=100)
    return each(_WorkflowRun, await if_allowed(reading, f"the Actions of {name}"))
