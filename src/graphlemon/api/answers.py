"""Answering a run's question."""

from graphlemon.graph.data import Json
from graphlemon.graph.documents import measure
from graphlemon.journal import Journal
from graphlemon.runs.answers import record_answer
from graphlemon.settings import home_folder


def answer(id: str, value: Json, path: str | None = None) -> str:
    """Records the answer to a waiting question, and gives its path. A second one is refused.

    Args:
        id: The run's id.
        value: What fits the question's schema. An approval is `{"approved": True, "note": "…"}`.
        path: The question's path, which is needed only if several are open.
    """
    measure(value, "the answer")
    with Journal(home_folder()) as journal:
        return record_answer(journal, id, value, path)
