"""`graphlemon merge`, with real git, commands and resolvers."""

import shlex
import subprocess

import pytest

import graphlemon
import keys
import shop
from dashboard import dashboard
from delivered_branches import edited
from graphlemon.agents.claude_code import login
from graphlemon.agents.protocol import NoLogin
from graphlemon.journal import Journal
from graphlemon.status import details, diagrams, tree
from harness import write_files
from merge_queues import Queue, ids
from serving import reaches
from watching import until

slow = pytest.mark.slow
SOUND = [{"answer": {"detail": "Both are kept.", "concerns": []}}]


@pytest.fixture
def queue(lemon):
    return Queue(lemon)


def resolves(lemon, text, review=SOUND):
    turns = [{"write": "shared.txt", "content": text}, {"answer": {"resolved": True, "note": "."}}]
    return lemon.script({"nodes": {"*/:resolve*": turns, "*/:review*": review}})


def agents(ran):
    return [path.rpartition("/")[2] for path in shop.agents(ran)]


@slow
def test_ten_that_agree_cost_one_run_and_keep_their_commits_in_a_line(lemon, queue):
    for number in range(9):
        queue.deliver(f"t{number}")
    queue.deliver("t9", {"a": "a"}, {"b": "b"}, on="graphlemon/t4")
    queue.deliver("unsure", readiness="needs_review")
    write_files(lemon.folder, {"own.txt": "own"})
    queue.git("switch", "-q", "graphlemon/t7")
    queue.git("add", "own.txt")
    queue.git("commit", "-qm", "Mine", "--author=Bo <bo@example.com>", "--date=@1000000000 +0230")
    queue.git("switch", "-q", "main")
    keys.sign_with_ssh(lemon.folder, lemon.root / "key")
    write_files(lemon.folder, {"shared.txt": "under way", "notes": "untracked"})

    ran = queue.merge("--ready", "--id", "m")

    assert (ran.code, queue.runs, ran["result"]["suite_runs"]) == (0, 1, 1), ran
    assert (ids(ran, "merged"), ids(ran, "left")) == ([f"t{n}" for n in range(10)], ["unsure"])
    steps = [f"Step 0 of t{n}" for n in range(10)]
    assert queue.subjects()[2:] == [*steps[:8], "Mine", *steps[8:], "Step 1 of t9"]
    assert queue.tip("main~11") == queue.tip("graphlemon/t0")
    assert keys.signatures(lemon.folder, "graphlemon/t0..main") == "G" * 11
    mine = queue.git("log", "-1", "--format=%an %ad %cn", "--date=raw", "main~3")
    assert mine == "Bo 1000000000 +0230 Ada"
    assert queue.git("log", "-1", "--format=%b") == "Graphlemon-Run: t9"
    assert queue.git("status", "--porcelain").split() == ["M", "shared.txt", "??", "notes"]
    assert [id for id, one in queue.branches().items() if one.waits] == ["unsure"]

    assert "Merged into main:\n  t0" in lemon("show", "m").stdout
    assert "Merged: t0, t1" in lemon("report").stdout
    assert "Merge t0, t1" in lemon("ls").stdout
    with Journal(lemon.home) as journal:
        assert "landing" in diagrams.picture(journal, "m")
        assert "trial" in str(tree.tree(journal, "m"))
        assert details.documents(journal, "m")["result"]["complete"]
    again = graphlemon.merge("t3")
    assert (again.result["notes"], queue.runs) == (["t3 is in main already."], 1)


@slow
@pytest.mark.parametrize("bad", [3, 9])
def test_one_bad_branch_of_ten_is_set_aside_within_eight_runs(lemon, queue, bad):
    for number in range(10):
        queue.deliver(f"t{number}", {"storm" if number == bad else f"{number}.txt": "x"})
    tip = queue.tip(f"graphlemon/t{bad}")

    ran = queue.merge("--ready")

    assert (ran.code, ids(ran, "merged")) == (1, [f"t{n}" for n in range(10) if n != bad]), ran
    assert ran["result"]["suite_runs"] == queue.runs <= 8
    [aside] = ran["result"]["set_aside"]
    assert aside["reason"] == "Together with main, tests/calm.sh fails."
    assert queue.tip(f"graphlemon/t{bad}") == tip


