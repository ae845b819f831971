"""Adding a run to the service's queue."""

import time
from collections.abc import Sequence
from os import PathLike
from typing import Any

from graphlemon.api.graphs import run_graph
from graphlemon.api.manifests import Graph
from graphlemon.api.tasks import run_task
from graphlemon.errors import BadInput
from graphlemon.journal import Journal, Ticket
from graphlemon.settings import home_folder
from graphlemon.status.queue_waits import PAUSED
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
    """Queues a task or a graph for the service, whether or not that is up.

    Args:
        task: What to change, in words.
        graph: A graph to run instead, as for `run_graph`.
        repo: The task's repository or the graph's folder; by default the current folder.
        priority: The highest goes first.
        after: The ids of runs that must be done first.
        origin: Names what asked for the run. A second run of one origin raises `BadInput`.
        **options: Those of `run_task`, or with a `graph` those of `run_graph`.
    """
    if abs(priority) > MOST_PRIORITY:
        raise BadInput(f"--priority must be between -{MOST_PRIORITY} and {MOST_PRIORITY}.")
    ticket = Ticket(priority, (after,) if isinstance(after, str) else tuple(after), origin)
    if graph is None:
        return await run_task(task, repo=repo, ticket=ticket, **options)
    if task:
        raise BadInput("Submit either a task or a graph, not both.")
    return await run_graph(graph, cwd=repo, ticket=ticket, **options)


def pause(paused: bool = True) -> None:
    """While paused, the service runs nothing. What it had in progress goes on afterwards."""
    with Journal(home_folder()) as journal:
        journal.memos.set(PAUSED, time.time() if paused else None)
