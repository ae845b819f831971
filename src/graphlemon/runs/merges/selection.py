"""Which branches a merge takes. Naming one vouches for it, and for nothing that it contains."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from graphlemon.errors import BadInput
from graphlemon.factory.merging.records import Left
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.status.backlogs import progress
from graphlemon.status.branches import Branch
from graphlemon.status.delivered_work import revised_by
from graphlemon.status.deliveries import last_revision
from graphlemon.text import listed

RequestState = Literal["open", "merged", "closed"]

_BECAUSE_OF_A_REQUEST: dict[RequestState, str] = {
    "open": "is open, so merge it on the forge: {url}",
    "merged": "is merged on the forge, so pull: {url}",
    "closed": "was closed. To merge it all the same: graphlemon merge {ids}",
}


@dataclass
class Asked:
    runs: dict[str, bool] = field(default_factory=dict)
    """Runs that delivered a branch, each with whether it was named itself and not as a backlog."""
    left: list[Left] = field(default_factory=list)


@dataclass
class Selection:
    branches: list[Branch] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def asked_for(journal: Journal, named: Sequence[RunRecord]) -> Asked:
    """A backlog stands for its tasks, and a task for its latest delivery."""
    asked = Asked()
    for run in named:
        if run.kind != "backlog":
            asked.runs[_delivery(journal, run)] = True
            continue
        tasks = (progress(journal, run) or {}).get("tasks")
        if not tasks or "id" not in tasks[0]:
            raise BadInput(f"The backlog {run.id} has made no task. See: graphlemon show {run.id}")
        for task in tasks:
            if task["branch"] and task["status"] == Status.DONE:
                asked.runs.setdefault(_delivery(journal, journal.run(task["id"])), False)
            elif task["status"] != Status.DONE:
                asked.left.append(Left(id=task["id"], reason=f"It is {task['status']}."))
    return asked


def _delivery(journal: Journal, run: RunRecord) -> str:
    see = f"See: graphlemon show {run.id}"
    if run.status != Status.DONE:
        raise BadInput(f"Run {run.id} is {run.status}, so it has nothing to merge yet. {see}")
    if run.kind == "task" and (run.branch or revised_by(journal, run.id)):
        return last_revision(journal, run.id).id
    if run.branch is None:
        raise BadInput(f"Run {run.id} delivered no branch, so it has nothing to merge. {see}")
    return run.id


def select(
    branches: Sequence[Branch],
    asked: Asked | None,
    requests: Mapping[str, RequestState],
    *,
    ready: bool,
) -> Selection:
    """Keeps the order of `branches`. `requests` has the state of each one's pull request."""
    found, by_id = Selection(left=[*asked.left] if asked else []), {x.id: x for x in branches}
    wanted = {one.id: False for one in branches if one.waits}
    if asked:
        runs = ((one.id, run.id) for one in branches for run in one.runs)
        wanted = {id: asked.runs[run] for id, run in runs if run in asked.runs}
    # To close a pull request is to refuse its work, until the person names it.
    requests = {id: x for id, x in requests.items() if x != "closed" or ready or not wanted.get(id)}
    taken = set[str]()
    for one in (by_id[id] for id in wanted):
        under = [by_id[id] for id in one.contains]
        if one.merged and one.is_partial and one.tip:
            rest = shlex.join(["git", "merge", one.name])
            found.notes.append(f"You have merged a part of {one.id}. To take the rest: {rest}")
        elif one.merged:
            found.notes.append(f"{one.id} is in {one.into} already.")
        elif why := _obstacle(one, under, requests) or (ready and _why_not_ready(one)):
            if wanted[one.id] and not ready:
                raise BadInput(f"{one.id} cannot be merged. {why}")
            found.left.append(Left(id=one.id, reason=why))
        elif unread := [id for id in one.unread if id not in wanted]:
            command = shlex.join(["graphlemon", "merge", *unread, *wanted])
            raise BadInput(
                f"{one.id} contains {listed(unread)}, which you have not named and which is not "
                f"ready. Read that (graphlemon show {unread[0]}), then name it too: {command}"
            )
        else:
            taken |= {one.id, *(each.id for each in under)}
    found.branches = [one for one in branches if one.id in taken]
    if along := [one.id for one in found.branches if one.id not in wanted]:
        found.notes.append(f"Taken along, as ready and contained in another: {listed(along)}.")
    return found


def _obstacle(
    one: Branch, under: Sequence[Branch], requests: Mapping[str, RequestState]
) -> str | None:
    if held := next((x for x in (one, *under) if x.id in requests), None):
        whose = "Its pull request" if held is one else f"It contains {held.id}, whose pull request"
        why, ids = _BECAUSE_OF_A_REQUEST[requests[held.id]], dict.fromkeys([held.id, one.id])
        return f"{whose} {why.format(url=held.pull_request, ids=shlex.join(ids))}"
    if one.gone:
        restore = shlex.join(["git", "branch", one.name, one.latest.commit or ""])
        return f"Its branch is gone. To put it back: {restore}"
    if one.into is None:
        return "It started from no branch. Check out the one that it is meant for."
    return None


def _why_not_ready(one: Branch) -> str | None:
    if one.set_aside:
        return f"An earlier merge set it aside. To move it on: {one.set_aside.command}"
    if one.readiness != "ready":
        return f"It needs review. Once you have read it: graphlemon merge {one.id}"
    return f"It contains {listed(one.unread)}, which is not ready." if one.unread else None
