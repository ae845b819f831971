"""Which of the planned commits before the last are shown to work without those after them."""

import json
import re
import tomllib
from collections.abc import Sequence

from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands import reruns
from graphlemon.factory.commands.running import key_of, run_tests, runs_of
from graphlemon.factory.delivery.divided_change import DividedFile, divide
from graphlemon.factory.outputs import Validated
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard import python_definitions, statements
from graphlemon.project.guard.file_roles import is_code, is_test_code, name_of
from graphlemon.project.testing.results import TestRun
from graphlemon.workspace.filters import Filtering

MOST_COMMITS = 10
_HANG_SECONDS = 60
_PROSE = re.compile(r"(?i).*\.(md|rst|adoc)|(README|CHANGE(S|LOG)|HISTORY|NEWS)(\.txt)?")
_TEST_AFFIX = re.compile(r"(?i)^tests?[_-]?|[_-]?(tests?|spec)$")


async def working_commits(scope: TaskScope, validated: Validated) -> dict[int, str]:
    """For each planned commit that can stand, by its index, a commit that has its tree."""
    if len(plan := validated.commits) < 2:
        return {}
    store, base, whole = scope.sealed, scope.base, validated.commit
    changed = [one.path for one in await store.changes(base, whole)]
    filtering = await Filtering.of(scope.repository.git, store.git, base, whole, changed)
    # The base has a filtered file in another form, so lines of the two cannot be mixed.
    files = await divide(store, base, whole, plan, {one for one in changed if filtering.name(one)})
    suite = await _suite(scope, whole)
    line, names = _tests(scope, suite, await store.files(whole), changed)
    found = {}
    for number in range(min(len(plan), MOST_COMMITS) - 1):
        edits = [edit for one in files for edit in await one.edits_until(store, number)]
        pin = f"{scope.run.id}/{scope.path}/:partial/{number}"
        commit = await store.with_edits(base, edits, source=whole, author=scope.author, pin=pin)
        left = [one.path for one in await store.changes(commit, whole)]
        # What the words of an empty commit speak of may be in any of the later ones.
        if not left or not any(number in one.commits for one in files):
            break
        if not all(_is_sound(one, number) for one in files):
            continue
        # Prose alone sets such a tree apart from one that the whole suite has run on.
        is_proven = _is_prose([edit.path for edit in edits]) or _is_prose(left)
        if line:
            place = scope.child(f"commit[{number}]").in_sealed(commit)
            seconds = 2 * suite.seconds + _HANG_SECONDS if suite.seconds else None
            run = await run_tests(place, line, once=True, seconds=seconds)
            if is_broken(run, names, scope.baseline, suite):
                continue
            is_proven = is_proven or bool(run.having("passed"))
        if is_proven:
            found[number] = commit
    return found


def is_broken(run: SuiteRun, names: Sequence[str], base: TestRun, whole: TestRun) -> bool:
    """The exit code is not read, since a floor on coverage fails any run of a few tests."""
    steady = set(names).intersection(base.having("passed"), whole.having("passed"))
    failed = set(run.having("failed")).difference(base.having("failed"))
    return bool(run.limit or run.timed_out or failed or steady.difference(run.having("passed")))


async def _suite(scope: TaskScope, commit: str) -> SuiteRun:
    """What the gate's run of the suite gave, even if that has old failures."""
    key = await key_of(scope.in_sealed(commit), "tests", scope.commands.test)
    rows = runs_of(scope, key)
    return SuiteRun.model_validate(rows[-1].output) if rows else SuiteRun(code=0)


def _tests(
    scope: TaskScope, suite: SuiteRun, files: Sequence[str], changed: Sequence[str]
) -> tuple[str | None, list[str]]:
    """A line that runs as many of the tests that bear on the change as the runner can be given."""

    def inside(paths: Sequence[str]) -> list[str]:
        runs = (suite, scope.baseline)
        return [name for path in paths for run in runs for name in run.matching(path)]

    def subject(path: str) -> str:
        return _TEST_AFFIX.sub("", name_of(path).split(".")[0]).lower()

    subjects = {subject(path) for path in changed if is_code(path)} - {""}
    namesakes = [path for path in files if subject(path) in subjects and is_test_code(path)]
    new = [name for name in suite.tests or () if name not in (scope.baseline.tests or {})]
    for others in (inside([*changed, *namesakes]), inside(changed), []):
        names = sorted({*new, *others})
        if names and (line := reruns.only(scope, scope.commands.test, names, suite)):
            return line, names
    return None, []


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
