"""Dividing the difference between two releases into a Benchmark and the Coder's edits."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from graphlemon.errors import BadInput
from graphlemon.factory.backtest.changes import is_test_file
from graphlemon.factory.backtest.proofs import proofs_of
from graphlemon.factory.gates.suite import lost_tests
from graphlemon.graph import globs
from graphlemon.project.testing.results import TestRun
from graphlemon.text import listed
from replaying import modules
from replaying.modules import file_of, function_of, is_module
from replaying.trees import Tree, changed, unignoring
from replaying.trials import Trials

# PKG-INFO stays, since build backends read the version from it.
_FROZEN = ["/PKG-INFO"]
# These lists are not the guard's own, so that a false alarm of the guard fails a replay.
_SETTINGS = [
    *("/.github/workflows/", "/.github/actions/", "/.circleci/", "/.gitlab-ci.yml"),
    *("/.travis.yml", "/*appveyor.yml", "/azure-pipelines.yml", "pytest.ini", "pytest.toml"),
]
_SHARED_SETTINGS = ["pyproject.toml", "setup.cfg", "tox.ini"]
_PYTEST_SECTION = re.compile(rb"(?ms)^\[[^\n]*pytest[^\n]*\].*?(?=^\[|\Z)")
_MOST_PRUNINGS = 4


@dataclass(frozen=True)
class Division:
    old: Tree
    code: Tree
    """What the Coder makes of `old`."""
    before: TestRun
    """The suite at `old`, with the Benchmark."""
    superseded: list[str]
    benchmark: Tree = field(default_factory=dict)
    command: str = ""
    proofs: list[str] = field(default_factory=list)
    """The Benchmark's tests that fail at `old`, and pass with the Coder's edits."""
    left_out: list[str] = field(default_factory=list)
    """The new release's tests that fail here with its own code."""

    @property
    def may_change(self) -> list[str]:
        return [path for path in changed(self.old, self.code) if self._is_locked(path)]

    @property
    def still_passing(self) -> list[str]:
        """The old test functions that the change keeps, and of which no case skips or fails."""
        other = set(map(function_of, self.before.having("skipped") + self.before.having("failed")))
        other.update(self.superseded)
        return [
            test
            for test in dict.fromkeys(map(function_of, self.before.having("passed")))
            if file_of(test) in self.old and other.isdisjoint([test, file_of(test)])
        ]

    def _is_locked(self, path: str) -> bool:
        if globs.matches(path, _SHARED_SETTINGS):
            old, new = (
                _PYTEST_SECTION.findall(tree[path].data if path in tree else b"")
                for tree in (self.old, self.code)
            )
            return old != new
        return globs.matches(path, _SETTINGS) or (is_test_file(path) and not is_module(path))


def comparable(old: Tree, new: Tree) -> tuple[Tree, Tree]:
    """The two releases, differing only in what an agent can change and commit."""
    new = {path: file for path, file in new.items() if not globs.matches(path, _FROZEN)}
    new |= {path: file for path, file in old.items() if globs.matches(path, _FROZEN)}
    added = new.keys() - old.keys()
    return unignoring(old, added), unignoring(new, added)


def divide(old: Tree, new: Tree, baseline: TestRun, trials: Trials) -> Division:
    trials.require_baseline(baseline)
    return _with_benchmark(old, new, baseline, trials) or _without_one(old, new, baseline, trials)


def _with_benchmark(old: Tree, new: Tree, baseline: TestRun, trials: Trials) -> Division | None:
    touched = {path: new[path] for path in changed(old, new) if path in new}
    tests = {path: file for path, file in touched.items() if is_module(path) and not file.link}
    data = {path: file for path, file in touched.items() if _is_new_support(path, old)}
    if not (tests or data):
        return None
    code = {path: file for path, file in new.items() if path not in tests and path not in data}
    code |= {path: old[path] for path in tests if path in old}
    benchmark = data | modules.renamed_copies(tests, old.keys() | new.keys())
    left_out: list[str] = []
    broken: list[str] = []
    for _ in range(_MOST_PRUNINGS):
        command = modules.command_for(trials.suite, sorted(filter(is_module, benchmark)), old)
        suite, after = trials.run(code | benchmark, trials.suite, command)
        failing = dict.fromkeys(suite.having("failed") + after.having("failed"))
        unsound = [test for test in failing if file_of(test) in benchmark]
        breaking = [test for test in _broken(baseline, suite) if file_of(test) in code]
        if not (unsound or breaking):
            break
        benchmark = modules.without_tests(benchmark, unsound)
        code = modules.without_tests(code, breaking)
        left_out, broken = left_out + unsound, broken + breaking
    if not benchmark or after.having("failed") or not changed(old, code):
        return None
    before, red = trials.run(old | benchmark, trials.suite, command)
    proofs = [x for x in proofs_of(red, after).tests if _can_be_named(x, red, benchmark)]
    if not proofs:
        return None
    gone = [path for path in old if is_module(path) and path not in code]
    superseded = _superseded(gone, broken + lost_tests(baseline, suite))
    return Division(old, code, before, superseded, benchmark, command, proofs, left_out)


def _without_one(old: Tree, new: Tree, baseline: TestRun, trials: Trials) -> Division:
    """No test tells the releases apart, so there is nothing to hold out."""
    code = new
    left_out: list[str] = []
    for _ in range(_MOST_PRUNINGS):
        (suite,) = trials.run(code, trials.suite)
        if not (breaking := [test for test in _broken(baseline, suite) if file_of(test) in code]):
            break
        code, left_out = modules.without_tests(code, breaking), left_out + breaking
    if not suite.having("passed"):
        raise BadInput(
            f"No test of the new release passes with `{trials.suite}`: "
            f"{listed(left_out) or 'none ran'}. Give a --setup that installs what it needs."
        )
    edited = [path for path in changed(old, code) if is_module(path) and path in old]
    return Division(
        old, code, baseline, _superseded(edited, lost_tests(baseline, suite)), left_out=left_out
    )


def _is_new_support(path: str, old: Tree) -> bool:
    """New data and helpers go with the Benchmark, unless they also act on the old tests."""
    place = PurePosixPath(path)
    if path in old or is_module(path) or not is_test_file(path):
        return False
    if place.name == "__init__.py":
        return not any(other.startswith(f"{place.parent}/") for other in old)
    return not globs.matches(path, ["conftest.py", *_SETTINGS, *_SHARED_SETTINGS])


def _broken(baseline: TestRun, suite: TestRun) -> list[str]:
    """Only in test modules: a failing doctest is no reason to delete the code that holds it."""
    old = baseline.having("failed")
    return [test for test in suite.having("failed") if test not in old and is_module(file_of(test))]


def _superseded(files: list[str], tests: list[str]) -> list[str]:
    functions = [function_of(test) for test in tests if file_of(test) not in files]
    return list(dict.fromkeys(files + functions))


def _can_be_named(test: str, red: TestRun, benchmark: Tree) -> bool:
    """If its module does not load, the factory looks for a test's name in the source."""
    path, name = file_of(test), function_of(test).rpartition("::")[2].encode()
    return test in (red.tests or {}) or (path in benchmark and name in benchmark[path].data)
