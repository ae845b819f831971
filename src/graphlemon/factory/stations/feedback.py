"""What each station is told about a failed round, and what of the Benchmark is cut out of that."""

import json

from graphlemon.factory.benchmark_files import sources
from graphlemon.factory.outputs import Coded, Judged, Merged, Output, Planned, Validated
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.sealed_text import WITHHELD, redact


def findings(scope: TaskScope, number: int, *, sealed: bool) -> list[str]:
    """What went wrong in a round. Only with `sealed` does it name the Benchmark's tests."""
    visits, found = scope.history.in_round(number), []
    if visits.latest(Merged):
        found += [f"The change passed, and was merged onto newer commits of {scope.task.branch}."]
    found += [one.problem for one in visits.all(Output) if one.problem]
    if (coded := visits.latest(Coded)) and coded.verdict == "blocked":
        found.append(f"The Coder stopped: {coded.account}")
    if validated := visits.latest(Validated):
        met = validated.gates["acceptance"].requirements
        unmet = [one for one in scope.prd.requirements if met.get(one.id) is False]
        found += [f"Requirement {one.id} is not met: {one.text}" for one in unmet]
        found += [str(one) for one in validated.problems if sealed or not one.sealed]
        if validated.review and validated.review.category != "pass":
            found.append(f"The review failed: {validated.review.detail}")
    return found


def in_full(scope: TaskScope, number: int, *, sealed: bool = True) -> str:
    """A round's findings, and its jury's verdict."""
    parts = findings(scope, number, sealed=sealed)
    if judged := scope.history.in_round(number).latest(Judged):
        detail = judged.root_cause_detail if sealed or not scope.benchmark else _open(judged)
        parts.append(f"The jury found ({judged.verdict}): {detail}")
    return "\n\n".join(parts)


def _open(judged: Judged) -> str:
    """Leaves out the words of jurors who blame the Benchmark, since those are free to quote it."""
    detail = judged.root_cause_detail
    for judgment in judged.judgments:
        if judgment.category == "test_defect" and judgment.detail:
            detail = detail.replace(judgment.detail, WITHHELD)
    return detail


def _last_built(scope: TaskScope) -> int:
    rounds = scope.history.rounds_at(Coded, Validated)
    return max((at for at in rounds if at < scope.round), default=1)


def lately(scope: TaskScope, *, sealed: bool = True) -> str:
    """The last round that had code, and what has kept the plan from standing since."""
    rounds = range(_last_built(scope), scope.round)
    return "\n\n".join(filter(None, (in_full(scope, at, sealed=sealed) for at in rounds)))


async def for_coder(scope: TaskScope) -> str:
    """Tells of the last round that had code."""
    return await _redacted(scope, in_full(scope, _last_built(scope), sealed=False))


async def for_planner(scope: TaskScope) -> str:
    return await _redacted(scope, lately(scope, sealed=False))


async def _redacted(scope: TaskScope, text: str) -> str:
    """Makes the text fit for the Coder, and for anyone who writes what the Coder reads."""
    told = [scope.plan.model_dump(include={"prd", "sdd"}), scope.repository_facts.model_dump()]
    known = "\n".join(_texts([scope.text, *told]))

    async def is_public(piece: str) -> bool:
        return piece in known or await scope.mirror.mentions(scope.code, piece)

    plans = scope.history.all(Planned)
    benchmarks = {one.commit: one.benchmark.files for one in plans if one.benchmark}
    for commit, files in benchmarks.items():
        text = await redact(text, await sources(scope, commit, files), is_public)
    return text


def _texts(value: object) -> list[str]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in _texts(part)]
    return [value if isinstance(value, str) else json.dumps(value)]
