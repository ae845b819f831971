"""The gate `suite`: every test that ran at the base still runs, and fails only as it did there."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands import reruns, rewritten_files
from graphlemon.factory.commands.coverage import (
    delivered_tests,
    files_like_tests,
    unproved,
    with_ids,
)
from graphlemon.factory.commands.reruns import MOST_RERUNS, REGRESSIONS, RERUNS, Failing
from graphlemon.factory.commands.running import NOT_STARTED, among, printed, run_check, run_tests
from graphlemon.factory.commands.service_waits import run_tests_or_wait
from graphlemon.factory.gate_results import GateResult, Problem, explained
from graphlemon.factory.gates import Gate, Results
from graphlemon.factory.scope import TaskScope
from graphlemon.process.child import TIMED_OUT
from graphlemon.project.testing.hidden_steps import hidden_by_failure
from graphlemon.project.testing.ids import matches
from graphlemon.project.testing.results import TestRun
from graphlemon.text import listed

# Release 0.1.0 delivered its tests under such names.
_OURS = re.compile("acceptance", re.IGNORECASE)
_NO_TEST = re.compile(r'"after all" hook|caught errors outside any test$| > timeout!$')
_HANG_SECONDS = 60


@dataclass
class _Findings:
    problems: list[Problem] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


async def check(scope: TaskScope, earlier: Results) -> GateResult:
    command, before = scope.commands.test, scope.baseline
    if not command:
        run, found = SuiteRun(code=0), _Findings(await _set_up_alone(scope))
    else:
        run = await run_tests_or_wait(scope, command)
        if run.tests is None:
            found = await _by_exit_code(scope, command, run)
        else:
            found, run = await _by_test(scope, run, earlier["acceptance"].status == "passed")
        found.problems += await rewritten_files.by_set_up(scope.child("set_up_rewrites"), run)
        found.problems += await rewritten_files.by_command(
            scope.child("rewrites"), command, run, before
        )
    if (unrun := await _unrun_tests(scope)) is not None:
        found.doubts.insert(0, _no_tests(command, unrun))
    result = GateResult.of(found.problems, doubts=found.doubts, notes=found.notes)
    # With no tests of the repository's, those that pass are the task's own.
    result.tests = len(run.having("passed")) if run.tests and unrun is None else None
    result.skipped, result.lost = len(run.having("skipped")), found.lost
    result.empty = unrun == [] and len(found.doubts) == 1
    # A carried task's requirements rest on its own tests, which its parents' work lacks.
    commit, known = (scope.code, run) if scope.task.carries else (scope.base, before)
    result.unproved = unproved(await with_ids(scope.prd, scope.mirror, commit, known), known, run)
    return result


GATE = Gate("suite", "The repository's suite", check, after=("acceptance",), position=2)


async def _set_up_alone(scope: TaskScope) -> list[Problem]:
    if not scope.commands.setup:
        return []
    ran = await run_check(scope.child("set_up"), "true")
    if ran.code and not (await run_check(scope.child("at_base").on(scope.base), "true")).code:
        again = await run_check(scope.without_benchmark(), "true")
        shown = again.output if again.code else None
        return explained("Set-up fails, and worked before.", for_coder=shown, beside=ran.output)
    return await rewritten_files.by_set_up(scope.child("set_up_rewrites"), ran)


async def _unrun_tests(scope: TaskScope) -> list[str] | None:
    """If the command runs none of the repository's own tests, the files that seem to hold some."""
    reported = scope.baseline.tests
    if not scope.commands.test or reported == {}:
        return await files_like_tests(scope.mirror, scope.origin)
    # These may all be the scaffold's, or those that earlier tasks delivered.
    ours = await delivered_tests(scope.mirror, scope.origin, scope.baseline) if reported else {}
    delivered = {id for ids in ours.values() for id in ids}
    theirs = [id for id in reported or () if id not in delivered and not _OURS.search(id)]
    if reported and (scope.base != scope.origin or not theirs):
        found = await files_like_tests(scope.mirror, scope.origin)
        files = [path for path in found if path not in ours and not _OURS.search(path)]
        words = set(re.findall(r"[\w-]+", " ".join(reported)))
        if files and words.isdisjoint(PurePosixPath(path).name.split(".")[0] for path in files):
            return files
    return None


