"""Which of the planned commits before the last are shown to work without those after them."""

import json
import re
import tomllib
from collections.abc import Sequence

from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands.running import key_of, run_tests, runs_of
from graphlemon.factory.delivery.divided_change import DividedFile, divide
from graphlemon.factory.mutation.related_tests import RelatedTests
from graphlemon.factory.outputs import Validated
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard import python_definitions, statements
from graphlemon.project.guard.file_roles import is_code, is_test_code, name_of
from graphlemon.project.testing.results import TestRun
from graphlemon.workspace.filters import Filtering

MOST_COMMITS = 10
_HANG_SECONDS = 60
_MOST_SOURCES, _MOST_NEAR, _MOST_LINES = 10, 30, 2
_PROSE = re.compile(r"(?i).*\.(md|rst|adoc)|(README|CHANGE(S|LOG)|HISTORY|NEWS)(\.txt)?")


async def working_commits(scope: TaskScope, validated: Validated) -> dict[int, str]:
    """For each planned commit that can stand, by its index, a commit that has its tree."""
    if len(plan := validated.commits) < 2:
        return {}
    store, base, whole = scope.sealed, scope.base, validated.commit
    changed = [one.path for one in await store.changes(base, whole)]
    filtering = await Filtering.of(scope.repository.git, store.git, base, whole, changed)
    # The base has a filtered file in another form, so lines of the two cannot be mixed.
    files = await divide(store, base, whole, plan, {one for one in changed if filtering.name(one)})
    suite = await _suite(scope.in_sealed(whole))
    lines = await _test_lines(scope.in_sealed(whole), suite, changed)
    seconds = 2 * suite.seconds + _HANG_SECONDS if suite.seconds else None

    async def run(name: str, commit: str) -> list[SuiteRun]:
        place = scope.in_sealed(commit)
        return [
            await run_tests(place.child(f"{name}[{at}]"), line, once=True, seconds=seconds)
            for at, line in enumerate(lines)
        ]

    found, lasts = {}, list[SuiteRun]()
    for number in range(min(len(plan), MOST_COMMITS) - 1):
        edits = [edit for one in files for edit in await one.edits_until(store, number)]
        pin = scope.pin(f":partial/{number}")
        commit = await store.edited(
            base, edits, whole, message="Take a part of the work", author=scope.author, pin=pin
        )
        left = [one.path for one in await store.changes(commit, whole)]
        # What the words of an empty commit speak of may be in any of the later ones.
        if not left or not any(number in one.commits for one in files):
            break
        if not all(_is_sound(one, number) for one in files):
            continue
        # Prose alone sets such a tree apart from one that the whole suite has run on.
        is_proven = _is_prose([edit.path for edit in edits]) or _is_prose(left)
        runs = await run(f"commit_{number + 1}", commit)
        # A test that needs others to run before it fails alone on the last tree too.
        lasts = lasts or await run("last_commit", whole)
        if any(is_broken(one, scope.baseline, last) for one, last in zip(runs, lasts, strict=True)):
            continue
        if is_proven or any(one.having("passed") for one in runs):
            found[number] = commit
    return found


def is_broken(run: SuiteRun, base: TestRun, last: TestRun) -> bool:
    """The exit code is not read, since a floor on coverage fails any run of a few tests."""
    steady = set(last.having("passed")).intersection(base.having("passed"))
    failed = set(run.having("failed")).difference(base.having("failed"), last.having("failed"))
    return bool(run.limit or run.timed_out or failed or steady.difference(run.having("passed")))


async def _suite(scope: TaskScope) -> SuiteRun:
    """What the gate's run of the suite gave, even if that has old failures."""
    rows = runs_of(scope, await key_of(scope, "tests", scope.commands.test))
    return SuiteRun.model_validate(rows[-1].output) if rows else SuiteRun(code=0)


async def _test_lines(scope: TaskScope, suite: SuiteRun, changed: Sequence[str]) -> list[str]:
    """There are none if the runner can only run the whole suite."""
    related = RelatedTests(scope, suite)
    tests = await related.changed()
    for path in [one for one in changed if is_code(one) and not is_test_code(one)][:_MOST_SOURCES]:
        tests += (await related.near(path, b"", ()))[:_MOST_NEAR]
    return related.commands(list(dict.fromkeys(tests)))[:_MOST_LINES]


def _is_prose(paths: Sequence[str]) -> bool:
    return all(_PROSE.fullmatch(name_of(path)) for path in paths)


def _is_sound(file: DividedFile, number: int) -> bool:
    """No test need read a file that was divided in the middle of a statement."""
    path = file.edits[-1].path
    if not file.is_partial(number) or _parses(path, file.content(number)):
        return True
    return not _parses(path, file.content(file.last))


def _parses(path: str, content: bytes) -> bool:
    text = content.decode("utf-8-sig", errors="replace")
    if path.endswith((".json", ".toml")):
        try:
            (json if path.endswith(".json") else tomllib).loads(text)
        except (ValueError, RecursionError):
            return False
        return True
    is_python = path.endswith(".py")
    return (
        python_definitions.parse(text) if is_python else statements.read(path, text)
    ) is not None
