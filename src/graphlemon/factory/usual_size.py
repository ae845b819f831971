"""How many lines of tests this repository's maintainers add with a change of some size."""

from collections.abc import Iterable, Sequence
from math import log
from statistics import median_low
from typing import NamedTuple

from graphlemon.project.guard.file_roles import is_code, is_test_code
from graphlemon.workspace import Store

_COMMITS_READ, _COMPARED, _FEWEST = 300, 15, 3
_NUMSTAT = ("--numstat", "--no-renames", "-z")


class Size(NamedTuple):
    """Added lines."""

    code: int
    tests: int


async def compared_with_history(store: Store, base: str, commit: str) -> str:
    """A sentence for an agent. Left to itself, one writes twice the tests that maintainers do."""
    ours = size_of(await store.git.records("diff-tree", "-r", *_NUMSTAT, base, commit, "--"))
    query = ("log", "--no-merges", f"--max-count={_COMMITS_READ}", "--format=%x01", *_NUMSTAT)
    # A partial clone lacks old files, and then the log ends early.
    listing = (await store.git.attempt(*query, base, "--")).stdout.decode(errors="replace")
    usual = usual_tests([size_of(one.split("\0")) for one in listing.split("\x01")], ours.code)
    said = f"This change adds {ours.code} lines of code and {ours.tests} lines of tests."
    theirs = f" With about as much code, the maintainers' median is {usual} lines of tests."
    return said + theirs * bool(usual)


def size_of(numstat: Iterable[str]) -> Size:
    code = tests = 0
    for record in numstat:
        added, _, rest = record.lstrip("\n").partition("\t")
        if added.isdigit() and is_test_code(path := rest.partition("\t")[2]):
            tests += int(added)
        elif added.isdigit() and is_code(path):
            code += int(added)
    return Size(code, tests)


def usual_tests(history: Sequence[Size], code: int) -> int | None:
    """Only commits that came with tests count, since a change of ours always has them."""
    tested = [one for one in history if one.code and one.tests]
    nearest = sorted(tested, key=lambda one: abs(log(one.code / max(code, 1))))[:_COMPARED]
    alike = [one.tests for one in nearest if one.code <= 3 * max(code, 3) and code <= 3 * one.code]
    return median_low(alike) if len(alike) >= _FEWEST else None
