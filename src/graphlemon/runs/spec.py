"""All that a run freezes at its start. This is a stored format."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from graphlemon.agents.scripted.script import Script
from graphlemon.factory.backlog.backlog import Backlog
from graphlemon.factory.backtest.records import Backtest, Past
from graphlemon.factory.merging.records import Merge
from graphlemon.factory.task import Task
from graphlemon.graph.models import STARTS_AGENTS, Manifest
from graphlemon.journal import RunRecord, Status
from graphlemon.library import Library
from graphlemon.settings import Settings
from graphlemon.text import printable
from graphlemon.workspace import Identity, Repository
from graphlemon.workspace.fleet_repository import FleetRepository
from graphlemon.workspace.git_rules import GitRules


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def replaced(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Source(_Stored):
    """Where a run's worktrees come from."""

    mirror: Path
    base: str
    author: tuple[str, str]
    committer: tuple[str, str] | None = None
    uncommitted: tuple[str, ...] = ()
    """Commits of ours at the top of the base's history, which are delivered with the work."""


class Submission(_Stored):
    """What a queued run leaves open until it first starts."""

    follows: str | None
    """The branch from whose tip, as it is by then, the run starts."""
    notices: list[str]
    awaited: bool = False
    """For a fleet: that branch was not in the user's repository, so the base is a placeholder."""
    after: str | None = None
    """The run that will deliver that branch, perhaps under another name."""


class Exchange(_Stored):
    """How the machines of a fleet reach a run's repository."""

    url: str
    rules: GitRules = GitRules()
    """Those of the git on the machine that submitted the run."""
    forge: str | None = None
    """The remote that takes the branch of its pull request."""
    upstream: str | None = None
    """The remote that takes the pull request itself, if that one is a fork."""
    signed: bool = False
    """Whether the user's git signs its commits."""


class Spec(_Stored):
    folder: Path
    """The repository's root, or for a run without worktrees the folder that it runs in."""
    settings: Settings
    library: Library
    script: Script | None = None
    source: Source | None = None
    head: str | None = None
    """The folder's commit, if it has one, for a run without worktrees."""
    manifest: Manifest | None = None
    inputs: dict[str, Any] = {}
    task: Task | None = None
    backlog: Backlog | None = None
    merge: Merge | None = None
    backtest: Backtest | None = None
    past: Past | None = None
    submission: Submission | None = None
    exchange: Exchange | None = None
    given_limits: tuple[str, ...] = ()
    """Those of a task's limits that came from flags, and not from a settings file."""
    usual_budget: float | None = None
    """What a later revision inherits, where a pull request's limit has lowered this one's."""

    def frozen(self) -> dict[str, Any]:
        # Settings in full, so that a later release's defaults do not change a run under way.
        settings = self.settings.model_dump(mode="json")
        return self.model_dump(mode="json", exclude_unset=True) | {"settings": settings}

    @property
    def kind(self) -> str:
        kinds = ("task", "backlog", "merge", "backtest")
        return next((kind for kind in kinds if getattr(self, kind)), "graph")

    @property
    def task_or_template(self) -> Task | None:
        """How its work is to land: as the task says, or a backlog says for all of its own."""
        return self.backlog.template if self.backlog and not self.backlog.dry_run else self.task

    def record(self, run_id: str, title: str, status: Status) -> RunRecord:
        """The journal's row for a new run of this spec."""
        return RunRecord(
            id=run_id,
            kind=self.kind,
            title=printable(title),
            created_at=time.time(),
            scripted=self.script is not None,
            has_agents=self.needs_agents,
            status=status,
            repo=str(self.repository.root) if self.source else None,
        )

    @property
    def repository(self) -> Repository:
        exchange, source = self.exchange, self.source
        found = Repository(self.folder)
        if self.past:
            found = Repository(self.past.repository, stands_for=self.folder)
        if exchange:
            found = FleetRepository(self.folder, exchange.url, exchange.signed)
        if source is None:
            return found
        committer = Identity(*source.committer) if source.committer else None
        copied = tuple(self.settings.copied)
        return replace(found, committer=committer, uncommitted=source.uncommitted, copied=copied)

    @property
    def delivers(self) -> bool:
        return self.source is not None and (self.task_or_template is not None or self.may_resolve)

    @property
    def may_resolve(self) -> bool:
        """Whether it may meet a conflict, which calls an agent even in a run that has no other."""
        if self.merge:
            return bool(self.merge.targets)
        return self.manifest is not None and self.manifest.writes_anywhere

    @property
    def needs_agents(self) -> bool:
        if self.backlog and self.backlog.dry_run:
            return self.backlog.contents.plan is None
        if self.backtest:
            return not self.backtest.dry_run
        if self.manifest is None:
            return self.task_or_template is not None
        return any(any(map(node.has, STARTS_AGENTS)) for node in self.manifest.walk())
