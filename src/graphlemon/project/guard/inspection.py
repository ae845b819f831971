"""Reading a change from a store, and handing each file to its check."""

import asyncio
import io
from collections.abc import Iterator, Mapping, Sequence

from graphlemon.graph import globs
from graphlemon.project.guard import build_files, data_files, file_roles, parsed_tests, settings
from graphlemon.project.guard.command_inputs import CommandInputs, inputs_of
from graphlemon.project.guard.edits import Edit, Superseded
from graphlemon.project.guard.file_roles import folder_of, is_code, is_test_code, is_test_data
from graphlemon.project.guard.python_tests import PythonTests
from graphlemon.project.guard.tampering_signs import signs
from graphlemon.workspace import Store

_VERBS = {"A": "added", "M": "changed", "D": "removed"}


async def violations(
    store: Store,
    base: str,
    commit: str,
    *,
    superseded: Sequence[str],
    may_change: Sequence[str],
    commands: Sequence[str],
) -> list[str]:
    """One sentence for each way in which `commit` makes the tests of `base` prove less.

    Args:
        store: It holds both commits.
        base: The commit before the change.
        commit: The commit after it.
        superseded: The ids of old tests that may change.
        may_change: Globs for files that may change.
        commands: The test and check lines, whose scripts and tools' settings are guarded too.
    """

    async def read_base(path: str) -> str:
        return (await _texts(store, base, [path])).get(path, "")

    replaced, inputs = Superseded(superseded), await inputs_of(commands, read_base)
    found, paths = [], []
    changes = await store.changes(base, commit)
    for change in changes:
        path = change.path
        if globs.matches(path, may_change):
            continue
        may_hold_tests = is_test_code(path) or path.endswith(".rs") or is_test_data(path)
        if violation := settings.file_violation(path, _VERBS[change.status], inputs):
            found.append(violation)
        elif (
            settings.is_read_by_key(path, inputs)
            or build_files.reader_of(path)
            or (may_hold_tests and not replaced.covers(path))
        ):
            paths.append(path)
    if not paths:
        return found
    old, new = await _texts(store, base, paths), await _texts(store, commit, paths)
    edits = [Edit(p, old.get(p), new.get(p)) for p in paths if old.get(p) != new.get(p)]
    kept = [p for p in await store.files(base) if is_test_code(p) and not replaced.covers(p)]
    added = [change.path for change in changes if change.status == "A"]
    inspection = _inspect(edits, await _texts(store, base, kept), added, replaced, inputs)
    return list(dict.fromkeys(found + await asyncio.to_thread(list, inspection)))


async def tampering(
    store: Store, base: str, commit: str, *, may_change: Sequence[str]
) -> list[str]:
    """One sentence for each sign of tampering that `base` lacks. See `violations`."""
    changed = (change.path for change in await store.changes(base, commit))
    paths = [path for path in changed if is_code(path) and not globs.matches(path, may_change)]
    return [
        sentence
        for path, text in (await _texts(store, commit, paths)).items()
        for piece, sentence in signs(path, text)
        if not await store.mentions(base, piece)
    ]


def _inspect(
    edits: list[Edit],
    tests: Mapping[str, str],
    added: Sequence[str],
    superseded: Superseded,
    inputs: CommandInputs,
) -> Iterator[str]:
    python = PythonTests(tests, superseded)
    # Which of a file's tests reads which data cannot be told, so doubt counts for the change.
    intact = {path: text for path, text in tests.items() if not superseded.touches(path)}
    for edit in edits:
        is_script = (edit.old or "").startswith("#!") and not file_roles.is_sample(edit.path)
        if settings.is_read_by_key(edit.path, inputs):
            yield from settings.key_violations(edit, inputs, added)
        elif read := build_files.reader_of(edit.path):
            # A new module's build file has no old test to leave out.
            if edit.old or any(path.startswith(folder_of(edit.path)) for path in tests):
                yield from build_files.violations(edit, read, superseded)
        elif is_test_data(edit.path) and not is_script:
            yield from data_files.violations(edit, intact) if edit.old is not None else ()
        elif edit.path.endswith(".py"):
            yield from python.violations(edit)
        elif not (edit.old and file_roles.is_namesake(edit.path, edit.old)):
            yield from parsed_tests.violations(edit, tests, superseded)


async def _texts(store: Store, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """The text of each path that exists. One git process reads all, as there may be thousands."""
    paths = [path for path in paths if "\n" not in path and not path.startswith(("..", "/"))]
    asked = "".join(f"{commit}:{path}\n" for path in paths).encode(errors="surrogateescape")
    answers = io.BytesIO(await store.git.output("cat-file", "--batch", stdin=asked))
    texts = {}
    for path in paths:
        *_, kind, size = answers.readline().split()
        if size.isdigit():
            content = answers.read(int(size) + 1)[:-1]
            if kind == b"blob":
                text = content.decode("utf-8-sig", errors="backslashreplace")
                texts[path] = text.replace("\r\n", "\n")
    return texts
