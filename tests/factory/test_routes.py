"""Where a task goes after each history, as a table."""

from typing import get_args

import pytest

from graphlemon.factory.history import History, Visit
from graphlemon.factory.outputs import OUTPUTS
from graphlemon.factory.routes import MOVES, path_of, route
from shop import COVERAGE, PRD

DOUBT = {"suite": {"status": "unverified", "notes": ["A doubt."]}}
USUAL = {
    **dict.fromkeys(("base", "onto", "commit", "account", "branch", "addition", "text"), "x"),
    **dict.fromkeys(("root_cause_category", "root_cause_detail"), "x"),
    **{key: [] for key in ("checks", "recent_commits", "judgments")},
    "commands": {},
    "suite": {"code": 0},
    "gates": {},
    "resolved": False,
    "skill": "design",
    "prd": PRD,
    "benchmark": COVERAGE,
}


def verdict(name, **fields):
    return {"verdict": name, **fields}


def failed(summary):
    gates = {"suite": {"status": "failed", "problems": [{"summary": summary}]}}
    return verdict("failed", gates=gates)


def follow(verdicts, *, has_tests=True, land="branch"):
    """Gives each visit that `route` asks for the next verdict, and returns the move after those."""
    history = History()
    for given in verdicts:
        move = route(history, has_tests=has_tests, land=land)
        fields = USUAL | (verdict(given) if isinstance(given, str) else given)
        history = history.then(Visit(move.round, OUTPUTS[move.station].model_validate(fields)))
    move = route(history, has_tests=has_tests, land=land)
    return move and f"{path_of(move, history)} {move.action} {move.why}".strip()


PLANNED = ["measured", "planned"]
BUILT = [*PLANNED, "built"]
FAILED = [*BUILT, failed("a")]
FIXED = [*FAILED, "code_defect", "built"]
STALLED = [*FIXED, failed("a"), "code_defect"]
BEHIND = [*BUILT, "passed", "behind"]
NOTE = verdict("answered", said=["Use max."])


@pytest.mark.parametrize(
    ("verdicts", "move"),
    [
        ([], "baseline measure"),
        (["measured"], "planner@1 plan"),
        (PLANNED, "coder@1 build"),
        (BUILT, "validator@1 validate"),
        ([*BUILT, "passed"], "landing land"),
        ([*BUILT, "passed", "landed"], None),
        # Plans that do not stand yet.
        (["measured", "sent_back"], "planner@2 finish_plan"),
        (["measured", "noted", "noted", "noted", "noted"], "planner@5 finish_plan"),
        (["measured", "untestable"], "planner@2 finish_plan"),
        (["measured", "untestable", "untestable"], "person@2 hand_over No sound Benchmark"),
        (["measured", "stuck"], "person@1 hand_over The plan could not"),
        (["measured", "stuck", "answered"], "planner@2 finish_plan"),
        # Failures that need no jury.
        ([*PLANNED, "clashed"], "planner@2 mend_benchmark"),
        ([*BUILT, "broke_rules"], "coder@2 fix"),
        ([*BUILT, "benchmark_at_fault"], "planner@2 mend_benchmark"),
        ([*BUILT, "benchmark_at_fault", "benchmark_mended"], "validator@2 validate"),
        # Root causes.
        (FAILED, "jury@1 judge"),
        ([*PLANNED, "blocked"], "jury@1 judge"),
        ([*FAILED, "code_defect"], "coder@2 fix"),
        ([*FAILED, "inconclusive"], "coder@2 fix"),
        ([*FAILED, "test_defect"], "planner@2 mend_benchmark"),
        ([*FAILED, "requirement_gap"], "planner@2 replan"),
        ([*FAILED, "skill_defect"], "amendment@2 amend"),
        ([*FAILED, "skill_defect", "requirements"], "planner@2 replan"),
        ([*FAILED, "skill_defect", "design"], "planner@2 replan"),
        ([*FAILED, "skill_defect", "acceptance-tests"], "planner@2 mend_benchmark"),
        ([*FAILED, "skill_defect", "implementation"], "coder@2 fix"),
        ([*FAILED, "skill_defect", "qa-task-validation"], "validator@2 validate"),
        ([*FAILED, "environment"], "person@1 hand_over The jury blames the environment"),
        ([*FAILED, "environment", "answered"], "validator@2 validate"),
        # With no Benchmark the tests are the Coder's, and a blocked Coder has nothing to validate.
        (
            ["measured", verdict("planned", benchmark=None), "built", "failed", "test_defect"],
            "coder@2 fix",
        ),
        ([*PLANNED, "blocked", "test_defect", "benchmark_mended"], "coder@2 fix"),
        ([*PLANNED, "blocked", "environment", "answered"], "coder@2 fix"),
        # Progress, and the lack of it.
        (STALLED, "person@2 hand_over The task has failed twice in the same way"),
        ([*FIXED, failed("b"), "code_defect"], "coder@3 fix"),
        ([*FIXED, failed("a"), "test_defect"], "planner@3 mend_benchmark"),
        (
            [*FIXED, failed("b"), "code_defect", "built", failed("c"), "code_defect"],
            "person@3 hand_over The task has not passed after 3 rounds",
        ),
        (
            [*FAILED, "inconclusive", "built", failed("b"), "inconclusive"],
            "person@2 hand_over For the second time",
        ),
        (
            [*BUILT, "failed", "code_defect", "built", "failed", "code_defect"],
            "person@2 hand_over The task has failed twice",
        ),
        (
            [
                *BUILT,
                "failed",
                "code_defect",
                verdict("built", commit="y"),
                "failed",
                "code_defect",
            ],
            "coder@3 fix",
        ),
        # The Planner reads a note before any code is touched.
        ([*STALLED, "answered"], "coder@3 fix"),
        ([*STALLED, NOTE], "planner@3 apply_notes"),
        ([*STALLED, NOTE, "kept"], "coder@3 fix"),
        ([*STALLED, NOTE, "planned"], "coder@3 build"),
        ([*FAILED, "environment", NOTE, "kept"], "validator@2 validate"),
        # The merge queue.
        (BEHIND, "queue[0]/merge merge"),
        ([*BEHIND, "merged"], "queue[0]/baseline measure_again"),
        ([*BEHIND, "merged", "measured_again"], "queue[0]/validator validate_again"),
        ([*BEHIND, "merged", "measured_again", "passed"], "queue[0]/landing land"),
        ([*BEHIND, "merged", "measured_again", "passed", "behind"], "queue[1]/merge merge"),
        ([*BEHIND, "merged", "measured_again", "failed"], "jury@1 judge"),
        ([*BEHIND, "merged", "clashed"], "planner@2 mend_benchmark"),
    ],
)
def test_the_next_move_follows_from_the_history(verdicts, move):
    found = follow(verdicts)
    assert found == move or ("hand_over" in move and found.startswith(move))


