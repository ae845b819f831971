"""A station's question to the task's author."""

from graphlemon.engine.kinds import ask as ask_kind
from graphlemon.factory.state import TaskScope
from graphlemon.graph.models import Node

_ASK = Node(node_id="question", ask="{{ question }}")


async def ask(scope: TaskScope, question: str) -> str:
    """The person's note. A refusal fails the run, and `resume` then asks again."""
    result = await scope.run.run_node(scope.seeing(question=question), _ASK)
    return str(result.output["note"]).strip()


async def propose(scope: TaskScope, proposal: str) -> tuple[bool, str]:
    """Whether the person approves, and their note. Only a refusal with no note fails the run."""
    result = await ask_kind.run(scope.seeing(question=proposal), _ASK, negotiable=True)
    return result.output["approved"], result.output["note"].strip()
