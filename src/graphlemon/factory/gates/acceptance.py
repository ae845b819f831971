"""Gate 1: every expected acceptance test is reported as passed, and each command proof holds."""

from collections.abc import Iterator

from graphlemon.engine.functions import nesting
from graphlemon.engine.scope import Scope
from graphlemon.factory.artifacts import Benchmark, Prd, Requirement
from graphlemon.factory.case import case_of
from graphlemon.factory.gates import rewrites
from graphlemon.factory.gates.running import apart, failing, printed, run_tests
from graphlemon.factory.gates.verdicts import Problem, gate
from graphlemon.factory.services import run_served
from graphlemon.graph.data import Json
from graphlemon.project.testing import TestRun


@nesting
async def acceptance_gate(scope: Scope, prd: Json, benchmark: Json) -> Json:
    wanted = Prd.model_validate(prd)
    problems: list[Problem] = []
    met: dict[str, bool] = {}
    passed = None
    if tested := wanted.proved_by("test"):
        tests = Benchmark.model_validate(benchmark)
        run = await run_served(scope, tests.command)
        if run.tests is None:
            summary = f"The acceptance tests exited with {run.code} and reported no results."
            hung = "The acceptance tests did not end within `test_timeout`: something hangs."
            problems.append(Problem(summary=hung if run.timed_out else summary))
            problems.append(_sealed("Their command printed this.", printed(tests.command, run)))
        for requirement in tested:
            unmet = list(_unmet(requirement, tests, run))
            met[requirement.id] = not unmet
            problems += unmet if run.tests is not None else []
        if all(met.values()):  # The whole Benchmark is delivered, so no test of it may fail.
            problems += [
                _sealed(f"{name} failed.", run.messages.get(name, "")) for name in failing(run)
            ]
        passed = list((run.tests or {}).values()).count("passed")
    for index, requirement in enumerate(wanted.proved_by("command")):
        unmet = await _unproved(scope, index, requirement, held_out=benchmark is not None)
        met[requirement.id] = not unmet
        problems += unmet
    return gate(problems, requirements=met, tests=passed, empty=not met)


async def _unproved(
    scope: Scope, index: int, requirement: Requirement, *, held_out: bool
) -> list[Problem]:
    command, summary = requirement.command, f"The command that proves {requirement.id} failed."
    run = await run_tests(scope.child(f"command[{index}]"), command, once=True)
    if not run.code:
        place = scope.child(f"rewrites[{index}]")
        return await rewrites.by_command(place, command, run_tests, run, case_of(scope).baseline)
    # The command may run the Benchmark, so the Coder is shown a run without it.
    if held_out and not run.limit:
        alone = await run_tests(apart(scope.child(f"alone[{index}]")), command)
        if not alone.code:
            return [_sealed(summary, printed(command, run))]
        run = alone
    return [Problem(summary=summary, evidence=printed(command, run))]


def _unmet(requirement: Requirement, benchmark: Benchmark, run: TestRun) -> Iterator[Problem]:
    ids = benchmark.ids_for(requirement)
    if not ids:
        yield _sealed(f"{requirement.id} has no acceptance test.", "")
    for id in ids:
        reported = run.matching(id)
        if not reported:
            yield _sealed(f"{requirement.id}: {id} was not reported.", run.output)
        for name, status in reported.items():
            if status != "passed":
                word = "failed" if status == "failed" else "was skipped"
                yield _sealed(f"{requirement.id}: {name} {word}.", run.messages.get(name, ""))


def _sealed(summary: str, evidence: str) -> Problem:
    return Problem(summary=summary, evidence=evidence, sealed=True)