@slow
def test_old_and_flaky_failures_blame_nobody_and_a_clash_or_a_check_blames_the_later(lemon):
    queue = Queue(lemon, checks=["! grep -r TODO --include=*.txt ."])
    once = f"test ! -e a.txt || ! mkdir '{queue.outside}/tried' 2>/dev/null\n"
    queue.commit("main", {"tests/old.sh": "false\n", "tests/flaky.sh": once})
    queue.deliver("a")
    queue.deliver("picky", {"tests/picky.sh": "test ! -e b.txt\n"})
    queue.deliver("b")
    queue.deliver("child", on="graphlemon/b")
    queue.deliver("sloppy", {"sloppy.txt": "TODO"})
    queue.deliver("c")

    ran = queue.merge("a", "picky", "child", "sloppy", "c")

    assert (ran.code, ids(ran, "merged")) == (1, ["a", "picky", "c"]), ran
    reasons = {one["id"]: one["reason"] for one in ran["result"]["set_aside"]}
    assert reasons.pop("b") == "Together with main, tests/picky.sh fails."
    assert "grep -r TODO" in reasons.pop("sloppy")
    assert reasons == {"child": "It contains b, which must be mended first."}
    notes = {"Flaky: tests/flaky.sh.", "Failed on main too: tests/old.sh."}
    assert notes < {*ran["result"]["notes"]}
    assert not queue.branches()["child"].is_ready


@slow
def test_ready_branches_are_not_merged_where_they_or_an_old_failure_hide_the_tests(lemon, queue):
    queue.deliver("quiet")
    queue.commit("graphlemon/quiet", {"suite.sh": "exit 0\n"})
    [aside] = queue.merge("--ready")["result"]["set_aside"]
    assert aside["reason"].endswith("ran on main, and no longer do: tests/calm.sh.")
    assert "$ graphlemon revise quiet " in lemon("report").stdout
    later = graphlemon.merge(ready=True, repo=lemon.folder)
    assert [one["id"] for one in later.result["left"]] == ["quiet"]
    queue.commit("graphlemon/quiet", {"suite.sh": queue.files["suite.sh"]})
    assert queue.branches()["quiet"].is_ready

    queue.git("branch", "-D", "graphlemon/quiet")
    queue.deliver("a")
    queue.commit("main", {"suite.sh": "exit 1\n"})
    ran = queue.merge("--ready")
    assert (ran.code, "a.txt" in queue.git("ls-files")) == (1, False), ran
    assert ran["failures"][0]["error"].endswith("graphlemon merge a")
    assert ids(queue.merge("a"), "merged") == ["a"]


@slow
def test_a_conflict_is_resolved_and_reviewed_once_though_the_queue_and_the_target_change(
    lemon, queue
):
    queue.deliver("bad", {"storm": "x"})
    queue.deliver("left", {"shared.txt": edited(l3="left")})
    queue.deliver("right", {"r": "r"}, {"shared.txt": edited(l3="right")})
    write_files(lemon.folder, {"r": "in the way"})
    before = queue.tip("main")

    ran = queue.merge("--ready", "--id", "m", *resolves(lemon, edited(l3="both")))

    assert (ran.code, queue.tip("main")) == (3, before), ran
    assert (lemon.folder / "r").read_text() == "in the way"
    (lemon.folder / "r").unlink()
    queue.commit("main", {"shared.txt": edited(l20="meanwhile")})
    ran = lemon("resume", "m", "--json")
    assert (ran.code, ids(ran, "merged"), ids(ran, "set_aside")) == (1, ["left", "right"], ["bad"])
    assert agents(ran) == [":resolve[0]", ":review[0]"]
    assert ran["result"]["merged"][1]["resolved"] == ["shared.txt"]
    assert queue.read("shared.txt") == edited(l3="both", l20="meanwhile")
    assert queue.subjects()[-3:] == ["Step 0 of left", "Step 0 of right", "Step 1 of right"]


@slow
def test_a_resolution_with_a_concern_waits_on_a_side_branch_until_a_person_takes_it(lemon, queue):
    queue.deliver("left", {"shared.txt": edited(l3="left")})
    queue.deliver("right", {"shared.txt": edited(l3="right")})
    concern = {"path": "shared.txt", "line": 3, "reason": "It drops the left."}
    review = [{"answer": {"detail": "Read.", "concerns": [concern]}}]

    ran = queue.merge("left", "right", *resolves(lemon, edited(l3="mostly right"), review))

    [aside] = ran["result"]["set_aside"]
    assert (ran.code, queue.read("shared.txt")) == (1, edited(l3="left"))
    assert "shared.txt:3  It drops the left." in aside["reason"]
    take, _, then = aside["command"].partition(" && ")
    subprocess.run(take, shell=True, cwd=lemon.folder, check=True)
    assert lemon(*then.split()[1:]).code == 0
    assert queue.read("shared.txt") == edited(l3="mostly right")


