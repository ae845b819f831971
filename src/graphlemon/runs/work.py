"""What a pass does, for each kind of run. Each imports only the parts that it needs."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from graphlemon.engine.results import Result, Stopped
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.errors import Fault
from graphlemon.factory.merging.records import MergeResult
from graphlemon.graph.inputs import bind_inputs
from graphlemon.jobs.delivery import branch_of, deliver
from graphlemon.journal import Failure, Journal
from graphlemon.runs.driver import GoOn, Watcher
from graphlemon.runs.spec import Spec
from graphlemon.workspace import CannotCommit, Export, Identity, Refused, Store, signing


@dataclass(frozen=True)
class Work:
    journal: Journal
    spec: Spec
    watcher: Watcher
    go_on: GoOn

    async def __call__(self, root: Scope) -> Result:
        return await _BY_KIND[self.spec.kind](self, root)

    async def task(self, root: Scope) -> Result:
        from graphlemon.factory.org import run_task
        from graphlemon.runs.corrections import take_lessons

        spec = self.spec
        assert spec.task is not None
        assert spec.source is not None
        await self._require_signing(root)
        author = Identity(*spec.source.author)
        lessons = partial(take_lessons, self.journal, spec.script)
        return await run_task(root, spec.task, spec.settings, spec.repository, author, lessons)

    async def backlog(self, root: Scope) -> Result:
        from graphlemon.runs.backlog.passes import run_backlog

        return await run_backlog(root, self.journal, self.spec, self.watcher.clarify)

    async def backtest(self, root: Scope) -> Result:
        from graphlemon.runs.backtest.passes import run_backtest

        return await run_backtest(root, self.journal, self.spec, self.go_on)

    async def merge(self, root: Scope) -> Result:
        spec = self.spec
        assert spec.merge is not None
        if spec.source is None:
            return Result(MergeResult.before(spec.merge).model_dump(), None)
        from graphlemon.factory.merging.rounds import Rounds
        from graphlemon.factory.merging.running import run_merge

        await self._require_signing(root)
        exchange = spec.exchange.url if spec.exchange else None
        rounds = Rounds(self.journal.memos, exchange, spec.merge.named)
        author = Identity(*spec.source.author)
        return await run_merge(root, spec.merge, rounds, spec.settings, spec.repository, author)

    async def graph(self, root: Scope) -> Result:
        spec, journal = self.spec, root.run.journal
        assert spec.manifest is not None
        await self._require_signing(root)
        if spec.past:
            root = root.but(setup=spec.past.project.setup)
        result = await run_graph(root, spec.manifest, bind_inputs(spec.manifest, spec.inputs))
        if spec.source and spec.delivers and result.commit:
            mirror, record = Store(spec.source.mirror), journal.run
            export = Export(spec.repository, mirror, spec.source.base, journal.secrets)
            try:
                delivered = await deliver(export, result.commit, record.id, branch_of(record.id))
            except CannotCommit as error:
                raise _waiting(root, error, result.failures) from None
            except (Fault, Refused) as error:
                raise Stopped([*result.failures, Failure(":deliver", str(error))]) from None
            record.branch, record.commit = delivered
        return result

    async def _require_signing(self, root: Scope) -> None:
        """A new run has just tried this. Another may have been left for hours, or be elsewhere."""
        spec = self.spec
        try:
            if spec.source and spec.delivers and root.run.journal.run.epoch:
                await signing.rehearse(spec.repository, Store(spec.source.mirror))
        except CannotCommit as error:
            raise _waiting(root, error) from None


_BY_KIND: dict[str, Callable[[Work, Scope], Awaitable[Result]]] = {
    "task": Work.task,
    "backlog": Work.backlog,
    "backtest": Work.backtest,
    "merge": Work.merge,
    "graph": Work.graph,
}


def _waiting(scope: Scope, error: CannotCommit, failures: Sequence[Failure] = ()) -> Stopped:
    why = scope.run.journal.secrets.hide(f"{error}\nThen resume.")
    return Stopped(failures, [Failure(":deliver", why)])
