"""The report of a task, finished or not, as data read from the journal's rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.factory import outputs
from graphlemon.factory.artifacts import Prd, Requirement, Sparse
from graphlemon.factory.concerns import Concern, Readiness
from graphlemon.factory.demonstration_results import Demonstrated
from graphlemon.factory.gate_results import GateResult
from graphlemon.factory.history import History
from graphlemon.factory.lessons.advice import used
from graphlemon.factory.lessons.lesson import Source
from graphlemon.factory.mutation_results import Mutation
from graphlemon.factory.readiness import concerns, readiness, validation
from graphlemon.factory.routes import new_round_after
from graphlemon.journal import NodeRecord


class RequirementResult(BaseModel):
    id: str
    text: str
    proof: str
    result: str


class FailedRound(Sparse):
    """The last three fields are there only if a jury sat."""

    round: int
    problems: list[str]
    route: str
    root_cause_category: str = ""
    root_cause_detail: str = ""
    judgments: list[outputs.Judgment] = []


class UsedLesson(BaseModel):
    id: str
    text: str
    paths: list[str]
    sources: list[Source]


class Spending(BaseModel):
    path: str
    seconds: float | None
    cost_usd: float
    agent_calls: int


class Report(BaseModel):
    """Its JSON is a task's `result`, and so a public contract."""

    readiness: Readiness | None = None
    """It is null until the work has passed."""
    concerns: list[Concern] = []
    task: str
    title: str | None = None
    summary: str | None = None
    assumptions: list[str] = []
    unlocked: list[str] = []
    changed: list[str] = []
    unread: list[str] = []
    dropped: list[str] = []
    acceptance_tests: list[str] = []
    """The delivered files that hold them."""
    why_unfolded: str = ""
    requirements: list[RequirementResult] = []
    gates: dict[str, GateResult] = {}
    review: outputs.Vote | None = None
    account: str | None = None
    caveats: list[str] = []
    mended: list[Concern] = []
    settled: list[Concern] = []
    mutation: Mutation | None = None
    demonstrations: list[Demonstrated] = []
    shown_by: list[str] = []
    """With nothing to do, what the engine ran to see that."""
    setbacks: list[FailedRound] = []
    not_verified: list[str] = ["The latest work has not been through the gates."]
    not_run: list[str] = []
    """What the repository's CI runs, and no gate did."""
    lessons: list[UsedLesson] = []
    """Those that any of its agents was given."""
    skills_branch: str | None = None
    merged_into: str | None = None
    not_merged: str | None = None
    """Why `--land auto` has left the work as a branch, if it has."""
    pull_request: str | None = None
    stack: str | None = None
    stations: list[Spending] = []


def report_of(task: str, standing: Iterable[NodeRecord]) -> Report:
    rows = sorted(standing, key=lambda row: row.started_at)
    history = History.of(rows)
    visits = {row.path: row for row in rows if row.kind == "station"}
    report = Report(
        readiness=readiness(history),
        concerns=concerns(history),
        task=task,
        dropped=[path for coded in history.all(outputs.Coded) for path in coded.dropped],
        setbacks=list(_failed_rounds(history)),
        lessons=[UsedLesson.model_validate(one.model_dump()) for one in used(rows)],
        stations=[_spending(row, rows) for row in visits.values()],
    )
    validated = validation(history)
    if (plan := history.latest(outputs.Planned)) and (prd := plan.prd):
        report.title, report.summary, report.assumptions = prd.title, prd.summary, prd.assumptions
        report.unlocked = prd.superseded_tests + prd.may_change
        report.acceptance_tests = plan.benchmark.files if plan.benchmark else []
        report.requirements = [
            RequirementResult(id=x.id, text=x.text, proof=x.proof, result=_result(x, validated))
            for x in prd.requirements
        ]
        report.shown_by, report.demonstrations = plan.shown_by, plan.demonstrations
        if plan.verdict == "nothing_to_do":
            report.not_verified, report.acceptance_tests = [], []
            for requirement in report.requirements:
                requirement.result = "passed"
        if validated:
            report.mutation, report.demonstrations = validated.mutation, validated.demonstrations
            report.caveats, report.why_unfolded = validated.caveats, validated.why_unfolded
            if report.acceptance_tests:
                report.acceptance_tests = validated.tests or report.acceptance_tests
            report.mended, report.settled = validated.mended, validated.settled
            report.changed, report.unread = validated.changed, [x.path for x in validated.unread]
            report.gates, report.review = validated.gates, validated.review
            report.not_verified = list(_not_verified(prd, validated))
    if (measured := history.latest(outputs.Measured)) and measured.project:
        report.not_run = [str(one) for one in measured.project.not_run]
    if coded := history.latest(outputs.Coded):
        report.account = coded.account
    if landed := history.latest(outputs.Landed):
        report.skills_branch, report.pull_request = landed.skills_branch, landed.pull_request
        report.merged_into = landed.branch if landed.merged else None
        report.not_merged = landed.not_merged
    if scaffolded := history.latest(outputs.Scaffolded):
        report.stack = scaffolded.stack or None
    return report


def _result(requirement: Requirement, validated: outputs.Validated | None) -> str:
    if validated is None:
        return "not checked"
    suite, met = validated.gates["suite"], validated.gates["acceptance"].requirements
    if requirement.proof == "existing_suite":
        is_unproved = suite.status == "passed" and requirement.id in suite.unproved
        return "unverified" if is_unproved else suite.status
    if requirement.proof == "review" and validated.review:
        return "passed" if validated.review.category == "pass" else "failed"
    if requirement.id in met:
        return "passed" if met[requirement.id] else "failed"
    return "not checked"


def _failed_rounds(history: History) -> Iterator[FailedRound]:
    for before, (number, output) in pairwise(history.visits):
        route = new_round_after(output)
        if route is None or output.verdict in ("noted", "sent_back"):
            continue
        is_jury = isinstance(output, outputs.Judged)
        problems = _problems(before.output if is_jury else output)
        verdict = output.model_dump(include={*FailedRound.model_fields})
        yield FailedRound(round=number, problems=problems, route=str(route), **verdict)


def _problems(failed: outputs.Output) -> list[str]:
    if isinstance(failed, outputs.Validated):
        review = f"The review failed: {failed.review.detail if failed.review else 'none ran'}"
        return [problem.summary for problem in failed.problems] or [review]
    return [failed.problem or (failed.account if isinstance(failed, outputs.Coded) else "")]


def _not_verified(prd: Prd, validated: outputs.Validated) -> Iterator[str]:
    yield from validated.not_shown()
    if read_only := [one.id for one in prd.proved_by("review")]:
        yield f"{', '.join(read_only)}: judged by a model's review, and by no test."
    if not validated.confined:
        yield "There was no sandbox, so the Coder could have reached the Benchmark."


def _spending(visit: NodeRecord, rows: Sequence[NodeRecord]) -> Spending:
    inside = [row for row in rows if paths.is_within(row.path, visit.path)]
    return Spending(
        path=visit.path,
        seconds=round(visit.ended_at - visit.started_at, 1) if visit.ended_at else None,
        cost_usd=round(sum((row.cost_usd for row in inside), 0.0), 6),
        agent_calls=len({row.path for row in inside if row.kind == "agent" and row.attempt}),
    )
