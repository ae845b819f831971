import re

import pytest

from graphlemon.graph import globs
from graphlemon.graph.expressions import ExpressionError, evaluate
from harness import write_files

NAMES = ["plain.py", "a b/ b/c.py", "naïve [id].py", 'quo"te\\.py', "new\nline", "-dash"]


@pytest.fixture
def diff(lemon):
    def diff(*settings):
        lemon.git("add", "-A")
        return lemon.git(*settings, "diff", "--cached", "-M") + "\n"

    return diff


@pytest.mark.parametrize("quoted", ["true", "false"])
def test_patches_name_each_file_as_it_is_on_disk(lemon, diff, quoted):
    lemon.repository({"old": "moved\n" * 9, "gone": "x\n"})
    lemon.git("mv", "old", "né w")
    lemon.git("rm", "-q", "gone")
    nested = "diff --git a/not b/not\n@@ -1 +1 @@\nBinary files differ"
    write_files(lemon.folder, {**dict.fromkeys(NAMES, nested), "logo.png": "\0"})
    text = diff("-c", f"core.quotePath={quoted}")
    patches = evaluate("text | patches", {"text": text})
    assert {one["file"]: (one["lines"], one["binary"]) for one in patches} == {
        **dict.fromkeys(NAMES, (3, False)),
        "né w": (0, False),
        "gone": (1, False),
        "logo.png": (0, True),
    }
    assert "".join(one["text"] for one in patches) == text


def test_a_long_patch_is_cut_into_pieces_that_know_their_line_numbers(lemon, diff):
    lemon.repository({"big": "".join(f"{n}\n" if n % 2 else "old\n" for n in range(1, 401))})
    write_files(lemon.folder, {"big": "".join(f"{n}\n" for n in range(1, 401))})
    pieces = evaluate("text | patches(300)", {"text": diff()})
    assert len(pieces) > 5
    assert sum(piece["lines"] for piece in pieces) == 400
    for piece in pieces:
        assert piece["text"].startswith("diff --git a/big b/big\n")
        start, first = re.search(r"\+(\d+),\d+ @@\n(?:-.*\n)*.(\d+)", piece["text"]).groups()
        assert start == first


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("'' | patches", []),
        ("['aaaa', 'b', 'c', 'dd', ''] | pack(3)", [["aaaa"], ["b", "c"], ["dd", ""]]),
        ("[1, 2] | product(['a', 'b'])", [[1, "a"], [1, "b"], [2, "a"], [2, "b"]]),
    ],
)
def test_work_is_split_in_order(source, value):
    assert evaluate(source, {}) == value


@pytest.mark.parametrize(
    "source", ["[1] | pack(0)", "'' | patches(0)", "range(9999) | product(range(9999))"]
)
def test_a_senseless_size_is_refused(source):
    with pytest.raises(ExpressionError, match=r"size of 1 or more|too much data"):
        evaluate(source, {})


def test_toglob_matches_its_path_and_no_other():
    glob = evaluate("'[id]*.py' | toglob", {})
    paths = ["[id]*.py", "i.py", "[id]x.py", "sub/[id]*.py"]
    assert [path for path in paths if globs.matches(path, [glob])] == paths[:1]
