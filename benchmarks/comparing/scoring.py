"""Whether what graphlemon did with a repository is what its own CI does."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from comparing.labels import Entry, Plant
from comparing.observations import Baseline, Observation, Validation
from graphlemon.factory.command_results import SuiteRun

Check = Literal["runs", "fails", "named", "absent"]
_CHECK_MISSES: dict[Check, str] = {
    "fails": "fails before any change",
    "named": "named as not run",
    "absent": "not run, and not named",
}


@dataclass
class Score:
    entry: Entry
    needed_agent: bool = False
    tests: str = ""
    checks: dict[str, Check] = field(default_factory=dict)
    test_plant: str = ""
    lint_plant: str = ""
    faults: list[str] = field(default_factory=list)
    """The misses that are not those of single checks."""

    @property
    def misses(self) -> list[str]:
        found = list(self.faults)
        for state, label in _CHECK_MISSES.items():
            if names := [name for name, one in self.checks.items() if one == state]:
                found.append(f"{label}: {', '.join(names)}")
        return found

    @property
    def is_right(self) -> bool:
        return not self.misses

    @property
    def is_named_miss(self) -> bool:
        """All that it lacks are checks which graphlemon itself says that it does not run."""
        return not self.faults and {*self.checks.values()} - {"runs"} == {"named"}


def score(entry: Entry, seen: Observation) -> Score:
    found = Score(entry, seen.needed_agent)
    if seen.stopped:
        unanswered = seen.needed_agent and not entry.learner
        found.faults.append("no answer of the agent's is recorded" if unanswered else seen.stopped)
    if seen.baseline:
        found.tests, fault = _tests(entry.passed, seen.baseline.suite)
        found.faults += [fault] if fault else []
        red = [entry.checks[name] for name in entry.red]
        found.checks = {name: _check(one, seen.baseline, red) for name, one in entry.checks.items()}
    if seen.stopped:
        return found
    found.test_plant = "caught" if _complaints(seen.test_plant, "suite") else "missed"
    found.lint_plant = _lint_plant(entry.lint_plant, seen.lint_plant)
    for name, end in (("test", found.test_plant), ("lint", found.lint_plant)):
        if end == "missed":
            found.faults.append(f"the {name} plant was not caught")
    return found


def _tests(wanted: tuple[int, int] | None, suite: SuiteRun) -> tuple[str, str]:
    """What ran, and what is wrong with that."""
    passed, failed = suite.having("passed"), suite.having("failed")
    # Two tests may share a name, and one test may run twice, as under two versions of Python.
    counts = [len(passed), sum(suite.cases.get(name, 1) for name in passed)]
    fitting = [count for count in counts if wanted is None or wanted[0] <= count <= wanted[1]]
    ran = f"exit {suite.code}" if suite.tests is None else str((fitting or counts)[0])
    if failed:
        return ran, f"failing tests before any change: {len(failed)}"
    if suite.code:
        return ran, f"the test command exits with {suite.code} before any change"
    return ran, "" if fitting else "the count of tests differs"


def _check(pattern: re.Pattern[str], baseline: Baseline, red: list[re.Pattern[str]]) -> Check:
    """Set-up does not count, since to install a linter is not to run it."""
    project, suite = baseline.project, baseline.suite
    checks = zip(project.lines("check"), baseline.checks, strict=False)
    runs = [(f"{line}\n{run.output}", run.code) for line, run in checks]
    # A build may be a part of the test command, whose own failure is a miss already.
    runs += [(text, 0) for text in (*project.lines("test"), suite.output)]
    if found := [(text, code) for text, code in runs if pattern.search(text)]:
        works = any(not code or any(one.search(text) for one in red) for text, code in found)
        return "runs" if works else "fails"
    if any(map(pattern.search, project.lines("format"))):
        return "runs"
    named = [*(one.what for one in project.not_run), *baseline.left_out]
    return "named" if any(map(pattern.search, named)) else "absent"


def _lint_plant(plant: Plant | None, validation: Validation) -> str:
    if plant is None:
        return "none in its CI"
    said = _complaints(validation, "checks")
    if plant.kind == "compiler":
        return "caught" if said or _complaints(validation, "suite") else "missed"
    # The gate could also fail for the test plant, so it must point at this one.
    if PurePosixPath(plant.path).name in said or "graphlemon_plant" in said:
        return "caught"
    if plant.kind == "format" and (text := validation.delivered) is not None:
        is_mended = plant.put.strip() not in text and _squeezed(plant.put) in _squeezed(text)
        return "mended" if is_mended else "missed"
    return "missed"


def _complaints(validation: Validation, name: str) -> str:
    gate = validation.gates.get(name)
    return "\n".join(map(str, gate.problems)) if gate and gate.status == "failed" else ""


def _squeezed(text: str) -> str:
    return "".join(text.split())
