"""Scratch files, and what running the tests or the checks makes, are not the Coder's work."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from graphlemon.factory.commands.running import run_check, run_tests
from graphlemon.factory.outputs import Measured
from graphlemon.factory.scope import TaskScope
from graphlemon.graph import globs
from graphlemon.text import printable
from graphlemon.workspace import Change, file_kinds, trailers
from graphlemon.workspace.job_actions import names_file
from graphlemon.workspace.rewrites import DELETED

# A new file by one of these names is scratch work, unless the plan or another file mentions it.
_SCRATCH = (
    *("*.bak", "*.orig", "*.rej", "*.swp", "*.tmp", "*~", "nohup.out"),
    *("/*.log", "/scratch.*", "/scratch_*", "/scratch/", "/tmp/", "/tmp_*"),
    *("/junit.xml", "/coverage.xml", "/lcov.info", "/cover.out", "/coverage.out", "/htmlcov/"),
)
_SOURCES_AND_DOCS = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|s?css|go|rs|java|kts?|scala|rb|cs|php|[ch](pp|xx)?|cc|hh"
    r"|swift|dart|exs?|hs|lua|pl|sh|toml|ya?ml|md|rst|adoc)$"
    r"|(^|/)(\.git(ignore|attributes|keep)|Makefile|Dockerfile|LICENSE|py\.typed)$"
)
# Tests write these when they are missing, and they are meant to be committed.
_SNAPSHOT = re.compile(
    r"snapshot|golden|cassette|\.(snap|ambr|approved|verified|expected)\b|-regressions/",
    re.IGNORECASE,
)
_LOCK_FILES = (".lock", ".lockfile", ".lock.json")
_OLD_LINES = re.compile(r"^@@ -(\S+)", re.MULTILINE)


def rewritten_by_tests(scope: TaskScope) -> frozenset[str]:
    """The tracked files that the tests or checks change at the base commit."""
    return frozenset(path for run in scope.history.last(Measured).runs for path in run.rewritten)


async def tidied(scope: TaskScope, commit: str) -> tuple[str, list[str]]:
    """The commit without what is not work, and the paths of all that has been left out."""
    mirror, base, code = scope.mirror, scope.base, scope.code
    left_out = await trailers.read(mirror.git, trailers.LEFT_OUT, code, commit)
    left_out -= {change.path for change in await mirror.changes(code, commit)}
    forced = await trailers.read(mirror.git, trailers.FORCED, base, commit)
    if scratch := await _scratch(scope, commit, forced):
        commit = await scope.overlay(mirror, commit, base, scratch, "Drop scratch files", ":tidied")
    if made := await _byproducts(scope, commit, forced):
        message = "Drop what the tests made"
        commit = await scope.overlay(mirror, commit, code, made, message, ":cleaned")
    return commit, sorted(map(printable, {*left_out, *scratch, *made}))


async def _scratch(scope: TaskScope, commit: str, forced: Collection[str]) -> list[str]:
    wanted = f"{scope.words} {scope.plan.model_dump(include={'prd', 'sdd'})}"
    added = await scope.mirror.added(scope.base, commit)
    named_so = [path for path in added if globs.matches(path, _SCRATCH) and path not in forced]
    return await _unmentioned(scope, commit, [path for path in named_so if path not in wanted])


async def _unmentioned(scope: TaskScope, commit: str, paths: list[str]) -> list[str]:
    return [one for one in paths if not await scope.mirror.mentions(commit, one.rpartition("/")[2])]


async def _byproducts(scope: TaskScope, commit: str, forced: Collection[str]) -> list[str]:
    """The paths that this visit's runs of the tests and checks added or changed."""
    plan = _plan_text(scope)
    made = {path for run in scope.history.last(Measured).runs for path in run.made}
    written = await trailers.read(scope.mirror.git, trailers.WRITTEN, scope.code, commit)
    # A new source among its like is committed as they are, even if a build step makes it.
    usual = {_kind(path) for path in await scope.mirror.files(scope.code) if "/" in path}
    usual -= {_kind(path) for path in made}
    earlier = await scope.mirror.changes(scope.base, scope.code)
    removed = {change.path for change in earlier if change.status == "D"}
    found, doubted = [], []
    for change in await scope.mirror.changes(scope.code, commit):
        path = change.path
        if change.status == "A" and path in forced:
            continue
        if path in removed:  # The plan may well name it, as a file to stop tracking.
            doubted.append(path)
            continue
        if names_file(plan, path):
            continue
        is_lock = path.endswith(_LOCK_FILES) or file_kinds.is_dependency_file(path)
        may_be_made = not (is_lock or _SNAPSHOT.search(path))
        is_source = _SOURCES_AND_DOCS.search(path)
        if change.status == "A" and path in made:
            found.append(path)
        elif change.status == "A":
            if may_be_made and path not in written and not (is_source and _kind(path) in usual):
                doubted.append(path)
        elif may_be_made and not is_source and await _is_tests_rewrite(scope, commit, change):
            found.append(path)
    if doubted:
        found += await _made_again(scope, commit, found, doubted)
    return found


