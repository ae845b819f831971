"""A task under way. All that changes in it is read from the stations' journalled outputs."""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from graphlemon.engine.scope import Scope
from graphlemon.factory.artifacts import Benchmark, Prd
from graphlemon.factory.command_runs import CheckRun, SuiteRun
from graphlemon.factory.task import Task
from graphlemon.graph.data import Json
from graphlemon.settings import Settings
from graphlemon.workspace import Identity, Repository, Store

# No expression can spell this name, so only the factory's own functions find it.
_NAME = ":case"
_MOST_OLD_FAILURES = 30


@dataclass
class Case:
    task: Task
    settings: Settings
    repository: Repository
    author: Identity
    mirror: Store
    sealed: Store
    start: str
    round: int = 1
    visiting: str = ""
    """The path of the visit that is under way."""
    history: list[tuple[str, int, Json]] = field(default_factory=list)
    """Each visit so far: the station, the round and the output."""

    def outputs(self, station: str) -> list[Json]:
        return [output for name, _, output in self.history if name == station]

    def latest(self, station: str) -> Json:
        return next(reversed(self.outputs(station)), None)

    def in_round(self, station: str, number: int) -> Json:
        found = [output for name, at, output in self.history if (name, at) == (station, number)]
        return found[-1] if found else None

    def _last(self, key: str, *stations: str) -> str | None:
        found = [output[key] for name, _, output in self.history if name in stations]
        return found[-1] if found else None

    def rounds_at(self, *stations: str) -> list[int]:
        return sorted({at for name, at, _ in self.history if name in stations})

    def since(self, *stations: str) -> list[Json]:
        """The outputs that came after the last visit to any of these."""
        later = takewhile(lambda visit: visit[0] not in stations, reversed(self.history))
        return [output for _, _, output in later][::-1]

    @property
    def unheeded(self) -> list[str]:
        """What the author has said since the Planner last worked."""
        return [note for output in self.since("planner") for note in output.get("said", ())]

    @property
    def origin(self) -> str:
        """The user's commit that the work stands on. The merge queue moves it."""
        return self._last("onto", "merge") or self.start

    @property
    def parent(self) -> str | None:
        return None if self.task.unborn else self.origin

    @property
    def base(self) -> str:
        """What the change is measured against: the origin, with any scaffold."""
        return self._last("base", "scaffold", "merge") or self.start

    @property
    def commands(self) -> dict[str, str]:
        """The set-up and the test command. Either may be empty."""
        given = {"setup": self.settings.setup or "", "test": self.settings.test or ""}
        return self.latest("scaffold")["commands"] if self.latest("scaffold") else given

    @property
    def baseline(self) -> SuiteRun:
        return SuiteRun.model_validate(self.latest("baseline")["suite"])

    @property
    def baseline_checks(self) -> list[CheckRun]:
        return [CheckRun.model_validate(one) for one in self.latest("baseline")["checks"]]

    @property
    def plan(self) -> Json:
        return self.latest("planner")

    @property
    def prd(self) -> Prd:
        return Prd.model_validate(self.plan["prd"])

    @property
    def benchmark(self) -> Benchmark | None:
        return Benchmark.model_validate(self.plan["benchmark"]) if self.plan["benchmark"] else None

    @property
    def code(self) -> str:
        """The Coder's last commit, or its merge onto a newer origin."""
        return self._last("commit", "coder", "merge") or self.base

    @property
    def words(self) -> str:
        """The task, and all that its author has said since."""
        said = [note for _, _, output in self.history for note in output.get("said", ())]
        return with_answers(self.task.words, said)

    @property
    def facts(self) -> Json:
        """What every agent should know about the repository."""
        tests = self.baseline.tests or {}
        failing = [name for name, status in tests.items() if status == "failed"]
        skipped = [name for name, status in tests.items() if status == "skipped"]
        return {
            "base": self.base,
            "setup_command": self.commands["setup"],
            "test_command": self.commands["test"],
            **({"stack": self.latest("scaffold")["stack"]} if self.latest("scaffold") else {}),
            "lint_commands": self.settings.checks,
            "tests_failing_already": failing[:_MOST_OLD_FAILURES],
            **({"tests_skipped_here": skipped[:_MOST_OLD_FAILURES]} if skipped else {}),
            "risky_paths": self.settings.risky_paths,
            "recent_commit_subjects": self.latest("baseline")["recent_commits"],
        }

    def within(self, scope: Scope, store: Store, commit: str) -> Scope:
        """A scope for a station's graph, all of whose commands run agents' code."""
        rights = replace(scope.rights, confined=True)
        scope = replace(scope, store=str(store.path), commit=commit, rights=rights)
        return scope.set_up_by(self.commands["setup"]).seeing(**{_NAME: self})


def case_of(scope: Scope) -> Case:
    case: Case = scope.names[_NAME]
    return case


def with_answers(task: str, said: list[str]) -> str:
    return "\n\n".join([task, *(f"The task's author added:\n{note}" for note in said)])
