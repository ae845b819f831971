"""Starting a run of a Work Graph."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Unpack

from graphlemon.graph.data import Json
from graphlemon.journal import Journal, Ticket
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process import supervising
from graphlemon.runs.deployment import LOCAL, deployment_for_queue
from graphlemon.runs.driver import Watcher
from graphlemon.runs.manifests import Graph
from graphlemon.runs.new_graphs import graph_spec, title_of, with_starting_commit
from graphlemon.runs.new_runs import NewRun, launch
from graphlemon.runs.preparation import new_id
from graphlemon.settings import home_folder
from graphlemon.status.views import RunView


async def run_graph(
    graph: Graph,
    inputs: Mapping[str, Json] | None = None,
    *,
    input_texts: Mapping[str, str] | None = None,
    cwd: str | PathLike[str] | None = None,
    id: str | None = None,
    script: str | Path | None = None,
    dirty: bool = False,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """Runs a graph until it is done, has failed or waits. Raises `BadInput` if it cannot start.

    Args:
        graph: A manifest's file, a recipe's name, a manifest as data, or a `Manifest`.
        inputs: The values of the graph's inputs, by name.
        input_texts: Further inputs as a person types them, each read by its schema.
        cwd: The folder that the graph runs in; by default the current one.
        id: The run's id; by default a random one.
        script: A file that scripts the model, or "auto" for made-up answers.
        dirty: Whether to take uncommitted changes along.
        watcher: Hears the run's events, and may answer its questions.
        ticket: Only puts the run in the service's queue, as `submit` does.
        **limits: Limits such as `budget` and `jobs`, in place of those in the settings.
    """
    flags, home, folder = given_limits(limits), home_folder(), Path(cwd or Path.cwd()).resolve()
    spec, warnings = graph_spec(home, folder, graph, inputs or {}, input_texts or {}, flags, script)
    with Journal(home) as journal, supervising(home):
        deployment = deployment_for_queue(journal) if ticket else LOCAL
        new = NewRun(new_id(journal, id), title_of(graph, spec), spec, warnings)
        new = await with_starting_commit(home, new, deployment, dirty=dirty)
        return await launch(journal, new, watcher, ticket)
