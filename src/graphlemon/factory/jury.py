"""The root-cause jury, and the amendment of a skill that it blames."""

from collections.abc import Mapping
from typing import get_args

from graphlemon.engine.prompts import with_data
from graphlemon.engine.scope import Scope
from graphlemon.factory import feedback
from graphlemon.factory.artifacts import Amendment
from graphlemon.factory.benchmark import with_benchmark
from graphlemon.factory.case import Case
from graphlemon.factory.review_diff import review_diff
from graphlemon.factory.stations import run_one
from graphlemon.graph.data import Json
from graphlemon.library import Library

CATEGORIES = ("code_defect", "test_defect", "requirement_gap", "skill_defect", "environment")
AMENDABLE = get_args(Amendment.model_fields["skill"].annotation)


async def judge(scope: Scope, case: Case) -> Json:
    evidence = {
        "task": case.words,
        "repository": case.facts,
        "prd": case.plan["prd"],
        "sdd": case.plan["sdd"],
        "acceptance_tests": case.plan["benchmark"],
        "earlier_rounds": "\n\n".join(
            f"Round {number}:\n{feedback.in_full(case, number)}" for number in range(1, case.round)
        ),
        "the_coders_account": case.latest("coder")["account"],
        "diff": (await review_diff(case.mirror, case.base, case.code)).text,
        "what_failed": "\n\n".join(feedback.findings(case, case.round, sealed=True)),
    }
    scope = case.within(scope, case.sealed, await with_benchmark(scope, case, case.code))
    inputs = jury_inputs(evidence, scope.library)
    verdict = root_cause(
        (await run_one(scope, case.task.stations["jury"], "root_cause", inputs)).output
    )
    return {"verdict": verdict["root_cause_category"], **verdict}


async def amend(scope: Scope, case: Case) -> Json:
    # A coder may read the amendment, so its writer sees no more of the Benchmark than a coder may.
    inputs = jury_inputs(
        {"task": case.words, "failure": await feedback.for_coder(case)}, scope.library
    )
    scope = case.within(scope, case.mirror, case.code)
    answer = await run_one(scope, case.task.stations["jury"], "amendment", inputs, "writer")
    amendment = Amendment.model_validate(answer.output)
    text = f"{scope.library.skills[amendment.skill].rstrip()}\n\n{amendment.addition.strip()}\n"
    return {"verdict": amendment.skill, **answer.output, "text": text}


def amended_skills(case: Case) -> dict[str, str]:
    return {output["skill"]: output["text"] for output in case.outputs("amendment")}


def jury_inputs(evidence: Mapping[str, Json], library: Library) -> dict[str, Json]:
    skills = {name: library.skills[name] for name in AMENDABLE}
    return {"evidence": with_data("", evidence).strip(), "skills": skills}


def root_cause(tallied: Json) -> dict[str, Json]:
    return {
        "root_cause_category": tallied["category"],
        "root_cause_detail": tallied["detail"],
        "judgments": tallied["judgments"],
    }
