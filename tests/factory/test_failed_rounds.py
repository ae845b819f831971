"""Whole tasks, for what each route does to the plan, the code and the branch."""

import os

import pytest

from shop import (
    BENCHMARK,
    COVERAGE,
    DELIVERED,
    DONE,
    HELD_OUT,
    PASS,
    PRD,
    RIGHT,
    SECRETS,
    WRONG,
    agents,
    benchmark,
    codes,
    do,
    script,
    small,
    stations,
    votes,
)

FIRST_ROUND = ["baseline", "planner@1", "coder@1", "validator@1", "jury@1"]
slow = pytest.mark.slow


def routes(lemon):
    events = lemon("events", "t", "--json").json
    return [event["data"]["route"] for event in events if event["type"] == "task_moved"]


@slow
def test_a_test_defect_redoes_the_benchmark_and_keeps_the_code(lemon):
    ran = do(
        lemon,
        {
            "planner@1/benchmark": benchmark(BENCHMARK.replace("6075", "6076")),
            "jury@1/*": votes("test_defect", "6076 is a slip.", expect=["assert 6075.0 == 6076"]),
            "planner@2/benchmark": [
                {"bash": f"sed -i.bak s/6076/6075/ {HELD_OUT}", "expect": ["6076 is a slip"]},
                benchmark()[1],
            ],
        },
    )
    assert stations(ran) == [*FIRST_ROUND, "planner@2", "validator@2", "landing"], ran
    assert routes(lemon) == ["fast_lane"]
    assert lemon.git("show", f"graphlemon/t:{DELIVERED}") == BENCHMARK.strip()
    assert lemon.git("diff", "--name-only", "main", "graphlemon/t").split() == [
        "shop/prices.py",
        DELIVERED,
    ]


@slow
def test_a_requirement_gap_revises_the_prd_and_what_depends_on_it(lemon):
    revised = PRD | {"interface": PRD["interface"] + "; above 100 percent it gives 0"}
    quoting = "The PRD is silent on test_heldout_stops_at_zero: prices.discount(7300, 140) == 0."
    ran = do(
        lemon,
        {
            "coder@1/writer": codes(WRONG),
            "jury@1/*": votes("requirement_gap", quoting),
            "planner@2/prd": [{"answer": revised, "expect": ["The PRD is silent on [withheld]"]}],
            "planner@2/prd/*": PASS,
            "planner@2/benchmark": benchmark(
                BENCHMARK + "# Revised.\n", expect=["above 100 percent"]
            ),
            "coder@2/writer": [
                {"bash": "grep -q 'def discount' shop/prices.py", "expect": ["above 100 percent"]},
                *codes(),
            ],
        },
        forbid={"planner@2/prd*": SECRETS},
    )
    assert stations(ran) == [*FIRST_ROUND, "planner@2", "coder@2", "validator@2", "landing"], ran
    assert routes(lemon) == ["full_replan"]
    assert lemon.git("show", f"graphlemon/t:{DELIVERED}").endswith("# Revised.")


@slow
def test_a_skill_defect_amends_the_skill_and_offers_it_on_a_branch(lemon):
    rule = "In this shop, clamp every price at zero."
    ran = do(
        lemon,
        {
            "coder@1/writer": codes(WRONG, forbid=[rule]),
            "jury@1/*": votes("skill_defect", "Nothing tells coders about floors."),
            "amendment@2/*": [
                {
                    "answer": {"skill": "implementation", "addition": rule},
                    "expect": ["Nothing tells coders", "Making the change"],
                }
            ],
            "coder@2/fixer": codes(expect=[rule]),
        },
    )
    assert stations(ran) == [*FIRST_ROUND, "amendment@2", "coder@2", "validator@2", "landing"], ran
    skill = ".graphlemon/skills/implementation/SKILL.md"
    assert ran["result"]["skills_branch"] == "graphlemon/t-skills"
    assert lemon.git("diff", "--name-only", "main", "graphlemon/t-skills") == skill
    assert lemon.git("show", f"graphlemon/t-skills:{skill}").endswith(rule)
    assert skill not in lemon.git("ls-tree", "-r", "--name-only", "graphlemon/t")


