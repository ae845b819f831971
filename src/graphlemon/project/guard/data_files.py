"""Changes to the files that tests read: inputs, expected output and snapshots."""

import re
from collections.abc import Iterator, Mapping

from graphlemon.project.guard.edits import Edit, verb
from graphlemon.project.guard.file_roles import SNAPSHOTS, name_of

_TEST_ROOTS = {"test", "tests", "__tests__", "testing", "spec"}


def violations(edit: Edit, tests: Mapping[str, str]) -> Iterator[str]:
    """The objections to an edit. `tests` are the sources of the old tests that must still work."""
    if edit.path.endswith(SNAPSHOTS):
        remaining = iter((edit.new or "").split("\n"))
        if all(line in remaining for line in (edit.old or "").split("\n")):
            return  # New tests added their entries.
    if user := _user(edit.path, tests):
        yield (
            f"{edit.path}, which existing tests in {user} use, was {verb(edit.old, edit.new)}; "
            "restore it, and give new tests a file of their own."
        )


def _user(path: str, tests: Mapping[str, str]) -> str | None:
    """A test file that names this file, else one that names a folder which holds it."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    if name.endswith(SNAPSHOTS):
        owners = [test for test in tests if name_of(test).partition(".")[0] == stem]
        if owners or "__snapshots__" in folders:
            return next(iter(owners), None)
    start = max((at + 1 for at, folder in enumerate(folders) if folder in _TEST_ROOTS), default=0)
    for word in filter(None, [name, stem, *reversed(folders[start:])]):
        in_string = re.compile(rf"""["'`/]{re.escape(word)}["'`/]""")
        if user := next((test for test, text in tests.items() if in_string.search(text)), None):
            return user
    return None
