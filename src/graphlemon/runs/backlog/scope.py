"""A backlog under way, as the nodes of its tasks see it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from graphlemon.engine.scope import Scope
from graphlemon.factory.backlog.backlog import Backlog
from graphlemon.factory.backlog.plan import BacklogPlan
from graphlemon.journal import Journal
from graphlemon.runs.spec import Source, Spec
from graphlemon.workspace import Store


@dataclass(frozen=True, kw_only=True)
class BacklogScope(Scope):
    journal: Journal
    """The home's, in which the tasks' runs are made and read."""
    spec: Spec
    """With this machine's paths."""
    plan: BacklogPlan
    functions: Mapping[str, Callable[..., object]]
    awaited: dict[str, str] = field(default_factory=dict)
    """For each node that this pass has left waiting for a run, that run's id."""
    queueing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps the tasks in their order, which decides what a short night leaves undone."""

    @property
    def backlog(self) -> Backlog:
        assert self.spec.backlog is not None
        return self.spec.backlog

    @property
    def source(self) -> Source:
        assert self.spec.source is not None
        return self.spec.source

    @property
    def mirror(self) -> Store:
        return Store(self.source.mirror)

    def function(self, target: str) -> Callable[..., object]:
        return self.functions[target]
