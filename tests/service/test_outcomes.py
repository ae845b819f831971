"""What became of a delivered branch, as real git shows it."""

import os

import pytest

import graphlemon
from delivered_branches import edited
from graphlemon.journal import Journal, NodeRecord, tables
from outcome_steps import CODE, A, Shop


@pytest.fixture
def shop(lemon):
    return Shop(lemon)


def in_brief(view):
    said = [view.outcome, *view.edited_files, *["reverted"] * bool(view.reverted_by)]
    return ",".join(said)


@pytest.mark.parametrize(
    "steps",
    [
        "stored forward",
        "stored elsewhere nearby merge",
        "stored elsewhere nearby rebase",
        "retained nearby pick",
        "stored nearby pick_reworded",
        "nearby squash",
        "retained squash_titled",
        "stored nearby squash_bare",
        "retained elsewhere nearby squash_bare",
    ],
)
def test_each_way_to_merge_is_known_with_no_earlier_look(shop, steps):
    shop.do(steps)
    commit = shop.tip("main")
    for later in ("", "elsewhere nearby overwrite", "delete", "prune"):
        shop.do(later)
        view = shop.look(afresh=True)
        assert (in_brief(view), view.merge_commit) == ("merged", commit), later


STORIES = [
    # A person's changes.
    "add:open merge:edited,a.py delete prune:edited,a.py",
    "add forward elsewhere:edited,a.py delete:edited,a.py",
    "add nearby rebase delete:edited,a.py",
    "add nearby pick:edited,a.py",
    "nearby update add forward delete:edited,a.py",
    "stored add squash:edited,a.py delete prune:edited,a.py",
    "amend nearby merge:edited,a.py",
    "amend_reworded forward:edited,a.py",
    "add revise merge:edited,a.py",
    "amend revise squash_bare:edited,a.py",
    "retained nearby stage mend finish:edited,a.py delete prune:edited,a.py",
    "stage add_file finish:edited,changelog.d/12.txt",
    "stage reorder finish:edited,a.py",
    "nearby begin_merge mend finish:edited,a.py",
    "pick_first:edited,a.py pick_last:merged",
    # No changes of a person's.
    "reword nearby merge:merged",
    "nearby update elsewhere merge:merged",
    "nearby update forward elsewhere:merged delete:merged",
    "nearby update squash_bare:merged",
    "forward overwrite update:merged",
    "squash nearby update:merged",
    "rename squash_bare:merged",
    "merge:merged revise:open merge:merged",
    "revise nearby squash_bare:merged",
    "merge revise delete:edited,more.py",
    "merge add:merged",
    "clash resolver:merged reset:open add resolver:edited,a.py",
    # Conflicts.
    "clash:open conflict keep_both finish:merged",
    "clash conflict_squash keep_both finish:merged",
    "clash conflict keep_theirs finish:edited,shared.txt",
    "clash conflict_squash blend finish:edited,shared.txt",
    # Rejections, reverts and resets.
    "stored elsewhere clash delete:rejected prune:rejected",
    "rename_branch:open",
    "nearby empty_branch:open",
    "delete:rejected elsewhere:rejected redo:merged",
    "merge:merged revert_merge:merged,reverted elsewhere:merged,reverted",
    "squash revert:merged,reverted revert:merged revert:merged,reverted reset:merged",
    "forward:merged nearby undo:merged,reverted redo:merged move_ours:merged",
    "elsewhere merge:merged reset:open squash delete:merged reset:rejected",
]


@pytest.mark.parametrize("story", STORIES)
def test_the_outcome_follows_what_people_do_and_a_memo_changes_no_answer(shop, story):
    for number, (step, _, wanted) in enumerate(one.partition(":") for one in story.split()):
        shop.do(step)
        if wanted:
            assert in_brief(shop.look()) == wanted, step
            if any(":" in one for one in story.split()[:number]):
                assert in_brief(shop.look(afresh=True)) == wanted, f"{step}, with no memo"


def test_a_memo_keeps_what_only_the_branch_could_tell(shop):
    shop.do("add nearby pick")
    assert in_brief(shop.look()) == "edited,a.py"
    shop.do("delete prune elsewhere")
    assert in_brief(shop.look()) == "edited,a.py"
    shop.lemon.folder.rename(shop.lemon.root / "moved")
    view = shop.look()
    assert (in_brief(view), view.outcome_source) == ("edited,a.py", "memo")


