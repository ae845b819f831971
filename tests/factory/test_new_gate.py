"""A gate is one module. This adds the manual's to a copy of the package.

The test of a gate in factory/gates/ needs no `gate_module` fixture, and is otherwise alike.
"""

import shutil
from pathlib import Path

import pytest

import graphlemon
from examples import example
from shop import DONE, codes, do, stations


@pytest.fixture(autouse=True)
def gate_module(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("source")
    package = shutil.copytree(Path(graphlemon.__file__).parent, folder / "graphlemon")
    (package / "factory/gates/large_files.py").write_text(example("factory/gates/large_files.py"))
    monkeypatch.setenv("PYTHONPATH", str(folder))


@pytest.mark.slow
def test_a_large_file_goes_back_to_the_coder_with_no_review_and_no_jury(lemon):
    ran = do(
        lemon,
        {
            "coder@1/writer": [{"bash": "seq 200000 > shop/rows.py"}, *codes()],
            "coder@2/fixer": [{"bash": "rm shop/rows.py", "expect": ["rows.py is over"]}, DONE],
        },
    )
    assert stations(ran)[3:] == ["validator@1", "coder@2", "validator@2", "landing"], ran
    assert ran.nodes["validator@1/review"]["status"] == "skipped"
    assert "- Large files: passed." in lemon("show", "t", "--nodes").stdout
