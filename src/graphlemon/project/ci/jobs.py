"""A repository's CI as plain jobs, whichever service runs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from graphlemon.project.steps import NotRun

OTHER_REPOSITORY = "it needs another repository"
OTHER_JOB = "it needs what another job built"
"""After a step with either problem, a job no longer works on the project as it is."""


@dataclass(frozen=True)
class CiStep:
    """A shell script, with every expression of the CI service filled in."""

    script: str
    name: str = ""
    folder: str = ""
    """Its working folder, from the repository's root, with no `./` and no last slash."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The variables of this step alone."""
    problem: str = ""
    """Why it cannot be run here, as in "it needs a secret". `script` then only names it."""


@dataclass(frozen=True)
class Container:
    """A service that runs beside a job."""

    name: str
    """The host name by which a job in a container reaches it."""
    image: str
    env: Mapping[str, str] = field(default_factory=dict)
    ports: tuple[str, ...] = ()
    """As Docker takes them, such as "5433:5432"."""


@dataclass(frozen=True)
class CiJob:
    """A job that must pass before a change is merged, in one variant that suits this machine."""

    source: str
    """Its file and name, as in ".github/workflows/ci.yml: test"."""
    steps: tuple[CiStep, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """The variables of all its steps, without those whose values only CI has."""
    secret_variables: tuple[str, ...] = ()
    """The names of those."""
    containers: tuple[Container, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    """The tools that it sets up, as in {"python": "3.12", "pnpm": "9"}. A version may be empty."""
    title: str = field(default="", compare=False)
    """The name that its file gives it for people, if any. Its expressions are not filled in."""


@dataclass(frozen=True)
class Ci:
    jobs: tuple[CiJob, ...] = ()
    not_run: tuple[NotRun, ...] = ()
    """Whole jobs and variants that also must pass, and that this machine cannot run."""