def test_works_in_one_squash_are_no_edits_of_each_other_and_a_rival_is_not_merged(shop):
    shop.deliver("child", {"child.py": "def child():\n    return 'on top'\n"}, on=A)
    shop.deliver("rival", {"shared.txt": edited(l3="the third line"), "a.py": CODE + "extra = 1\n"})
    shop.deliver("b", {"b.py": "value = 'of b'\n"})
    shop.deliver("twin", {"b.py": "value = 'of b'\n"})
    shop.git("merge", "-q", "--squash", "graphlemon/child")
    shop.do("finish")
    shop.git("merge", "-q", "--no-edit", "graphlemon/b")
    wanted = {"rival": "open", "a": "merged", "child": "merged", "twin": "open", "b": "merged"}
    assert {id: in_brief(shop.look(id, afresh=True)) for id in wanted} == wanted
    assert {id for id, one in shop.branches().items() if one.waits} == {"rival", "twin"}


IMPORT = "line 1\nimport logging"
GUARD = "if not path:\n    raise ValueError('no path')\nlog('checked')"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (edited(l1=IMPORT, l9="line 9\nlog()"), edited(l1=IMPORT, l20="other work")),
        (edited(l3=f"line 3\n{GUARD}"), edited(l20=f"line 20\n{GUARD}")),
        (edited().replace("line 3\n", ""), edited(l3="another third")),
    ],
    ids=["one line in common", "the same lines elsewhere", "a removed line is rewritten"],
)
def test_a_commit_that_only_resembles_the_work_is_not_its_merge(shop, ours, theirs):
    shop.deliver("b", {"shared.txt": ours})
    shop.commit("main", {"shared.txt": theirs})
    assert shop.branches()["b"].is_ready
    shop.commit("main", {"shared.txt": theirs.replace("another third", "line 3"), "c": "c"})
    shop.git("merge", "-q", "--squash", "graphlemon/b")
    shop.do("finish")
    assert (in_brief(view := shop.look("b")), view.merge_commit) == ("merged", shop.tip("main"))


@pytest.mark.parametrize("squash", ["squash", "squash_titled"])
def test_a_commit_that_had_one_of_its_lines_first_is_no_edit(shop, squash):
    shop.commit("main", {"shared.txt": edited(l3="the third line"), "mine.txt": "Mine.\n"})
    shop.do(squash)
    assert in_brief(shop.look()) == "merged"


def test_odd_files_are_told_apart_and_a_merge_outlives_its_target(shop):
    odd = os.fsdecode(b"caf\xe9 \n*.bin")
    shop.git("branch", "topic")
    shop.deliver("b", {odd: "\0one", "empty": "", "b.py": CODE}, on="topic")
    shop.git("switch", "-q", "topic")
    shop.git("merge", "-q", "--squash", "graphlemon/b")
    (shop.lemon.folder / odd).write_text("\0two")
    (shop.lemon.folder / "b.py").chmod(0o755)
    shop.do("finish")
    shop.git("switch", "-q", "main")
    assert shop.look("b").edited_files == ["b.py", odd]
    shop.git("branch", "-qD", "topic", "graphlemon/b")
    assert shop.look("b").edited_files == ["b.py", odd]


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_a_graphs_parallel_work_is_one_delivery(shop, lemon, how):
    nodes = [{"node_id": x, "run": f"echo {x} > {x}.txt", "writes": [f"{x}.txt"]} for x in "xy"]
    assert lemon("run", lemon.save({"nodes": nodes}), "--id", "g", "--json")["outcome"] == "open"
    shop.git("merge", "-q", "--no-commit", how, "graphlemon/g")
    shop.do("finish")
    assert (in_brief(view := shop.look("g")), view.merge_commit) == ("merged", shop.tip("main"))


def test_edits_hold_only_what_the_person_changed(shop):
    shop.do("nearby update add elsewhere begin_merge add_file finish overwrite")
    shop.deliver("b", {"b.py": "value = 'of b'\n"})
    shop.deliver("untouched")
    shop.git("cherry-pick", "graphlemon/untouched", "graphlemon/b")
    shop.do("revert")
    edit, revert = shop.edits()
    assert (edit.run, edit.paths) == ("a", ("a.py", "changelog.d/12.txt"))
    assert list(edit.messages) == ["Round to three places", "In other words"]
    changed = [x for x in edit.diff.splitlines() if x[0] in "+-" and x[:3] not in ("+++", "---")]
    assert changed == [
        "-    return round(amount, 2)",
        "+    return round(amount, 3)",
        "+Totals are rounded.",
    ]
    assert (revert.run, revert.reverted, revert.commit) == ("b", True, shop.tip("main"))
    assert "-value = 'of b'" in revert.diff
    assert shop.edits("a") == [revert]


