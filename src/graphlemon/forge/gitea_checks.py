"""Commit statuses and the logs of Actions on Gitea."""

import re
from datetime import datetime

from pydantic import BaseModel

from graphlemon.forge.checks import Check, State, if_allowed, summary_of
from graphlemon.forge.remarks import Account
from graphlemon.forge.rest import Rest
from graphlemon.forge.shapes import Text, each

_STATES: dict[str, State] = {
    "success": "passed",
    "warning": "passed",
    "failure": "failed",
    "error": "failed",
    "pending": "pending",
}
# Actions reports the first as a failure. The second waits for approval, or for a pending job.
_NO_VERDICT = ("Has been cancelled", "Blocked by required conditions")
_JOB_PAGE = re.compile(r"(/actions/runs/[0-9]+)/jobs/[0-9]+\Z")


class _Status(BaseModel):
    id: int
    context: Text
    status: str
    description: Text = ""
    target_url: Text = ""
    creator: Account | None = None
    created_at: datetime | None = None

    @property
    def is_of_actions(self) -> bool:
        return self.creator is None and bool(_JOB_PAGE.search(self.target_url))


class _RunOrJob(BaseModel):
    id: int
    html_url: str


async def checks(rest: Rest, name: str, commit: str) -> list[Check]:
    reading = rest.pages(f"/repos/{name}/commits/{commit}/statuses", sort="highestindex", limit=50)
    statuses = each(_Status, await if_allowed(reading, f"the commit statuses of {name}"))
    latest = {one.context: one for one in sorted(statuses, key=lambda one: one.id)}
    return [
        Check(
            name=one.context,
            state=_STATES[one.status],
            url=one.target_url,
            summary=summary_of(one.description),
            commit=commit,
            source="actions" if one.is_of_actions else "status",
            id=one.id,
            at=one.created_at,
        )
        for one in latest.values()
        if one.status in _STATES and not (one.is_of_actions and one.description in _NO_VERDICT)
    ]


async def log_of(rest: Rest, name: str, check: Check) -> str:
    if not (check.source == "actions" and (page := _JOB_PAGE.search(check.url))):
        return check.summary
    path = f"/repos/{name}/actions"
    # A status numbers its job as the pages do. Only an owner may list runs, to learn their ids.
    reading = rest.pages(f"{path}/runs", "workflow_runs", head_sha=check.commit)
    runs = each(_RunOrJob, await if_allowed(reading, f"the private logs of Actions on {name}"))
    for run in (one for one in runs if one.html_url.endswith(page[1])):
        for job in each(_RunOrJob, await rest.pages(f"{path}/runs/{run.id}/jobs", "jobs")):
            if job.html_url.endswith(page[0]):
                return await rest.tail(f"{path}/jobs/{job.id}/logs") or check.summary
    public = Rest(rest.client, rest.root.removesuffix("/api/v1"))
    return await public.tail(f"/{name}{page[0]}/logs") or check.summary