@slow
def test_a_dependants_own_resolution_and_a_replayed_parent_need_no_agent(lemon, queue):
    queue.deliver("left", {"shared.txt": edited(l3="left")})
    queue.deliver("right", {"shared.txt": edited(l3="right")})
    queue.join("both", "left", "right", {"shared.txt": edited(l3="both")}, {"both": "x"})
    queue.deliver("last", {"shared.txt": edited(l3="last")}, on="graphlemon/both")
    queue.commit("main", {"later": "x"})

    ran = queue.merge("left", "right")
    assert (ran.code, agents(ran), queue.read("shared.txt")) == (0, [], edited(l3="both")), ran
    ran = queue.merge("last")
    assert (ids(ran, "merged"), agents(ran)) == (["both", "last"], []), ran
    assert queue.subjects()[3:] == [f"Step 0 of {id}" for id in ("left", "right", "both", "last")]
    assert queue.read("shared.txt") == edited(l3="last")


@slow
def test_what_a_person_did_to_a_parent_is_neither_undone_nor_lost_nor_merged_unread(queue):
    queue.deliver("a", {"a": "a", "password": "hunter2"})
    queue.deliver("unsure", readiness="needs_review")
    edits = {"password": "conflicts"}, {"password": "hunter2", "on-a.txt": "x"}
    queue.deliver("on-a", *edits, on="graphlemon/a")
    for id, on in {"low": "", "mid": "low", "top": "mid", "b": "", "c": "b"}.items():
        queue.deliver(id, on=f"graphlemon/{on}" if on else "main")
    for command in (
        "switch graphlemon/a",
        "rm password",
        "commit --amend --no-edit",
        "switch graphlemon/b",
        "merge --no-edit graphlemon/unsure",
        "rebase --onto main graphlemon/low graphlemon/mid",
        "switch main",
        "merge graphlemon/mid",
    ):
        queue.git(*command.split())
    before = queue.tip("main")

    ran = queue.merge("--ready")

    assert (ran.code, ids(ran, "left")) == (0, ["unsure", "b", "c"]), ran
    assert queue.git("diff", "--name-only", before).split() == [
        "a",
        "low.txt",
        "on-a.txt",
        "top.txt",
    ]
    assert "password" not in queue.git("log", "--name-only")


@slow
def test_an_early_commit_that_conflicts_keeps_its_branch_whole_even_with_no_shared_history(
    lemon, queue
):
    queue.git("switch", "-q", "--orphan", "graphlemon/a")
    write_files(lemon.folder, {"shared.txt": "mine\n"})
    queue.git("add", "-A")
    queue.git("commit", "-qm", "Begin")
    tip = queue.commit("graphlemon/a", {"more": "x"})
    queue.record("a", "graphlemon/a", tip, "0" * 40, target="main", unborn=True)
    before = queue.tip("main")

    ran = queue.merge("a", *resolves(lemon, edited(l1="mine")))

    assert (ran.code, queue.git("rev-parse", "main^@").split()) == (0, [before, tip]), ran
    assert "An agent resolved conflicts in:\n  shared.txt" in queue.git("log", "-1", "--format=%b")
    assert (queue.read("shared.txt"), queue.read("more")) == (edited(l1="mine"), "x\n")


@slow
def test_a_conflict_with_no_resolver_stops_only_its_branch_and_dropped_commits_stay_out(
    lemon, queue
):
    queue.commit("main", {"password": "hunter2"}, "Oops")
    queue.deliver("a")
    queue.deliver("b", {"shared.txt": edited(l3="b")})
    queue.git("reset", "-q", "--hard", "main~")
    queue.deliver("c", {"shared.txt": edited(l3="c")})
    queue.commit("main", {"shared.txt": edited(l3="mine")})
    gives_up = [{"answer": {"resolved": False, "note": "They contradict."}}]

    ran = queue.merge("--ready", *lemon.script({"nodes": {"*/:resolve*": gives_up}}))

    assert queue.subjects()[2:] == ["A person's own", "Step 0 of a"], ran
    assert "password" not in queue.git("ls-files")
    b, c = ran["result"]["set_aside"]
    assert ("rewritten" in b["reason"], "rebase --onto main" in b["command"]) == (True, True)
    assert "They contradict." in c["reason"]
    assert c["command"] == "git switch graphlemon/c && git merge main"


@slow
def test_an_empty_repository_gets_its_first_commits_and_a_kill_merges_nothing_twice(lemon, queue):
    queue.git("switch", "-q", "--orphan", "graphlemon/first")
    gate = queue.outside / "go"
    waits = f"while test ! -e '{gate}'; do sleep 0.05; done\n"
    write_files(lemon.folder, queue.files | {"tests/waits.sh": waits})
    queue.git("add", "-A")
    queue.git("commit", "-qm", "Begin")
    tip = queue.tip("HEAD")
    queue.record("first", "graphlemon/first", tip, "0" * 40, target="new", unborn=True)
    for id in ("a", "b"):
        queue.deliver(id, on="graphlemon/first")
    queue.git("switch", "-q", "--orphan", "new")
    (lemon.home / "config.toml").open("a").write(queue.files[".graphlemon/config.toml"])

    with lemon.start("merge", "--ready", "--id", "m") as process:
        until(lambda: queue.runs or process.poll() is not None)
        process.kill()
    gate.touch()
    ran = lemon("resume", "m", "--json")

    assert (ran.code, queue.subjects("new")) == (0, ["Begin", "Step 0 of a", "Step 0 of b"]), ran
    assert (lemon.folder / "b.txt").read_text() == "b"
    landed = queue.tip("new")
    with Journal(lemon.home) as journal:  # As a kill just after the branch moved leaves them.
        for key in journal.memos.under("merged/"):
            journal.memos.set(key, None)
    assert lemon("resume", "m", "--from", "landing@1").code == 0
    assert (queue.tip("new"), queue.runs, queue.branches()["b"].merged) == (landed, 2, True)


