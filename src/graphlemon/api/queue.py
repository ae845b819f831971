"""Adding a run to the service's queue."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from graphlemon.api.graphs import run_graph
from graphlemon.api.tasks import run_task
from graphlemon.errors import BadInput
from graphlemon.journal import Ticket
from graphlemon.runs.manifests import Graph
from graphlemon.status.views import RunView

MOST_PRIORITY = 1000


async def submit(
    task: str = "",
    *,
    graph: Graph | None = None,
    repo: str | PathLike[str] | None = None,
    priority: int = 0,
    after: Sequence[str] = (),
    origin: str | None = None,
    **options: Any,
) -> RunView:
    """Queues a task, or a graph to run in `repo`, with `run_task`'s or `run_graph`'s options.

    A second run of the same `origin` is refused with `AlreadyTaken`.
    """
    if abs(priority) > MOST_PRIORITY:
        raise BadInput(f"--priority must be between -{MOST_PRIORITY} and {MOST_PRIORITY}.")
    ticket = Ticket(priority, (after,) if isinstance(after, str) else tuple(after), origin)
    if graph is None:
        return await run_task(task, repo=repo, ticket=ticket, **options)
    if task:
        raise BadInput("Submit either a task or a graph, not both.")
    return await run_graph(graph, cwd=repo, ticket=ticket, **options)
