"""The patch that a node is credited with."""

import pytest

from graphlemon.journal import Journal
from graphlemon.process.orphans import supervising
from graphlemon.status.changes import changes
from serving import run_nodes

FORMAT = {"node_id": "format", "run": "echo tidy > a.txt", "writes": ["a.txt"]}


@pytest.mark.parametrize("shallow", [False, True])
def test_a_node_is_not_credited_with_its_work_in_an_earlier_run(lemon, shallow):
    lemon.repository({"a.txt": "untidy\n"})
    run_nodes(lemon, "first", FORMAT)
    lemon.git("merge", "--ff-only", "graphlemon/first")
    if shallow:  # That commit then has no parent to be compared with.
        origin, lemon.folder = lemon.folder, lemon.root / "clone"
        lemon.folder.mkdir()
        lemon.git("clone", "--depth=1", origin.as_uri(), ".")
    run_nodes(lemon, "second", FORMAT)

    with Journal(lemon.home) as journal, supervising(lemon.home):
        assert "-untidy\n+tidy\n" in changes(journal, "first", "format")["patch"]
        assert changes(journal, "second", "format") == {
            "patch": "",
            "files": [],
            "note": "No file was changed here.",
        }


def test_each_file_of_a_patch_has_its_own_name_however_odd(lemon):
    lemon.repository({"README.md": ""})
    write = {"node_id": "w", "run": "mkdir 'x b'; echo 1 | tee 'x b/y' é", "writes": ["**"]}
    run_nodes(lemon, "r", write)
    with Journal(lemon.home) as journal, supervising(lemon.home):
        found = changes(journal, "r")
    assert [one["name"] for one in found["files"]] == ["x b/y", "é"]
    assert "".join(one["patch"] for one in found["files"]) == found["patch"]
