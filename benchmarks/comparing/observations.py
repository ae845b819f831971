"""What graphlemon did with a repository, read from what `graphlemon do --json` prints."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, JsonValue

from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.gate_results import GateResult
from graphlemon.project.steps import Project


class Baseline(BaseModel):
    suite: SuiteRun
    checks: list[CheckRun] = []
    project: Project = Project()
    left_out: dict[str, str] = {}


class Validation(BaseModel):
    gates: dict[str, GateResult] = {}
    """They are empty if the task never reached the Validator."""
    delivered: str | None = None
    """The lint plant's file on the task's branch, if there is a branch."""


class Observation(BaseModel):
    """It is saved apart from its score, so that a corrected label needs no new run."""

    commit: str
    stopped: str = ""
    """Why the first task never reached the Validator."""
    needed_agent: bool = False
    baseline: Baseline | None = None
    test_plant: Validation = Validation()
    lint_plant: Validation = Validation()
    seconds: float = 0


class Node(BaseModel):
    path: str
    output: JsonValue = None


class Printed(BaseModel):
    nodes: list[Node] = []
    branch: str | None = None
    error: str = ""
    failures: list[dict[str, str]] = []
    waiting: list[dict[str, JsonValue]] = []

    @property
    def ending(self) -> str:
        """Why the task was refused, failed or waits."""
        said = [self.error, *(f"{one['path']}: {one['error']}" for one in self.failures)]
        said += [f"{one['path']} waits: {one['reason']}" for one in self.waiting]
        return next(filter(None, said), "")

    @property
    def needed_agent(self) -> bool:
        return any(re.match(r"learning[^/]*/learner", node.path) for node in self.nodes)

    @property
    def baseline(self) -> Baseline | None:
        """The last one, since the commands are measured again once an agent has found them."""
        found = self._outputs("baseline")
        return Baseline.model_validate(found[-1]) if found else None

    @property
    def first_validation(self) -> Validation:
        found = self._outputs("validator")
        return Validation.model_validate(found[0]) if found else Validation()

    def _outputs(self, station: str) -> Sequence[JsonValue]:
        visits = (node for node in self.nodes if node.path.partition("@")[0] == station)
        return [node.output for node in visits if node.output and "/" not in node.path]
