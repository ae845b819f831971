"""`ask`: a question to a person. It holds no process while it waits."""

import asyncio
import json
import time

from graphlemon.engine import contracts, node_digests
from graphlemon.engine.prompts import with_data
from graphlemon.engine.results import Result, Waiting
from graphlemon.engine.scope import Asker, Scope
from graphlemon.engine.steps import TIMED, failure, step
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import render
from graphlemon.graph.models import Node
from graphlemon.graph.schemas import mismatch
from graphlemon.journal import Event, Failure, NodeRecord, Status
from graphlemon.process.waiting import checking
from graphlemon.redaction import Secrets
from graphlemon.text import head

APPROVAL = {
    "type": "object",
    "required": ["approved"],
    "properties": {"approved": {"type": "boolean"}, "note": {"type": "string"}},
    "additionalProperties": False,
}


class _AnsweredElsewhere(Exception):
    """Its argument is the answer that came from elsewhere while a prompt was up."""


async def run(scope: Scope, node: Node, *, negotiable: bool = False, **facts: Json) -> Result:
    """A refusal fails the node, unless it is `negotiable` and the refusal has a note.

    `facts` are journalled with the question, for whoever shows it or takes the run up again.
    """

    async def work(row: NodeRecord) -> Result:
        assert node.ask is not None
        text = render(node.ask, scope.names)
        question = with_data(text, contracts.checked_inputs(scope, node, row))
        row.inputs = {"question": question, "schema": node.output_schema, **facts}
        scope.run.journal.save(row)
        if recorded := scope.run.journal.answer(row):
            answer = recorded.data["value"]
        elif scope.run.asker:
            answer = await _prompted(scope, row, question, scope.run.asker)
        else:
            answer = await _answered_meanwhile(scope, row, question)
        row.error = None
        if node.output_schema is None:
            if why := mismatch(answer, APPROVAL):
                raise BadInput(f"its answer is neither an approval nor a refusal: {why}")
            answer = {"note": "", **answer}
            if not (answer["approved"] or (negotiable and answer["note"].strip())):
                note = f": {answer['note']}" if answer["note"] else ""
                raise failure(scope, f"it was refused{note}", retry=False)
        return contracts.checked_output(node, Result(answer, scope.commit))

    return await step(scope, "ask", node_digests.body(node), work, timeout=node.timeout_seconds)


def already_answered(first: Event, secrets: Secrets) -> str:
    """The message for whoever answers second."""
    value = json.dumps(secrets.hide_in(first.data["value"]), ensure_ascii=False)
    when = time.strftime("%a %H:%M:%S", time.localtime(first.at))
    return f"it was already answered on {when}, and that answer stands: {head(value, 500)}."


async def _prompted(scope: Scope, row: NodeRecord, question: str, asker: Asker) -> Json:
    """Asks whoever is present. An answer from elsewhere takes the prompt back."""
    journal, schema = scope.run.journal, row.inputs["schema"]
    row.error = question
    journal.save(row, "node_prompted")
    await journal.committed()

    def raise_if_answered() -> None:
        if first := journal.answer(row):
            raise _AnsweredElsewhere(first)

    try:
        async with checking(raise_if_answered, 0.1):
            answer = await asker(scope.path, question, schema)
    except _AnsweredElsewhere as answered:
        first: Event | None = answered.args[0]
    else:
        try:
            json.dumps(answer, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise BadInput(f"its answer is not JSON: {error}.") from None
        first = journal.record_answer(row, answer)
    if first is None:
        return answer
    journal.note("prompt_withdrawn", scope.path, error=already_answered(first, journal.secrets))
    return first.data["value"]


async def _answered_meanwhile(scope: Scope, row: NodeRecord, question: str) -> Json:
    """Stays for an answer while the rest of the run is at work, unless a timeout would count it."""
    journal, slots = scope.run.journal, scope.run.admission.slots
    while not TIMED.get():
        commits = journal.commits
        await asyncio.sleep(0.1 if slots.busy else 0.01)
        if idle := not slots.busy and journal.commits == commits:
            journal.read_messages()  # An answer may have come since the run last listened.
        if recorded := journal.answer(row):
            return recorded.data["value"]
        if idle:
            break
        if slots.busy and row.status != Status.WAITING:
            row.status, row.error = Status.WAITING, question
            journal.save(row, "node_asked", error=question)
    raise Waiting(waits=[Failure(scope.path, question)])
