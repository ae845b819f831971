"""Whose fault a failing test is, found by running it again with and without the change."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.scope import TaskScope
from graphlemon.project.reports.outcomes import Status
from graphlemon.project.testing.ids import apart
from graphlemon.project.testing.instrumentation import narrowed
from graphlemon.project.testing.results import TestRun

RERUNS = 2
MOST_RERUNS = 8


class _Tries(NamedTuple):
    alone: int
    whole: int
    at_least: int = 0
    """Whole runs make up this number, where the runner cannot run a test alone."""


_STEADY, _USUAL = _Tries(RERUNS, 1), _Tries(RERUNS, RERUNS)
# For a test that comes and goes, so that bad luck seldom fails an honest change.
_PATIENT = _Tries(5, 3, at_least=MOST_RERUNS)


class Failing(Enum):
    ALWAYS = auto()
    """It never passes with the change, and the base does not excuse that."""
    AT_TIMES = auto()
    """It passes now and then with the change, and never fails without it."""
    OTHERWISE = auto()
    """It fails at the base too, but not in this way."""
    FLAKY = auto()
    """It comes and goes on both sides, with the same error."""
    AS_BEFORE = auto()
    """It fails steadily at the base, with the same error."""


REGRESSIONS = (Failing.ALWAYS, Failing.AT_TIMES)


def classify(name: str, base: Sequence[TestRun], change: Sequence[TestRun]) -> Failing:
    """The first run of the `change` is the one in which it failed."""
    recovers = _seen(name, "passed", change)
    if not _seen(name, "failed", base):
        return Failing.AT_TIMES if recovers else Failing.ALWAYS
    flaky = _seen(name, "passed", base)
    now = change[0].causes.get(name, [])
    before = [run.causes[name] for run in base if name in run.causes]
    if (flaky and not recovers) or (before and len(now) > max(map(len, before))):
        return Failing.ALWAYS
    # Numbers that differ between two runs of the base, such as a clock's, tell nothing.
    varies = flaky or any(one != before[0] for one in before)
    shape = without_numbers if varies else list[str]
    if not any(set(shape(now)) <= set(shape(one)) for one in before):
        return Failing.OTHERWISE
    return Failing.FLAKY if flaky else Failing.AS_BEFORE


async def explain(
    scope: TaskScope, command: str, run: SuiteRun, names: Sequence[str]
) -> dict[str, Failing]:
    """Sorts these failures of `run`, with no more reruns than each of them needs."""
    base, change = [scope.baseline], [run]

    async def rerun(
        label: str, runs: list[SuiteRun], chosen: list[str], wanted: Status, tries: _Tries
    ) -> None:
        """Adds to `runs` until each test has been seen as `wanted`: alone if its runner allows."""
        place, start = scope if runs is change else scope.on(scope.base), len(runs)

        def pending() -> list[str]:
            if any(one.limit for one in runs):  # Each try would hit the cap again.
                return []
            return [name for name in chosen if not _seen(name, wanted, runs)]

        for number in range(tries.alone):
            if not (pending() and (few := only(scope, command, pending(), run))):
                break
            alone = await run_tests(place.child(f"{label}_alone[{number}]"), few)
            odd = failing_otherwise(alone, run, runs[0])
            tests = {name: one for name, one in (alone.tests or {}).items() if name not in odd}
            causes = {name: one for name, one in alone.causes.items() if name not in odd}
            runs.append(alone.model_copy(update={"tests": tests, "causes": causes}))
            if {*pending()} <= {*odd}:
                break
        # Failing alone settles it. Passing alone does not, since the other tests may be the cause.
        chosen = [name for name in pending() if not _seen(name, "failed", runs[start:])]
        for number in range(max(tries.whole, tries.at_least - len(runs[start:]))):
            if pending():
                runs.append(await run_tests(place.child(f"{label}[{number}]"), command))

    old = [name for name in names if _seen(name, "failed", base)]
    # A baseline is shared for a day, so one bad run of it must not excuse anything.
    await rerun("steady", base, old, "passed", _STEADY)
    await rerun("rerun", change, [name for name in names if name not in old], "passed", _USUAL)
    flaky = [name for name in old if _seen(name, "passed", base)]
    await rerun("flaky", change, flaky, "passed", _PATIENT)
    known = scope.baseline.tests or {}
    recovered = [name for name in names if name in known and _seen(name, "passed", change)]
    await rerun("flaky_at_base", base, recovered, "failed", _PATIENT)
    return {name: classify(name, base, change) for name in names}


def only(scope: TaskScope, command: str, names: Sequence[str], run: TestRun) -> str | None:
    """A line that runs these tests of `run`, and no other part of the repository."""
    if command == scope.project.test:
        command = scope.project.test_in({apart(name)[0] for name in names})
    passed = (name for name in names if (run.tests or {}).get(name) == "passed")
    return narrowed(command, names, {name: run.runner_of(name) for name in passed} | run.runners)


def failing_otherwise(alone: TestRun, *whole: TestRun) -> list[str]:
    """The tests that fail alone as in no whole run. They may need what earlier tests leave."""

    def is_known(name: str, causes: list[str]) -> bool:
        known = {one for run in whole for one in without_numbers(run.causes.get(name, []))}
        return known.issuperset(without_numbers(causes))

    return [name for name, causes in alone.causes.items() if not is_known(name, causes)]


def _seen(name: str, status: Status, runs: Sequence[TestRun]) -> bool:
    return any((run.tests or {}).get(name) == status for run in runs)


def without_numbers(causes: list[str]) -> list[str]:
    return [re.sub(r"[\w.-]*\d[\w.-]*", "", cause) for cause in causes]
