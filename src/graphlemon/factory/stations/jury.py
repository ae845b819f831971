"""The root-cause jury, and the amendment of a skill that it blames."""

from collections.abc import Mapping
from typing import Self, get_args

from pydantic import BaseModel

from graphlemon.engine.prompts import with_data
from graphlemon.factory.artifacts import Amendment, Skill
from graphlemon.factory.benchmark_files import with_benchmark
from graphlemon.factory.outputs import Amended, Coded, Judged, RootCause
from graphlemon.factory.review_diff import review_diff
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations import feedback
from graphlemon.factory.stations.running_nodes import run_one
from graphlemon.library import Library

CATEGORIES: tuple[RootCause, ...] = get_args(RootCause)


class Inputs(BaseModel):
    evidence: str
    skills: dict[str, str]
    """The text of each skill that the stations use."""

    @classmethod
    def of(cls, evidence: Mapping[str, object], library: Library) -> Self:
        skills = {name: library.skills[name] for name in get_args(Skill)}
        return cls(evidence=with_data("", evidence).strip(), skills=skills)


async def judge(scope: TaskScope) -> Judged:
    plan = scope.plan.model_dump()
    earlier = (f"Round {at}:\n{feedback.in_full(scope, at)}" for at in range(1, scope.round))
    evidence = {
        "task": scope.text,
        "repository": scope.repository_facts.model_dump(),
        "prd": plan["prd"],
        "sdd": plan["sdd"],
        "acceptance_tests": plan["benchmark"],
        "earlier_rounds": "\n\n".join(earlier),
        "the_coders_account": scope.history.last(Coded).account,
        "diff": (await review_diff(scope.mirror, scope.base, scope.code)).text,
        "what_failed": "\n\n".join(feedback.findings(scope, scope.round, sealed=True)),
    }
    scope = scope.in_sealed(await with_benchmark(scope, scope.code))
    inputs = Inputs.of(evidence, scope.library)
    vote = (await run_one(scope, "jury", "root_cause", inputs)).output
    return Judged.model_validate({"verdict": vote["category"], **root_cause(vote)})


async def amend(scope: TaskScope) -> Amended:
    # A coder may read the amendment, so its writer sees no more of the Benchmark than a coder may.
    evidence = {"task": scope.text, "failure": await feedback.for_coder(scope)}
    inputs, scope = Inputs.of(evidence, scope.library), scope.in_mirror(scope.code)
    answer = await run_one(scope, "jury", "amendment", inputs, "writer")
    amendment = Amendment.model_validate(answer.output)
    skill, addition = amendment.skill, amendment.addition
    text = f"{scope.library.skills[skill].rstrip()}\n\n{addition.strip()}\n"
    return Amended(verdict=skill, skill=skill, addition=addition, text=text)


def root_cause(tallied: Mapping[str, object]) -> dict[str, object]:
    """A jury's output under the names that the Python API and the report give it."""
    return {
        "root_cause_category": tallied["category"],
        "root_cause_detail": tallied["detail"],
        "judgments": tallied["judgments"],
    }
