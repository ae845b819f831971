"""What a backtest freezes at its start, and what it finds. These are stored formats."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue

from graphlemon.factory.concerns import Readiness
from graphlemon.graph.models import Manifest
from graphlemon.project.steps import Project
from graphlemon.settings import Service, Settings

SideName = Literal["factory", "plain", "compared"]
Verdict = Literal["solved", "wording", "wrong"]
"""With "wording", all that failed asks for words that the task never gave."""


class Side(BaseModel, frozen=True, extra="forbid"):
    """One way of doing a task. Each has the same sandbox, commands and budget."""

    name: SideName
    label: str
    """What people are shown, such as "Plain agent" or the name of a compared file."""
    budget: float
    """The dollars that it may spend on one case. The run's own budget is for all."""
    changes: dict[str, JsonValue] = {}
    """The settings in which a compared file differs from the backtest's own."""
    file: Path | None = None
    """That file, in which a mistyped model can be corrected."""


class Backtest(BaseModel, frozen=True, extra="forbid"):
    cases: int
    """How many are wanted."""
    commits: int
    """How many of the latest commits may be looked at."""
    dry_run: bool = False
    sides: list[Side] = []
    stations: dict[str, Manifest] = {}

    def side(self, name: SideName) -> Side:
        return next(one for one in self.sides if one.name == name)


class Past(BaseModel, frozen=True, extra="forbid"):
    """Marks a run that works at an old commit, and from which all that came later is kept."""

    backtest: str
    """The id of the backtest's run."""
    repository: Path
    """A repository of ours whose history ends at that commit. It takes what the run delivers."""
    project: Project
    """The commands, which are the same for each side and for the judge."""


class Change(BaseModel, frozen=True, extra="forbid"):
    """What a commit or a side did, against the case's parent."""

    code_lines: int = 0
    """Those added and removed outside tests."""
    test_lines: int = 0
    diff: str = ""
    """It is cut, with a last line that says so, if it is very long."""


class Wording(BaseModel, frozen=True, extra="forbid"):
    """How a case is put to the sides."""

    text: str
    """The whole task."""
    source: str
    """Where its words come from, as in "issue 12" or "the commit's message"."""
    names: list[str] = []
    """The new public names that the real tests need. The text ends with them."""


class Case(BaseModel, frozen=True, extra="forbid"):
    """A past commit whose own tests fail at its parent, and pass with it."""

    commit: str
    parent: str
    subject: str
    date: str
    """The day of the commit, as in 2025-03-14."""
    task: Wording
    test_files: list[str]
    """The commit's tests with their helpers and data, which are laid over each side's work."""
    tests: list[str]
    """The ids of those that fail at the parent and pass at the commit."""
    project: Project
    services: list[Service] | None = None
    ci_env: dict[str, str] | None = None
    real: Change
    trial: str = ""
    """The path of the node that tried it. Its output names all the tests that must pass."""

    def with_environment(self, settings: Settings) -> Settings:
        """Those settings, with the services and variables that the case was tried with."""
        return settings.model_copy(update={"services": self.services, "ci_env": self.ci_env})


class PassedOver(BaseModel, frozen=True, extra="forbid"):
    commit: str
    subject: str
    kind: str
    """A few words that are the same for all commits with such a reason, so they can be counted."""
    reason: str
    """A sentence about this commit."""


class Selection(BaseModel, frozen=True, extra="forbid"):
    cases: list[Case] = []
    """The oldest comes first."""
    passed_over: list[PassedOver] = []


class Judgement(BaseModel, frozen=True, extra="forbid"):
    verdict: Verdict
    problems: list[str] = []
    """What fails, a sentence each."""
    change: Change = Change()


class Attempt(BaseModel, frozen=True, extra="forbid"):
    """What one side made of one case."""

    commit: str
    side: SideName
    run: str
    """The id of its own run."""
    called_done: bool
    """Whether the side said that the task was done: with a branch, or as "nothing to do"."""
    readiness: Readiness | None = None
    """The plain agent gives none."""
    said: str = ""
    """Its own account, or why it stopped."""
    judgement: Judgement | None = None
    """None if it stopped with nothing delivered, which is not solved."""
    dollars: float
    seconds: float
    agent_calls: int


class BacktestResult(Selection, frozen=True, extra="ignore"):
    """A run's `result` is this, with the `table` that follows from it.

    A case counts in the table only once every side has an attempt at it.
    """

    sides: dict[SideName, str] = {}
    """Each one's label. A dry run has none."""
    attempts: list[Attempt] = []
    scripted: bool = False
