"""Which branches a merge takes. Naming one vouches for it, and for nothing that it contains."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graphlemon.errors import BadInput
from graphlemon.factory.merging.records import Left
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.status.backlogs import progress
from graphlemon.status.branches import Branch
from graphlemon.status.delivered_work import revised_by
from graphlemon.status.deliveries import last_revision
from graphlemon.text import listed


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
    open_requests: Mapping[str, str],
    *,
    ready: bool,
) -> Selection:
    """Keeps the order of `branches`. `open_requests` has the URL of each open pull request."""
    found, by_id = Selection(left=[*asked.left] if asked else []), {x.id: x for x in branches}
    wanted = {one.id: False for one in branches if one.waits}
    if asked:
        runs = ((one.id, run.id) for one in branches for run in one.runs)
        wanted = {id: asked.runs[run] for id, run in runs if run in asked.runs}
    taken = set[str]()
    for one in (by_id[id] for id in wanted):
        under = [by_id[id] for id in one.contains]
        if one.merged:
            found.notes.append(f"{one.id} is in {one.into} already.")
        elif why := _obstacle(one, open_requests) or (ready and _why_not_ready(one)):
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


def _obstacle(one: Branch, open_requests: Mapping[str, str]) -> str | None:
    if urls := [open_requests[id] for id in (one.id, *one.contains) if id in open_requests]:
        whose = "It has" if one.id in open_requests else "A branch that it contains has"
        return f"{whose} an open pull request, so merge it on the forge: {urls[0]}"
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
