"""Which of a project's tests and checks download something as they run."""

import re

from graphlemon.project.statements import all_of
from graphlemon.project.steps import AGENT, Project, Step

_FETCHERS = (
    r"tox|nox|hatch|pixi|uvx|uv (run|tool|sync|pip)|pip3? install|pipx|pre-commit"
    r"|npx(?! --no-install)|dlx|bunx|deno|npm (ci|install|exec)|cargo|go (test|vet|build|run)"
    r"|mvnw?|gradlew?|sbt|dotnet|cmake"
)
# Each program, with the words of a set-up that has fetched all that it needs.
_PREPARED_BY = {
    "tox": "--notest",
    "uv run": "uv run",
    "cargo": "cargo (fetch|build)",
    "go (test|vet|build)": "go mod download",
}


def fetching_line(project: Project) -> str:
    """One line that runs them all, but none that an agent wrote. Empty if there are none."""
    prepared = [one for one, words in _PREPARED_BY.items() if re.search(words, project.setup)]
    return all_of(
        step.from_root
        for step in project.steps
        if step.role != "setup" and step.source != AGENT and _runs(step, _FETCHERS)
        if not any(_runs(step, one) for one in prepared)
    )


def _runs(step: Step, programs: str) -> bool:
    lines = "\n".join([step.line, *step.calls])
    return bool(re.search(rf"(?<![\w.-])({programs})(?![\w./-])", lines))
