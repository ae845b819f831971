"""Gate 2: the repository's suite has no new failure. Old and flaky ones are told apart."""

from collections.abc import Sequence

from graphlemon.engine.functions import nesting
from graphlemon.engine.scope import Scope
from graphlemon.factory.artifacts import Benchmark, Prd
from graphlemon.factory.case import case_of
from graphlemon.factory.gates.running import (
    NOT_STARTED,
    TIMED_OUT,
    apart,
    failing,
    printed,
    run_tests,
)
from graphlemon.factory.gates.verdicts import Problem, explained, gate, read_gate
from graphlemon.factory.runners import TestRun, matches, narrowed
from graphlemon.factory.services import run_served
from graphlemon.graph.data import Json
from graphlemon.text import listed

RERUNS = 2


@nesting
async def suite_gate(scope: Scope, prd: Json, benchmark: Json, acceptance: Json) -> Json:
    case = case_of(scope)
    command, before = case.commands["test"], case.baseline
    if not command:
        return gate([], verified=False, notes=["The repository has no test suite."])
    run = await run_served(scope, command)
    if run.tests is None:
        return await _by_exit_code(scope, command, before, run)
    new = new_failures(before, run)
    own = _held_out(new, Benchmark.model_validate(benchmark), before) if benchmark else []
    real, flaky = await tell_flaky(scope, command, [name for name in new if name not in own])
    # Gate 1 has said why the Benchmark fails, unless it fails only inside the whole suite.
    unexplained = own if read_gate("acceptance", acceptance).status == "passed" else []
    few = narrowed(command, real) or command
    alone = await run_tests(apart(scope.child("apart")), few) if real else TestRun(code=0)
    shown = set(failing(alone))
    problems = [
        Problem(
            summary=f"{name} fails{', and passed before' if name in (before.tests or {}) else ''}.",
            evidence=(alone if name in shown else run).messages.get(name, ""),
            sealed=name not in shown,
        )
        for name in real + unexplained
    ]
    if run.code and not before.code and not failing(run):
        summary = "The suite exited with an error, though no test failed."
        problems.append(Problem(summary=summary, evidence=printed(command, run), sealed=True))
    superseded = Prd.model_validate(prd).superseded_tests
    # A flaky crash takes other tests with it, so those count that ran the second time.
    again = await run_tests(scope.child("rerun[0]"), command) if flaky else run
    lost = [
        name
        for name, status in (before.tests or {}).items()
        if status == "passed"
        and all((one.tests or {}).get(name, "skipped") == "skipped" for one in (run, again))
        and not among(name, superseded)
    ]
    # In a red suite, tests also go missing because their file no longer imports.
    old = [name for name in failing(run) if name not in new]
    notes = [
        f"{label}: {listed(names)}."
        for label, names in (("Failed before the change too", old), ("Flaky", flaky))
        if names
    ]
    return gate(
        problems,
        notes=notes,
        lost=[] if real or own else lost,
        tests=list(run.tests.values()).count("passed"),
    )


def _held_out(names: list[str], benchmark: Benchmark, before: TestRun) -> list[str]:
    """Go, cargo and TAP name no file, so the Benchmark's tests are also known by their ids."""
    ids = [id for one in benchmark.tests for id in one.ids]
    return [
        name
        for name in names
        if among(name, benchmark.files) or (name not in (before.tests or {}) and among(name, ids))
    ]


def new_failures(before: TestRun, run: TestRun) -> list[str]:
    return [name for name in failing(run) if (before.tests or {}).get(name) != "failed"]


def among(name: str, ids: Sequence[str]) -> bool:
    return any(matches(id, name) for id in ids)


async def tell_flaky(scope: Scope, command: str, names: list[str]) -> tuple[list[str], list[str]]:
    """Those that fail every time, and those that pass when the command is run again."""
    real: list[str] = []
    if names and (few := narrowed(command, names)):
        real = await _never_passing(scope, "rerun_alone", few, names)
    # One that passes alone may be broken by a test before it, which only the whole command shows.
    rest = [name for name in names if name not in real]
    real += await _never_passing(scope, "rerun", command, rest)
    return real, [name for name in names if name not in real]


async def _never_passing(scope: Scope, label: str, command: str, names: list[str]) -> list[str]:
    for number in range(RERUNS):
        if names:
            again = await run_tests(scope.child(f"{label}[{number}]"), command)
            names = [name for name in names if (again.tests or {}).get(name) != "passed"]
    return names


async def _by_exit_code(scope: Scope, command: str, before: TestRun, run: TestRun) -> Json:
    evidence = Problem(
        summary="The suite printed this.", evidence=printed(command, run), sealed=True
    )
    if run.code == NOT_STARTED:
        again = await run_tests(apart(scope.child("apart")), command)
        shown = again.output if again.code else None
        return gate(explained("The suite could not be run.", apart=shown, beside=run.output))
    if before.tests or run.code == TIMED_OUT:
        summary = f"The suite exited with {run.code} before it reported its results."
        return gate([Problem(summary=summary), evidence])
    if run.code == 0:
        return gate(
            [], notes=["The suite reports no single tests, so only its exit code was read."]
        )
    if before.code:
        why = (
            "The suite reports only an exit code, and was red before: a new failure would not show."
        )
        return gate([], verified=False, notes=[why])
    for number in range(RERUNS):
        if (await run_tests(scope.child(f"rerun[{number}]"), command)).code == 0:
            return gate([], notes=["Flaky: the suite failed, and passed when it was run again."])
    return gate([Problem(summary="The suite fails, and passed before."), evidence])
