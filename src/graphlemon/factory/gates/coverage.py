"""What a run of the suite does not reach: tests that it never found, and tests that it skipped."""

import re

from graphlemon.factory.artifacts import Prd, Requirement
from graphlemon.factory.guard.places import is_code, is_test_code
from graphlemon.factory.runners import TestRun
from graphlemon.text import listed
from graphlemon.workspace import Store

# Such as runtests.py, selftest.sh, check_all.py and t/basic.t, which no runner's convention names.
_NAMED_FOR_TESTS = re.compile(
    r"(^|[/_.-])(run|self|unit|all|doc|smoke)?(tests?|checks?|specs?)([_.-][^/]*)?$|\.(t|bats)$",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"(^|/)[^./]+(\.(sh|bash|bats|t|pl|ps1|bat|cmd))?$")
_SCAFFOLDING = ("__init__.py", "conftest.py")
_HOLDS_TESTS = r"^\s*(>>> |#\[test\]|(import|from) (unittest|doctest)\b|(test|check)s?:)"


async def files_like_tests(store: Store, commit: str) -> list[str]:
    """The files by which a repository seems to have tests. None does if it truly has no suite."""
    files = await store.files(commit)
    named = [
        path
        for path in files
        if not path.endswith(_SCAFFOLDING)
        and (
            is_test_code(path)
            or (_NAMED_FOR_TESTS.search(path) and (is_code(path) or _SCRIPT.search(path)))
        )
    ]
    found = await store.git.records("grep", "-lzIE", _HOLDS_TESTS, commit, "--", ok=(0, 1))
    holding = (record.removeprefix(f"{commit}:") for record in found)
    return named or [path for path in holding if is_code(path) or path.lower().endswith("makefile")]


def unproved(prd: Prd, before: TestRun, run: TestRun) -> dict[str, str]:
    """Why each requirement that rests on the existing suite is not shown by it, if it is not."""
    reasons = {one.id: _gap(one, before, run) for one in prd.proved_by("existing_suite")}
    return {id: reason for id, reason in reasons.items() if reason}


def _gap(requirement: Requirement, before: TestRun, run: TestRun) -> str | None:
    if not run.tests:
        return None  # The gate as a whole says what an exit code is worth.
    old = {name for name in run.tests if name in (before.tests or {})}
    if absent := [id for id in requirement.tests if old.isdisjoint(run.matching(id))]:
        return f"the suite did not run {listed(absent, 3)}"
    named = {name for id in requirement.tests for name in run.matching(id)}
    # Which tests a requirement is about cannot be told unless it says, so then it needs them all.
    statuses = {name: status for name, status in run.tests.items() if name in (named or old)}
    if skipped := [name for name, status in statuses.items() if status == "skipped"]:
        return f"it rests on tests that were skipped: {listed(skipped, 3)}"
    if failed := [name for name, status in statuses.items() if status == "failed" and named]:
        return f"it rests on tests that fail: {listed(failed, 3)}"
    return None
