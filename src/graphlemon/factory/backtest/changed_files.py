"""The files that a commit changes, as text and as symbols."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from graphlemon.bounded_reads import MAX_FILE_BYTES, decoded
from graphlemon.factory.backtest.changes import inline_tests_apart, is_test_file
from graphlemon.project.guard.file_roles import is_code, is_sample
from graphlemon.project.symbols import symbols_of
from graphlemon.project.symbols.records import Symbols
from graphlemon.workspace import Store, trees
from graphlemon.workspace.hunks import Hunk, hunks_in


@dataclass(frozen=True)
class ChangedFile:
    path: str
    old: str
    new: str
    """Either is empty where there is no such file, or it is not text."""
    added: frozenset[int]
    """The numbers of the lines that are new."""

    @cached_property
    def _symbols(self) -> tuple[Symbols, Symbols] | None:
        """With only one of the two, everything in it would seem to be new, or gone."""
        old, new = symbols_of(self.path, self.old), symbols_of(self.path, self.new)
        return (old, new) if old and new else None

    @property
    def is_parsed(self) -> bool:
        return self._symbols is not None

    @property
    def before(self) -> Symbols:
        return self._symbols[0] if self._symbols else Symbols()

    @property
    def after(self) -> Symbols:
        return self._symbols[1] if self._symbols else Symbols()

    @property
    def added_lines(self) -> list[str]:
        return [line for at, line in enumerate(self.new.split("\n"), 1) if at in self.added]


@dataclass(frozen=True)
class ChangedFiles:
    code: list[ChangedFile]
    """The solution's source files, without its documents and examples."""
    tests: list[ChangedFile]


async def changed_files(
    store: Store, parent: str, commit: str, test_files: Collection[str]
) -> ChangedFiles:
    found = ChangedFiles([], [])
    for edit in await trees.edits(store.git, parent, commit):
        if edit.path in test_files and edit.path.endswith(".rs") and not is_test_file(edit.path):
            whole = await _read(store, edit)
            parts = (inline_tests_apart(text, "\n") for text in (whole.old, whole.new))
            for kind, old, new in zip((found.code, found.tests), *parts, strict=True):
                kind.append(replace(whole, old=old, new=new))
        elif edit.path in test_files:
            found.tests.append(await _read(store, edit))
        elif is_product_code(edit.path):
            found.code.append(await _read(store, edit))
    return found


def is_product_code(path: str) -> bool:
    is_example = is_sample(path) and path.startswith(("example", "sample"))
    return is_code(path) and not (is_test_file(path) or is_example or path.startswith("docs/"))


async def _read(store: Store, edit: trees.Edit) -> ChangedFile:
    ids = [one.object_id if one.mode in trees.REGULAR else "" for one in (edit.old, edit.new)]
    blobs = iter(await store.git.read_blobs(list(filter(None, ids))))
    old, new = (next(blobs) if one else b"" for one in ids)
    if any(b"\0" in one or len(one) > MAX_FILE_BYTES for one in (old, new)):
        old = new = b""
    if old and new:
        hunks = hunks_in(await store.git.output("diff", "-U0", "--ignore-space-at-eol", *ids))
    else:
        hunks = [Hunk.of_whole(old, new)]
    added = frozenset(line for hunk in hunks for line in hunk.new)
    return ChangedFile(edit.path, decoded(old, "replace"), decoded(new, "replace"), added)