def _no_tests(command: str, files: list[str]) -> str:
    if not files:
        return "The repository has no test suite."
    cause = f"`{command}` finds none of them" if command else "there is no test command"
    return (
        f"No tests of the repository's own were run: it seems to have some in {listed(files, 3)}, "
        f"and {cause}. Name their command with --test."
    )


async def _by_test(scope: TaskScope, run: SuiteRun, accepted: bool) -> tuple[_Findings, SuiteRun]:
    """Also gives the run that counts, which is a later one if a flaky test cut the first short."""
    command, before, prd, flaky = scope.commands.test, scope.baseline, scope.prd, list[str]()
    for number in range(RERUNS + 1):
        place = scope.child(f"again[{number}]") if number else scope
        run = await run_tests(place.child("tests"), command) if number else run
        failed = run.having("failed")
        own = [name for name in failed if _is_held_out(scope, name)]
        kinds = await reruns.explain(place, command, run, [x for x in failed if x not in own])
        flaky += [name for name in _of(kinds, Failing.FLAKY) if name not in flaky]
        lost = [name for name in lost_tests(before, run) if not among(name, prd.superseded_tests)]
        hidden = await hidden_failures(scope, command, run)
        if own or set(kinds.values()) != {Failing.FLAKY} or not (lost or hidden):
            break
    broken = _of(kinds, *REGRESSIONS)
    # `acceptance` has said why the Benchmark fails, unless it fails only inside the whole suite.
    found = _Findings(await _problems(scope, command, run, kinds, own if accepted else []))
    # In a red suite, tests also go missing because their file does not import.
    if is_red := broken or own or run.limit:
        pass
    elif run.code and not before.code and not flaky:
        summary = "The suite exited with an error, though no test newly failed."
        found.problems.append(Problem(summary=summary, evidence=printed(command, run), sealed=True))
    elif hidden:
        found.doubts.append(hidden)
    # Tests behind a failure that the base has too were not removed by the change.
    found.lost = [] if is_red or (hidden and Failing.FLAKY in kinds.values()) else lost
    if otherwise := listed(_of(kinds, Failing.OTHERWISE)):
        found.doubts.append(f"Failed before the change too, but in another way: {otherwise}.")
    lists = {
        "Failed before the change too": _of(kinds, Failing.AS_BEFORE),
        "Flaky": flaky,
        "Skipped, so they prove nothing": run.having("skipped"),
    }
    found.notes = [f"{label}: {listed(names, 5)}." for label, names in lists.items() if names]
    return found, run


def _of(kinds: dict[str, Failing], *wanted: Failing) -> list[str]:
    return [name for name, kind in kinds.items() if kind in wanted]


async def _problems(
    scope: TaskScope, command: str, run: TestRun, kinds: dict[str, Failing], held_out: list[str]
) -> list[Problem]:
    before, broken = scope.baseline.tests or {}, _of(kinds, *REGRESSIONS)
    alone = TestRun(code=0)
    if broken:
        few = reruns.only(scope, command, broken, run) or command
        alone = await run_tests(scope.without_benchmark(), few)
        if few != command and {*reruns.failing_otherwise(alone, run)} & {*broken}:
            alone = await run_tests(scope.without_benchmark("apart_whole"), command)

    def summary(name: str) -> str:
        if kinds.get(name) is Failing.AT_TIMES:
            return f"{name} fails now and then, or after other tests, and never did before."
        if before.get(name) == "failed":
            return f"{name} fails more than it did before."
        return f"{name} fails{', and passed before' * (before.get(name) == 'passed')}."

    shown = set(alone.having("failed"))
    return [
        Problem(
            summary=summary(name),
            evidence=(alone if name in shown else run).messages.get(name, ""),
            sealed=name not in shown,
        )
        for name in broken + held_out
    ]


