"""What `submit` does in the foreground: planning, questions, and saying what is queued."""

import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import NoReturn

from graphlemon.api import queue, runs
from graphlemon.api.new_tasks import require_task
from graphlemon.cli.output import INTERRUPTED, Line, show_either, show_json, tell
from graphlemon.cli.typed_lines import NOBODY_THERE, is_anyone_there, typed_line
from graphlemon.errors import GraphlemonError
from graphlemon.factory.backlog.graph import CLARIFYING
from graphlemon.factory.backlog.plan import BacklogPlan, Clarifier, Question
from graphlemon.factory.task import with_answers
from graphlemon.graph.data import Json
from graphlemon.journal import Event, Journal
from graphlemon.runs.driver import Watcher
from graphlemon.runs.interruption import Interrupted, wait_for
from graphlemon.runs.preparation import new_id
from graphlemon.runs.spec import Spec
from graphlemon.settings import home_folder, load_fleet
from graphlemon.status.queue_waits import is_up
from graphlemon.status.run_secrets import hidden
from graphlemon.status.views import RunView
from graphlemon.text import listed

OFFER_SECONDS = 10

Options = Mapping[str, Json]
"""Those of `graphlemon.submit`."""

_NOTHING_QUEUED = "Interrupted. Nothing is queued."


def submit_one(text: str, options: Options, *, as_json: bool, asks: bool) -> None:
    """Queues a task or a graph."""
    if asks and not as_json and is_anyone_there() and sys.stdout and sys.stdout.isatty():
        try:
            text = _with_answers(text, options)
        except KeyboardInterrupt:
            tell(f"\n{_NOTHING_QUEUED}")
            sys.exit(INTERRUPTED)
    view = wait_for(lambda: queue.submit(text, **options))
    show_either(as_json, hidden(view).as_json(), view.id)
    _tell_queued(view)


def submit_backlog(text: str, options: Options, *, as_json: bool, asks: bool) -> None:
    """Also makes a dry run, whose `text` may be one task."""
    from graphlemon.cli.foreground import report_and_exit
    from graphlemon.cli.plan_questions import answered
    from graphlemon.cli.summary import show_lines

    is_dry = options["dry_run"]
    if not is_dry:
        _outlive_the_terminal()
    try:
        asks = asks and not is_dry and is_anyone_there()
        view = _planned(text, options, answered if asks else None)
    except KeyboardInterrupt as stop:
        _interrupted(stop, as_json=as_json, is_dry=is_dry)
    view = hidden(view)
    if view.result is None or view.status not in ("queued", "waiting", "done"):
        if view.result is None:
            goes_on = view.parked and not is_dry
            tell(f"No task is queued{' yet. A service will plan them' if goes_on else ''}.")
        report_and_exit(view, as_json=as_json)
    if as_json:
        show_json(view.result if is_dry else view.as_json())
    else:
        show_lines(lambda _: _plan_and_next_steps(view))
    if is_dry:
        tell("This was a dry run, so nothing is queued.")
    elif view.result["tasks"]:
        _tell_queued(view)
    else:
        tell("There is nothing to do, so nothing is queued.")


def _planned(text: str, options: Options, clarify: Clarifier | None) -> RunView:
    """Shows progress until there is a plan. What follows is the making of a run for each task."""
    from graphlemon.cli.progress import showing_progress

    views: list[RunView] = []
    with ExitStack() as showing:
        progress, has_plan = showing.enter_context(showing_progress()), False

        def on_event(event: Event) -> None:
            nonlocal has_plan
            if not (has_plan := has_plan or event.path == CLARIFYING):
                progress.show(event)

        async def put_questions(plan: BacklogPlan) -> list[Question]:
            nonlocal has_plan
            assert clarify is not None
            has_plan = True
            showing.close()
            return await clarify(plan)

        async def start() -> None:
            views.append(await queue.submit(text, watcher=watcher, **options))

        watcher = Watcher(on_event, clarify=clarify and put_questions)
        try:
            wait_for(start)
        except KeyboardInterrupt:
            if not views:  # Otherwise it came too late to stop anything.
                raise
    return views[0]


