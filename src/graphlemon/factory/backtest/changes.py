"""Which part of a change is tests and which is not, counted in one way for everybody."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from graphlemon.factory.backtest.records import Change
from graphlemon.process.command import TooMuchOutput
from graphlemon.project.guard import file_roles
from graphlemon.project.guard.parsed_tests import inline_test_lines
from graphlemon.workspace import Store

_BESIDE_TESTS = re.compile(r"(^|/)(__fixtures__|__mocks__|test[-_]data)/|^fixtures/")
_LONGEST_DIFF = 200_000
_CUT = "… The rest of this diff is left out."


class Changed(NamedTuple):
    """A file that differs between two commits."""

    path: str
    is_test: bool
    code_lines: int
    test_lines: int
    """A Rust source file can have both kinds."""


def is_test_file(path: str) -> bool:
    """Whether the path is that of a test, or of a helper, fixture or snapshot of tests."""
    is_kept_with_tests = file_roles.in_test_folder(path) or bool(_BESIDE_TESTS.search(path))
    return is_kept_with_tests or file_roles.is_test_code(path) or file_roles.is_test_data(path)


def inline_tests_apart(text: str, filler: str = "") -> tuple[str, str]:
    """A Rust source file's code, and its tests. `filler` stands for each line of the other."""
    numbers, lines = inline_test_lines(text), list(enumerate(re.findall(r".*\n|.+", text), 1))
    code = "".join(filler if number in numbers else line for number, line in lines)
    return code, "".join(line if number in numbers else filler for number, line in lines)


async def counted_files(store: Store, old: str, new: str) -> list[Changed]:
    """A renamed file is there under both names, and only the lines that differ count."""
    query = ("diff-tree", "-r", "-M", "--numstat", "-z", old, new, "--")
    records, found = iter(await store.git.records(*query)), []
    for record in records:
        added, removed, path = record.split("\t", 2)
        before = path or next(records)
        if not path:
            found.append(Changed(before, await _is_test(store, before, old), 0, 0))
            path = next(records)
        lines = int(added) + int(removed) if added.isdigit() else 0
        is_test = await _is_test(store, path, new, old)
        tests = lines * is_test
        if path.endswith(".rs") and not is_test:
            texts = await store.read_text(old, before), await store.read_text(new, path)
            (code, inline), (new_code, new_inline) = map(inline_tests_apart, texts)
            if inline != new_inline:
                tests = _differing(inline, new_inline)
                lines = tests + _differing(code, new_code)
        found.append(Changed(path, is_test, lines - tests, tests))
    return found


async def change_of(store: Store, parent: str, commit: str) -> Change:
    files = await counted_files(store, parent, commit)
    try:
        diff = await store.diff(parent, commit)
    except TooMuchOutput:
        diff = _CUT
    if len(diff) > _LONGEST_DIFF:
        diff = diff[: diff.rfind("\n", 0, _LONGEST_DIFF) + 1] + _CUT
    return Change(
        code_lines=sum(one.code_lines for one in files),
        test_lines=sum(one.test_lines for one in files),
        diff=diff,
    )


def holding_tests(files: Sequence[Changed]) -> list[str]:
    return [one.path for one in files if one.is_test or one.test_lines]


async def _is_test(store: Store, path: str, *commits: str) -> bool:
    if not file_roles.is_namesake(path, ""):
        return is_test_file(path)
    return not file_roles.is_namesake(
        path, "".join([await store.read_text(x, path) for x in commits])
    )


def _differing(old: str, new: str) -> int:
    before, after = old.splitlines(), new.splitlines()
    same = sum(one.size for one in SequenceMatcher(None, before, after).get_matching_blocks())
    return len(before) + len(after) - 2 * same
