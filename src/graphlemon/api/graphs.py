"""Starting a run of a Work Graph."""

from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

from graphlemon.engine.functions import find_function
from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.graph.data import Json
from graphlemon.graph.documents import measure
from graphlemon.graph.inputs import bind_inputs, parse_input
from graphlemon.graph.models import Manifest
from graphlemon.journal import Journal, Ticket
from graphlemon.library import Library
from graphlemon.process import supervising
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.driver import Watcher
from graphlemon.runs.manifests import Graph, examine
from graphlemon.runs.new_runs import enqueue, start
from graphlemon.runs.preparation import new_id, script_of, take_source
from graphlemon.runs.readiness import calls, in_worktrees
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import home_folder, load_settings, project_root
from graphlemon.status.views import RunView
from graphlemon.workspace import Repository


async def run_graph(
    graph: Graph,
    inputs: Mapping[str, Json] | None = None,
    *,
    input_texts: Mapping[str, str] | None = None,
    cwd: str | PathLike[str] | None = None,
    id: str | None = None,
    jobs: int | None = None,
    budget: float | None = None,
    node_budget: float | None = None,
    max_agent_calls: int | None = None,
    script: str | Path | None = None,
    dirty: bool = False,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
) -> RunView:
    """Runs a graph until it is done, has failed or waits. Raises `BadInput` if it cannot start.

    `input_texts` are inputs as a person types them, each read by its schema. With a `ticket`, it
    only puts the run in the service's queue.
    """
    home, folder = home_folder(), Path(cwd or Path.cwd()).resolve()
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Give the folder that the graph should run in.")
    project = project_root(folder)
    flags = {"jobs": jobs, "budget": budget, "max_agent_calls": max_agent_calls}
    flags["node_budget"] = node_budget
    settings, library = load_settings(home, project, flags), Library.load(project)
    loaded = examine(graph, folder, library)
    manifest = loaded.require()
    given = {**_read(manifest, input_texts or {}), **(inputs or {})}
    measure(given, "the inputs")
    bind_inputs(manifest, given)
    scripted = script_of(script)
    require_functions(manifest)
    notices = [f"warning: {problem}" for problem in loaded.problems]
    with Journal(home) as journal, supervising(home):
        run_id, source, head = new_id(journal, id), None, None
        # A worker can see the folder's files only as a commit.
        if in_worktrees(manifest) or (ticket and journal.fleet and (project / ".git").exists()):
            repository = await Repository.find(folder)
            folder = repository.root
            if manifest.writes_anywhere:
                notices += renamed(run_id, await name_branch(repository, run_id))
            source, remarks = await take_source(
                home, repository, run_id, dirty=dirty, copied=settings.copied
            )
            notices += remarks
        elif (project / ".git").exists():
            with suppress(GraphlemonError):
                head = await Repository(project).resolve()
        spec = Spec(
            folder=folder,
            settings=settings,
            library=library,
            script=scripted,
            source=source,
            head=head,
            manifest=manifest,
            inputs=given,
        )
        title = manifest.name or (Path(graph).name if isinstance(graph, str | Path) else "graph")
        if ticket:
            follows = await repository.branch_named("HEAD") if source and not dirty else None
            submission = Submission(follows=follows, notices=notices)
            return await enqueue(journal, run_id, title, spec, submission, ticket)
        return await start(journal, run_id, title, spec, watcher or Watcher(), notices)


def require_functions(manifest: Manifest) -> None:
    """Imports what the `call` nodes name now, rather than after their upstream agents were paid."""
    for node, folder in calls(manifest):
        find_function(node.call or "", folder)


def _read(manifest: Manifest, texts: Mapping[str, str]) -> dict[str, Json]:
    values = {}
    for name, text in texts.items():
        try:
            values[name] = parse_input(text, manifest.inputs.get(name, True))
        except BadInput as error:
            raise BadInput(f"--input {name}: {error}") from None
    return values