@slow
def test_the_environment_goes_to_a_person_and_nothing_is_redone(lemon, tmp_path_factory):
    service = tmp_path_factory.mktemp("service") / "bin"
    service.mkdir()
    needs = {"id": "R3", "proof": "command", "command": "till --ping", "text": "The till answers."}
    path = f"PATH={service}:{os.environ['PATH']}"
    ran = do(
        lemon,
        {
            "planner@1/:draw": [
                {
                    "answer": {
                        "size": "small",
                        "prd": PRD | {"requirements": [*PRD["requirements"], needs]},
                    }
                }
            ],
            "jury@1/*": votes("environment", "There is no till.", expect=["till: not found"]),
        },
        settings={"env": [path], "sandbox": "off"},
    )
    assert (ran.code, ran["status"], ran["branch"]) == (3, "waiting", None), ran
    assert "There is no till." in ran["waiting"][0]["reason"]

    (service / "till").write_text("#!/bin/sh\n")
    (service / "till").chmod(0o755)
    lemon("answer", "t", "--approve")
    ran = lemon("resume", "t", "--json")
    assert stations(ran) == [*FIRST_ROUND, "person@1", "validator@2", "landing"], ran
    assert "no sandbox" in " ".join(ran["result"]["not_verified"])


@slow
def test_a_split_jury_is_a_code_defect_once_and_then_goes_to_a_person(lemon):
    ran = do(
        lemon,
        {
            "coder@1/writer": codes(WRONG.replace("100 - percent", "percent")),
            "jury@*/correctness": votes("code_defect"),
            "jury@*/requirement_completeness": votes("requirement_gap"),
            "jury@*/skill_defect": votes("environment"),
            "coder@2/fixer": codes(WRONG),
        },
    )
    assert stations(ran) == [*FIRST_ROUND, "coder@2", "validator@2", "jury@2", "person@2"], ran
    assert "second time" in ran["waiting"][0]["reason"]


@slow
def test_a_stall_goes_to_a_person_whose_answer_starts_another_round(lemon):
    ran = do(
        lemon,
        {
            "coder@1/writer": codes(WRONG),
            "coder@2/fixer": codes(WRONG + "# Surely right now.\n"),
            "planner@3/prd": [{"answer": PRD, "expect": ["answered: Use max() for the floor."]}],
            "planner@3/prd/*": PASS,
            "planner@3/benchmark": [{"answer": COVERAGE, "expect": ["answered: Use max()"]}],
            "coder@3/fixer": codes(expect=["Use max() for the floor.", "R2 is not met"]),
        },
    )
    assert (ran.code, ran["branch"], stations(ran)[-1]) == (3, None, "person@2"), ran
    question = ran["waiting"][0]["reason"]
    for part in ("no progress", "graphlemon/t-round2", "test_heldout_stops_at_zero", "code_defect"):
        assert part in question
    assert "Surely right" in lemon.git("show", "graphlemon/t-round2:shop/prices.py")
    assert HELD_OUT not in lemon.git("ls-tree", "-r", "--name-only", "graphlemon/t-round2")
    assert "R2 failed (test)" in lemon("show", "t").stdout

    before = len(lemon.requests())
    lemon("answer", "t", "--note", "Use max() for the floor.")
    ran = lemon("resume", "t", "--json")
    assert (ran.code, ran["branch"]) == (0, "graphlemon/t"), ran
    assert {one["path"] for one in lemon.requests()[before:]} == {
        "planner@3/prd",
        "planner@3/prd/:verify[1]",
        "planner@3/benchmark",
        "coder@3/fixer",
        "validator@3/fold_tests",
        "validator@3/review",
    }