def test_show_gives_a_task_and_its_revisions_one_outcome_and_changes_nothing(shop, lemon):
    shop.do("revise stage mend finish")
    shop.record("idle", None, None, shop.tip("main"), kind="graph")

    def files():
        return {one: one.is_file() and one.read_bytes() for one in lemon.folder.rglob("*")}

    before = files()
    shown = lemon("show", "a", "--json").json
    assert (shown["outcome"], shown["edited_files"]) == ("edited", ["a.py"])
    assert (shown["merge_commit"], shown["outcome_source"]) == (shop.tip("main"), "git")
    assert (graphlemon.show("again").outcome, graphlemon.show("idle").outcome) == ("edited", None)
    listed = {one["id"]: one["outcome"] for one in lemon("ls", "--json").json}
    assert listed == {"a": "edited", "again": "edited", "idle": None}
    assert files() == before


def test_a_task_that_merged_itself_shares_the_outcome_of_a_revision_left_for_review(shop):
    base, itself = shop.tip("main"), {"land": "auto", "result": {"merged_into": "main"}}
    tip = shop.commit("main", {"s.py": "first = 1\n"}, "Do it\n\nGraphlemon-Run: s")
    shop.record("s", "main", tip, base, **itself)
    shop.do("elsewhere")
    assert in_brief(shop.look("s")) == "merged"
    base, branch = shop.tip("main"), "graphlemon/more"
    tip = shop.commit(branch, {"t.py": "second = 2\n"}, "More\n\nGraphlemon-Run: more", "main")
    shop.record("more", branch, tip, base, revises="s", target="main", land="auto")
    assert [in_brief(shop.look(id)) for id in ("s", "more")] == ["open"] * 2
    shop.git("branch", "-qD", branch)
    assert [in_brief(shop.look(id)) for id in ("s", "more")] == ["edited,t.py"] * 2
    shop.do("reset reset")
    assert in_brief(shop.look("s")) == "rejected"


def test_the_report_says_how_far_each_readiness_held_and_what_a_merged_change_costs(shop, lemon):
    shop.do("revise merge")
    for id in ("clean", "undone", "dropped", "waits", "made-up"):
        shop.deliver(id, days_ago=40)
    shop.deliver("unsure", readiness="needs_review")
    shop.deliver("old", readiness=None)
    shop.git("cherry-pick", *(f"graphlemon/{id}" for id in ("clean", "unsure", "old", "undone")))
    shop.do("revert")
    shop.git("branch", "-qD", "graphlemon/dropped")
    base, tip = shop.tip("main"), shop.commit("main", {"s": "s"}, "Do it\n\nGraphlemon-Run: s")
    shop.record("s", "main", tip, base, land="merge", result={"merged_into": "main"})
    for id, kind in {"failed": "task", "answer": "graph", "unrelated": "graph"}.items():
        shop.record(id, None, None, base, kind=kind)
    costs = {"a": 1, "again": 2, "dropped": 4, "failed": 8, "answer": 3, "unrelated": 50}
    with Journal(lemon.home) as journal, journal._database.transaction(write=True) as connection:
        journal.memos.set("origin/tending/a/1", "answer")
        connection.execute(tables.runs.update().filter_by(id="made-up").values(scripted=True))
        connection.execute(tables.runs.update().filter_by(id="failed").values(status="failed"))
        for id, cost in (costs | {"made-up": 0.5}).items():
            row = NodeRecord(id, "n", 1, "agent", "", 0, status="done", cost_usd=cost)
            connection.execute(tables.nodes.insert(), {x: getattr(row, x) for x in row.__slots__})

    real, scripted = graphlemon.report("0m")["outcomes"]
    assert real["by_readiness"]["ready"] == {
        "delivered": 5,
        "open": 1,
        "decided": 4,
        "merged_unedited": 2,
        "edited": 0,
        "reverted": 1,
        "rejected": 1,
        "revised_first": 1,
        "share_merged_unedited": 0.5,
    }
    assert (real["merged"], real["cost_per_merged_usd"], scripted["spent_usd"]) == (6, 3, 0.5)
    assert lemon("report").stdout.split("\n\nOutcomes of all ", 1)[1].splitlines()[:10] == [
        f"tasks in {shop.root}",
        "  ready: 5 delivered, 4 decided, 2 merged unedited (50%), 1 of them only after a "
        "revision; 1 reverted, 1 rejected.",
        "  needs review: 1 delivered, 1 decided, 1 merged unedited (100%).",
        "  no readiness: 1 delivered, 1 decided, 1 merged unedited (100%).",
        "  merged by itself, with no person's verdict: 1.",
        "  A merged change costs $3.00: 6 merged, $18.00 spent.",
        "",
        f"Outcomes of all scripted tasks in {shop.root}",
        "  ready: 1 delivered, 0 decided.",
        "  Nothing is merged yet: $0.50 spent, and not billed.",
    ]
