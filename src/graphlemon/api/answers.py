"""Answering a run's question from outside the run. The first answer stands."""

import asyncio
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from graphlemon.engine.kinds.ask import APPROVAL, already_answered
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.graph.documents import measure
from graphlemon.graph.schemas import mismatch
from graphlemon.journal import UNFINISHED, Event, Journal, NodeRecord, Owned, Status
from graphlemon.process import supervising
from graphlemon.runs.current_settings import with_current_sandbox
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.driver import conclude
from graphlemon.runs.spec import Spec
from graphlemon.settings import home_folder
from graphlemon.status.views import secrets_of


def answer(id: str, value: Json, path: str | None = None) -> str:
    """Records the answer to a waiting question, and gives its path. A second one is refused.

    Args:
        id: The run's id.
        value: What fits the question's schema. An approval is `{"approved": True, "note": "…"}`.
        path: The question's path, which is needed only if several are open.
    """
    measure(value, "the answer")
    with Journal(home_folder()) as journal:
        question = _question(journal, id, path)
        schema = question.inputs["schema"]
        if why := mismatch(value, APPROVAL if schema is None else schema):
            fix = "Use --approve or --reject" if schema is None else "Give --value JSON that does"
            raise BadInput(f"{question.path}: the answer does not fit its schema: {why}. {fix}.")
        if journal.queue.has(id):
            with ThreadPoolExecutor() as thread:  # The caller may be inside an event loop.
                thread.submit(asyncio.run, _store_current_sandbox(journal.home, id)).result()
        whole = {"note": "", **value} if schema is None else value
        if first := journal.decisions.answer(question, whole):
            raise BadInput(f"{_answered(journal, first)} To end the run: graphlemon cancel {id}")
        return question.path


async def _store_current_sandbox(home: Path, id: str) -> None:
    """The service will take the run up with no `resume`, which would have done this."""
    with Journal(home) as journal, supervising(home), suppress(Owned):
        stored, run = journal.spec(id), journal.run(id)
        deployment = deployment_of(journal, run)
        spec, _ = await with_current_sandbox(journal, Spec.model_validate(stored), deployment, run)
        if spec.frozen()["settings"] != stored["settings"]:
            with journal.claim(id) as owned:
                if journal.spec(id) == stored:  # Or a budget that was set meanwhile would be lost.
                    owned.save_spec(spec.frozen())
                    conclude(owned, Status(owned.run.status), owned.run.failures, owned.run.waits)


def _question(journal: Journal, id: str, path: str | None) -> NodeRecord:
    run = journal.run(id)
    asked = {
        row.path: row
        for row in journal.nodes(id)
        if row.kind == "ask" and row.status in UNFINISHED and row.inputs and not row.superseded
    }
    if path is None and len(asked) == 1:
        return next(iter(asked.values()))
    if path is not None and path in asked:
        return asked[path]
    given = [one for one in journal.decisions.answers(id) if path in (None, one.path)]
    past = f" {_answered(journal, given[-1])}" if given and (path or not asked) else ""
    if not asked:
        see = f"See: graphlemon show {id}"
        raise BadInput(f"Run {id} ({run.status}) has no open question.{past} {see}")
    cause = "has several questions" if path is None else f"has no question at '{path}'"
    raise BadInput(f"Run {id} {cause}.{past} Name one of: {' '.join(map(shlex.quote, asked))}")


def _answered(journal: Journal, first: Event) -> str:
    return f"{first.path}: {already_answered(first, secrets_of(journal, first.run_id))}"
