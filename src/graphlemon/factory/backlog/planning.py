"""The Planner makes tasks of a backlog's parts."""

from graphlemon.engine.scope import Scope
from graphlemon.factory.backlog.backlog import Backlog
from graphlemon.factory.backlog.plan import BacklogPlan, PlannedTask


async def plan(scope: Scope, backlog: Backlog) -> BacklogPlan:
    parts = backlog.contents.parts
    tasks = [PlannedTask(title=one.title or one.text, text=one.text, after=[]) for one in parts]
    return BacklogPlan(tasks=tasks, left_out=backlog.contents.left_out)
