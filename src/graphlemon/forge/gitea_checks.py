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
# Actions reports the first as a failure, and the second as pending while it waits for approval.
_NO_VERDICT = ("Has been cancelled",)
_EVENT = re.compile(r" \(\w+\)$")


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
        return self.creator is None or self.creator.id < 0


async def checks(rest: Rest, name: str, commit: str) -> list[Check]:
    reading = rest.pages(f"/repos/{name}/commits/{commit}/statuses", sort="highestindex", limit=50)
    statuses = each(_Status, await if_allowed(reading, f"the commit statuses of {name}"))
    latest = {one.context: one for one in sorted(statuses, key=lambda one: one.id)}
    return [
        Check(
            # Without the event, a job has the same name on a pull request as on its base.
            name=_EVENT.sub("", one.context) if one.is_of_actions else one.context,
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
    return check.summary
