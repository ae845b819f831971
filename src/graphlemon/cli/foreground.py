"""A run in the foreground: progress, questions on the terminal, Ctrl-C and the exit code."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from rich.filesize import decimal

from graphlemon.api import retention, runs
from graphlemon.cli.output import INTERRUPTED, reserve_stdout, show_json, tell
from graphlemon.cli.progress import Progress, showing_progress
from graphlemon.cli.summary import show_summary
from graphlemon.cli.typed_lines import NOBODY_THERE, discard_typed, typed_line
from graphlemon.engine.results import Waiting
from graphlemon.errors import GraphlemonError
from graphlemon.factory.backlog.plan import BacklogPlan, Question
from graphlemon.graph.data import Json
from graphlemon.graph.schemas import mismatch
from graphlemon.journal import Failure
from graphlemon.runs.driver import Watcher
from graphlemon.runs.interruption import DRIVEN, Interrupted, wait_for
from graphlemon.settings import home_folder
from graphlemon.status.run_secrets import hidden, secrets_by_id
from graphlemon.status.views import RunView

Start = Callable[..., Awaitable[RunView]]
"""A function of the API that starts or continues a run, and takes a `watcher`."""

_EXIT_CODES = {"done": 0, "queued": 0, "waiting": 3, "interrupted": INTERRUPTED}


def run_in_foreground(start: Start, /, *arguments: str, **options: object) -> RunView:
    """Drives the run that `start` begins, and gives it with its secrets hidden."""
    reserve_stdout()
    try:
        with showing_progress() as progress:
            present = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
            ask = partial(_ask, progress, asyncio.Lock()) if present else None
            watcher = Watcher(progress.show, ask, clarify=ask and partial(_clarify, progress))
            view = wait_for(lambda: start(*arguments, watcher=watcher, **options))
    except Interrupted as interrupted:
        tell(str(interrupted))
        view = runs.show(interrupted.run_id)
    return hidden(view)


def report_and_exit(view: RunView, *, as_json: bool) -> NoReturn:
    if as_json:
        show_json(view.as_json())
    elif view.status != "interrupted":  # The interruption's message has said how to go on.
        show_summary(view)
    # This frees disk space for those who run no service. It never changes how a run has ended.
    if view.status != "interrupted" and retention.is_due(home_folder()):
        with suppress(GraphlemonError, OSError, KeyboardInterrupt):
            if freed := wait_for(lambda: retention.gc(quick=True)).freed_bytes:
                tell(f"Retention has freed {decimal(freed)}. See: graphlemon gc --dry-run")
    if view.kind == "merge" and view.result and not view.result["complete"]:
        sys.exit(1)
    sys.exit(_EXIT_CODES.get(view.status, 1))


async def _clarify(progress: Progress, plan: BacklogPlan) -> list[Question]:
    """For a backlog that was stopped before its questions were answered."""
    from graphlemon.cli.plan_questions import answered  # Importing rich takes 20 ms.

    with progress.paused():
        return await answered(plan)


async def _ask(progress: Progress, turn: asyncio.Lock, path: str, text: str, schema: Json) -> Json:
    run_id = DRIVEN.get()
    assert run_id is not None
    question = secrets_by_id(run_id).hide(text)
    async with turn:
        with progress.paused():
            try:
                # What was typed for a prompt that has been withdrawn must not answer this one.
                discard_typed()
                tell(f"\n{path} asks:\n{question}")
                return await (_approval() if schema is None else _value(schema))
            except NOBODY_THERE:
                tell("")
                raise Waiting(waits=[Failure(path, question)]) from None
            except asyncio.CancelledError:
                tell("")
                raise


async def _approval() -> Json:
    while (word := (await typed_line("Approve? [y/n]")).lower()) not in ("y", "yes", "n", "no"):
        pass
    return {"approved": word.startswith("y"), "note": await typed_line("A note, or just Enter:")}


async def _value(schema: Json) -> Json:
    while True:
        value = text = await typed_line(f"Answer, as JSON that fits {json.dumps(schema)}:")
        if mismatch(text, schema):
            with suppress(ValueError, RecursionError):
                json.dumps(parsed := json.loads(text), allow_nan=False)
                value = parsed
        if not (why := mismatch(value, schema)):
            return value
        tell(why)
