"""Which delivered branches are merged, and the order, contents and conflicts of the others."""

import asyncio
import time
from pathlib import Path

import pytest

from delivered_branches import Project, edited
from graphlemon.journal import Journal
from graphlemon.status.deliveries import is_merged, last_revision
from graphlemon.workspace import Repository, conflict_forecast
from harness import git

A = "graphlemon/a"


@pytest.fixture
def project(lemon):
    return Project(lemon)


def conflicts(branches):
    return {id: {x.id or x.branch: x.paths for x in one.conflicts} for id, one in branches.items()}


def squash(project):
    project.git("merge", "--squash", A)
    project.git("commit", "-qm", "In other words")


def note_a_merge(project):
    """As `merge` does when a resolver has rewritten the work."""
    commit = project.commit("main", {"shared.txt": edited(l3="resolved")})
    with Journal(project.lemon.home) as journal:
        journal.memos.set("merged/a", {"tip": project.tip(A), "commit": commit})


def amend(project):
    project.git("switch", "-q", A)
    (project.lemon.folder / "a.txt").write_text("amended")
    project.git("commit", "-qa", "--amend", "--no-edit")
    project.git("switch", "-q", "main")


def prune(project):
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")


STEPS = {
    "merge": lambda project: project.git("merge", "-q", "--no-edit", A),
    "pick": lambda project: project.git("cherry-pick", f"main..{A}"),
    "pick_one": lambda project: project.git("cherry-pick", A),
    "squash": squash,
    "note": note_a_merge,
    "rewrite": lambda project: project.commit("main", {"shared.txt": edited(l3="again")}),
    "reset": lambda project: project.git("reset", "-q", "--hard", "HEAD~"),
    "add": lambda project: project.commit(A, {"own.txt": "mine"}),
    "amend": amend,
    "revise": lambda project: project.deliver("again", revises="a"),
    "delete": lambda project: project.git("branch", "-qD", A),
    "prune": prune,
}


@pytest.mark.parametrize(
    "steps",
    [
        "merge revise:waits merge delete:merged",
        "pick rewrite:merged delete prune:merged",
        "pick_one:merged reset:waits pick amend:waits",
        "pick add:waits",
        "add pick rewrite:merged",
        "squash:merged rewrite:merged",
        "rewrite:waits delete prune:unmerged",
        "note:merged reset:waits note add:waits reset note delete:merged",
    ],
)
def test_a_branch_is_merged_once_its_target_has_taken_it(project, steps):
    project.deliver("a", {"shared.txt": edited(l3="three")}, {"a.txt": "a"})
    project.commit("main", {"shared.txt": edited(l20="twenty")})
    is_gone = False
    for step, _, state in (one.partition(":") for one in steps.split()):
        STEPS[step](project)
        is_gone |= step == "delete"
        if not state:
            continue
        (branch,) = project.branches().values()
        assert (branch.merged, branch.gone) == (state == "merged", is_gone), step
        with Journal(project.lemon.home) as journal:
            asking = is_merged(journal, Repository(Path(project.root)), journal.run("a"), "main")
            assert asyncio.run(asking) == branch.merged


def test_the_order_puts_what_is_contained_first_and_conflicts_last(project):
    project.deliver("stale", {"shared.txt": edited(l30="thirty")})
    project.deliver("on-stale", on="graphlemon/stale")
    project.deliver("one", {"shared.txt": edited(l3="one")}, readiness="needs_review")
    project.deliver("two", {"shared.txt": edited(l3="two"), "docs": "a file"})
    project.deliver("near", {"shared.txt": edited(l9="near")})
    project.deliver("folder", {"docs/index.md": "in a folder"})
    project.deliver("child", on="graphlemon/one", days_ago=9)
    project.deliver("graph", kind="graph")
    project.commit("main", {"shared.txt": edited(l30="the end")})
    project.git("config", "merge.spy.driver", "touch spied; false")
    (project.lemon.folder / ".git/info/attributes").write_text("* merge=spy\n")
    before = set(project.lemon.folder.rglob("*"))
    found = project.branches()
    assert set(project.lemon.folder.rglob("*")) == before
    assert " ".join(found) == "one child near folder graph stale on-stale two"
    assert {id: one for id, one in conflicts(found).items() if one} == {
        "stale": {"main": ("shared.txt",)},
        "one": {"two": ("shared.txt",)},
        "two": {"one": ("shared.txt",), "folder": ("docs",)},
        "folder": {"two": ("docs",)},
    }
    assert {one.into for one in found.values()} == {"main"}
    assert (found["child"].contains, found["on-stale"].contains) == (("one",), ("stale",))
    assert [id for id, one in found.items() if not one.is_ready] == ["one", "child", "graph"]


