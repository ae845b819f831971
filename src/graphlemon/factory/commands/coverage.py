"""What a run of the suite does not reach: tests that it never found, and tests that it skipped."""

import os
import re

from graphlemon.factory.artifacts import Prd, Requirement
from graphlemon.project.guard.file_roles import is_code, is_test_code
from graphlemon.project.testing.ids_in_files import ids_in
from graphlemon.project.testing.results import TestRun
from graphlemon.text import listed
from graphlemon.workspace import Store

# Such as runtests.py, selftest.sh, check_all.py and t/basic.t, which no runner's convention names.
_NAMED_FOR_TESTS = re.compile(
    r"(^|[/_.-])(run|self|unit|all|doc|smoke)?(tests?|checks?|specs?)([_.-][^/]*)?$|\.(t|bats)$",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"(^|/)[^./]+(\.(sh|bash|bats|t|pl|ps1|bat|cmd))?$")
_MOST_DELIVERIES = 100
_SCAFFOLDING = ("__init__.py", "conftest.py")
_HOLDS_TESTS = (
    r"^\s*(>>> |#\[test\]|(import|from) (unittest|doctest)\b|(test|check)s?:)"
    r"|^assert\b|(require\(|from ).(node:)?assert\b"
)
# Product code has such names too, as in app/checks.py, so what these files hold decides.
_PERHAPS = re.compile(r"(?i)(?!.*test).*(check|spec)[^./]*(\.(?!(ba)?sh$|bats$|t$)\w+)?")
_CAN_FAIL = r"^#!|assert|exit|__main__"


async def files_like_tests(store: Store, commit: str) -> list[str]:
    """The files by which a repository seems to have tests. None does if it truly has no suite."""

    async def holding(pattern: str) -> list[str]:
        found = await store.git.records("grep", "-lzIE", pattern, commit, "--", ok=(0, 1))
        return [record.removeprefix(f"{commit}:") for record in found]

    def is_named(path: str) -> bool:
        if not (_NAMED_FOR_TESTS.search(path) and (is_code(path) or _SCRIPT.search(path))):
            return False
        return path in can_fail or not _PERHAPS.fullmatch(path)

    can_fail = set(await holding(_CAN_FAIL))
    files = [path for path in await store.files(commit) if not path.endswith(_SCAFFOLDING)]
    return [path for path in files if is_test_code(path) or is_named(path)] or [
        path
        for path in await holding(_HOLDS_TESTS)
        if is_code(path) or path.lower().endswith("makefile")
    ]


async def delivered_tests(store: Store, commit: str, run: TestRun) -> dict[str, list[str]]:
    """The test files that earlier tasks added, each with its tests in `run`."""
    options = ("-z", "--name-only", "--no-renames", "--diff-filter=A", "--format=")
    query = ("log", "--grep=^Graphlemon-Run: ", f"--max-count={_MOST_DELIVERIES}", *options)
    # A partial clone may lack old trees, and then the log ends early.
    added = os.fsdecode((await store.git.attempt(*query, commit, "--")).stdout).split("\0")
    files = [path for path in added if is_test_code(path)]
    return {x: [*run.matching(x)] or await _ids(store, commit, x, run) for x in files}


async def _ids(store: Store, commit: str, path: str, run: TestRun) -> list[str]:
    text = await store.read_text(commit, path)
    return ids_in(path, text, run.tests or (), whole_groups=False) if text else []


async def with_ids(prd: Prd, store: Store, commit: str, run: TestRun) -> Prd:
    """The PRD with each test file that `run` does not name replaced by the tests in it."""

    async def ids(named: str) -> list[str]:
        return [named] if run.matching(named) else await _ids(store, commit, named, run) or [named]

    requirements = [
        one.model_copy(update={"tests": [id for named in one.tests for id in await ids(named)]})
        for one in prd.requirements
    ]
    return prd.model_copy(update={"requirements": requirements})


def unproved(prd: Prd, before: TestRun, run: TestRun) -> dict[str, str]:
    """Why each requirement that rests on the existing suite is not shown by it, if it is not."""
    reasons = {one.id: _gap(one, before, run) for one in prd.proved_by("existing_suite")}
    return {id: reason for id, reason in reasons.items() if reason}


def _gap(requirement: Requirement, before: TestRun, run: TestRun) -> str | None:
    if before.tests == {}:
        return "it rests on the repository's tests, and the test command finds none"
    if not run.tests:
        return None  # The gate as a whole says what an exit code is worth.
    old = {name for name in run.tests if name in (before.tests or {})}
    if absent := [id for id in requirement.tests if not run.matching(id)]:
        return f"the suite did not run {listed(absent, 3)}"
    if new := [id for id in requirement.tests if old.isdisjoint(run.matching(id))]:
        return f"it rests on tests that this change adds or moves: {listed(new, 3)}"
    named = {name for id in requirement.tests for name in run.matching(id)}
    # Which tests a requirement is about cannot be told unless it says, so then it needs them all.
    statuses = {name: status for name, status in run.tests.items() if name in (named or old)}
    if skipped := [name for name, status in statuses.items() if status == "skipped"]:
        return f"it rests on tests that were skipped: {listed(skipped, 3)}"
    if failed := [name for name, status in statuses.items() if status == "failed" and named]:
        return f"it rests on tests that fail: {listed(failed, 3)}"
    return None
