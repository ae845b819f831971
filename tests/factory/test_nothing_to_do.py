"""A task that is done already, and what a skipped acceptance test is worth."""

import asyncio

import pytest

from graphlemon.factory.artifacts import Benchmark, Prd
from graphlemon.factory.commands.coverage import with_ids
from graphlemon.factory.gates.acceptance import unmet_by
from graphlemon.factory.stations.benchmark_checks import result_objections
from graphlemon.factory.stations.nothing_to_do import is_claimed, passes, suite_shows
from graphlemon.project.testing.results import TestRun
from graphlemon.workspace import Store
from shop import PASS, PRD, RIGHT, TASK, TEST, benchmark, do, script, small, stations, votes

STATUSES = {"p": "passed", "f": "failed", "s": "skipped"}
A, B = "t.py::test_a", "t.py::test_b"


def requirement(id, proof, **more):
    return {"id": id, "text": "It is so.", "proof": proof.rstrip("="), **more} | {
        "unchanged": proof.endswith("=")
    }


def prd(*proofs, **more):
    """A proof that ends in `=` is marked as unchanged."""
    listed = [requirement(f"R{at}", proof, **more) for at, proof in enumerate(proofs, 1)]
    return Prd(**PRD | {"requirements": listed})


def run(letters, code=0):
    """The letters say how A and B ended. A capital is for their whole file."""
    if letters is None:
        return TestRun(code=code)
    names = ["t.py"] if letters.isupper() else [A, B]
    return TestRun(
        code=code, tests=dict(zip(names, map(STATUSES.get, letters.lower()), strict=False))
    )


@pytest.mark.parametrize(
    ("proofs", "claimed"),
    [
        ("test=", True),
        ("command=", True),
        ("existing_suite=", True),
        ("test= command existing_suite", True),
        ("test= test", False),
        ("command= test", False),
        ("test= review", False),
        ("review=", False),
        ("command existing_suite", False),
        ("command existing_suite=", False),
    ],
)
def test_only_some_plans_claim_that_there_is_nothing_to_do(proofs, claimed):
    assert is_claimed(prd(*proofs.split())) is claimed


@pytest.mark.parametrize(
    ("letters", "code", "whole", "named"),
    [
        ("pp", 0, True, True),
        ("pf", 1, False, True),
        ("pf", 0, False, True),
        ("fp", 1, False, False),
        ("sp", 0, False, False),
        ("", 0, False, False),
        (None, 0, True, True),
        (None, 1, False, False),
    ],
)
def test_the_baseline_proves_only_what_passes_in_it(letters, code, whole, named):
    assert suite_shows(prd("existing_suite="), run(letters, code)) is whole
    assert suite_shows(prd("existing_suite=", tests=[A]), run(letters, code)) is named


def test_a_command_whose_tests_are_all_skipped_proves_nothing():
    assert (passes(run("ps")), passes(run("ss"))) == (True, False)


BOTH = Benchmark(files=["t.py"], command="t", tests=[{"requirement": "R1", "ids": [A, B]}])


@pytest.mark.parametrize(
    ("letters", "objection"),
    [("fs", ""), ("ss", "Every test of R1"), ("S", "Every test of R1"), ("ps", "passes before")],
)
def test_a_new_benchmark_may_skip_a_test_if_another_runs(letters, objection):
    said = "".join(result_objections(prd("test").requirements[0], BOTH, run(letters), {}))
    assert objection in said
    assert bool(said) == bool(objection)


@pytest.mark.parametrize(
    ("before", "after", "met"),
    [
        ("fs", "ps", True),
        ("F", "ps", True),
        ("ff", "ps", False),
        ("fs", "fs", False),
        ("F", "ss", False),
        ("ff", "S", False),
    ],
)
def test_the_gate_excuses_a_skip_unless_the_test_ran_before_or_no_other_runs(before, after, met):
    problems = list(unmet_by(prd("test").requirements[0], BOTH, run(after), run(before)))
    assert (problems == []) is met


