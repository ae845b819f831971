"""Trying mutants, in a real task whose Planner is replaced by the test's own work."""

import json
from dataclasses import replace

import pytest

import graphlemon
from graphlemon.engine.steps import withdraw
from graphlemon.errors import Fault
from graphlemon.factory import org
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.doubts import Kind, of_mutation
from graphlemon.factory.history import Visit
from graphlemon.factory.mutation.changes import spread
from graphlemon.factory.mutation.fates import fate_of
from graphlemon.factory.mutation.running import mutate, with_the_suite
from graphlemon.factory.outputs import Planned
from graphlemon.project.mutation.mutants import mutants_of
from graphlemon.workspace.hunks import Hunk
from programs import toolchain
from shop import PRD

PASSES = {"a": "passed", "b": "passed", "old": "failed", "flaky": "passed"}
CLEAN, EXIT_ONLY = SuiteRun(code=1, tests=PASSES), SuiteRun(code=0)
GREEN = SuiteRun(code=0, tests={"a": "passed", "flaky": "passed"})


def failing(*names, **more):
    return SuiteRun(code=1, tests=PASSES | dict.fromkeys(names, "failed"), **more)


@pytest.mark.parametrize(
    ("run", "clean", "of_mutant", "of_hunk"),
    [
        (failing("a"), CLEAN, "killed", "killed"),
        (failing("a", unloaded=["a"]), CLEAN, "killed", "killed"),
        (failing(), CLEAN, "survived", "survived"),
        (failing("flaky"), CLEAN, "survived", "survived"),
        (SuiteRun(code=1, tests={"flaky": "failed"}), GREEN, "survived", "survived"),
        (failing("a.py", unloaded=["a.py"]), CLEAN, "broken", "killed"),
        (SuiteRun(code=2), GREEN, "broken", "killed"),
        (GREEN.model_copy(update={"code": 1}), GREEN, "survived", "killed"),
        (SuiteRun(code=124, timed_out=True), CLEAN, "killed", "killed"),
        (SuiteRun(code=124, limit="Too much memory."), CLEAN, "killed", "killed"),
        (SuiteRun(code=126, set_up_output="No network."), GREEN, "broken", "broken"),
        (SuiteRun(code=0), EXIT_ONLY, "survived", "survived"),
        (SuiteRun(code=1), EXIT_ONLY, "killed", "killed"),
        (SuiteRun(code=1, output="a.c:3:9: error: no b"), EXIT_ONLY, "broken", "killed"),
    ],
)
def test_what_a_run_says_of_a_mutant(run, clean, of_mutant, of_hunk):
    fates = [fate_of(run, clean, {"flaky"}, is_hunk=is_hunk) for is_hunk in (False, True)]
    assert fates == [of_mutant, of_hunk]


def test_a_short_bound_reaches_every_file_and_line_first():
    def of(path, text):
        return mutants_of(path, None, text, [Hunk.of_whole(None, text)])

    ordered = spread(of("a.py", b"f(2)\ng(2)\n") + of("b.py", b"h(2)\n"))
    assert [f"{one.path[0]}{one.line}.{one.rank}" for one in ordered] == [
        *("a1.0", "b1.0", "a1.0", "b1.0", "a2.0"),
        *("a1.1", "b1.1", "a2.1"),
    ]


def on_change(lemon, monkeypatch, files, work, test, setup=None, prd=PRD):
    """Gives what `work` does with a sealed scope at the change, and the rows of the run."""
    seen = []

    async def instead_of_planning(scope):
        plan = Planned(verdict="planned", commit=scope.base, prd=prd)
        scope = replace(scope, history=scope.history.then(Visit(1, plan)))
        signed = {"message": "Change", "author": scope.author, "pin": "t/change"}
        commit = await scope.sealed.with_files(scope.base, files, **signed)
        seen.append(await work(scope.in_sealed(commit)))
        seen.append(scope.rows("run"))
        raise Fault("The test has seen enough.")

    monkeypatch.setitem(org._ACTIONS, "plan", instead_of_planning)
    options = {
        "repo": lemon.folder,
        "script": lemon.save({"nodes": {}}),
        "test": test,
        "setup": setup,
        "id": "t",
    }
    ran = graphlemon.run_task("Go.", **options)
    assert seen, ran.failures
    return seen


def fates(mutation):
    return {f"{one.line}: {one.change}": one.fate for one in mutation.trials}


def bounded(scope, seconds):
    return replace(scope, settings=scope.settings.model_copy(update={"mutation_seconds": seconds}))


def case(module, name, check):
    return (
        f"import unittest\nimport {module}\n\n\nclass T(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        assert {check}\n"
    )


