"""The commands for writing Work Graphs."""

import copy
import io
import json
import shlex
import sys
from pathlib import Path

import click

from graphlemon.cli.free_text import TakesText
from graphlemon.cli.journal_commands import open_journal
from graphlemon.cli.output import json_option, show, show_either, show_json, table, tell
from graphlemon.cli.run_commands import limit_option, script_option
from graphlemon.errors import BadInput
from graphlemon.text import first_line


@click.command()
@click.argument("graph")
@json_option
def check(graph: str, as_json: bool) -> None:
    """Report all of a manifest's problems, and its shape."""
    from graphlemon.api.manifests import examine, examine_station
    from graphlemon.graph.topology import shape

    loaded = examine_station(Path(graph)) or examine(graph)
    found = shape(loaded.manifest) if loaded.manifest else None
    if as_json:
        problems = list(map(vars, loaded.problems))
        show_json({"problems": problems, **(vars(found) if found else {"layers": []})})
    else:
        for one in loaded.problems:
            show(f"{one.file}:{one.line}: {one.severity}: {one.message}")
        if found:
            for number, layer in enumerate(found.layers, 1):
                show(f"layer {number}: {', '.join(layer)}")
            more = ", and more as the data asks" if found.more_calls else ""
            show(f"No errors. Width {found.width}; agent calls: {found.agent_calls}{more}.")
    sys.exit(0 if found else 2)


@click.command()
@click.argument("graph", metavar="GRAPH_OR_ID")
@json_option
def draw(graph: str, as_json: bool) -> None:
    """Print a manifest, a recipe or a run as a Mermaid picture."""
    from graphlemon.api.manifests import load_graph
    from graphlemon.graph.loader import InvalidGraph
    from graphlemon.graph.mermaid import mermaid
    from graphlemon.status.diagrams import picture

    text = ""
    if not Path(graph).is_file():
        with open_journal() as journal:
            text = picture(journal, graph) if journal.has(graph) else ""
    try:
        text = text or mermaid(load_graph(graph))
    except InvalidGraph:
        raise
    except BadInput as error:
        raise BadInput(f"{error} For a run's id, see: graphlemon ls") from None
    show_either(as_json, {"mermaid": text}, text.removesuffix("\n"))


@click.command(cls=TakesText)
@click.argument("goal")
@click.option("-o", "--output", type=Path, metavar="FILE", help="A new file; by default stdout.")
@limit_option("budget")
@script_option
@json_option
def plan(
    goal: str, output: Path | None, budget: float | None, script: str | None, as_json: bool
) -> None:
    """Have an agent draw a manifest, to read, edit and keep."""
    from graphlemon.api.planning import plan_graph
    from graphlemon.cli.foreground import report_and_exit, run_in_foreground

    if output and (output.exists() or not output.parent.is_dir()):
        raise BadInput(f"{output}: name a file that does not exist yet, in a folder that does.")
    view = run_in_foreground(plan_graph, goal, budget=budget, script=script)
    if view.status == "done":
        text = _manifest_text(view.result, as_json=bool(output and output.suffix == ".json"))
        if output:
            try:
                output.write_text(text, encoding="utf-8")
            except OSError as error:
                kept = f"The drawing is kept: graphlemon show {view.id}"
                raise BadInput(f"{output}: {error.strerror}. {kept}") from None
            tell(f"Wrote {output}. Read it, then: graphlemon run {shlex.quote(str(output))}")
        if not as_json:
            show("" if output else text, end="")
            return
    report_and_exit(view, as_json=as_json)


def _manifest_text(manifest: object, *, as_json: bool) -> str:
    if as_json:
        return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
    from ruamel.yaml import YAML
    from ruamel.yaml.scalarstring import walk_tree

    manifest, text, writer = copy.deepcopy(manifest), io.StringIO(), YAML()
    walk_tree(manifest)  # Prompts of several lines become literal blocks.
    writer.width = 100
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(manifest, text)
    return text.getvalue()


@click.command("recipes")
@json_option
def list_recipes(as_json: bool) -> None:
    """List the recipes that `run` takes by name."""
    from graphlemon.api.manifests import load_graph
    from graphlemon.library import recipes
    from graphlemon.settings import project_root

    files = recipes(project_root(Path.cwd()))
    about = {name: load_graph(file).description for name, file in files.items()}
    found = [{"name": name, "description": about[name], "file": str(files[name])} for name in files]
    show_either(as_json, found, table([(name, first_line(about[name], 100)) for name in files]))


@click.command()
def schema() -> None:
    """Print the manifest's JSON Schema, for editors."""
    from graphlemon.graph.editor_schema import manifest_schema

    show_json(manifest_schema())
