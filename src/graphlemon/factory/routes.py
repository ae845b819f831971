"""The Org Graph as a table: where a task goes after each verdict, and when a person must look."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from graphlemon.engine.scope import Scope
from graphlemon.factory import (
    approval,
    baseline,
    coder,
    jury,
    landing,
    planner,
    queue,
    scaffold,
    validator,
)
from graphlemon.factory.case import Case
from graphlemon.factory.feedback import problems_of
from graphlemon.graph.data import Json

MOST_ROUNDS = 3

Job = Callable[[Scope, Case], Awaitable[Json]]
"""One visit to a station. Its output is journalled, and holds its `verdict`."""


class Stage(StrEnum):
    PLANNING = "planning"
    CODING = "coding"
    VALIDATING = "validating"
    JUDGING = "judging"
    APPROVING = "approving"
    LANDING = "landing"
    # Each of these starts another round.
    FAST_LANE = "fast_lane"
    FULL_REPLAN = "full_replan"
    NEEDS_PERSON = "needs_person"


@dataclass(frozen=True)
class Move:
    stage: Stage
    station: str
    job: Job

    @property
    def starts_round(self) -> bool:
        return self.stage in (Stage.FAST_LANE, Stage.FULL_REPLAN, Stage.NEEDS_PERSON)


_MEASURE = Move(Stage.PLANNING, "baseline", baseline.measure)
_VALIDATE = Move(Stage.VALIDATING, "validator", validator.validate)
_JUDGE = Move(Stage.JUDGING, "jury", jury.judge)
_LAND = Move(Stage.LANDING, "landing", landing.land)
_APPROVE = Move(Stage.APPROVING, "approval", approval.ask)
_FIX = Move(Stage.FAST_LANE, "coder", coder.fix)
_MEND = Move(Stage.FAST_LANE, "planner", planner.mend_benchmark)
_GO_ON = Move(Stage.FULL_REPLAN, "planner", planner.go_on)

MOVES: dict[tuple[str, str], Move | None] = {
    ("scaffold", "laid"): _MEASURE,
    ("scaffold", "stuck"): Move(Stage.NEEDS_PERSON, "scaffold", scaffold.lay),
    ("baseline", "measured"): Move(Stage.PLANNING, "planner", planner.plan),
    ("planner", "planned"): Move(Stage.CODING, "coder", coder.build),
    ("planner", "benchmark_mended"): _VALIDATE,
    ("planner", "untestable"): _GO_ON,
    ("planner", "sent_back"): _GO_ON,
    ("planner", "noted"): _GO_ON,
    ("planner", "stuck"): replace(_GO_ON, stage=Stage.NEEDS_PERSON),
    ("coder", "built"): _VALIDATE,
    ("coder", "clashed"): _MEND,
    ("coder", "blocked"): _JUDGE,
    ("validator", "passed"): _LAND,
    ("validator", "failed"): _JUDGE,
    ("validator", "broke_rules"): _FIX,
    ("validator", "benchmark_at_fault"): _MEND,
    ("approval", "approved"): _LAND,
    ("approval", "noted"): _FIX,
    ("jury", "code_defect"): _FIX,
    ("jury", "test_defect"): _MEND,
    ("jury", "requirement_gap"): Move(Stage.FULL_REPLAN, "planner", planner.replan),
    ("jury", "skill_defect"): Move(Stage.FAST_LANE, "amendment", jury.amend),
    ("jury", "environment"): Move(Stage.NEEDS_PERSON, "validator", validator.validate),
    ("jury", "inconclusive"): _FIX,
    ("amendment", "requirements"): Move(Stage.PLANNING, "planner", planner.replan),
    ("amendment", "design"): Move(Stage.PLANNING, "planner", planner.replan),
    ("amendment", "acceptance-tests"): Move(Stage.PLANNING, "planner", planner.mend_benchmark),
    ("amendment", "implementation"): Move(Stage.CODING, "coder", coder.fix),
    ("amendment", "qa-task-validation"): _VALIDATE,
    ("landing", "landed"): None,
    ("landing", "behind"): Move(Stage.LANDING, "merge", queue.merge),
    ("merge", "merged"): Move(Stage.LANDING, "baseline", queue.measure_again),
    ("baseline", "measured_again"): Move(Stage.LANDING, "validator", queue.validate_again),
    ("baseline", "clashed"): _MEND,
}


def first_move(case: Case) -> Move:
    if case.settings.test and not case.task.unborn:
        return _MEASURE
    return Move(Stage.PLANNING, "scaffold", scaffold.lay)


def next_move(case: Case) -> Move | None:
    station, _, output = case.history[-1]
    if output["verdict"] != "kept":
        move = _move_after(case, station, output)
        return move if move is None or move.starts_round else heeding(case, move)
    # The author's note left the plan as it was, so the move that it put off is made after all.
    station, _, output = [one for one in case.history if one[0] not in ("planner", "person")][-1]
    move = _move_after(case, station, output)
    return move and replace(move, stage=Stage.CODING)


def heeding(case: Case, move: Move) -> Move:
    """A note may change a requirement, so the Planner reads it before any code is touched."""
    if case.unheeded and move.station in ("coder", "validator"):
        return Move(Stage.PLANNING, "planner", planner.heed)
    return move


def _move_after(case: Case, station: str, output: Json) -> Move | None:
    move = MOVES[station, output["verdict"]]
    if move is _LAND and approval.is_needed(case):
        return _APPROVE
    if output["verdict"] == "test_defect" and case.benchmark is None:
        return _FIX  # The only tests that this task wrote are the Coder's.
    if move and move.station == "validator" and case.latest("coder")["verdict"] == "blocked":
        return replace(_FIX, stage=move.stage)  # There is nothing finished to validate yet.
    return move


def why_a_person(case: Case, move: Move) -> str | None:
    """Why the round that `move` would start must wait for a person, if it must."""
    verdicts = [output["verdict"] for output in case.outputs("jury")]
    station, latest = case.history[-1][0], case.history[-1][2]["verdict"]
    if latest == "stuck":
        return f"The {'scaffold' if station == 'scaffold' else 'plan'} could not pass its checks."
    if latest == "untestable":
        lately = [output["verdict"] for output in case.since("validator", "jury", "person")]
        if lately.count(latest) > 1:
            return "No sound Benchmark could be written, even after the PRD went back for revision."
    if station in ("planner", "coder", "approval"):  # No code has failed in this round.
        return None
    if move.stage is Stage.NEEDS_PERSON:
        return "The jury blames the environment: a service is down, or a tool is missing."
    if latest == "inconclusive" and verdicts.count(latest) > 1:
        return "For the second time, the jury could not agree on the cause."
    failed = case.rounds_at("validator", "jury")
    if len(failed) > 1 and _failure(case, failed[-1]) == _failure(case, failed[-2]):
        return "The task has failed twice in the same way, with no progress."
    if len(failed) >= MOST_ROUNDS:
        return f"The task has not passed after {len(failed)} rounds."
    return None


def _failure(case: Case, number: int) -> Json:
    """What failed in a round and what was blamed. A new remedy for an old failure is progress."""
    validation, verdict = case.in_round("validator", number), case.in_round("jury", number)
    problems = {problem.summary for problem in problems_of(validation)}
    # A reviewer or a blocked Coder never uses the same words twice, so compare their commits.
    coding = [output for name, at, output in case.history if name == "coder" and at <= number]
    return problems or coding[-1]["commit"], verdict and verdict["verdict"]
