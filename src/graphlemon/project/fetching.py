"""Which of a project's tests and checks download something as they run."""

import re

from graphlemon.project.statements import all_of
from graphlemon.project.steps import AGENT, Project

# Each program, with the words of a set-up that has fetched all that it needs.
_FETCHERS = {
    r"tox": r"--notest",
    r"uv run": r"uv run",
    r"cargo": r"cargo (fetch|build)",
    r"go (test|vet|build)": r"go mod download",
    r"uvx|uv (tool|sync|pip)|pip3? install|pipx|nox|hatch|pixi|pre-commit|npx|dlx|bunx": "(?!)",
    r"npm (ci|install|exec)|go run|mvnw?|gradlew?|sbt|dotnet|cmake|deno": "(?!)",
}


def fetching_line(project: Project) -> str:
    """One line that runs them all, but none that an agent wrote. Empty if there are none."""
    programs = [one for one, done in _FETCHERS.items() if not re.search(done, project.setup)]
    fetches = re.compile(rf"(?<![\w.-])({'|'.join(programs)})(?![\w./-])")
    return all_of(
        step.from_root
        for step in project.steps
        if step.role != "setup" and step.source != AGENT
        if any(map(fetches.search, [step.line, *step.calls]))
    )
