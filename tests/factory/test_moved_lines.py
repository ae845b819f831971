"""A review's places follow the lines that a merge has moved."""

import asyncio

import pytest

from graphlemon.factory.artifacts import PlannedCommit
from graphlemon.factory.moved_lines import moved_commits, moved_line, named_lines
from stores import store_of

OLD = {"a.py": "a\nb\nc\nd\ne\nf\n", "b.py": "1\n2\n3\n4\n", "gone": "x\ny\n"}
NEW = {"a.py": "new\nnew\na\nb\nd\nE\nf\nlast\n", "moved.py": "0\n1\n2\n3\n4\n"}


def test_a_line_is_found_again_or_else_its_nearest(tmp_path):
    trees = store_of(tmp_path, OLD, NEW)
    assert [asyncio.run(moved_line(*trees, "a.py", line)) for line in range(1, 7)] == [
        3,
        4,
        4,
        5,
        6,
        7,
    ]
    assert [asyncio.run(moved_line(*trees, path, 2)) for path in ("b.py", "gone", "../x")] == [
        3,
        2,
        2,
    ]


def test_a_plan_of_commits_follows_lines_and_renames(tmp_path):
    plan = [
        PlannedCommit(title="One", changes=["a.py:1-2,6", "b.py:4"]),
        PlannedCommit(title="Two", changes=["b.py", "unknown"]),
    ]
    moved = asyncio.run(moved_commits(*store_of(tmp_path, OLD, NEW), plan))
    assert [(one.title, one.changes) for one in moved] == [
        ("One", ["a.py:3-4,7-7", "moved.py:5-5"]),
        ("Two", ["moved.py", "unknown"]),
    ]


@pytest.mark.parametrize(
    ("change", "path", "ranges"),
    [
        ("./a.py", "a.py", []),
        ("a:b.py:7", "a:b.py", [(7, 7)]),
        ("a.py: L30-L12, 41", "a.py", [(12, 30), (41, 41)]),
        ("a.py:the top", "a.py:the top", []),
    ],
)
def test_a_change_names_a_path_and_perhaps_lines(change, path, ranges):
    assert named_lines(change) == (path, ranges)