@slow
def test_the_service_merges_what_a_client_with_the_token_asks_for(lemon, queue):
    queue.deliver("a")
    with dashboard(lemon) as api:
        body = {"ready": True, "repo": queue.root, "id": "m"}
        assert api.post("merge", json=body, headers={"Authorization": ""}).status_code == 401
        assert "'repo'" in api.post("merge", json={"ready": True}).json()["error"]
        assert api.act("merge", **body)["status"] == "queued"
        reaches(lemon, "m", "done")
        assert api.read("runs/m")["result"]["merged"][0]["commit"] == queue.tip("main")
        assert "a.txt" in api.read("runs/m/diff")["patch"]
        assert "Merged: a." in str(api.read("board"))
    assert (lemon.folder / "a.txt").read_text() == "a"


def test_with_no_login_only_the_branch_that_conflicts_is_set_aside(lemon, queue, monkeypatch):
    async def none(binary):
        raise NoLogin("Not logged in.")

    monkeypatch.setattr(login, "user_login", none)
    for id in "ab":
        queue.deliver(id, {"shared.txt": edited(l3=id)})
    [aside] = graphlemon.merge("a", "b").result["set_aside"]
    assert (aside["id"], queue.read("shared.txt")) == ("b", edited(l3="a"))
    assert "Not logged in." in aside["reason"]


def test_what_cannot_be_merged_is_refused_with_the_way_on(lemon, queue):
    queue.deliver("unsure", readiness="needs_review")
    queue.deliver("child", on="graphlemon/unsure")
    queue.deliver("pull", result={"pull_request": "https://forge.invalid/pull/7"})
    queue.deliver("gone")
    queue.git("branch", "-D", "graphlemon/gone")
    refusals = {
        (): "Name the tasks to merge, or give --ready",
        ("nobody",): "nobody",
        ("child",): "name it too: graphlemon merge unsure child",
        ("pull",): "merge it on the forge: https://forge.invalid/pull/7",
        ("gone",): "To put it back: git branch graphlemon/gone ",
    }
    for named, words in refusals.items():
        with pytest.raises(graphlemon.BadInput, match=words):
            graphlemon.merge(*named)
    result = graphlemon.merge(ready=True, repo=lemon.folder).result
    assert [one["id"] for one in result["left"]] == ["unsure", "child", "pull"]
    assert (result["merged"], result["complete"], queue.runs) == ([], True, 0)


@slow
def test_a_real_task_that_was_set_aside_is_revised_as_advised_merged_and_expired(lemon):
    assert shop.do(lemon, shop.news("Sale")).code == 0
    polite = "import os\n\n\ndef test_polite():\n    assert os.system('grep -s Sale NEWS.md')\n"
    write_files(lemon.folder, {"tests/test_news.py": polite})
    lemon.git("add", "-A")
    lemon.git("commit", "-qm", "Keep the news polite")
    [aside] = lemon("merge", "t", "--json")["result"]["set_aside"]

    nodes = shop.news("Offer")
    nodes["coder@1/writer"][0] = {"bash": "test -e tests/test_news.py && echo Offer > NEWS.md"}
    revised = lemon(
        *shlex.split(aside["command"])[1:], "--id", "r", *lemon.script({"nodes": nodes})
    )
    assert revised.code == 0, revised
    lemon.git("commit", "-q", "--allow-empty", "-m", "Move on")
    ran = lemon("merge", "r", "--json")

    assert (ran.code, (lemon.folder / "NEWS.md").read_text()) == (0, "Offer\n"), ran
    assert not lemon.git("log", "--merges")
    lemon.git("branch", "-D", "graphlemon/t", aside["side_branch"])
    swept = lemon("gc", "--older-than", "0s")
    assert (swept.code, "not in your repository" in swept.stdout) == (0, False), swept
    with Journal(lemon.home) as journal:
        assert journal.memos.get("delivered-change/r")["pieces"]
    assert lemon("show", "t", "--json")["outcome"] == "merged"
    assert "\nOutcome: merged, at " in lemon("show", "r").stdout
