"""The replay's own test runs. They are outside the factory, and so are a check on it."""

import asyncio
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from graphlemon.errors import BadInput
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import JobFolders
from graphlemon.project import stacks
from graphlemon.project.stacks import Commands
from graphlemon.project.testing.detection import candidates
from graphlemon.project.testing.diagnosis import cannot_run
from graphlemon.project.testing.instrumentation import reporting
from graphlemon.project.testing.results import TestRun, read_results
from graphlemon.settings import Settings
from replaying.trees import Tree, make_repository

_FIX = "Install what the tests need, or give a --setup that does, and check --test."


@dataclass(frozen=True)
class Trials:
    settings: Settings
    scratch: Path

    @property
    def suite(self) -> str:
        return self.settings.test or ""

    def run(self, tree: Tree, *commands: str) -> list[TestRun]:
        with self.checkout(tree) as folder:
            return self.run_in(folder, *commands)

    @contextmanager
    def checkout(self, tree: Tree) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.scratch) as name:
            make_repository(Path(name), tree, "Trial")
            yield Path(name)

    def run_in(self, folder: Path, *commands: str) -> list[TestRun]:
        if self.settings.setup:
            self.set_up(folder, self.settings.setup)
        runs = {line: self._shell(folder, reporting(line)) for line in dict.fromkeys(commands)}
        return [read_results(*runs[line]) for line in commands]

    def set_up(self, folder: Path, setup: str) -> None:
        code, stdout, stderr, _ = self._shell(folder, setup)
        if code:
            why = _one_line(stdout + stderr)
            raise BadInput(f"The set-up `{setup}` failed: {why} Give one that works with --setup.")

    def require_baseline(self, run: TestRun) -> None:
        if cause := cannot_run(self.suite, run):
            raise BadInput(f"The old release's tests cannot run: {_one_line(cause)} {_FIX}")
        if not run.tests:
            raise BadInput(
                f"`{self.suite}` reported no test in the old release. Choose a package whose sdist "
                "holds its tests, and a --test that runs pytest."
            )

    def _shell(self, folder: Path, line: str) -> tuple[int, str, str, list[str]]:
        with TemporaryDirectory(dir=self.scratch) as name:
            reports = Path(name, "reports")
            reports.mkdir()
            # As the gates have it: without the user's home, and whatever looks like a secret.
            policy = Policy(self.scratch, self.settings, sandboxed=False, folder=folder)
            area = JobFolders(self.scratch, scratch=Path(name), temporary=Path(name))
            policy.prepare(area)
            done = subprocess.run(
                ["sh", "-c", line],
                cwd=folder,
                env=policy.environment(area) | {"GRAPHLEMON_REPORTS": str(reports)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
            files = [file for file in sorted(reports.iterdir()) if file.is_file()]
            texts = [file.read_text("utf-8", errors="replace") for file in files]
        return done.returncode, done.stdout, done.stderr, texts


def found_commands(tree: Tree) -> Commands:
    async def read(path: str) -> bytes:
        return tree[path].data

    found = asyncio.run(candidates(stacks.Tree(frozenset(tree), read)))
    return next((one.commands for one in found if one.commands.test), Commands())


def with_commands(settings: Settings, tree: Tree) -> Settings:
    """The settings, with the commands that `do` will find if none is given."""
    if settings.test:
        return settings
    found = found_commands(tree)
    if not found.test:
        raise BadInput("No test command was found in the old release. Give one with --test.")
    setup = found.setup if settings.setup is None else None
    return settings.overridden({"test": found.test, "setup": setup})


def counts(run: TestRun) -> str:
    found = Counter((run.tests or {}).values())
    skipped = f", {found['skipped']} skipped" if found["skipped"] else ""
    return f"{found['failed']} failed, {found['passed']} passed{skipped}"


def _one_line(output: str) -> str:
    lines = [" ".join(line.split()) for line in output.strip().splitlines()] or ["no output"]
    return " … ".join(dict.fromkeys([lines[0][:200], lines[-1][:300]])).rstrip(".") + "."
