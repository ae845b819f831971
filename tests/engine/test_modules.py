"""Which module a `call` means, when a folder beside the manifest has the same name."""

import sys

import pytest

from graphlemon.engine.call_functions import find_function
from graphlemon.engine.call_modules import missing
from graphlemon.errors import BadInput
from harness import write_files

OWN = "def dumps(value):\n    return 'own'\n"


@pytest.fixture(autouse=True)
def own_search_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("target", "files", "gives"),
    [
        ("json:dumps", {"json/a.json": "1"}, "1"),
        ("json:dumps", {"json/other.py": OWN}, "1"),
        ("json:dumps", {"json/__init__.py": ""}, "1"),
        ("xml.sax.saxutils:escape", {"xml/sax/saxutils/a.txt": ""}, "1"),
        ("graphlemon.text:duration", {"graphlemon/notes.txt": ""}, "1.0s"),
        ("graphlemon.text:duration", {"graphlemon/text.py": "duration = str"}, "1.0s"),
        ("graphlemon.text:duration", {"graphlemon.py": ""}, "1.0s"),
        ("json:dumps", {"json.py": OWN}, "own"),
        ("json:dumps", {"json/__init__.py": OWN}, "own"),
        ("json.own:dumps", {"json/own.py": OWN}, "own"),
        ("kit.deep.own:dumps", {"kit/deep/own.py": OWN}, "own"),
    ],
)
def test_a_folder_counts_only_if_it_holds_the_function(tmp_path, target, files, gives):
    write_files(tmp_path, files)
    assert missing(target, tmp_path) is None
    assert find_function(target, tmp_path)("1" if "xml" in target else 1) == gives


@pytest.mark.parametrize(
    ("target", "files", "cause"),
    [
        ("kit:dumps", {"kit/own.py": OWN}, "there is no module 'kit'"),
        ("kit.own:dump", {"kit/own.py": OWN}, "Did you mean 'dumps'?"),
        ("json:loads", {"json.py": OWN}, "has no function 'loads'"),
    ],
)
def test_the_check_and_the_run_agree_on_what_is_missing(tmp_path, target, files, cause):
    write_files(tmp_path, files)
    assert cause in missing(target, tmp_path)
    with pytest.raises(BadInput):
        find_function(target, tmp_path)


def test_plan_works_beside_a_folder_named_graphlemon(lemon):
    (lemon.folder / "graphlemon").mkdir()
    drawing = {"nodes": [{"node_id": "greet", "text": "hello"}]}
    scripted = lemon.script({"nodes": {"*": [{"answer": {"edges": [], "manifest": drawing}}]}})
    ran = lemon("plan", "- Say hello", *scripted)
    assert (ran.code, "greet" in ran.stdout) == (0, True), ran
