"""Commit statuses, check runs and the logs of Actions on GitHub."""

from datetime import datetime

from pydantic import BaseModel

from graphlemon.forge.checks import Check, State, if_allowed, summary_of, warn_once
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

    @property
    def is_of_actions(self) -> bool:
        return self.app is not None and self.app.slug == _ACTIONS


class _WorkflowRun(BaseModel):
    id: int
    workflow_id: int
    event: str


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
            source="actions" if one.is_of_actions else "check_run",
            id=one.id,
            at=one.completed_at,
        )
        for one in await _latest_jobs(rest, name, commit)
        if (state := _STATES.get(one.conclusion or one.status))
    ]


async def log_of(rest: Rest, name: str, check: Check) -> str:
    path = f"/repos/{name}"
    if check.source == "status":
        return check.summary
    if check.source == "actions":
        if log := await rest.tail(f"{path}/actions/jobs/{check.id}/logs"):
            return log
        warn_once(f"A log of Actions on {name} could not be read. The token may lack that right.")
    reading = rest.get(f"{path}/check-runs/{check.id}/annotations", per_page=50)
    notes = each(_Annotation, await if_allowed(reading, f"the check runs of {name}"))
    lines = (summary_of(f"{one.path}:{one.start_line}: {one.message}") for one in notes)
    return "\n".join(filter(None, (check.summary, *lines)))


async def _latest_jobs(rest: Rest, name: str, commit: str) -> list[_Job]:
    path = f"/repos/{name}/commits/{commit}/check-runs"
    reading = rest.pages(path, "check_runs", per_page=100)
    listed = await if_allowed(reading, f"the check runs of {name}, so only Actions is looked at")
    found = sorted(each(_Job, listed), key=lambda one: one.id)
    latest = list({(one.is_of_actions, one.name): one for one in found}.values())
    if listed is not None and len(latest) == len(found):
        return latest
    # Only Actions knows whether two jobs of one name are two jobs, or one that ran again.
    jobs = await if_allowed(_jobs_of_actions(rest, name, commit), f"the Actions of {name}") or []
    names = {one.name for one in jobs}
    return jobs + [one for one in latest if not (one.is_of_actions and one.name in names)]


async def _jobs_of_actions(rest: Rest, name: str, commit: str) -> list[_Job]:
    path = f"/repos/{name}/actions/runs"
    listed = await rest.pages(path, "workflow_runs", head_sha=commit, per_page=100)
    runs = sorted(each(_WorkflowRun, listed), key=lambda one: one.id)
    jobs = []
    for run in {(one.workflow_id, one.event): one for one in runs}.values():
        jobs += each(_Job, await rest.pages(f"{path}/{run.id}/jobs", "jobs", per_page=100))
    return jobs