def _kind(path: str) -> tuple[PurePosixPath, str]:
    return PurePosixPath(path).parent, PurePosixPath(path).suffix


def _plan_text(scope: TaskScope) -> str:
    """Leaves out its commands, which name what they make."""
    prd, modules = scope.prd, scope.plan.sdd.modules if scope.plan.sdd else []
    parts = [scope.words, prd.summary, prd.interface, *(one.text for one in prd.requirements)]
    return "\n".join([*parts, *prd.may_change, *(glob for one in modules for glob in one.writes)])


async def _is_tests_rewrite(scope: TaskScope, commit: str, change: Change) -> bool:
    """Whether the file differs only at the lines that the tests rewrote at the base too."""
    by_tests = scope.baseline.rewritten.get(change.path)
    if by_tests in (None, DELETED) or change.status == "D":
        return by_tests == DELETED and change.status == "D"
    options = ("diff-tree", "-p", "--unified=0", scope.code, commit, "--", change.path)
    by_coder = await scope.mirror.git.text(*options)
    return set(_OLD_LINES.findall(by_coder)) <= set(_OLD_LINES.findall(by_tests or ""))


async def _made_again(
    scope: TaskScope, commit: str, known: list[str], doubted: list[str]
) -> list[str]:
    """The `doubted` paths that come back when the commands run without them."""
    made, passed = await _run_without(scope.child(":byproducts"), commit, known + doubted)
    found = [path for path in doubted if path in made]
    rest = [path for path in doubted if path not in made]
    if passed or len(rest) < 2:
        return found
    # For want of a new fixture, the command may have stopped before it made the others.
    unlike_fixtures = [path for path in rest if not file_kinds.is_fixture(path)]
    compared = await _unmentioned(scope, commit, unlike_fixtures)
    if 0 < len(compared) < len(rest):
        again = scope.child(":byproducts_again")
        made, _ = await _run_without(again, commit, known + found + compared)
        found += [path for path in compared if path in made]
    return found


async def _run_without(scope: TaskScope, commit: str, paths: list[str]) -> tuple[set[str], bool]:
    """What the commands make, and whether the tests passed."""
    message = "Leave out what may be by-products"
    bare = await scope.overlay(scope.mirror, commit, scope.code, paths, message, ":without")
    scope, made, passed = scope.in_mirror(bare), set[str](), True
    if command := scope.commands.test:
        ran = await run_tests(scope.child("suite"), command)
        made, passed = set(ran.made), ran.code == 0
    for index, check in enumerate(scope.checks):
        if not made.issuperset(paths):
            checked = await run_check(scope.child(f"check[{index}]"), check)
            made.update(checked.made)
    return made, passed
