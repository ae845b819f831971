"""`--land merge` and `revise`: landing on a branch that other people move too."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphlemon.journal import Journal
from harness import git, write_files
from shop import (
    BENCHMARK,
    DELIVERED,
    DONE,
    FILES,
    HELD_OUT,
    OLD_TESTS,
    PASS,
    PRD,
    PRICES,
    RIGHT,
    TASK,
    TEST,
    agents,
    codes,
    do,
    script,
    small,
)

slow = pytest.mark.slow
MERGE = ("--land", "merge")


def commit(lemon, files, subject):
    write_files(lemon.folder, files)
    lemon.git("add", *files)
    lemon.git("commit", "-qm", subject)
    return lemon.git("rev-parse", "HEAD")


def while_it_waits(lemon, nodes, files, subject="Meanwhile"):
    """Runs a task to `--land merge`, and commits to main before its code is written."""
    assert do(lemon, nodes, *MERGE, "--approve-plan").code == 3
    theirs = commit(lemon, files, subject)
    lemon("answer", "t", "--approve")
    return lemon("resume", "t", "--json"), theirs


def while_it_is_rewritten(lemon, last_commit, *rewrite, nodes=None):
    lemon.repository(FILES)
    commit(lemon, last_commit, "To be rewritten")
    assert do(lemon, nodes, *MERGE, "--approve-plan").code == 3
    lemon.git(*rewrite)
    lemon("answer", "t", "--approve")
    return lemon("resume", "t", "--json")


def reused_in_the_queue(lemon):
    """For each command there, the earlier run whose result stood in for it."""
    with Journal(lemon.home) as journal:
        rows = [row for row in journal.nodes("t") if row.kind == "run" and "queue" in row.path]
    return [row.inputs.get("same_as") for row in sorted(rows, key=lambda row: row.path)]


def subjects(lemon, branch="main"):
    return lemon.git("log", "--format=%s", branch).splitlines()


def test_a_merge_moves_the_checkout_and_waits_while_local_changes_are_in_its_way(lemon):
    lemon.repository(FILES)
    mine = {"shop/prices.py": PRICES + "# Mine.\n", "tests/test_prices.py": OLD_TESTS + "# Mine.\n"}
    write_files(lemon.folder, mine)
    ran = do(lemon, {}, *MERGE)
    assert (ran.code, ran["branch"], subjects(lemon)) == (3, None, ["Start"]), ran
    assert "shop/prices.py" in ran["waiting"][0]["reason"]
    assert (lemon.folder / "shop/prices.py").read_text() == mine["shop/prices.py"]

    lemon.git("checkout", "shop/prices.py")
    ran = lemon("resume", "t", "--json")
    assert (ran.code, ran["branch"], ran["commit"]) == (0, "main", lemon.git("rev-parse", "main"))
    assert (lemon.folder / "shop/prices.py").read_text() == RIGHT
    assert lemon.git("status", "--porcelain") == "M tests/test_prices.py"

    # As after a crash between moving the branch and journalling it, and with newer commits on top.
    commit(lemon, {"NEWS": "Later.\n"}, "Later")
    assert lemon("resume", "t", "--from", "landing", "--json")["status"] == "done"
    assert subjects(lemon) == ["Later", "Add discount", "Start"]


@slow
def test_commits_made_during_a_run_survive_and_a_clean_merge_costs_no_agent(lemon):
    ran, theirs = while_it_waits(lemon, {}, {"NEWS": "Theirs.\n"})
    assert subjects(lemon) == ["Add discount", "Meanwhile", "Start"], ran
    assert lemon.git("rev-parse", "main~") == theirs
    assert ran.nodes["queue[0]/validator"]["output"]["changed"] == ["shop/prices.py", DELIVERED]
    assert len(agents(ran)) == 5


@slow
def test_gates_run_on_the_merged_tree_and_the_fixer_goes_on_from_it(lemon):
    rule = (
        "from shop import prices\n\n\ndef test_every_function_is_documented():\n"
        "    assert not hasattr(prices, 'discount') or prices.discount.__doc__\n"
    )
    documented = RIGHT.replace("percent):\n", 'percent):\n    """Takes a share off."""\n')
    fixer = [
        {
            "bash": "test -f tests/test_rule.py",
            "expect": ["newer commits of main", "is_documented"],
        },
        *codes(documented),
    ]
    ran, _ = while_it_waits(lemon, {"coder@2/fixer": fixer}, {"tests/test_rule.py": rule})
    assert ran.nodes["queue[0]/validator"]["output"]["verdict"] == "failed", ran
    assert lemon.git("show", "main:shop/prices.py") == documented.strip()


@slow
def test_a_conflict_that_is_not_resolved_leaves_the_target_alone_and_the_work_on_a_branch(lemon):
    gives_up = {"*/:resolve*": [{"answer": {"resolved": False, "note": "They contradict."}}]}
    ran, theirs = while_it_waits(lemon, gives_up, {"shop/prices.py": PRICES + "\n\nTAX = 2\n"})
    assert (ran.code, ran["branch"], lemon.git("rev-parse", "main")) == (1, None, theirs), ran
    for part in ("shop/prices.py", "They contradict.", "graphlemon/t-unmerged"):
        assert part in ran["failures"][0]["error"]
    assert lemon.git("show", "graphlemon/t-unmerged:shop/prices.py") == RIGHT.strip()


@slow
def test_a_benchmark_never_overwrites_a_file_that_the_target_gained(lemon):
    theirs, other = "def test_theirs():\n    assert True\n", "tests/test_acceptance_floor.py"
    moved = {
        "files": [other],
        "command": f"{TEST} {other}",
        "tests": [{"requirement": name, "ids": [other]} for name in ("R1", "R2")],
    }
    rewrite = [
        {"write": other, "content": BENCHMARK, "expect": ["under other names", "7300, 140"]},
        {"answer": moved},
    ]
    ran, _ = while_it_waits(lemon, {"planner@2/benchmark": rewrite}, {HELD_OUT: theirs})
    assert ran["status"] == "done", ran
    assert lemon.git("show", f"main:{HELD_OUT}") == theirs.strip()
    assert lemon.git("show", "main:tests/test_floor.py") == BENCHMARK.strip()


@slow
def test_commits_that_were_dropped_from_the_target_are_not_brought_back(lemon):
    ran = while_it_is_rewritten(lemon, {"secret.txt": "oops\n"}, "reset", "--hard", "HEAD~")
    assert subjects(lemon) == ["Add discount", "Start"], ran
    assert "oops" not in lemon.git("log", "--patch", "main")
    assert reused_in_the_queue(lemon) == [None] * 3


@slow
def test_no_resolver_is_shown_lines_that_were_dropped_from_the_target(lemon):
    leak = {"shop/prices.py": PRICES + "KEY = 'oops'\n"}
    writer = {"coder@1/writer": codes(RIGHT.replace(PRICES, leak["shop/prices.py"]))}
    ran = while_it_is_rewritten(lemon, leak, "reset", "--hard", "HEAD~", nodes=writer)
    assert (ran.code, subjects(lemon), len(agents(ran))) == (1, ["Start"], 5), ran
    error = ran["failures"][0]["error"]
    assert "rewritten where the task changes it: shop/prices.py" in error
    offered = lemon.git("log", "--format=%s", error.rpartition("git cherry-pick ")[2])
    assert offered.splitlines() == ["Add discount"]


def test_a_task_is_replayed_onto_a_reworded_commit_and_no_tree_is_measured_again(lemon):
    ran = while_it_is_rewritten(lemon, {"NEWS": "New.\n"}, "commit", "--amend", "-m", "Reworded")
    assert subjects(lemon) == ["Add discount", "Reworded", "Start"], ran
    assert ran.nodes["queue[0]/validator"]["output"]["verdict"] == "passed"
    assert reused_in_the_queue(lemon) == ["validator@1/:benchmark", "validator@1/suite/tests"]


def test_a_merge_needs_a_branch_and_never_takes_uncommitted_work(lemon):
    lemon.repository(FILES)
    assert "--dirty" in do(lemon, {}, *MERGE, "--dirty")["error"]
    lemon.git("checkout", "-q", "--detach")
    assert "--base" in do(lemon, {}, *MERGE)["error"]


def parallel_task(name, files, fix=None):
    """A task whose proof is a command, so that ten of them stay cheap."""
    proof = [{"id": "R1", "proof": "command", "command": f"test -f {name}.txt", "text": name}]
    edits = [
        {"write": path, "content": text} for path, text in {f"{name}.txt": name, **files}.items()
    ]
    return {
        "planner@1/:draw": small(title=f"Add {name}", requirements=proof),
        "coder@1/writer": [*edits, DONE],
        "coder@2/fixer": [fix, DONE] if fix else [{"error": 400}],
        "*/:resolve*": [
            {"write": "CREDITS", "content": "left\nright\n", "expect": ["CREDITS"]},
            {"answer": {"resolved": True, "note": "Both are kept."}},
        ],
    }


@slow
@pytest.mark.timeout(900)
def test_ten_tasks_landing_at_once_never_leave_the_target_red_or_lose_a_commit(lemon):
    room = "import glob\n\n\ndef test_room():\n    assert len(glob.glob('*.big')) < 2\n"
    lemon.repository({"CREDITS": "nobody\n", "tests/test_room.py": room})
    tasks = {f"plain{n}": parallel_task(f"plain{n}", {}) for n in range(6)}
    tasks |= {name: parallel_task(name, {"CREDITS": f"{name}\n"}) for name in ("left", "right")}
    tasks |= {
        name: parallel_task(name, {f"{name}.big": "x"}, {"bash": f"mv {name}.big {name}.small"})
        for name in ("sofa", "piano")
    }
    # Each waits with its plan made, so that all ten stand on the same commit.
    options = ("--test", TEST, "--json", "--approve-plan", *MERGE)
    commands = [
        ("do", f"Add {name}", "--id", name, "--script", lemon.save(script(nodes)), *options)
        for name, nodes in tasks.items()
    ]

    def resume(name):
        lemon("answer", name, "--approve")
        return lemon("resume", name, "--json")

    with ThreadPoolExecutor(10) as pool:
        assert [ran.code for ran in pool.map(lambda args: lemon(*args), commands)] == [3] * 10
        ends = list(pool.map(resume, tasks))
    assert [ran["status"] for ran in ends] == ["done"] * 10, [ran for ran in ends if ran.code]
    assert sorted(subjects(lemon)) == sorted(["Start", *(f"Add {name}" for name in tasks)])
    assert sum(any("resolve" in path for path in ran.nodes) for ran in ends) == 1
    assert sum("jury@1" in ran.nodes for ran in ends) == 1
    assert (lemon.folder / "CREDITS").read_text() == "left\nright\n"
    assert {file.stem for file in lemon.folder.glob("*.txt")} == {*tasks}

    tips = lemon.git("log", "--walk-reflogs", "--format=%H", "main").split()
    assert {ran["commit"] for ran in ends} < {*tips}
    clone = lemon.root / "clone"
    git(lemon.root, "clone", "-q", lemon.folder, clone)
    for tip in tips:
        git(clone, "checkout", "-q", tip)
        suite = subprocess.run([sys.executable, "-m", "pytest"], cwd=clone, capture_output=True)
        assert suite.returncode == 0, tip


@slow
def test_a_revision_keeps_my_commit_and_makes_my_two_changes_on_the_same_branch(lemon):
    assert do(lemon)["status"] == "done"
    lemon.git("checkout", "-q", "graphlemon/t")
    mine = commit(lemon, {"README.md": "Discounts are in percent.\n"}, "Explain discounts")

    asked = "Round to cents, and raise ValueError above 100 percent."
    file = "tests/test_acceptance_cents.py"
    held_out = (
        "import pytest\n\nfrom shop.prices import discount\n\n\n"
        "def test_cents():\n    assert discount(1, 33.333) == 0.67\n\n\n"
        "def test_refusal():\n    with pytest.raises(ValueError):\n        discount(5, 101)\n"
    )
    requirements = [
        PRD["requirements"][0] | {"proof": "existing_suite"},
        {"id": "R3", "proof": "test", "text": "The result is rounded to cents."},
        {"id": "R4", "proof": "test", "text": "Above 100 percent is a ValueError."},
    ]
    (drawn,) = small(
        title="Round discounts",
        requirements=requirements,
        superseded_tests=[f"{DELIVERED}::test_heldout_stops_at_zero"],
    )
    coverage = {
        "files": [file],
        "command": f"{TEST} {file}",
        "tests": [
            {"requirement": "R3", "ids": [f"{file}::test_cents"]},
            {"requirement": "R4", "ids": [f"{file}::test_refusal"]},
        ],
    }
    revised = PRICES + (
        "\n\ndef discount(price, percent):\n    if percent > 100:\n"
        "        raise ValueError(percent)\n    return round(price * (100 - percent) / 100, 2)\n"
    )
    nodes = {
        "planner@1/:draw": [
            drawn | {"expect": [TASK, asked, "Explain discounts", PRD["interface"], "amends"]}
        ],
        "planner@1/benchmark": [{"write": file, "content": held_out}, {"answer": coverage}],
        "coder@1/writer": [
            {
                "write": DELIVERED,
                "content": BENCHMARK.partition("\n\n\ndef test_heldout_stops")[0] + "\n",
            },
            *codes(revised),
        ],
        "validator@1/review": PASS,
    }
    scripted = lemon.script({"nodes": nodes, "forbid": {"coder@*": ["test_cents", "33.333"]}})
    ran = lemon("revise", "t", asked, "--json", *scripted)
    assert (ran.code, ran["branch"]) == (0, "graphlemon/t"), ran
    assert subjects(lemon, "graphlemon/t")[:2] == [
        "Round discounts",
        "Explain discounts",
    ]
    assert lemon.git("rev-parse", "graphlemon/t~") == mine
    assert (lemon.folder / "shop/prices.py").read_text() == revised
    assert [one["result"] for one in ran["result"]["requirements"]] == ["passed"] * 3

    # Revising the first run again goes on from the second.
    unclear = {
        "answer": {"size": "unclear", "question": "?"},
        "expect": [asked, "rounded to cents"],
    }
    again = lemon("revise", "t", "More.", *lemon.script({"nodes": {"planner@1/:draw": [unclear]}}))
    assert again.code == 3, again


def test_only_a_delivered_task_can_be_revised(lemon):
    assert do(lemon, {}, "--budget", "0").code == 3
    ran = lemon("revise", "t", "More.")
    assert (ran.code, "not a delivered task" in ran.stderr) == (2, True), ran
