"""Turning a manifest and its inputs into a run."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.graph.data import Json
from graphlemon.graph.documents import measure
from graphlemon.graph.inputs import bind_inputs, parse_input
from graphlemon.graph.models import Manifest
from graphlemon.library import Library
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.deployment import Deployment
from graphlemon.runs.manifests import Graph, examine
from graphlemon.runs.new_runs import NewRun
from graphlemon.runs.preparation import require_functions, script_of, take_source
from graphlemon.runs.spec import Spec
from graphlemon.settings import load_settings, project_root
from graphlemon.workspace import Repository


def graph_spec(
    home: Path,
    folder: Path,
    graph: Graph,
    inputs: Mapping[str, Json],
    input_texts: Mapping[str, str],
    limits: Mapping[str, object],
    script: str | Path | None,
) -> tuple[Spec, list[str]]:
    """Checks all that needs no journal. Also gives the manifest's warnings."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Give the folder that the graph should run in.")
    project = project_root(folder)
    settings, library = load_settings(home, project, limits), Library.load(project)
    loaded = examine(graph, folder, library)
    manifest = loaded.require()
    given = {**_read(manifest, input_texts), **inputs}
    measure(given, "the inputs")
    bind_inputs(manifest, given)
    spec = Spec(
        folder=folder,
        settings=settings,
        library=library,
        script=script_of(script),
        manifest=manifest,
        inputs=given,
    )
    require_functions(manifest)
    return spec, [f"warning: {problem}" for problem in loaded.problems]


def title_of(graph: Graph, spec: Spec) -> str:
    assert spec.manifest is not None
    return spec.manifest.name or (Path(graph).name if isinstance(graph, str | Path) else "graph")


async def with_starting_commit(
    home: Path, new: NewRun, deployment: Deployment, *, dirty: bool
) -> NewRun:
    """Mirrors the commit for a graph that runs in worktrees. For any other it only notes it."""
    spec, project = new.spec, project_root(new.spec.folder)
    assert spec.manifest is not None
    in_repository = (project / ".git").exists()
    if not deployment.uses_worktrees(spec.manifest, in_repository=in_repository):
        head = None
        with suppress(GraphlemonError):
            head = await Repository(project).resolve() if in_repository else None
        return replace(new, spec=spec.model_copy(update={"source": None, "head": head}))
    repository, notices = await Repository.find(spec.folder), list(new.notices)
    if spec.manifest.writes_anywhere:
        notices += renamed(new.id, await name_branch(repository, new.id))
    source, remarks = await take_source(
        home, repository, new.id, dirty=dirty, copied=spec.settings.copied
    )
    spec = spec.model_copy(update={"folder": repository.root, "source": source, "head": None})
    follows = None if dirty else await repository.branch_named("HEAD")
    return replace(new, spec=spec, notices=notices + remarks, follows=follows)


def _read(manifest: Manifest, texts: Mapping[str, str]) -> dict[str, Json]:
    values = {}
    for name, text in texts.items():
        try:
            values[name] = parse_input(text, manifest.inputs.get(name, True))
        except BadInput as error:
            raise BadInput(f"--input {name}: {error}") from None
    return values