def test_work_that_needs_review_holds_its_dependants_until_it_is_merged(project):
    project.deliver("a", readiness="needs_review", days_ago=3)
    project.deliver("b", on=A)
    project.deliver("again", revises="a", readiness="needs_review", days_ago=2)
    tip, lately = project.tip(A), time.time() - 3600
    found = project.branches(since=lately)
    assert (found["a"].latest.id, found["b"].contains, found["b"].unread) == (
        "again",
        *[("a",)] * 2,
    )
    project.git("branch", "-qD", A)
    (only,) = project.branches(since=lately).values()
    assert (only.id, only.contains, only.unread) == ("b", (), ("a",))
    project.git("merge", "--squash", tip)
    project.git("commit", "-qm", "In other words")
    assert project.branches(since=lately)["b"].is_ready
    with Journal(project.lemon.home) as journal:
        assert last_revision(journal, "a").id == "again"
        project.record("beside", A, tip, tip, revises="a")  # It began before the other had landed.
        assert last_revision(journal, "a").id == "beside"


def test_a_dependant_does_not_conflict_with_the_copy_of_its_parent(project):
    project.deliver("a", {"shared.txt": edited(l3="a")})
    project.deliver("b", {"shared.txt": edited(l3="b")}, on=A)
    project.deliver("c", {"shared.txt": edited(l3="a", l20="c")}, on=A)
    project.commit("main", {"shared.txt": edited(l20="twenty")})
    STEPS["pick"](project)
    assert conflicts(project.branches()) == {"b": {}, "c": {"main": ("shared.txt",)}, "a": {}}


def test_a_backlog_keeps_the_order_of_its_plan(project):
    place = {"backlog": "night", "into": "main"}
    for id in ("night-10", "alone", "night-2"):
        project.deliver(id, in_backlog=None if id == "alone" else place)
    assert list(project.branches()) == ["night-2", "night-10", "alone"]


def test_a_pull_request_is_merged_once_the_fetched_target_has_it(project):
    project.deliver("a", land="pr")
    project.deliver("b", {"a.txt": "another"}, land="pr")
    project.git("update-ref", "refs/remotes/origin/main", A)
    found = project.branches()
    assert (found["a"].merged, conflicts(found)["b"]) == (True, {"main": ("a.txt",)})


def test_a_clone_without_old_trees_is_read_and_downloads_nothing(project):
    project.deliver("a")
    project.deliver("b")
    STEPS["rewrite"](project)
    STEPS["pick"](project)
    project.git("config", "uploadpack.allowFilter", "true")
    origin = project.lemon.folder.rename(project.lemon.root / "origin")
    git(origin, "clone", "-q", "--filter=tree:0", origin.as_uri(), project.root)
    for name in (A, "graphlemon/b"):
        project.git("branch", name, f"origin/{name}")
    before = set(project.lemon.folder.rglob("*"))
    assert {id: one.merged for id, one in project.branches().items()} == {"a": True, "b": False}
    assert set(project.lemon.folder.rglob("*")) == before


def test_the_other_side_of_a_conflict_is_found_without_trying_every_pair(project, monkeypatch):
    monkeypatch.setattr(conflict_forecast, "PAIRS_TRIED", 1)
    for line in (2, 6, 10, 14, 18):
        project.deliver(f"t{line}", {"shared.txt": edited(**{f"l{line}": "changed"})})
    project.deliver("late", {"shared.txt": edited(l14="otherwise")})
    assert {id: list(one) for id, one in conflicts(project.branches()).items() if one} == {
        "t14": ["late"],
        "late": ["t14"],
    }