@pytest.mark.slow
def test_mutants_meet_the_benchmark_and_then_only_the_tests_that_bear_on_them(lemon, monkeypatch):
    old = "def fee(n):\n    return 0\n"
    new = "def fee(n):\n    if n > 5:\n        return 7\n    return 0\n"
    lemon.repository(
        {
            "fees.py": f"{old}FREE = 2\n",
            "test_fees.py": case("fees", "free", "fees.FREE in (2, 3)"),
            "test_other.py": case("os", "other", "os.sep"),
        }
    )
    change = {
        "fees.py": f"{new}FREE = 3\n",
        "test_new.py": case("fees", "new", "(fees.fee(9), fees.fee(5)) == (7, 0)"),
        "README.md": "Fees.\n",
    }
    # Python trusts its bytecode for a file of the same size and date, which most mutants now are.
    suite = "touch -t 202001010000 fees.py && python -m unittest"

    async def work(scope):
        first = await mutate(scope.child("first"), suite)
        # A pass that was cut off at its very end makes the same choices, with no new run.
        runs = len(scope.rows("run"))
        withdraw(scope, scope.run.journal.last_attempt(f"{scope.path}/first/trials"))
        assert await mutate(scope.child("first"), suite) == first
        assert len(scope.rows("run")) == runs
        after = await run_tests(scope.child("gate"), suite)
        last = await with_the_suite(scope.child("last"), first)
        kept = [one.key for one in first.having("killed")]
        short = await mutate(bounded(scope, 0.001).child("short"), suite, must_kill=kept[-2:])
        none = await with_the_suite(bounded(scope, 0).child("none"), None)
        return first, after, last, short, none

    (first, after, last, short, none), rows = on_change(
        lemon, monkeypatch, change, work, suite, setup="touch made"
    )
    assert fates(first) == {
        "2: `if n > 5: return 7` is left out": "killed",
        "2: `n > 5` is flipped": "killed",
        "2: `>` becomes `>=` in `n > 5`": "killed",
        "2: `5` becomes `6` in `n > 5`": "survived",
        "3: `return 7` becomes `return None`": "killed",
        "3: `7` becomes `8` in `return 7`": "killed",
        "5: `FREE = 3` is changed back": "survived",
        "5: `FREE = 3` is dropped": "survived",
        "5: `3` becomes `4` in `FREE = 3`": "survived",
    }
    assert (after.code, len(after.having("passed"))) == (0, 3)
    assert [change for change, fate in fates(last).items() if fate != "killed"] == [
        "2: `5` becomes `6` in `n > 5`",
        "5: `FREE = 3` is changed back",
    ]
    commands = {x.inputs["command"] for x in rows if "/mutant[" in x.path}
    assert len(commands) == 2
    assert all(one.startswith("export ") and "test_other" not in one for one in commands)
    assert len({one.worktree for one in rows if "/trials/" in one.path} - {None}) == 1
    assert sum("touch made" in x.read_text() for x in lemon.home.rglob("*.log")) == 2

    assert len(short.having("killed")) == 1
    assert sum(one.count for one in short.having("untried")) == 8
    assert {x.key for x in first.having("killed")[-2:]} <= {one.key for one in short.trials}
    assert short.why_untried == "The 0.001 seconds of `mutation_seconds` ran out."
    assert [(x.line, x.last_line, x.count, x.fate) for x in none.trials] == [
        (2, 3, 6, "untried"),
        (5, 5, 3, "untried"),
    ]
    assert none.why_untried == "`mutation_seconds` is 0."
    shown = lemon("show", "t", "--nodes").stdout
    assert "9 runs" in shown
    assert "mutant[" not in shown
    assert "mutant[" in json.dumps(lemon("show", "t", "--json").json)


@pytest.mark.slow
def test_a_suite_that_cannot_be_narrowed_is_never_run_for_a_mutant(lemon, monkeypatch):
    lemon.repository({"hook.sh": "echo a\n", "check": "sh hook.sh\n"})

    monkeypatch.setattr("graphlemon.factory.mutation.running._QUICK_SUITE_SECONDS", -1)

    async def work(scope):
        return await mutate(scope.child("named"), "sh check"), await with_the_suite(scope, None)

    both, rows = on_change(lemon, monkeypatch, {"hook.sh": "echo b\n"}, work, "sh check")
    for mutation in both:
        assert [(one.fate, one.count) for one in mutation.trials] == [("untried", 2)]
        assert mutation.why_untried == "The test command cannot run a few tests alone."
    assert not [one for one in rows if "mutant[" in one.path]


@pytest.mark.slow
def test_a_proof_pins_only_the_code_that_it_runs(lemon, monkeypatch):
    lemon.repository({"read.sh": "echo a\n", "hook.sh": "echo a\n"})
    proofs = [
        {"id": f"R{number}", "proof": "command", "text": "It says b.", "command": line}
        for number, line in enumerate(["grep b read.sh", "sh hook.sh | grep b"], 1)
    ]

    async def work(scope):
        return await with_the_suite(scope, await mutate(scope.child("first"), "true"))

    change = dict.fromkeys(["read.sh", "hook.sh"], "echo b\n")
    prd = PRD | {"requirements": proofs}
    mutation, _ = on_change(lemon, monkeypatch, change, work, "sh hook.sh", prd=prd)
    assert [one.fate for one in mutation.trials] == ["killed", "killed", "killed", "survived"]
    assert [(x.kind, x.concern.path) for x in of_mutation(mutation)] == [(Kind.UNTESTED, "read.sh")]


CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(a C)
add_executable(check check_test.c fee.c)
enable_testing()
add_test(NAME check COMMAND check)
"""


@pytest.mark.slow
def test_a_kept_build_neither_hides_a_mutant_nor_keeps_it(lemon, monkeypatch):
    toolchain("cmake")
    lemon.repository(
        {
            ".gitignore": "build\n",
            "CMakeLists.txt": CMAKE,
            "fee.c": "int fee = 2;\n",
            "check_test.c": "int main(void) { return 0; }\n",
        }
    )
    test = "extern int fee;\nint main(void) { return fee != 3; }\n"
    suite = "cmake -B build && cmake --build build && ctest --test-dir build"

    async def work(scope):
        mutation = await mutate(scope, f"{suite} -R check")
        return mutation, await run_tests(scope.child("after"), suite)

    change = {"fee.c": "int fee = 3;\n", "check_test.c": test}
    (mutation, after), rows = on_change(lemon, monkeypatch, change, work, suite)
    assert [one.fate for one in mutation.trials] == ["killed", "killed"]
    assert after.tests == {"check": "passed"}
    for output in (one.output["output"] for one in rows[-3:]):
        assert "check_test.c.o" not in output
