"""A station's question to the task's author."""

from graphlemon.engine.kinds import ask as ask_kind
from graphlemon.engine.results import NodeFailed
from graphlemon.engine.steps import failure
from graphlemon.factory.scope import TaskScope
from graphlemon.graph.models import Node

_ASK = Node(node_id="question", ask="{{ question }}")


async def ask(
    scope: TaskScope, question: str, guide: str = "", *, needs_a_setting: bool = False
) -> str:
    """Gives the person's note. A refusal fails the run, and `resume` then asks again.

    The `guide` follows the question, and says what each answer does.
    """
    seen = _seeing(scope, question, guide)
    result = await ask_kind.run(seen, _ASK, guide=guide, needs_a_setting=needs_a_setting)
    return str(result.output["note"]).strip()


async def propose(
    scope: TaskScope, proposal: str, guide: str = "", *, rejected: str
) -> tuple[bool, str]:
    """Whether the person approves, and their note. A refusal with no note fails with `rejected`."""
    seen = _seeing(scope, proposal, guide)
    try:
        result = await ask_kind.run(seen, _ASK, negotiable=True, guide=guide)
    except NodeFailed:
        raise failure(scope.at(scope.visit_path), rejected, retry=False) from None
    return result.output["approved"], result.output["note"].strip()


def _seeing(scope: TaskScope, question: str, guide: str) -> TaskScope:
    return scope.seeing(question=f"{question}\n\n{guide}" if guide else question)
