"""A backtest under way, as the nodes of its Work Graph see it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from graphlemon.engine.scope import Scope
from graphlemon.factory.backtest.records import Backtest, SideName
from graphlemon.factory.history import History
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.task import Task
from graphlemon.journal import Journal
from graphlemon.runs.backtest.budget import SharedBudget
from graphlemon.runs.driver import GoOn
from graphlemon.runs.executor_setup import wired
from graphlemon.runs.spec import Source, Spec
from graphlemon.workspace import Identity, Store


@dataclass(frozen=True, kw_only=True)
class BacktestScope(Scope):
    journal: Journal
    """The home's, in which the sides' runs are made and read."""
    spec: Spec
    """Its source is a store of its own, with the history up to the present. No agent sees it."""
    functions: Mapping[str, Callable[..., object]]
    go_on: GoOn
    budget: SharedBudget
    turns: asyncio.Semaphore
    """A side holds this while it works or is judged."""
    crashes: Counter[SideName] = field(default_factory=Counter)
    """For each side, how many of the runs that this pass began have crashed in a row."""

    @property
    def backtest(self) -> Backtest:
        assert self.spec.backtest is not None
        return self.spec.backtest

    @property
    def source(self) -> Source:
        assert self.spec.source is not None
        return self.spec.source

    def function(self, target: str) -> Callable[..., object]:
        return self.functions[target]

    @asynccontextmanager
    async def in_past(self, spec: Spec) -> AsyncIterator[TaskScope]:
        """A place for the gates' commands, confined as a side's are, but journalled here."""
        assert spec.source is not None
        assert spec.past is not None
        mirror = Store(spec.source.mirror)
        async with wired(self.journal.home, self.run.id, spec) as wiring:
            run = replace(self.run, executor=wiring.executor, base=spec.source.base, by_user={})
            here = Scope(run, self.library, self.path, lineage=self.lineage, priority=self.priority)
            yield TaskScope(
                **vars(here.but(store=str(mirror.path), commit=spec.source.base)),
                task=Task(text="", stations={}, branch="", project=spec.past.project),
                settings=spec.settings,
                repository=spec.repository,
                author=Identity(*spec.source.author),
                mirror=mirror,
                sealed=await mirror.sealed(self.run.id),
                start=spec.source.base,
                functions={},
                history=History(),
                visit_path=self.path,
            )
