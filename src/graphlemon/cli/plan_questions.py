"""Putting a plan's questions to the person at the terminal."""

import sys
from contextlib import suppress

from graphlemon.cli.output import Line, is_in_foreground, tell
from graphlemon.cli.screen import tell_wrapped
from graphlemon.cli.typed_lines import NOBODY_THERE, discard_typed, typed_line
from graphlemon.factory.backlog.plan import BacklogPlan, Question
from graphlemon.runs.interruption import DRIVEN
from graphlemon.status.run_secrets import secrets_by_id

SILENCE_SECONDS = 5 * 60

HOLDS_ITS_TASK = "holds only its task, and those that come after that"


async def answered(plan: BacklogPlan, an_open_one: str = HOLDS_ITS_TASK) -> list[Question]:
    """The assumptions hold for whatever the person does not get to."""
    questions = list(plan.questions)
    unanswered = [index for index, one in enumerate(questions) if not one.answer]
    if not is_in_foreground(sys.stdin):  # Since Ctrl-Z and `bg`, a read would stop the process.
        return questions
    try:
        discard_typed()
        tell_wrapped(_listing(plan, [questions[index] for index in unanswered], an_open_one))
        for number, index in enumerate(unanswered, 1):
            typed = await typed_line(f"Answer {number} of {len(unanswered)}:", SILENCE_SECONDS)
            change = {"assumption": None} if typed == "?" else {"answer": typed or None}
            questions[index] = questions[index].model_copy(update=change)
    except NOBODY_THERE:
        with suppress(*NOBODY_THERE):  # Half an answer must not reach the shell.
            discard_typed()
        tell("\nNo answer, so the assumptions hold for the rest.")
    tell("")
    return questions


def _listing(plan: BacklogPlan, questions: list[Question], an_open_one: str) -> list[Line]:
    run_id = DRIVEN.get()
    assert run_id is not None
    secrets = secrets_by_id(run_id)

    def said(text: str) -> str:
        return " ".join(secrets.hide(text).split())

    numbers = {task.title: number for number, task in enumerate(plan.tasks, 1)}
    lines = [Line()]
    for number, one in enumerate(questions, 1):
        margin = " " * len(label := f"{number}. ")
        lines.append(Line((said(one.question), "bold"), prefix=label))
        if len(plan.tasks) > 1:
            lines.append(Line(f"About task {numbers[one.task]}: {said(one.task)}", prefix=margin))
        otherwise = f"Assumed: {said(one.assumption)}" if one.assumption else "Nothing is assumed."
        lines.append(Line(otherwise, prefix=margin))
    guide = (
        "Type an answer, Enter to accept what is assumed, or ? to leave it open. An open question "
        f"{an_open_one}. After {SILENCE_SECONDS / 60:g} minutes of silence the assumptions hold."
    )
    return [*lines, Line(), Line(guide, prefix="")]
