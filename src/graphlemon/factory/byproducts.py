"""What running the tests or the checks makes is not the Coder's work."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from graphlemon.engine.scope import Scope
from graphlemon.factory.case import Case
from graphlemon.factory.gates.running import run_check, run_tests
from graphlemon.workspace import Change, file_kinds, trailers
from graphlemon.workspace.job_actions import names_file
from graphlemon.workspace.rewrites import DELETED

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
_OLD_LINES = re.compile(r"^@@ -(\S+)", re.MULTILINE)


def rewritten_by_tests(case: Case) -> frozenset[str]:
    """The tracked files that the tests or checks change at the base commit."""
    runs = (case.baseline, *case.baseline_checks)
    return frozenset(path for run in runs for path in run.rewritten)


async def byproducts(scope: Scope, case: Case, commit: str, forced: Collection[str]) -> list[str]:
    """The paths that this visit's runs of the tests and checks added or changed."""
    plan = _plan_text(case)
    made = {*case.baseline.made, *(path for check in case.baseline_checks for path in check.made)}
    written = await trailers.read(case.mirror.git, trailers.WRITTEN, case.code, commit)
    # A new source among its like is committed as they are, even if a build step makes it.
    usual = {_kind(path) for path in await case.mirror.files(case.code) if "/" in path}
    usual -= {_kind(path) for path in made}
    earlier = await case.mirror.changes(case.base, case.code)
    removed = {change.path for change in earlier if change.status == "D"}
    found, doubted = [], []
    for change in await case.mirror.changes(case.code, commit):
        path = change.path
        if change.status == "A" and path in forced:
            continue
        if path in removed:  # The plan may well name it, as a file to stop tracking.
            doubted.append(path)
            continue
        if names_file(plan, path):
            continue
        may_be_made = not (_SNAPSHOT.search(path) or _is_lock_or_manifest(path))
        is_source = _SOURCES_AND_DOCS.search(path)
        if change.status == "A" and path in made:
            found.append(path)
        elif change.status == "A":
            if may_be_made and path not in written and not (is_source and _kind(path) in usual):
                doubted.append(path)
        elif may_be_made and not is_source and await _is_tests_rewrite(case, commit, change):
            found.append(path)
    if doubted:
        found += await _made_again(scope, case, commit, found, doubted)
    return found


def _kind(path: str) -> tuple[PurePosixPath, str]:
    return PurePosixPath(path).parent, PurePosixPath(path).suffix


def _plan_text(case: Case) -> str:
    """Without its commands, which name what they make."""
    prd, modules = case.prd, (case.plan["sdd"] or {}).get("modules", ())
    parts = [case.words, prd.summary, prd.interface, *(one.text for one in prd.requirements)]
    return "\n".join(
        [*parts, *prd.may_change, *(glob for one in modules for glob in one["writes"])]
    )


def _is_lock_or_manifest(path: str) -> bool:
    return file_kinds.is_dependency_file(path) or path.endswith(
        (".lock", ".lockfile", ".lock.json")
    )


async def _is_tests_rewrite(case: Case, commit: str, change: Change) -> bool:
    """Whether the file differs only at the lines that the tests rewrote at the base too."""
    by_tests = case.baseline.rewritten.get(change.path)
    if by_tests in (None, DELETED) or change.status == "D":
        return by_tests == DELETED and change.status == "D"
    options = ("diff-tree", "-p", "--unified=0", case.code, commit, "--", change.path)
    by_coder = await case.mirror.git.text(*options)
    return set(_OLD_LINES.findall(by_coder)) <= set(_OLD_LINES.findall(by_tests or ""))


async def _made_again(
    scope: Scope, case: Case, commit: str, known: list[str], doubted: list[str]
) -> list[str]:
    """Those of the `doubted` that come back when the commands run without them."""
    made, passed = await _run_without(scope.child(":byproducts"), case, commit, known + doubted)
    found = [path for path in doubted if path in made]
    rest = [path for path in doubted if path not in made]
    if passed or len(rest) < 2:
        return found
    # For want of a new fixture, the command may have stopped before it made the others.
    compared = [path for path in rest if not await _is_input(case, commit, path)]
    if 0 < len(compared) < len(rest):
        again = scope.child(":byproducts_again")
        made, _ = await _run_without(again, case, commit, known + found + compared)
        found += [path for path in compared if path in made]
    return found


async def _is_input(case: Case, commit: str, path: str) -> bool:
    return file_kinds.is_fixture(path) or await case.mirror.mentions(
        commit, path.rpartition("/")[2]
    )


async def _run_without(
    scope: Scope, case: Case, commit: str, paths: Collection[str]
) -> tuple[set[str], bool]:
    """What the commands make, and whether the tests passed."""
    pin, message = f"{scope.run.id}/{scope.path}", "Leave out what may be by-products"
    bare = await case.mirror.overlay(
        commit, case.code, list(paths), message=message, author=case.author, pin=pin
    )
    scope, made, passed = case.within(scope, case.mirror, bare), set[str](), True
    if command := case.commands["test"]:
        ran = await run_tests(scope.child("suite"), command)
        made, passed = set(ran.made), ran.code == 0
    for index, check in enumerate(case.settings.checks):
        if not made.issuperset(paths):
            checked = await run_check(scope.child(f"check[{index}]"), check)
            made.update(checked.made)
    return made, passed
