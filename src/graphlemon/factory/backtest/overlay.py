"""Somebody's work with a real commit's tests in place of its own, and the parent's settings."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from graphlemon.factory.backtest.changes import Changed, counted_files, inline_tests_apart
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard import build_files, settings
from graphlemon.project.guard.command_inputs import inputs_of
from graphlemon.project.guard.edits import Edit
from graphlemon.project.guard.file_roles import language_of, name_of
from graphlemon.workspace import Store, trees

_LISTED_BY_BUILDS = ("c", "cpp", "rust")


@dataclass(frozen=True)
class RealTests:
    """The tests of `commit`, to be laid over work in the scope's sealed store.

    Nothing else of the commit comes into that store, so the work cannot read its solution.
    """

    scope: TaskScope
    """Its base is the commit's parent."""
    source: Store
    commit: str

    async def over(self, work: str) -> str:
        """The work with the commit's tests, and none of its own, which could clash with them."""
        store, parent = self.scope.sealed, self.scope.base
        theirs = await counted_files(self.source, parent, self.commit)
        own = await counted_files(store, parent, work)
        kept = await self._listed_in_builds(work, own)
        paths = {one.path for one in own if one.is_test} - kept
        edits = [one for one in await trees.edits(store.git, work, parent) if one.path in paths]
        tests = {one.path for one in theirs if one.is_test}
        for edit in await trees.edits(self.source.git, parent, self.commit):
            if edit.path in tests:
                if edit.new.mode not in (trees.ABSENT, trees.GITLINK):
                    [content] = await self.source.git.read_blobs([edit.new.object_id])
                    await store.git.write_blob(content)
                edits.append(edit)
        inline = {one.path for one in (*theirs, *own) if one.test_lines and not one.is_test}
        for path, entry in (
            await trees.entries(store.git, work, *inline) if inline else {}
        ).items():
            blob = await store.git.write_blob((await self._with_inline_tests(work, path)).encode())
            edits.append(trees.Edit(path, entry, entry._replace(object_id=blob)))
        return await store.edited(
            await with_old_settings(self.scope, work),
            edits,
            message="Lay the tests over the work",
            author=self.scope.author,
            pin=self.scope.pin(f":tests/{work}"),
        )

    async def _with_inline_tests(self, work: str, path: str) -> str:
        """Those of a file that the commit adds are left out: a side need not have that file."""
        text = await self.scope.sealed.read_text(work, path)
        is_old = await self.scope.sealed.read(self.scope.base, path) is not None
        _, wanted = inline_tests_apart(await self.source.read_text(self.commit, path) * is_old)
        code, own = inline_tests_apart(text)
        return text if own == wanted else f"{code}\n{wanted}"

    async def _listed_in_builds(self, work: str, own: list[Changed]) -> set[str]:
        """The work's new tests that its build files name. Nothing would build without them."""
        store, named = self.scope.sealed, set[str]()
        for one in own:
            is_build = build_files.reader_of(one.path) or re.search(
                r"(akefile|\.mk|Cargo\.toml)$", name_of(one.path)
            )
            if is_build and not one.is_test:
                named.update(re.findall(r"[\w-]+", await store.read_text(work, one.path)))
        return {
            path
            for path in await store.added(self.scope.base, work)
            if language_of(path) in _LISTED_BY_BUILDS and PurePosixPath(path).stem in named
        }


async def with_old_settings(scope: TaskScope, work: str) -> str:
    """The work, less its changes to the files that say what the tests and checks do."""
    store, parent = scope.sealed, scope.base
    read_parent = partial(store.read_text, parent)
    inputs = await inputs_of([scope.commands.test, *scope.checks], read_parent)
    changes, undone = await store.changes(parent, work), []
    added = [one.path for one in changes if one.status == "A"]
    for path in (one.path for one in changes):
        if settings.file_violation(path, "added" if path in added else "changed", inputs):
            undone.append(path)
        elif settings.is_read_by_key(path, inputs):
            edit = Edit(path, await read_parent(path), await store.read_text(work, path))
            undone += [path] * any(settings.key_violations(edit, inputs, added))
    if not undone:
        return work
    return await scope.overlay(store, work, parent, undone, "Undo settings", f":settings/{work}")
