"""The statements of an old test file that may change, because the PRD supersedes their tests."""

import re
from collections.abc import Iterator, Mapping, Sequence

from graphlemon.project.guard.edits import Superseded
from graphlemon.project.guard.file_roles import folder_of, name_of
from graphlemon.project.guard.frameworks import Role, holds_tests, identify, is_assertion, role_of
from graphlemon.project.guard.statements import Statement, walk

_BARE_NAME = re.compile(r"(?<![.>])\b\w+")


def exempt(
    path: str, old: list[Statement], tests: Mapping[str, str], superseded: Superseded
) -> set[Statement]:
    """The superseded tests, the lines that register them, and the helpers that only they use."""
    headers = [one for one in old if re.search("package|namespace", one.kind)]
    packages = {word for one in headers for word in one.words}
    free = set(_superseded(path, old, (), packages, superseded))
    if not free:
        return free
    functions = {one.name for one in walk(free) if role_of(one) is Role.TEST and not one.marks}
    for one in walk(old):  # A line may list a test, as `RUN_TEST(test_total);` does.
        if not (one.blocks or one.name) and functions.intersection(_BARE_NAME.findall(one.code)):
            free.add(one)
    free |= _helpers(old, free, _words_of_users(path, tests))
    return set(walk(free))


def is_spent(statements: Sequence[Statement], free: set[Statement]) -> bool:
    """Whether the statements hold tests, and only the `free` ones among them check anything."""

    def checks(one: Statement) -> bool:
        role = role_of(one)
        only_serves = role in (Role.HELPER, Role.HOOK) and not holds_tests(one.inner)
        if one in free or (only_serves and one.name.lower() != "main"):
            return False
        return role is Role.TEST or is_assertion(one) or any(map(checks, one.inner))

    return holds_tests(statements) and not any(map(checks, statements))


def _superseded(
    path: str,
    statements: Sequence[Statement],
    owners: tuple[str, ...],
    packages: set[str],
    superseded: Superseded,
) -> Iterator[Statement]:
    for one in statements:
        role, name = identify(one)
        is_test = role in (Role.TEST, Role.SUITE)
        names = (*owners, name) if is_test and name else owners
        inner = list(_superseded(path, one.inner, names, packages, superseded))
        named = [other for other in walk(one.inner) if role_of(other) is Role.TEST]
        shown = [text for mark in one.marks if "DisplayName" in mark.words for text in mark.strings]
        titles = [name, *shown] if is_test and name else []
        is_leaf = role is Role.TEST and not any(identify(other)[1] for other in named)
        go_names = [title.replace(" ", "_") for title in names]
        if (
            any(superseded.means(path, packages, *owners, title) for title in titles)
            or (is_leaf and name and any(superseded.names(path, *way) for way in (names, go_names)))
            or (is_leaf and superseded.points_at(path, one.lines))
            or (inner and is_spent(one.inner, set(inner)))
        ):
            yield one
        else:
            yield from inner


def _helpers(old: list[Statement], free: set[Statement], outside: set[str]) -> set[Statement]:
    """The helpers that the free statements use by name, and that nothing else uses."""
    helpers: dict[Statement, set[str]] = {}
    kept = set(outside)

    def sort(statements: Sequence[Statement]) -> None:
        for one in statements:
            role, name = identify(one)
            if one in free or role is Role.IMPORT:
                continue
            if role is Role.HELPER or (role is Role.STEP and one.binds and not holds_tests([one])):
                helpers[one] = set(re.findall(r"\w+", " ".join([name, *one.binds])))
            elif role is Role.SUITE:
                kept.update(one.words, *(mark.words for mark in one.marks))
                sort(one.inner)
            else:
                kept.update(one.all_words)

    def reached(words: set[str]) -> set[Statement]:
        found: set[Statement] = set()
        while more := {one for one, names in helpers.items() if names & words} - found:
            found |= more
            words = words.union(*(one.all_words for one in more))
        return found

    sort(old)
    if "is_expected" in kept:
        kept.add("subject")
    return reached({word for one in free for word in one.all_words}) - reached(kept)


def _words_of_users(path: str, tests: Mapping[str, str]) -> set[str]:
    """The words of the other test files that can see this one's helpers."""
    stem = name_of(path).partition(".")[0]
    imported = re.compile(rf"\b{re.escape(name_of(path).rpartition('.')[0] or stem)}\b")
    package = folder_of(path) if path.endswith(".go") else None
    words = set()
    for other, text in tests.items():
        if other != path and (imported.search(text) or folder_of(other) == package):
            words.update(re.findall(r"\w+", text))
    return words
