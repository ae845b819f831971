"""What each station is told about a failed round."""

import json

from graphlemon.factory.benchmark import sources
from graphlemon.factory.case import Case
from graphlemon.factory.gates.verdicts import Gate, Problem
from graphlemon.factory.redaction import WITHHELD, redact
from graphlemon.graph.data import Json


def problems_of(validation: Json) -> list[Problem]:
    gates = validation["gates"].values() if validation else ()
    return [problem for output in gates for problem in Gate.model_validate(output).problems]


def findings(case: Case, number: int, *, sealed: bool) -> list[str]:
    """What went wrong in a round. Only with `sealed` does it name the Benchmark's tests."""
    coding, validation = case.in_round("coder", number), case.in_round("validator", number)
    found = []
    if case.in_round("merge", number):
        found.append(f"The change passed, and was merged onto newer commits of {case.task.branch}.")
    found += [one["problem"] for _, at, one in case.history if at == number and "problem" in one]
    if coding and coding["verdict"] == "blocked":
        found.append(f"The Coder stopped: {coding['account']}")
    if validation:
        met = validation["gates"]["acceptance"]["requirements"]
        unmet = [one for one in case.prd.requirements if met.get(one.id) is False]
        found += [f"Requirement {one.id} is not met: {one.text}" for one in unmet]
        found += [str(one) for one in problems_of(validation) if sealed or not one.sealed]
        if validation["review"] and validation["review"]["category"] != "pass":
            found.append(f"The review failed: {validation['review']['detail']}")
    return found


def in_full(case: Case, number: int, *, sealed: bool = True) -> str:
    """The findings and the verdict."""
    parts = findings(case, number, sealed=sealed)
    if verdict := case.in_round("jury", number):
        detail = verdict["root_cause_detail"] if sealed or not case.benchmark else _open(verdict)
        parts.append(f"The jury found ({verdict['root_cause_category']}): {detail}")
    return "\n\n".join(parts)


def _open(verdict: Json) -> str:
    """Without the words of jurors who blame the Benchmark, since those are free to quote it."""
    detail: str = verdict["root_cause_detail"]
    for judgment in verdict["judgments"]:
        if judgment["category"] == "test_defect" and judgment["detail"]:
            detail = detail.replace(judgment["detail"], WITHHELD)
    return detail


def _last_built(case: Case) -> int:
    return max((at for at in case.rounds_at("coder", "validator") if at < case.round), default=1)


def lately(case: Case, *, sealed: bool = True) -> str:
    """The last round that had code, and what has kept the plan from standing since."""
    rounds = range(_last_built(case), case.round)
    return "\n\n".join(filter(None, (in_full(case, at, sealed=sealed) for at in rounds)))


async def for_coder(case: Case) -> str:
    """The last round that had code."""
    return await _redacted(case, in_full(case, _last_built(case), sealed=False))


async def for_planner(case: Case) -> str:
    return await _redacted(case, lately(case, sealed=False))


async def _redacted(case: Case, text: str) -> str:
    """Fit for the Coder, and for anyone who writes what the Coder reads."""
    known = "\n".join(_texts([case.words, case.plan["prd"], case.plan["sdd"], case.facts]))

    async def is_public(piece: str) -> bool:
        return piece in known or await case.mirror.mentions(case.code, piece)

    plans = [plan for plan in case.outputs("planner") if plan["benchmark"]]
    for commit, files in {plan["commit"]: plan["benchmark"]["files"] for plan in plans}.items():
        text = await redact(text, await sources(case, commit, files), is_public)
    return text


def _texts(value: Json) -> list[str]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in _texts(part)]
    return [value if isinstance(value, str) else json.dumps(value)]
