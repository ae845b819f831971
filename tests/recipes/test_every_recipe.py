import pytest

from graphlemon import check_graph, load_graph
from graphlemon.library import recipes
from harness import write_files

INPUTS = {
    "review": [],
    "security": [],
    "bug-hunt": [],
    "migrate": ["change=Add types.", "paths=*.py", "test=python calc.py"],
    "research": ["question=What does add do?"],
    "best-of": ["task=Add sub.", "test=python calc.py"],
}


def test_the_six_recipes_are_bundled(tmp_path):
    assert recipes(tmp_path).keys() == INPUTS.keys()


@pytest.mark.parametrize("name", INPUTS)
def test_a_recipe_has_no_warning_and_describes_its_inputs(name):
    assert check_graph(name) == []
    assert all(schema["description"] for schema in load_graph(name).inputs.values())


@pytest.mark.parametrize(
    "name",
    [name if name == "review" else pytest.param(name, marks=pytest.mark.slow) for name in INPUTS],
)
def test_a_recipe_runs_by_name_and_prints_its_report(lemon, name):
    lemon.repository({"calc.py": "def add(a, b):\n    return a + b\n"})
    write_files(lemon.folder, {"calc.py": "def add(a, b):\n    return a - b\n"})
    inputs = [word for pair in INPUTS[name] for word in ("--input", pair)]
    ran = lemon("run", name, "--script", "auto", "--id", "r", *inputs)
    assert ran.code == 0, ran
    shown = lemon("show", "r", "--json")
    assert shown["failures"] == []
    assert any(node["kind"] == "agent" for node in shown["nodes"])
    assert ran.stdout.startswith(shown["result"]["report"].rstrip())
    assert isinstance(shown["result"]["complete"], bool)