@pytest.mark.parametrize(
    ("verdicts", "move"),
    [
        ([], "scaffold scaffold"),
        (["laid"], "baseline measure"),
        (["stuck"], "person@1 hand_over The scaffold could not pass its checks."),
        (["stuck", "answered"], "scaffold@2 scaffold"),
    ],
)
def test_a_repository_with_no_tests_gets_a_scaffold_first(verdicts, move):
    assert follow(verdicts, has_tests=False) == move


DOUBTFUL = verdict("passed", gates=DOUBT)
APPROVED = [*BUILT, DOUBTFUL, verdict("approved", approved=["A doubt."])]
OTHER_DOUBT = verdict("passed", gates={"suite": DOUBT["suite"] | {"notes": ["Another."]}})


@pytest.mark.parametrize(
    ("verdicts", "move"),
    [
        ([*BUILT, "passed"], "landing land"),
        ([*BUILT, DOUBTFUL], "approval@1 ask_approval"),
        (APPROVED, "landing land"),
        ([*BUILT, DOUBTFUL, verdict("noted", said=["No."])], "planner@2 apply_notes"),
        ([*APPROVED, "behind", "merged", "measured_again", DOUBTFUL], "queue[0]/landing land"),
        (
            [*APPROVED, "behind", "merged", "measured_again", OTHER_DOUBT],
            "queue[0]/approval ask_approval",
        ),
        (
            [*APPROVED, "behind", verdict("merged", resolved=True), "measured_again", DOUBTFUL],
            "queue[0]/approval ask_approval",
        ),
    ],
)
def test_unverified_work_merges_only_with_an_approval_of_that_work(verdicts, move):
    assert follow(verdicts, land="merge") == move


READY = verdict("passed", mutation={})
UNREADY = READY | {"doubts": [{"kind": 2, "concern": {"reason": "Read this."}}]}
QUEUED = [*BUILT, READY, "behind"]
MERGED = [*QUEUED, verdict("merged", resolved=True), "measured_again"]


@pytest.mark.parametrize(
    ("verdicts", "move"),
    [
        ([*BUILT, READY], "landing land"),
        ([*BUILT, UNREADY], "landing leave_branch"),
        ([*BUILT, UNREADY, "landed"], None),
        ([*BUILT, READY | {"gates": DOUBT}], "landing leave_branch"),
        ([*BUILT, "passed"], "landing leave_branch"),  # Its tests were never tested.
        (QUEUED, "queue[0]/merge merge"),
        ([*QUEUED, "unmerged"], "queue[0]/landing leave_branch"),
        ([*MERGED, READY], "queue[0]/landing land"),
        ([*MERGED, UNREADY], "queue[0]/landing leave_branch"),
        ([*MERGED, READY, "behind", "unmerged"], "queue[1]/landing leave_branch"),
        ([*MERGED, "failed"], "jury@1 judge"),
        ([*MERGED, "failed", "code_defect", "built", READY], "queue[0]/landing land"),
        ([*MERGED, "failed", "code_defect", "built", UNREADY], "queue[0]/landing leave_branch"),
    ],
)
def test_auto_merges_only_what_is_ready_and_never_asks(verdicts, move):
    assert follow(verdicts, land="auto") == move


def test_work_that_needs_review_is_merged_when_a_merge_was_asked_for():
    assert follow([*BUILT, UNREADY], land="merge") == "landing land"


def test_every_verdict_has_a_move():
    possible = {
        (station, name)
        for station, kind in OUTPUTS.items()
        for name in get_args(kind.model_fields["verdict"].annotation)
    }
    # These two let an earlier move go ahead.
    assert possible - MOVES.keys() == {("planner", "kept"), ("person", "answered")}
    assert not MOVES.keys() - possible
