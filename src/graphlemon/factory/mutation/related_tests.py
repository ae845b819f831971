"""Which of the suite's tests bear on a changed file, and the lines that run only those."""

from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from graphlemon.factory.commands.reruns import only
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard.file_roles import folder_of, is_test_code, name_of
from graphlemon.project.testing.ids import apart
from graphlemon.project.testing.ids_in_files import defined, ids_in
from graphlemon.project.testing.results import TestRun
from graphlemon.workspace.git import terminated

_MOST_FILES = 20
_MOST_COMMANDS = 4
_NAMED_BY_FOLDER = ("__init__", "__main__", "index", "mod", "lib", "main")


class RelatedTests:
    def __init__(self, scope: TaskScope, suite: TestRun) -> None:
        assert scope.commit is not None
        self._scope, self._commit, self._suite = scope, scope.commit, suite
        self._passed = dict.fromkeys(suite.having("passed"))
        self._in_file: dict[str, list[str]] = {}

    async def changed(self) -> list[str]:
        """The tests that are new, and then those in changed test files."""
        old = self._scope.baseline.tests or {}
        changes = await self._scope.sealed.changes(self._scope.base, self._commit)
        files = [one.path for one in changes if one.status != "D" and is_test_code(one.path)]
        new = [name for name in self._passed if old.get(name) != "passed"]
        return list(dict.fromkeys(new + await self._in_files(files)))

    async def near(self, path: str, source: bytes, lines: Collection[int]) -> list[str]:
        """The file's own tests, and then those of the test files that have most to do with it."""
        file, store = PurePosixPath(path), self._scope.sealed
        stem = file.name.lstrip(".").partition(".")[0]
        module = (file.parent.name or stem) if stem in _NAMED_BY_FOLDER else stem
        known, changed, latest = set[str](), set[str](), list[str]()
        for number, line in enumerate(source.decode(errors="replace").split("\n"), 1):
            if names := defined(line[:300]):
                known.update(latest := names)
            changed.update(latest if number in lines else ())
        scores: Counter[str] = Counter()
        for weight, words in ((4, changed), (2, {module, file.name}), (1, known)):
            if wanted := terminated(sorted(x for x in words if x and not x.startswith("__")), "\n"):
                search = ("grep", "-lzwIF", "-f", "-", self._commit, "--")
                for record in await store.git.records(*search, stdin=wanted, ok=(0, 1)):
                    scores[record.removeprefix(f"{self._commit}:")] += weight
        for other in await store.files(self._commit):
            scores[other] += 8 * (module.strip("_").lower() in name_of(other).lower())
            scores[other] += path.endswith(".go") and folder_of(other) == folder_of(path)
        files = [one for one, score in scores.most_common() if score and is_test_code(one)]
        own = [name for name in self._suite.matching(path) if name in self._passed]
        inline = [path] if path.endswith(".rs") else []
        return list(dict.fromkeys(own + await self._in_files(inline + files[:_MOST_FILES])))

    async def _in_files(self, files: Iterable[str]) -> list[str]:
        found = []
        for path in files:
            if path not in self._in_file:
                named = [name for name in self._suite.matching(path) if name in self._passed]
                self._in_file[path] = named or await self._named_in(path)
            found += self._in_file[path]
        return found

    async def _named_in(self, path: str) -> list[str]:
        text = await self._scope.sealed.read_text(self._commit, path)
        return ids_in(path, text, self._passed, whole_groups=True)

    def commands(self, tests: list[str]) -> list[str]:
        """Lines that run the first few hundred of these, but for any that cannot run alone."""
        runners = {name: self._suite.runner_of(name) for name in self._passed}
        # One name stands for all tests of a file, and a doctest can be chosen in no other way.
        files = {name: name.partition("::")[0] for name in tests if runners[name] == "pytest"}
        run = TestRun(code=0, runners=runners | dict.fromkeys(files.values(), "pytest"))
        # A runner that is given none of its tests would run them all.
        samples = {(apart(name)[0], runner): name for name, runner in runners.items() if runner}

        def line(names: list[str]) -> str | None:
            return only(self._scope, self._scope.commands.test, names, run)

        def lines(names: list[str]) -> list[str]:
            folders, chosen = {apart(x)[0] for x in names}, {run.runners[x] for x in names}
            others = [
                name
                for (folder, runner), name in samples.items()
                if runner not in chosen and (folder in folders or "" in folders) and line([name])
            ]
            if whole := line(names + others):
                return [whole]
            half = len(names) // 2
            return lines(names[:half]) + lines(names[half:]) if half else []

        wanted = dict.fromkeys(files[x] if x in files and line([files[x]]) else x for x in tests)
        return lines([name for name in wanted if line([name])])[:_MOST_COMMANDS]
