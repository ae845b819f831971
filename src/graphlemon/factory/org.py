"""Runs a task through the Org Graph. A resume is this same loop, finding visits already made."""

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from graphlemon import paths
from graphlemon.engine.results import NodeFailed, Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import step
from graphlemon.errors import BadInput
from graphlemon.factory import people
from graphlemon.factory.case import Case
from graphlemon.factory.jury import amended_skills
from graphlemon.factory.reporting.report import report_of
from graphlemon.factory.routes import (
    MOVES,
    Job,
    Move,
    Stage,
    first_move,
    heeding,
    next_move,
    why_a_person,
)
from graphlemon.factory.task import Task
from graphlemon.journal import Failure, NodeRecord, Status
from graphlemon.settings import Settings
from graphlemon.workspace import Identity, Repository, Store

_ONCE = ("scaffold", "baseline", "landing")


async def run_task(
    scope: Scope, task: Task, settings: Settings, repository: Repository, author: Identity
) -> Result:
    assert scope.store is not None
    assert scope.commit is not None
    mirror = Store(Path(scope.store))
    sealed = await mirror.sealed(scope.run.id)
    case = Case(task, settings, repository, author, mirror, sealed, scope.commit)
    move: Move | None = first_move(case)
    while move:
        async with AsyncExitStack() as turn:
            # A task keeps its turn in the queue until it has landed, or has failed a gate there.
            stage = move.stage
            if stage is Stage.LANDING and task.moves_a_branch:
                queue = scope.run.admission.turn(scope.run.journal.run.repo, task.branch)
                await turn.enter_async_context(queue)
            while True:
                scope = await _visit(scope, case, _path(case, move), move.station, move.job)
                move = next_move(case)
                if not (move and move.stage is stage is Stage.LANDING):
                    break
        if move and move.starts_round:
            if why := why_a_person(case, move):
                path, job = paths.in_round("person", case.round), partial(people.hand_over, why=why)
                scope = await _visit(scope, case, path, "person", job)
            move = heeding(case, move)
            case.round += 1
    rows = [row for row in scope.run.journal.rows() if not row.superseded]
    juries = (row for row in rows if row.kind == "jury" and row.status == Status.DONE)
    absent: list[Failure] = [failure for row in juries for failure in row.failures]
    report = scope.run.journal.secrets.hide_in(report_of(task.text, rows))
    return Result(report, case.latest("landing")["commit"], tuple(absent))


def _path(case: Case, move: Move) -> str:
    again = move.stage is Stage.APPROVING and case.in_round("approval", case.round)
    if (move.stage is Stage.LANDING or again) and (passes := len(case.outputs("landing"))):
        return paths.child(paths.item("queue", passes - 1), move.station)
    once = move.station in _ONCE and not case.latest(move.station)
    return move.station if once else paths.in_round(move.station, case.round)


async def _visit(scope: Scope, case: Case, path: str, station: str, job: Job) -> Scope:
    """Makes the visit, or recalls it. Gives the scope of the next, which follows from this one."""
    here = replace(scope.at(path), library=scope.library.amended(amended_skills(case)))
    case.visiting = path

    async def work(row: NodeRecord) -> Result:
        row.inputs = {"station": station, "round": case.round}
        output = await job(here, case)
        if (move := MOVES.get((station, output["verdict"]))) and move.starts_round:
            text = f"{output['verdict']} -> {move.stage}"
            scope.run.journal.note("task_moved", path, move=text, route=move.stage)
        return Result(output, output.get("commit"))

    try:
        result = await step(here, "station", station, work)
    except NodeFailed as stop:
        # Nothing has been spent, so a new run is refused outright rather than left to be resumed.
        if station == "baseline" and not case.history and not scope.run.journal.run.epoch:
            raise BadInput(stop.failures[0].error) from None
        raise
    case.history.append((station, case.round, result.output))
    return here.after(result.stamp)
