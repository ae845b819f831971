"""Runs a task through the Org Graph. A resume is this same loop, finding visits already made."""

from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from graphlemon.engine.parallel import beside
from graphlemon.engine.results import NodeFailed, Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import step
from graphlemon.errors import BadInput
from graphlemon.factory.delivery import carrying, landing, merge_queue
from graphlemon.factory.history import History, Visit
from graphlemon.factory.lessons.advice import advised
from graphlemon.factory.outputs import OUTPUTS, Landed, Output
from graphlemon.factory.reporting.report import report_of
from graphlemon.factory.routes import Action, Move, Stage, new_round_after, path_of, route
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations import (
    baseline,
    coder,
    jury,
    learning,
    person,
    planner,
    reproducing,
    scaffold,
    validator,
)
from graphlemon.factory.stations.wiring import FUNCTIONS
from graphlemon.factory.task import Task
from graphlemon.journal import NodeRecord, Status
from graphlemon.settings import Settings
from graphlemon.workspace import Identity, Repository, Store

_SideWork = Callable[[TaskScope], Coroutine[None, None, None]]

_ACTIONS: dict[Action, Callable[[TaskScope], Awaitable[Output]]] = {
    "scaffold": scaffold.create,
    "learn": learning.learn,
    "reproduce": reproducing.reproduce,
    "measure": baseline.measure,
    "measure_again": baseline.measure_again,
    "plan": planner.plan,
    "replan": planner.replan,
    "finish_plan": planner.finish,
    "apply_notes": planner.apply_notes,
    "mend_benchmark": planner.mend_benchmark,
    "build": coder.build,
    "fix": partial(coder.work_alone, name="fixer"),
    "validate": validator.validate,
    "validate_again": validator.validate_again,
    "judge": jury.judge,
    "amend": jury.amend,
    "ask_approval": person.approve_merge,
    "land": landing.land,
    "leave_branch": landing.leave_branch,
    "merge": merge_queue.merge,
    "recall": carrying.recall,
}


async def run_task(
    root: Scope,
    task: Task,
    settings: Settings,
    repository: Repository,
    author: Identity,
    beside_baseline: _SideWork,
) -> Result:
    """Gives the report, and any delivered commit. The run's record gets its branch."""
    assert root.store is not None
    assert root.commit is not None
    mirror, journal = Store(Path(root.store)), root.run.journal
    scope = TaskScope(
        **vars(root),
        task=task,
        settings=settings,
        repository=repository,
        author=author,
        mirror=mirror,
        sealed=await mirror.sealed(root.run.id),
        start=root.commit,
        functions=FUNCTIONS,
        history=History(),
    )
    has_tests = bool(scope.commands.test or task.only) or await baseline.may_find_tests(scope)
    has_tests = has_tests and not task.unborn
    async with AsyncExitStack() as turn:
        has_turn = False
        while move := route(
            scope.history,
            has_tests=has_tests,
            land=task.land,
            carries=task.carries is not None,
            is_red=scope.red_ci is not None,
        ):
            if task.only and move.action not in ("measure", task.only):
                return Result(None, None)
            # A task keeps its turn in the queue until it has landed, or has failed a gate there.
            had_turn, has_turn = has_turn, move.stage is Stage.LANDING and task.moves_a_branch
            if not has_turn:
                await turn.aclose()
            elif not had_turn:
                queue = root.run.admission.turn(journal.run.repo, task.branch)
                await turn.enter_async_context(queue)
            scope = await _visit(scope, move, beside_baseline)
    juries = (row for row in scope.rows("jury") if row.status == Status.DONE)
    absent_jurors = tuple(failure for row in juries for failure in row.failures)
    journal.run.branch = journal.run.commit = None
    if isinstance(landed := scope.history.last(Output), Landed):
        journal.run.branch, journal.run.commit = landed.branch or task.branch, landed.commit
    report = journal.secrets.hide_in(report_of(task.text, scope.rows()).model_dump())
    return Result(report, journal.run.commit, absent_jurors)


async def _visit(scope: TaskScope, move: Move, beside_baseline: _SideWork) -> TaskScope:
    """Makes the visit, or recalls it. Gives the scope of the next, which follows from this one."""
    history, journal = scope.history, scope.run.journal
    path = path_of(move, history)
    library = scope.library.amended(history.amended_skills)
    here = replace(scope, path=path, round=move.round, visit_path=path, library=library)

    async def work(row: NodeRecord) -> Result:
        row.inputs = {"station": move.station, "round": move.round}
        action = partial(person.hand_over, why=move.why) if move.why else _ACTIONS[move.action]
        async with (
            beside(beside_baseline(here)) if path == "baseline" else nullcontext(),
            advised(here, move.station, row) as with_lessons,
        ):
            output = await action(with_lessons)
        if stage := new_round_after(output):
            journal.note("task_moved", path, move=f"{output.verdict} -> {stage}", route=stage)
        return Result(output.stored(), getattr(output, "commit", None))

    try:
        result = await step(here, "station", move.station, work)
    except NodeFailed as stop:
        # A new run that has spent nothing is refused outright rather than left to be resumed.
        is_new = not (history.visits or journal.run.epoch or any(x.cost_usd for x in scope.rows()))
        if move.station == "baseline" and is_new:
            raise BadInput(stop.failures[0].error) from None
        raise
    visit = Visit(move.round, OUTPUTS[move.station].model_validate(result.output))
    return replace(here, history=history.then(visit)).after(result.stamp)
