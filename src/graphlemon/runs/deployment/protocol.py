"""All that differs between a run on one machine and a run in a fleet."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from graphlemon.graph.models import Manifest
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.protocol import Executor
from graphlemon.journal import Journal, RunRecord
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings
from graphlemon.workspace import Repository
from graphlemon.workspace.git_rules import GitRules


class ReadyRun(NamedTuple):
    stored: Spec
    here: Spec
    """The same spec with this machine's paths. It is never stored."""
    notices: list[str]


class Deployment(Protocol):
    works_in_foreground: bool
    """Whether a new run can start here at once, without being submitted first."""
    lost_after: float
    """The seconds for which a run's owner may be frozen before the run is taken from it."""
    most_agents: int | None
    """What stands for the setting `max_agents` where that is not set, or None for its default."""

    def notifying(self, journal: Journal) -> AbstractAsyncContextManager[None]:
        """Sends notices during a run in the foreground, unless only a service may."""

    def uses_worktrees(self, manifest: Manifest, *, in_repository: bool) -> bool:
        """Whether a graph runs in worktrees, and not in the user's folder."""

    def require_settings(self, spec: Spec) -> None:
        """Refuses settings that cannot be honoured."""

    async def require_sandbox(self, home: Path, spec: Spec) -> None:
        """Refuses a run for the queue that is known to find no sandbox when it starts."""

    async def submit(self, home: Path, record: RunRecord, spec: Spec) -> tuple[Spec, list[str]]:
        """Checks a new run, and puts its commit where the work will be done. Also gives notices."""

    async def enter(self, home: Path, spec: Spec) -> None:
        """Prepares a process that the service or a worker has started for this run alone."""

    async def take_up(self, journal: Journal, run_id: str, spec: Spec) -> ReadyRun:
        """Brings a run's commits here, and decides what its submission left open."""

    async def policy(self, home: Path, spec: Spec) -> tuple[Policy, str | None]:
        """What jobs may touch, and why they have no sandbox if they have none."""

    async def git_rules(self, spec: Spec) -> GitRules:
        """The user's ignore rules and attributes, by which work is committed."""

    async def executor(
        self, journal: Journal, run: RunRecord, spec: Spec, local: Executor, *, unattended: bool
    ) -> Executor:
        """What runs the jobs. `local` would run them on this machine."""

    async def delivered_to(
        self, home: Path, spec: Spec, settings: Settings
    ) -> tuple[Repository, Settings]:
        """The repository that has a run's branch, and `settings` as they apply there."""
