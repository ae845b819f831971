"""The Org Graph as a table: where a task goes after each verdict, and when a person must look.

Nothing here does any work, or reads anything but its arguments.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from graphlemon import paths
from graphlemon.factory import outputs
from graphlemon.factory.history import History
from graphlemon.factory.readiness import readiness
from graphlemon.settings import Land

MOST_ROUNDS = 3

Preparing = Literal["scaffold", "learn", "reproduce", "measure", "measure_again"]
Planning = Literal["plan", "replan", "finish_plan", "apply_notes", "mend_benchmark"]
Building = Literal["build", "fix", "validate", "validate_again", "judge", "amend"]
Delivering = Literal["hand_over", "ask_approval", "land", "merge", "leave_branch", "recall"]
Action = Preparing | Planning | Building | Delivering


class Stage(StrEnum):
    PLANNING = "planning"
    CODING = "coding"
    VALIDATING = "validating"
    JUDGING = "judging"
    APPROVING = "approving"
    LANDING = "landing"
    LEAVING = "leaving"  # Unlike a landing, this takes no turn in the merge queue.
    # Each of these starts another round.
    FAST_LANE = "fast_lane"
    FULL_REPLAN = "full_replan"
    NEEDS_PERSON = "needs_person"


@dataclass(frozen=True)
class Move:
    stage: Stage
    station: str
    action: Action
    round: int = 1
    why: str = ""
    """For a hand-over, why a person must look."""

    @property
    def starts_round(self) -> bool:
        return self.stage in (Stage.FAST_LANE, Stage.FULL_REPLAN, Stage.NEEDS_PERSON)


_SCAFFOLD = Move(Stage.PLANNING, "scaffold", "scaffold")
_MEASURE = Move(Stage.PLANNING, "baseline", "measure")
_REPRODUCE = Move(Stage.PLANNING, "learning", "reproduce")
_VALIDATE = Move(Stage.VALIDATING, "validator", "validate")
_JUDGE = Move(Stage.JUDGING, "jury", "judge")
_LAND = Move(Stage.LANDING, "landing", "land")
_LEAVE = Move(Stage.LEAVING, "landing", "leave_branch")
_FIX = Move(Stage.FAST_LANE, "coder", "fix")
_MEND = Move(Stage.FAST_LANE, "planner", "mend_benchmark")
_FINISH_PLAN = Move(Stage.FULL_REPLAN, "planner", "finish_plan")
_RECALLS = [
    Move(Stage.PLANNING, name, "recall") for name in ("planner", "coder", "validator", "landing")
]

MOVES: dict[tuple[str, str], Move | None] = {
    ("scaffold", "laid"): _MEASURE,
    ("scaffold", "stuck"): Move(Stage.NEEDS_PERSON, "scaffold", "scaffold"),
    ("baseline", "short"): Move(Stage.PLANNING, "learning", "learn"),
    ("learning", "learnt"): _MEASURE,
    ("learning", "no_tests"): _SCAFFOLD,
    ("baseline", "measured"): Move(Stage.PLANNING, "planner", "plan"),
    ("planner", "planned"): Move(Stage.CODING, "coder", "build"),
    ("planner", "nothing_to_do"): None,
    ("planner", "benchmark_mended"): _VALIDATE,
    ("planner", "untestable"): _FINISH_PLAN,
    ("planner", "sent_back"): _FINISH_PLAN,
    ("planner", "noted"): _FINISH_PLAN,
    ("planner", "stuck"): replace(_FINISH_PLAN, stage=Stage.NEEDS_PERSON),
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
    ("jury", "requirement_gap"): Move(Stage.FULL_REPLAN, "planner", "replan"),
    ("jury", "skill_defect"): Move(Stage.FAST_LANE, "amendment", "amend"),
    ("jury", "environment"): replace(_VALIDATE, stage=Stage.NEEDS_PERSON),
    ("jury", "inconclusive"): _FIX,
    ("amendment", "requirements"): Move(Stage.PLANNING, "planner", "replan"),
    ("amendment", "design"): Move(Stage.PLANNING, "planner", "replan"),
    ("amendment", "acceptance-tests"): replace(_MEND, stage=Stage.PLANNING),
    ("amendment", "implementation"): replace(_FIX, stage=Stage.CODING),
    ("amendment", "qa-task-validation"): _VALIDATE,
    ("landing", "landed"): None,
    ("landing", "behind"): Move(Stage.LANDING, "merge", "merge"),
    ("merge", "merged"): Move(Stage.LANDING, "baseline", "measure_again"),
    ("merge", "unmerged"): _LEAVE,
    ("baseline", "measured_again"): Move(Stage.LANDING, "validator", "validate_again"),
    ("baseline", "clashed"): _MEND,
}


def route(
    history: History, *, has_tests: bool, land: Land, carries: bool = False, is_red: bool = False
) -> Move | None:
    """The task's next move, or None once it has landed or has found nothing to do.

    Args:
        history: The visits so far.
        has_tests: Whether the repository had a commit and tests at the start.
        land: How the task is delivered.
        carries: Whether it only carries revised parents into a task, whose visits it recalls.
        is_red: Whether it mends what fails in CI.
    """
    if carries and len(history.visits) < len(_RECALLS):
        return _RECALLS[len(history.visits)]
    if not history.visits:
        return _REPRODUCE if is_red else _MEASURE if has_tests else _SCAFFOLD
    number, last = history.visits[-1]
    # A person's answer lets the move go ahead that it was asked about.
    answered = isinstance(last, outputs.Answered)
    move = _next(History(history.visits[:-1]) if answered else history, land)
    if move is None:
        return None
    if move.starts_round and not answered and (why := _why_a_person(history, move)):
        return Move(Stage.NEEDS_PERSON, "person", "hand_over", number, why)
    number += move.starts_round
    # A note may change a requirement, so the Planner reads it before any code is touched.
    if history.unread_notes and move.station in ("coder", "validator"):
        move = Move(Stage.PLANNING, "planner", "apply_notes")
    return replace(move, round=number)


def path_of(move: Move, history: History) -> str:
    """Where the journal keeps the visit that this move makes."""
    again = move.stage is Stage.APPROVING and history.in_round(move.round).latest(outputs.Approved)
    in_queue = move.stage in (Stage.LANDING, Stage.LEAVING) or again
    if in_queue and (tries := len(history.all(outputs.Landed))):
        return paths.child(paths.item("queue", tries - 1), move.station)
    is_first = not history.all(outputs.OUTPUTS[move.station])
    if is_first and move.station in ("scaffold", "baseline", "learning", "landing"):
        return move.station
    return paths.in_round(move.station, move.round)


def new_round_after(output: outputs.Output) -> Stage | None:
    """The route of the round that this verdict starts, if it starts one."""
    move = MOVES.get((output.station, output.verdict))
    return move.stage if move and move.starts_round else None


def _next(history: History, land: Land) -> Move | None:
    if (last := history.visits[-1].output).verdict != "kept":
        return _after(last, history, land)
    # The author's note left the plan as it was, so the move that it put off is made after all.
    put_off = [one for _, one in history.visits if one.station not in ("planner", "person")][-1]
    move = _after(put_off, history, land)
    return move and replace(move, stage=Stage.CODING)


def _after(output: outputs.Output, history: History, land: Land) -> Move | None:
    move = MOVES[output.station, output.verdict]
    if move is _LAND and land == "auto" and not _may_merge_unread(history):
        return _LEAVE
    if move is _LAND and land == "merge" and not _is_approved(history):
        return Move(Stage.APPROVING, "approval", "ask_approval")
    if output.verdict == "test_defect" and history.last(outputs.Planned).benchmark is None:
        return _FIX  # The only tests that this task wrote are the Coder's.
    if move and move.station == "validator" and history.last(outputs.Coded).verdict == "blocked":
        return replace(_FIX, stage=move.stage)  # There is nothing finished to validate yet.
    return move


def _may_merge_unread(history: History) -> bool:
    """`auto` never merges what `merge` would ask about, whatever a reviewer has settled."""
    doubts = history.last(outputs.Validated).not_shown(only_grave=True)
    return readiness(history) == "ready" and not doubts


def _is_approved(history: History) -> bool:
    """An approval holds through the merge queue, for the work and the doubts that it was given."""
    approved: set[str] = set()
    for output in history.since(outputs.Planned, outputs.Coded).all(outputs.Output):
        if isinstance(output, outputs.Merged) and output.resolved:
            approved.clear()
        elif isinstance(output, outputs.Approved):
            approved.update(output.approved)
    return approved.issuperset(history.last(outputs.Validated).not_shown(only_grave=True))


def _why_a_person(history: History, move: Move) -> str | None:
    """Why the round that `move` would start must wait for a person, if it must."""
    last = history.last(outputs.Output)

    def is_repeated(within: History) -> bool:
        return [one.verdict for one in within.all(outputs.Output)].count(last.verdict) > 1

    if last.verdict == "stuck":
        what = "plan" if isinstance(last, outputs.Planned) else "scaffold"
        return f"The {what} could not pass its checks."
    lately = history.since(outputs.Validated, outputs.Judged, outputs.Answered)
    if last.verdict == "untestable" and is_repeated(lately):
        return "No sound Benchmark could be written, even after the PRD went back for revision."
    if last.station in ("planner", "coder", "approval"):  # No code has failed in this round.
        return None
    if move.stage is Stage.NEEDS_PERSON:
        return "The jury blames the environment: a service is down, or a tool is missing."
    if last.verdict == "inconclusive" and is_repeated(history):
        return "For the second time, the jury could not agree on the cause."
    failed = history.rounds_at(outputs.Validated, outputs.Judged)
    if len(failed) > 1 and _failure(history, failed[-1]) == _failure(history, failed[-2]):
        return "The task has failed twice in the same way, with no progress."
    if len(failed) >= MOST_ROUNDS:
        return f"The task has not passed after {len(failed)} rounds."
    return None


def _failure(history: History, number: int) -> tuple[set[str], str | None]:
    """What failed in a round and what was blamed. A new remedy for an old failure is progress."""
    visits = history.in_round(number)
    validated, judged = visits.latest(outputs.Validated), visits.latest(outputs.Judged)
    problems = {problem.summary for problem in validated.problems} if validated else set()
    # A reviewer or a blocked Coder never uses the same words twice, so compare their commits.
    so_far = History(tuple(one for one in history.visits if one.round <= number))
    return problems or {so_far.last(outputs.Coded).commit}, judged.verdict if judged else None
