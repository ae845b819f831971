"""The docs of the graph language, held to the code."""

import asyncio
import re
from pathlib import Path
from textwrap import dedent

import pytest

from graphlemon import check_graph, load_graph
from graphlemon.api.graphs import run_graph
from graphlemon.graph import models
from graphlemon.graph.expression_fields import BOUND_BY
from graphlemon.graph.filters import FILTERS, FUNCTIONS
from graphlemon.graph.predicates import TESTS
from graphlemon.graph.validation_messages import keys_of
from graphlemon.library import recipes

ROOT = Path(__file__).parents[2]
SKILL = ROOT / "src/graphlemon/library/skills/work-graph/SKILL.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), SKILL]

FENCE = re.compile(r"^( *)```(?:ya?ml|json)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
# By its text, so that a manifest with a syntax error is found too. A script's `nodes` is a mapping.
NODE_LIST = re.compile(r'^nodes:(\s|#.*)*[-\[]|^\{?(?: {0,2}|.*, )"nodes": *\[', re.MULTILINE)


def manifests(page):
    text = page.read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        block = dedent(fence[2])
        # The JSON of a run lists nodes too, by path.
        if NODE_LIST.search(block) and '"status":' not in block:
            yield pytest.param(block, id=f"{page.name}:{text.count(chr(10), 0, fence.start()) + 1}")


MANIFESTS = [manifest for page in PAGES for manifest in manifests(page)]


def test_manifests_are_found_in_yaml_and_json_and_scripts_are_not():
    pages = {manifest.id.partition(":")[0] for manifest in MANIFESTS}
    assert {"graphs.md", "SKILL.md"} <= pages
    assert "scripted-model.md" not in pages
    guide = ROOT / "docs/graphs.md"
    assert len(list(manifests(guide))) == guide.read_text(encoding="utf-8").count("```yaml")


@pytest.mark.parametrize("text", MANIFESTS)
def test_a_manifest_in_the_docs_has_no_problem_and_runs(lemon, text):
    lemon.repository({"README.md": "# Calc\n", "src/calc.py": "def add(a, b):\n    return a + b\n"})
    file = lemon.save(text)
    assert check_graph(file) == []
    view = asyncio.run(run_graph(file, cwd=lemon.folder, script="auto"))
    assert (view.status, view.failures) == ("done", [])


def listed(page, heading):
    """The names in the first column of the tables under a heading, down to the next of its rank."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    section = text.split(f"\n{heading}\n")[1]
    section = re.split(rf"^#{{1,{heading.count('#')}}} ", section, flags=re.MULTILINE)[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`([^`(]+)[^`]*`", cell)}


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("## Manifest keys", keys_of(models.Manifest)),
        ("## Node keys", keys_of(models.Node)),
        ("## Jury keys", keys_of(models.Jury)),
        ("## repeat keys", keys_of(models.Repeat) + keys_of(models.UntilDry)),
        ("## best_of keys", keys_of(models.BestOf)),
        (
            "### Names",
            ["nodes", "failures", "inputs", "run", "output", *sum(BOUND_BY.values(), ())],
        ),
        ("### Filters", FILTERS),
        ("### Functions", FUNCTIONS),
        ("### Tests", TESTS),
    ],
)
def test_the_reference_lists_exactly_what_the_language_has(heading, names):
    assert listed("graph-reference.md", heading) == set(names)


def test_the_recipes_page_lists_exactly_each_recipes_inputs(tmp_path):
    for name, file in recipes(tmp_path).items():
        assert listed("recipes.md", f"## {name}") | {"model"} == load_graph(file).inputs.keys()
