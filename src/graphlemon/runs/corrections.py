"""Beside a task's baseline: gathering what people have corrected, and having it read."""

from graphlemon import paths
from graphlemon.agents.scripted.script import Script
from graphlemon.engine.steps import rule
from graphlemon.factory.lessons.corrections import Correction
from graphlemon.factory.lessons.reading import (
    PROFILE,
    READER,
    STEP,
    corrections_of,
    read_corrections,
    stops_the_task,
)
from graphlemon.factory.scope import TaskScope
from graphlemon.journal import Journal, Status
from graphlemon.process.waiting import awake_timeout
from graphlemon.runs.writers_edits import writers_edits

_LONGEST_LOOK_SECONDS = 60
_TOO_SLOW = "git took too long. Run `graphlemon report` once, which keeps what it finds."


async def take_lessons(journal: Journal, script: Script | None, scope: TaskScope) -> None:
    if scope.task.only or scope.repository.stands_for or not scope.settings.read_corrections:
        return
    # A run that an earlier release began has frozen a library with no such profile.
    if PROFILE not in scope.library.profiles:
        return
    if note := _note_of(scope):
        corrections_of(scope).add(note)
    if scope.settings.budget and _has_a_turn(script, scope):
        await _add_edits(journal, scope)
        await read_corrections(scope, journal)


async def _add_edits(journal: Journal, scope: TaskScope) -> None:
    corrections, record = corrections_of(scope), scope.run.journal.run
    git, user = scope.repository.git, scope.author.name
    try:
        async with awake_timeout(_LONGEST_LOOK_SECONDS):
            edits = await writers_edits(journal, record, git, user, corrections.has_had)
    except Exception as error:  # The task can do without them, and the next will look again.
        if stops_the_task(scope, error):
            raise
        cause = _TOO_SLOW if isinstance(error, TimeoutError) else error
        why = f"people's edits of earlier work could not be read for lessons: {cause}"
        rule(scope.child(":edits"), "value", Status.FAILED, event="node_failed", error=why)
        return
    for edit in edits:
        corrections.add(edit)


def _note_of(scope: TaskScope) -> Correction | None:
    task, record = scope.task, scope.run.journal.run
    if task.revises is None or task.asked_by != "person":
        return None
    return Correction(
        # An id can be used again once its run is forgotten.
        key=f"note/{record.id}/{record.created_at:.0f}",
        kind="note",
        cites=record.id,
        text=scope.hide(task.text),
        run=task.revises.run_id,
        commit=scope.start,
        at=record.created_at,
    )


def _has_a_turn(script: Script | None, scope: TaskScope) -> bool:
    """A script must name the reader. Its `*` or `auto` was written for the task's own agents."""
    path = paths.child(scope.child(STEP).path, READER)
    return script is None or STEP in (script.of_run(scope.run.id).pattern_for(path) or "")
