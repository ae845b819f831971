"""A new kind of node takes one field on `Node` and one module, here in a copy of the package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import graphlemon
from examples import example

FIELD = """\
    shout: Annotated[Text | None, Kind(templates=("shout",), output=TEXT, brackets=(">", "]"))] = (
        Field(default=None, description="A template, whose text is output in capitals.")
    )
"""
TRIAL = """\
import json
from graphlemon import check_graph, load_graph, run_graph
from graphlemon.graph.editor_schema import manifest_schema
from graphlemon.graph.mermaid import mermaid

good = [{"node_id": "b", "shout": "hi {{ nodes.a }}"}, {"node_id": "a", "value": "'you'"}]
bad = [
    {"node_id": "c", "shout": "{{ nodes.b.size }}"},
    {"node_id": "d", "shout": "x", "model": "m", "verify": [{"shout": "y"}]},
]
print(json.dumps({
    "problems": [problem.message for problem in check_graph({"nodes": good + bad})],
    "kinds": manifest_schema()["$defs"]["Node"]["oneOf"],
    "diagram": mermaid(load_graph({"nodes": good})),
    "result": run_graph({"nodes": good}).result,
}))
"""


def test_a_field_and_a_module_make_a_kind_that_loads_checks_draws_and_runs(tmp_path):
    package = shutil.copytree(Path(graphlemon.__file__).parent, tmp_path / "graphlemon")
    models, before = package / "graph/models.py", "    ask: Annotated["
    models.write_text(models.read_text().replace(before, FIELD + before))
    (package / "engine/kinds/shout.py").write_text(example("engine/kinds/shout.py"))

    seen = json.loads(subprocess.check_output([sys.executable, "-c", TRIAL], cwd=tmp_path))

    assert seen["result"] == {"b": "HI YOU"}
    assert 'n0>"b<br/>shout"]' in seen["diagram"]
    assert "n1 --> n0" in seen["diagram"]
    assert {"required": ["shout"]} in seen["kinds"]
    assert sorted(seen["problems"]) == [
        "'c' reads 'size' of nodes.b, which is text. Use '| length'.",
        "'d' has 'model', which applies only beside agent, plan, jury or best_of. Remove it.",
        "Check 1 of 'd' has 'shout', which a check cannot have. Remove it, or make this a node.",
    ]