def lost_tests(before: TestRun, run: TestRun) -> list[str]:
    """The tests that ran at the base, and are now skipped or gone, or have fewer cases."""

    def cases(one: TestRun, name: str) -> int:
        return one.cases.get(name, int((one.tests or {}).get(name, "skipped") != "skipped"))

    def passes(one: TestRun, name: str) -> int:
        return max(cases(one, name) - len(one.causes.get(name, ())), 0)

    def is_test(name: str) -> bool:
        """The entry of a file that did not load, or of a teardown, goes when that is mended."""
        holds_tests = any(other != name and matches(name, other) for other in run.tests or ())
        return not (name in before.unloaded or holds_tests or _NO_TEST.search(name))

    passed = before.having("passed")
    return [name for name in passed if cases(run, name) < cases(before, name)] + [
        name
        for name in before.causes
        if (passes(run, name) < passes(before, name) if cases(run, name) else is_test(name))
    ]


async def hidden_failures(scope: TaskScope, command: str, run: TestRun) -> str | None:
    """What failures that the change is not blamed for keep from being seen."""
    if run.unloaded:
        return f"Tests did not run, because of an old failure in {listed(run.unloaded, 5)}."
    if run.having("failed"):
        read = partial(scope.mirror.read, scope.code)
        hidden = await hidden_by_failure(command, read, green=not run.code)
        return hidden and f"An old failure hides {hidden}, so a new one there would not show."
    if run.code:
        return (
            "The test command fails, as it did before, though no test does. A new failure of "
            "that kind would not show."
        )
    return None


def _is_held_out(scope: TaskScope, name: str) -> bool:
    """Go, cargo and TAP name no file, so the Benchmark's tests are also known by their ids."""
    if (benchmark := scope.benchmark) is None:
        return False
    is_new = name not in (scope.baseline.tests or {})
    return among(name, benchmark.files) or (is_new and among(name, benchmark.ids))


async def _hang(scope: TaskScope, command: str, beside: str) -> list[Problem]:
    """The Coder may see only a run without the Benchmark, and that need only reach the hang."""
    summary = "The suite did not end within `test_timeout`: something hangs."
    if scope.benchmark is None:
        return [Problem(summary=summary, evidence=beside)]
    seconds = 2 * scope.baseline.seconds + _HANG_SECONDS if scope.baseline.seconds else None
    again = await run_tests(scope.without_benchmark(), command, seconds=seconds)
    shown = printed(command, again) if again.timed_out else None
    return explained(summary, for_coder=shown, beside=beside)


async def _by_exit_code(scope: TaskScope, command: str, run: SuiteRun) -> _Findings:
    before, output = scope.baseline, printed(command, run)
    evidence = Problem(summary="The suite printed this.", evidence=output, sealed=True)
    if run.limit:
        return _Findings([evidence])
    if run.code == NOT_STARTED:
        again = await run_tests(scope.without_benchmark(), command)
        shown = again.output if again.code else None
        summary = "The suite could not be run."
        return _Findings(explained(summary, for_coder=shown, beside=run.output))
    if run.timed_out:
        return _Findings(await _hang(scope, command, output))
    if before.tests or run.code == TIMED_OUT:
        summary = f"The suite exited with {run.code} before it reported its results."
        return _Findings([Problem(summary=summary), evidence])
    if run.code == 0:
        note = "The suite reports no single tests, so only its exit code was read."
        return _Findings(notes=[note])

    async def ends(label: str, place: TaskScope, *, green: bool) -> bool:
        for number in range(RERUNS if green else MOST_RERUNS):
            again = await run_tests(place.child(f"{label}[{number}]"), command)
            if again.limit or green == (not again.code):
                return not again.limit
        return False

    base = scope.on(scope.base)
    why = "The suite reports only an exit code, and {} before: a new failure would not show."
    if before.code and not await ends("steady", base, green=True):
        return _Findings(doubts=[why.format("was red")])
    if not await ends("rerun", scope, green=True):
        return _Findings([Problem(summary="The suite fails, and passed before."), evidence])
    if before.code or await ends("flaky_at_base", base, green=False):
        return _Findings(doubts=[why.format("failed now and then")])
    summary = "The suite fails now and then, and never did before."
    return _Findings([Problem(summary=summary), evidence])
