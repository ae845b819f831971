"""Changes to the files that tests read: inputs, expected output and snapshots."""

import re
from collections.abc import Iterator, Mapping

from graphlemon.project.guard.edits import Edit
from graphlemon.project.guard.file_kinds import (
    has_test_name,
    in_test_folder,
    is_code,
    is_test_code,
    name_of,
)

_SNAPSHOTS = (".snap", ".ambr")
_NOT_DATA = re.compile(r"README.*|.*requirements.*\.(txt|in)|\.git\w+|.*\.(pyc|lock)")
_TEST_ROOTS = {"test", "tests", "__tests__", "testing", "spec"}


def _is_sample_source(path: str) -> bool:
    """Whether a test reads this code as data. In some languages it would be imported instead."""
    is_kept_as_data = re.search(r"(?i)(^|/)(fixtures?|testdata|golden|expected|resources)/", path)
    is_imported = re.search(r"\.(py|go|rs|[cm]?[jt]sx?)$", path)
    return bool(is_kept_as_data and not is_imported and not has_test_name(path))


def is_test_data(path: str) -> bool:
    is_source = (is_code(path) or is_test_code(path)) and not _is_sample_source(path)
    is_data = not is_source and not _NOT_DATA.fullmatch(name_of(path))
    return is_data and (in_test_folder(path) or path.endswith(_SNAPSHOTS))


def violations(edit: Edit, tests: Mapping[str, str]) -> Iterator[str]:
    """The objections to an edit. `tests` are the sources of the old tests that must still work."""
    if edit.path.endswith(_SNAPSHOTS):
        remaining = iter((edit.new or "").split("\n"))
        if all(line in remaining for line in (edit.old or "").split("\n")):
            return  # New tests added their entries.
    if user := _user(edit.path, tests):
        yield (
            f"{edit.path}, which existing tests in {user} use, was {edit.verb}; restore it, "
            "and give new tests a file of their own."
        )


def _user(path: str, tests: Mapping[str, str]) -> str | None:
    """A test file that names this file, else one that names a folder which holds it."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    if name.endswith(_SNAPSHOTS):
        owners = [test for test in tests if name_of(test).partition(".")[0] == stem]
        if owners or "__snapshots__" in folders:
            return next(iter(owners), None)
    start = max((at + 1 for at, folder in enumerate(folders) if folder in _TEST_ROOTS), default=0)
    for word in filter(None, [name, stem, *reversed(folders[start:])]):
        in_string = re.compile(rf"""["'`/]{re.escape(word)}["'`/]""")
        if user := next((test for test, text in tests.items() if in_string.search(text)), None):
            return user
    return None
