"""Adding a run to the service's queue."""

import time
from collections.abc import Sequence
from os import PathLike
from typing import Any

from graphlemon.api.graphs import run_graph
from graphlemon.api.manifests import Graph
from graphlemon.api.tasks import run_task
from graphlemon.errors import BadInput
from graphlemon.factory.backlog.plan import FileOrPlan
from graphlemon.journal import Journal, Ticket
from graphlemon.settings import home_folder
from graphlemon.status.queue_waits import PAUSED
from graphlemon.status.views import RunView

MOST_PRIORITY = 1000


async def submit(
    task: str = "",
    *,
    graph: Graph | None = None,
    backlog: FileOrPlan | None = None,
    backlog_text: str | None = None,
    backlog_label: str | None = None,
    dry_run: bool = False,
    plan_now: bool = True,
    repo: str | PathLike[str] | None = None,
    priority: int = 0,
    after: Sequence[str] = (),
    origin: str | None = None,
    **options: Any,
) -> RunView:
    """Queues a task, a backlog or a graph for the service, whether or not that is up.

    Args:
        task: What to change, in words.
        graph: A graph to run instead, as for `run_graph`.
        backlog: The file of a list, a specification or a plan; or a plan as a dict.
        backlog_text: The text of such a file.
        backlog_label: Takes the forge's open issues with this label as a backlog.
        dry_run: Queues no task. The run's `result` is the plan, of a `task` too.
        plan_now: Whether a backlog is planned before this returns, or later by the service.
        repo: The task's repository or the graph's folder; by default the current folder.
        priority: The highest goes first.
        after: The ids of runs that must be done first.
        origin: Names what asked for the run. A second run of one origin raises `BadInput`.
        **options: Those of `run_task`, or with a `graph` those of `run_graph`.
    """
    if abs(priority) > MOST_PRIORITY:
        raise BadInput(f"--priority must be between -{MOST_PRIORITY} and {MOST_PRIORITY}.")
    ticket = Ticket(priority, (after,) if isinstance(after, str) else tuple(after), origin)
    has_backlog = any(one is not None for one in (backlog, backlog_text, backlog_label))
    if graph is None and (has_backlog or dry_run):
        from graphlemon.api.backlogs import submit_backlog  # Its Markdown parser is slow to import.

        return await submit_backlog(
            ticket,
            backlog=backlog,
            backlog_text=backlog_text,
            backlog_label=backlog_label,
            task=task,
            dry_run=dry_run,
            plan_now=plan_now,
            repo=repo,
            **options,
        )
    if graph is None:
        return await run_task(task, repo=repo, ticket=ticket, **options)
    if task or has_backlog:
        raise BadInput(f"Submit either a {'task' if task else 'backlog'} or a graph, not both.")
    if dry_run:
        raise BadInput("--dry-run plans a backlog or a task. For a graph: graphlemon check FILE")
    return await run_graph(graph, cwd=repo, ticket=ticket, **options)


def pause(paused: bool = True) -> None:
    """While paused, the service runs nothing. What it had in progress goes on afterwards."""
    with Journal(home_folder()) as journal:
        journal.memos.set(PAUSED, time.time() if paused else None)
