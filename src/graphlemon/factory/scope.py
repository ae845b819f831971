"""A task under way, as its stations, checks and gates see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from graphlemon.engine.scope import Scope
from graphlemon.factory.artifacts import Benchmark, Prd, Sparse
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.history import History
from graphlemon.factory.outputs import (
    Coded,
    Commands,
    Learnt,
    Measured,
    Merged,
    Planned,
    Scaffolded,
    Validated,
)
from graphlemon.factory.red_jobs import RedCi, Reproduced, briefing
from graphlemon.factory.task import Task, function_named, with_answers
from graphlemon.journal import NodeRecord
from graphlemon.project.commit_rules import CommitRules
from graphlemon.project.learning.commit_rules import commit_rules_at
from graphlemon.project.steps import AGENT, Project, Step
from graphlemon.settings import Settings
from graphlemon.workspace import Export, Identity, Repository, Store

_MOST_OLD_FAILURES = 30


class RepositoryFacts(Sparse):
    """What every agent is told of the repository."""

    base: str
    setup_command: str
    test_command: str
    quick_test_command: str = ""
    stack: str = ""
    lint_commands: list[str]
    tests_failing_already: list[str]
    tests_skipped_here: list[str] = []
    lint_commands_failing_already: list[str] = []
    risky_paths: list[str]
    recent_commit_subjects: list[str]


@dataclass(frozen=True, kw_only=True)
class TaskScope(Scope):
    """A place in a task's run. The engine hands it down to the factory's checks and gates."""

    task: Task
    settings: Settings
    repository: Repository
    author: Identity
    mirror: Store
    """The Coder's store, which never holds the Benchmark."""
    sealed: Store
    """The store that holds all of the mirror, and the Benchmark."""
    start: str
    functions: Mapping[str, Callable[..., object]]
    history: History
    round: int = 1
    visit_path: str = ""
    mended: str = ""
    """The Coder's commit with the reviewer's mends, while the Validator judges that."""

    @property
    def origin(self) -> str:
        """The user's commit that the work stands on. The merge queue moves it."""
        return merged.onto if (merged := self.history.latest(Merged)) else self.start

    @property
    def first_parent(self) -> str | None:
        """The parent of the first commit that is delivered."""
        return None if self.task.unborn else self.origin

    @property
    def base(self) -> str:
        """The commit that the change is measured against: the origin, with any scaffold."""
        made = self.history.latest(Merged) or self.history.latest(Scaffolded)
        return made.base if made else self.start

    @property
    def code(self) -> str:
        """The Coder's last commit, with any mends, or its merge onto a newer origin."""
        made = [self.base]
        for _, one in self.history.visits:
            if isinstance(one, Coded | Merged):
                made.append(one.commit)
            elif isinstance(one, Validated) and one.code:
                made.append(one.code)
        return self.mended or made[-1]

    @property
    def project(self) -> Project:
        """The repository's commands, each with the place where it was learnt."""
        last = self.history.since(Learnt, Scaffolded).latest(Measured)
        # The checks that a short baseline left out may work with an agent's set-up.
        return (last and last.verdict != "short" and last.project) or self.whole_project

    @property
    def whole_project(self) -> Project:
        """As `project`, with the checks that the baseline has left out."""
        learnt = self.history.latest(Learnt)
        project = learnt.project if learnt else self.task.project or Project.of(self.settings)
        scaffolded = self.history.latest(Scaffolded)
        return with_scaffold(project, scaffolded.commands) if scaffolded else project

    @property
    def commands(self) -> Commands:
        return Commands(setup=self.project.setup, test=self.project.test)

    @property
    def checks(self) -> list[str]:
        return self.project.lines("check")

    @property
    def baseline(self) -> SuiteRun:
        """What the test command gave at the base."""
        return self.history.last(Measured).suite

    @property
    def plan(self) -> Planned:
        return self.history.last(Planned)

    @property
    def prd(self) -> Prd:
        assert self.plan.prd is not None
        return self.plan.prd

    @property
    def benchmark(self) -> Benchmark | None:
        return self.plan.benchmark

    @property
    def words(self) -> str:
        """The task, and all that its author has said since."""
        return with_answers(self.task.words, self.history.notes)

    @property
    def text(self) -> str:
        """The task as agents are given it. Unlike `words`, no later revision inherits this."""
        red = self.red_ci
        return f"{self.words}\n\n{briefing(red, self.red_jobs)}" if red else self.words

    @property
    def red_ci(self) -> RedCi | None:
        return self.task.revises.red_ci if self.task.revises else None

    @property
    def red_jobs(self) -> list[Reproduced]:
        return [job for learnt in self.history.all(Learnt) for job in learnt.red_jobs]

    @property
    def repository_facts(self) -> RepositoryFacts:
        facts = RepositoryFacts(
            base=self.base,
            setup_command=self.project.setup_of_tests,
            test_command=self.commands.test,
            lint_commands=self.checks,
            tests_failing_already=self.baseline.having("failed")[:_MOST_OLD_FAILURES],
            risky_paths=self.settings.risky_paths,
            recent_commit_subjects=self.history.last(Measured).recent_commits,
        )
        if scaffolded := self.history.latest(Scaffolded):
            facts = facts.model_copy(update={"stack": scaffolded.stack})
        if quick := self.project.test_of_changes(self.base):
            facts = facts.model_copy(update={"quick_test_command": quick})
        if skipped := self.baseline.having("skipped")[:_MOST_OLD_FAILURES]:
            facts = facts.model_copy(update={"tests_skipped_here": skipped})
        measured = self.history.last(Measured)
        lines = (line for line in self.checks if line not in measured.left_out)
        if failing := [line for line, run in zip(lines, measured.checks, strict=False) if run.code]:
            facts = facts.model_copy(update={"lint_commands_failing_already": failing})
        return facts

    def function(self, target: str) -> Callable[..., object]:
        return self.functions.get(function_named(target) or "") or super().function(target)

    def in_mirror(self, commit: str) -> Self:
        return self.in_store(self.mirror, commit)

    def in_sealed(self, commit: str) -> Self:
        return self.in_store(self.sealed, commit)

    def in_store(self, store: Store, commit: str) -> Self:
        """Commands there are confined, since all of a station's run agents' code."""
        rights, setup = replace(self.rights, confined=True), self.commands.setup
        return replace(self, store=str(store.path), commit=commit, rights=rights, setup=setup)

    def without_benchmark(self, child: str = "apart") -> Self:
        """The Coder's commit in the Coder's store: only what is printed there may be shown to it.

        Beside the Benchmark, its code could print that in a form that no redaction knows. But no
        verdict comes from here, since its shell can write this store's caches.
        """
        return self.child(child).in_mirror(self.code)

    def rows(self, kind: str | None = None) -> list[NodeRecord]:
        """The run's rows that no redo has superseded."""
        rows = self.run.journal.rows()
        return [row for row in rows if not row.superseded and kind in (None, row.kind)]

    async def commit_rules(self) -> CommitRules:
        return await commit_rules_at(self.mirror, self.origin, self.settings.commit_messages)

    def export_of(self, store: Store) -> Export:
        return Export(self.repository, store, self.origin, self.run.journal.secrets)

    def hide(self, text: str) -> str:
        """Takes the run's secrets out of text that a person will read."""
        return self.run.journal.secrets.hide(text)

    def pin(self, name: str) -> str:
        return f"{self.run.id}/{self.path}/{name}"

    async def overlay(
        self, store: Store, onto: str, source: str, paths: list[str], message: str, name: str
    ) -> str:
        """A commit on `onto` with these paths as they are in `source`, pinned here as `name`."""
        return await store.overlay(
            onto, source, paths, message=message, author=self.author, pin=self.pin(name)
        )


def with_scaffold(project: Project, commands: Commands) -> Project:
    if commands.setup != project.setup_of_tests:
        setup = [Step(role="setup", line=commands.setup, source=AGENT)] * bool(commands.setup)
        project = project.with_setup_of_tests(setup)
    if commands.test != project.test:
        tests = [Step(role="test", line=commands.test, source=AGENT)] * bool(commands.test)
        project = project.replacing("test", tests)
    return project
