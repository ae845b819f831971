"""The gate `acceptance`: every expected acceptance test passes, and each command proof holds."""

from collections.abc import Iterator

from graphlemon.factory.artifacts import Benchmark, Requirement
from graphlemon.factory.benchmark_files import with_benchmark
from graphlemon.factory.commands import rewritten_files
from graphlemon.factory.commands.running import printed, run_tests
from graphlemon.factory.commands.service_waits import run_tests_or_wait
from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.gates import Gate, Results
from graphlemon.factory.scope import TaskScope
from graphlemon.project.testing.ids import matches
from graphlemon.project.testing.results import TestRun


async def check(scope: TaskScope, earlier: Results) -> GateResult:
    prd, benchmark = scope.prd, scope.benchmark
    problems: list[Problem] = []
    met: dict[str, bool] = {}
    passed = None
    if tested := prd.proved_by("test"):
        assert benchmark is not None
        # What is delivered has these tests under other names, and their code is the same.
        as_written = scope.on(await with_benchmark(scope, scope.code))
        run = await run_tests_or_wait(as_written, benchmark.command)
        if run.tests is None:
            summary = f"The acceptance tests exited with {run.code} and reported no results."
            hung = "The acceptance tests did not end within `test_timeout`: something hangs."
            problems.append(Problem(summary=hung if run.timed_out else summary))
            problems.append(_sealed("Their command printed this.", printed(benchmark.command, run)))
        before = await _before(scope, benchmark) if run.having("skipped") else run
        for requirement in tested:
            unmet = list(unmet_by(requirement, benchmark, run, before))
            met[requirement.id] = not unmet
            problems += unmet if run.tests is not None else []
        if all(met.values()):  # The whole Benchmark is delivered, so no test of it may fail.
            failed = run.having("failed")
            problems += [_sealed(f"{name} failed.", run.messages.get(name, "")) for name in failed]
        passed = len(run.having("passed"))
    for index, requirement in enumerate(prd.proved_by("command")):
        unmet = await _unproved(scope, index, requirement)
        met[requirement.id] = not unmet
        problems += unmet
    result = GateResult.of(problems)
    result.requirements, result.tests, result.empty = met, passed, not met
    return result


GATE = Gate("acceptance", "Acceptance", check, position=1)


async def _unproved(scope: TaskScope, index: int, requirement: Requirement) -> list[Problem]:
    command, summary = requirement.command, f"The command that proves {requirement.id} failed."
    run = await run_tests(scope.child(f"command[{index}]"), command, once=True)
    if not run.code:
        place = scope.child(f"rewrites[{index}]")
        return await rewritten_files.by_command(place, command, run, scope.baseline)
    # The command may run the Benchmark, so the Coder is shown a run without it.
    if scope.benchmark and not run.limit:
        alone = await run_tests(scope.without_benchmark(f"alone[{index}]"), command)
        if not alone.code:
            return [_sealed(summary, printed(command, run))]
        run = alone
    return [Problem(summary=summary, evidence=printed(command, run))]


async def _before(scope: TaskScope, benchmark: Benchmark) -> TestRun:
    at_base = scope.child("before").in_sealed(await with_benchmark(scope, scope.base))
    return await run_tests(at_base, benchmark.command, once=True)


def unmet_by(
    requirement: Requirement, benchmark: Benchmark, run: TestRun, before: TestRun
) -> Iterator[Problem]:
    """A skipped test fails if it ran `before`, or if no other test of the requirement runs."""
    ids = benchmark.ids_for(requirement)
    all_skipped = all({*run.matching(id).values()} <= {"skipped"} for id in ids)
    if not ids:
        yield _sealed(f"{requirement.id} has no acceptance test.", "")
    for id in ids:
        reported = run.matching(id)
        if not reported:
            yield _sealed(f"{requirement.id}: {id} was not reported.", run.output)
        for name, status in reported.items():
            if status == "failed" or (status == "skipped" and (all_skipped or _ran(name, before))):
                word = "failed" if status == "failed" else "was skipped"
                yield _sealed(f"{requirement.id}: {name} {word}.", run.messages.get(name, ""))


def _ran(name: str, run: TestRun) -> bool:
    """A test in a file that did not load has not run."""
    found = run.matching(name).items()
    return any(status != "skipped" and matches(name, reported) for reported, status in found)


def _sealed(summary: str, evidence: str) -> Problem:
    return Problem(summary=summary, evidence=evidence, sealed=True)