@pytest.mark.slow
def test_a_task_that_the_tester_finds_done_ends_with_no_coder_and_no_branch(lemon):
    held = [one | {"unchanged": True} for one in PRD["requirements"]]
    held += [
        requirement("R3", "command", command="grep -q discount shop/prices.py"),
        requirement("R4", "existing_suite"),
    ]
    shows = {
        "title": "Use",
        "command": "python -c 'import shop.prices as p; print(p.discount(8, 50))'",
    }
    revised = PRD | {"requirements": held, "demonstrations": [shows]}
    disputes = {"files": [], "command": "", "tests": [], "status": "prd_wrong"}
    nodes = {
        "planner@1/benchmark": [{"answer": disputes | {"objection": "It holds already."}}],
        "planner@2/prd": [{"answer": revised, "expect": ["It holds already."]}],
        "planner@2/benchmark": benchmark(),
        "planner@*/:verify*": PASS,
    }
    ran = do(lemon, nodes, "--approve-plan", "--land", "merge", files={"shop/prices.py": RIGHT})
    assert (ran.code, ran["status"], ran["branch"], ran["commit"]) == (0, "done", None, None), ran
    assert stations(ran) == ["baseline", "planner@1", "planner@2"]
    result = ran["result"]
    assert (result["readiness"], result["not_verified"]) == ("nothing_to_do", [])
    assert [one["result"] for one in result["requirements"]] == ["passed"] * 4
    assert result["shown_by"] == [
        f"R4: `{TEST}` gave 2 passed.",
        "R1, R2: the tests written for this task gave 2 passed.",
        "R3: `grep -q discount shop/prices.py` gave exit code 0.",
    ]
    (shown,) = result["demonstrations"]
    assert (shown["before"]["output"].strip(), shown["after"]) == ("4.0", None)
    assert lemon.git("log", "--all", "--format=%s") == "Start"

    refused = lemon("revise", "t", "More.")
    assert (refused.code, "no branch to revise" in refused.stderr) == (2, True), refused
    assert lemon("gc", "--older-than", "0s").code == 0
    assert not list(lemon.home.glob("sealed/[!.]*"))


@pytest.mark.slow
def test_a_proof_that_fails_goes_to_the_coder_who_may_find_it_done_after_all(lemon):
    def proof(word):
        return [requirement("R1", "command=", command=f"grep -q {word} shop/prices.py")]

    stops = {"status": "done", "summary": "It is there, as total()."}
    nodes = {
        "planner@1/:draw": small(requirements=proof("sum_up")),
        "coder@1/writer": [{"answer": stops}],
        "jury@1/*": votes("requirement_gap", expect=["Nothing was changed", "as total()"]),
        "planner@2/prd": [{"answer": PRD | {"requirements": proof("total")}}],
        "planner@*/:verify*": PASS,
    }
    ran = do(lemon, nodes)
    assert stations(ran) == ["baseline", "planner@1", "coder@1", "jury@1", "planner@2"], ran
    assert (ran.code, ran["result"]["readiness"]) == (0, "nothing_to_do")

    # A task that was to start from its branch starts from where that one did.
    later = lemon.script(script({"planner@1/:draw": small(requirements=proof("total"))}))
    after = ("--after", "t", "--base", "graphlemon/t")
    lemon("submit", TASK, "--id", "u", "--test", TEST, *after, *later)
    assert lemon("resume", "u", "--json")["status"] == "done"


@pytest.mark.parametrize(
    ("file", "shown"), [("test/run.js", True), ("test/left_out.js", False), ("test/no.js", False)]
)
def test_a_file_proves_its_requirement_under_a_runner_that_names_no_files(lemon, file, shown):
    text = "describe('res', () => {{ it('{}', () => {{}}) }})"
    lemon.repository({"test/run.js": text.format("clears"), "test/left_out.js": text.format("b")})
    ran = TestRun(code=1, tests={"res clears": "passed", "res sends": "failed"})
    claim = prd("existing_suite=", tests=[file])
    named = asyncio.run(with_ids(claim, Store(lemon.folder / ".git"), "HEAD", ran))
    assert suite_shows(named, ran) is shown
