"""Starting a run of a Work Graph."""

from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Unpack

from graphlemon.api.manifests import Graph, examine
from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.graph.data import Json
from graphlemon.graph.documents import measure
from graphlemon.graph.inputs import bind_inputs, parse_input
from graphlemon.graph.models import Manifest
from graphlemon.journal import Journal, Ticket
from graphlemon.library import Library
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.process.orphans import supervising
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.deployment import LOCAL, deployment_for_queue
from graphlemon.runs.driver import Watcher
from graphlemon.runs.launching import NewRun, launch
from graphlemon.runs.preparation import new_id, require_functions, script_of, take_source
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
        **limits: Any limit of the settings, such as `budget`. See `graphlemon.limits.Limits`.
    """
    flags, home, folder = given_limits(limits), home_folder(), Path(cwd or Path.cwd()).resolve()
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Give the folder that the graph should run in.")
    project = project_root(folder)
    settings, library = load_settings(home, project, flags), Library.load(project)
    loaded = examine(graph, folder, library)
    manifest, notices = loaded.require(), [f"warning: {problem}" for problem in loaded.problems]
    given, scripted = _checked_inputs(manifest, inputs or {}, input_texts or {}), script_of(script)
    require_functions(manifest)
    with Journal(home) as journal, supervising(home):
        run_id, in_repository = new_id(journal, id), (project / ".git").exists()
        deployment = deployment_for_queue(journal) if ticket else LOCAL
        source = head = follows = None
        if deployment.uses_worktrees(manifest, in_repository=in_repository):
            repository = await Repository.find(folder)
            if manifest.writes_anywhere:
                notices += renamed(run_id, await name_branch(repository, run_id))
            source, remarks = await take_source(
                home, repository, run_id, dirty=dirty, copied=settings.copied
            )
            folder, notices = repository.root, notices + remarks
            follows = None if dirty else await repository.branch_named("HEAD")
        elif in_repository:
            with suppress(GraphlemonError):
                head = await Repository(project).resolve()
        spec = Spec(folder=folder, settings=settings, library=library, script=scripted)
        spec = spec.replaced(manifest=manifest, inputs=given, source=source, head=head)
        title = manifest.name or (Path(graph).name if isinstance(graph, str | Path) else "graph")
        new = NewRun(run_id, title, spec, Submission(follows=follows, notices=notices))
        return await launch(journal, new, watcher, ticket)


def _checked_inputs(
    manifest: Manifest, values: Mapping[str, Json], texts: Mapping[str, str]
) -> dict[str, Json]:
    given = {}
    for name, text in texts.items():
        try:
            given[name] = parse_input(text, manifest.inputs.get(name, True))
        except BadInput as error:
            raise BadInput(f"--input {name}: {error}") from None
    given.update(values)
    measure(given, "the inputs")
    bind_inputs(manifest, given)
    return given