def _plan_and_next_steps(view: RunView) -> Iterator[Line]:
    from graphlemon.cli.backlog_page import is_dry_run, plan_lines
    from graphlemon.cli.summary import waits

    yield from plan_lines(view)
    yield from waits(view)
    cost = f"${view.cost_usd:.2f}" + ", not billed: the model is scripted" * view.scripted
    if is_dry_run(view):
        yield Line(f"Planning cost {cost}.")
        save = f"graphlemon show {view.id} --json | jq .result > plan.json"
        steps = {"To edit this plan": save, "To queue it": "graphlemon submit --backlog plan.json"}
    elif view.result["tasks"]:
        yield Line(f"The budget is ${view.result['budget']:,g} in all. Planning cost {cost}.")
        steps = {
            "To watch": f"graphlemon show {view.id}",
            "To call it off": f"graphlemon cancel {view.id}",
            "In the morning": "graphlemon report",
            "And then": "graphlemon merge --ready",
        }
    else:
        return
    yield from (Line(f"{when + ':':<19}", (command, "bold")) for when, command in steps.items())


def _interrupted(stop: KeyboardInterrupt, *, as_json: bool, is_dry: bool) -> NoReturn:
    view = hidden(runs.show(stop.run_id)) if isinstance(stop, Interrupted) else None
    if view and is_dry:
        view = _cancelled(view.id)
    if view is None or is_dry:
        tell(f"\n{_NOTHING_QUEUED}")
    else:
        with Journal(home_folder()) as journal:
            made = [one["id"] for one in (view.result or {}).get("tasks", ())]
            made = list(filter(journal.has, made))
        queued = f"Only these tasks are queued: {listed(made)}." if made else "No task is queued."
        tell(f"\nInterrupted. {queued} No service takes up the backlog {view.id}.")
        tell(f"To go on:   graphlemon resume {view.id}\nTo drop it: graphlemon cancel {view.id}")
    if as_json:
        show_json(view.as_json() if view else {"error": "interrupted"})
    sys.exit(INTERRUPTED)


def _with_answers(text: str, options: Options) -> str:
    """Offers to find the task's questions. Whatever goes wrong with that, the task is kept."""
    if options["issue"] is None:  # A refusal must not wait for the offer, or cost the answers.
        require_task(text)
    with Journal(home_folder()) as journal:
        new_id(journal, options["id"])
    if not wait_for(_accepts_the_offer):
        return text
    from graphlemon.cli.plan_questions import answered

    _outlive_the_terminal()
    ask = partial(answered, an_open_one="is left to the task's agents")
    try:
        view = _planned(text, {**options, "id": None, "dry_run": True}, ask)
    except Interrupted as stop:
        _cancelled(stop.run_id)
        raise
    except (GraphlemonError, OSError) as error:
        tell(f"The search for questions failed, so the task goes as it is: {error}")
        return text
    if view.status != "done":
        _cancelled(view.id)
        tell(f"The search for questions, {view.id}, did not finish, so the task goes as it is.")
        return text
    plan = BacklogPlan.model_validate(view.result)
    if not plan.questions:
        tell("The Planner has no questions.")
    # Not the plan's own text, which has the issue in it. `--issue` puts that before these words.
    notes = [one.note for one in plan.questions if not one.is_open]
    return with_answers(text, notes) if text else "\n\n".join(notes)


async def _accepts_the_offer() -> bool:
    offer = f"Have an agent look for questions to ask you first? [y/N, no in {OFFER_SECONDS:g} s]"
    with suppress(*NOBODY_THERE):
        return (await typed_line(offer, OFFER_SECONDS)).lower() in ("y", "yes")
    tell("")
    return False


def _cancelled(run_id: str) -> RunView:
    """A dry run that is left open would ask for attention in every report."""
    view = runs.show(run_id)
    return hidden(view if view.ended_at else wait_for(lambda: runs.cancel(run_id)))


def _outlive_the_terminal() -> None:
    """Closing the window is walking away. Children would inherit a signal that is ignored."""
    signal.signal(signal.SIGHUP, lambda *_: None)


def _tell_queued(view: RunView) -> None:
    is_served = load_fleet(home_folder()) or is_up(home_folder())
    absent = "" if is_served else " No service is up; start one with: graphlemon serve"
    with Journal(home_folder()) as journal:
        spec = Spec.model_validate(journal.spec(view.id))
    task, upstream = spec.task_or_template, spec.settings.upstream
    if task and task.land == "pr" and upstream:
        tell(f"Its pull request{'s' * bool(spec.backlog)} will go to the remote {upstream}.")
    tell(f"Queued {view.id}.{absent}")