@slow
def test_rounds_are_capped_however_much_each_one_changes(lemon):
    reviews = {"validator@*/review": votes("fail", "I would still have done it otherwise.")}
    fixers = {
        f"coder@{n}/fixer": codes(f"{RIGHT}# Round {n}.\n", expect=["otherwise"]) for n in (2, 3)
    }
    by_review = [one | {"proof": "review"} for one in PRD["requirements"]]
    revised = PRD | {"requirements": by_review[:1]}
    replanned = {
        "planner@1/:draw": small(requirements=by_review),
        "planner@4/prd": [{"answer": revised, "expect": ["answered: Drop R2."]}],
        "planner@4/prd/*": PASS,
        "coder@4/writer": codes(WRONG, forbid=["The result is never below zero."]),
    }
    ran = do(lemon, reviews | fixers | replanned)
    assert (ran.code, stations(ran)[-2:]) == (3, ["jury@3", "person@3"]), ran
    assert "after 3 rounds" in ran["waiting"][0]["reason"]

    lemon("answer", "t", "--note", "Drop R2.")
    ran = lemon("resume", "t", "--json")
    assert stations(ran)[-5:] == ["planner@4", "coder@4", "validator@4", "jury@4", "person@4"], ran
    assert ran.nodes["planner@4"]["output"]["prd"] == revised

    lemon("answer", "t", "--reject", "--note", "Leave it.")
    ran = lemon("resume", "t", "--json")
    assert (ran.code, ran["branch"]) == (1, None)
    assert "Leave it." in ran["failures"][0]["error"]


@slow
def test_a_coder_who_gives_up_goes_to_the_jury_and_not_to_the_gates(lemon):
    gives_up = {"status": "requirement_wrong", "summary": "R2 contradicts R1."}
    ran = do(
        lemon,
        {
            "coder@1/writer": [{"answer": gives_up}],
            "jury@1/*": votes("code_defect", "They agree.", expect=["R2 contradicts R1."]),
            "coder@2/fixer": codes(expect=["They agree."]),
        },
    )
    assert stations(ran)[2:] == ["coder@1", "jury@1", "coder@2", "validator@2", "landing"], ran


@slow
def test_the_benchmark_gives_way_to_a_file_of_the_coders(lemon):
    shared, same = "tests/conftest.py", "tests/__init__.py"
    both = {"bash": f"touch {same}"}
    with_shared = COVERAGE | {"files": [HELD_OUT, same, shared]}
    testers = [both, {"write": shared, "content": "TESTERS = 1\n"}]
    ran = do(
        lemon,
        {
            "planner@1/benchmark": [*testers, *benchmark(coverage=with_shared)],
            "coder@1/writer": [both, {"write": shared, "content": "CODERS = 1\n"}, *codes()],
            "planner@2/benchmark": [
                *testers,
                *benchmark(coverage=with_shared, expect=[f"What is in {shared} must", "7300"]),
            ],
            "planner@2/benchmark~2": [
                {"answer": COVERAGE | {"files": [HELD_OUT, same]}, "expect": ["Use other paths"]}
            ],
        },
    )
    assert stations(ran)[2:] == ["coder@1", "planner@2", "validator@2", "landing"], ran
    assert lemon.git("show", f"graphlemon/t:{shared}") == "CODERS = 1"
    assert lemon.git("show", f"graphlemon/t:{DELIVERED}") == BENCHMARK.strip()


def test_a_broken_rule_needs_no_jury(lemon):
    ran = do(
        lemon, {"coder@1/writer": [DONE], "coder@2/fixer": codes(expect=["Nothing was changed"])}
    )
    assert ran["status"] == "done", ran
    assert agents(ran)[2:] == [
        "coder@1/writer",
        "coder@2/fixer",
        "validator@2/fold_tests",
        "validator@2/review",
    ]


@slow
def test_missing_votes_never_decide_and_a_resume_asks_only_the_missing(lemon):
    nodes = {
        "coder@1/writer": codes(WRONG),
        "jury@1/*/correctness": votes("code_defect"),
        "coder@2/fixer": codes(),
    }
    ran = do(lemon, nodes | {"jury@1/*": [{"error": 400}]})
    assert (ran.code, ran["branch"], stations(ran)[-1]) == (1, None, "jury@1"), ran

    before = len(lemon.requests())
    still_down = {"jury@1/*/skill_defect": [{"error": 400}]}
    ran = lemon("resume", "t", "--json", *lemon.script(script(nodes | still_down)))
    assert ran["status"] == "done", ran
    assert [one["path"] for one in ran["failures"]] == ["jury@1/root_cause/skill_defect"]
    asked = {one["path"] for one in lemon.requests()[before:]}
    assert "jury@1/root_cause/correctness" not in asked
