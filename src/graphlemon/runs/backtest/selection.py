"""Finding a backtest's cases among the repository's latest commits."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import BaseModel

from graphlemon.engine.parallel import run_children
from graphlemon.engine.results import NodeFailed, Result, require_all
from graphlemon.engine.steps import step
from graphlemon.errors import Fault, GraphlemonError
from graphlemon.factory.backtest import candidates, trial
from graphlemon.factory.backtest.candidates import Candidate, Reason
from graphlemon.factory.backtest.changes import Changed, change_of, counted_files, holding_tests
from graphlemon.factory.backtest.overlay import RealTests
from graphlemon.factory.backtest.records import Case, PassedOver, Past, Selection
from graphlemon.factory.backtest.verdicts import Standard
from graphlemon.factory.backtest.wording import wording_of
from graphlemon.factory.commands.running import run_check
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.jobs.caches import SharedCache
from graphlemon.journal import NodeRecord
from graphlemon.retention.private_repositories import root_of
from graphlemon.runs import found_commands
from graphlemon.runs.backtest.past import later_copy
from graphlemon.runs.backtest.scope import BacktestScope
from graphlemon.runs.spec import Source, Spec
from graphlemon.settings import Settings
from graphlemon.text import brief, printable
from graphlemon.workspace import Store, disk

_AT_ONCE = 3
_SHORT_ID = 10


class Tried(BaseModel, frozen=True):
    """The output of a commit's node. The judge reads it back, as a case is too small for it."""

    case: Case | None = None
    standard: Standard | None = None
    reason: Reason | None = None


async def select(scope: BacktestScope) -> Selection:
    store, wanted = Store(scope.source.mirror), scope.backtest
    latest = await candidates.latest(store, scope.source.base, wanted.commits)
    search = _Search(scope, store, iter(latest))
    # Each child stands for one missing case, so no commit is tried unless it is needed. Which
    # ones are looked at then does not depend on which trial ends first.
    children = range(min(wanted.cases, len(latest)))
    require_all(await run_children(search.next_case, children, _AT_ONCE))
    ends = [(one, search.ends[one.commit]) for one in latest if one.commit in search.ends]
    return Selection(
        cases=[end for _, end in reversed(ends) if isinstance(end, Case)],
        passed_over=[
            PassedOver(
                commit=one.commit,
                subject=printable(one.subject),
                kind=end.kind,
                reason=printable(scope.run.journal.secrets.hide(end.sentence)),
            )
            for one, end in ends
            if isinstance(end, Reason)
        ],
    )


def spec_for_commands(scope: BacktestScope, settings: Settings, source: Source, past: Past) -> Spec:
    """It has no task, so nothing that is wired from it asks for an agent."""
    own = scope.spec
    return Spec(folder=own.folder, settings=settings, library=own.library, source=source, past=past)


@dataclass
class _Search:
    scope: BacktestScope
    store: Store
    remaining: Iterator[Candidate]
    ends: dict[str, Case | Reason] = field(default_factory=dict)
    free: list[int] = field(default_factory=lambda: [*range(_AT_ONCE)])
    """Each number has a worktree, since trials that took turns in one would each set it up anew."""

    async def next_case(self, _: int) -> Result:
        self.free.remove(number := min(self.free))
        for one in self.remaining:
            end = self.ends[one.commit] = await self._looked_at(one, number)
            if isinstance(end, Case):
                break
        self.free.append(number)
        return Result(None, None)

    async def _looked_at(self, one: Candidate, number: int) -> Case | Reason:
        store, place = self.store, self.scope.child(one.commit[:_SHORT_ID])
        if not one.parent:
            return candidates.why_no_parent(store, one.commit)
        try:
            if not await self._may_change_tests(one):
                return candidates.NO_TEST
            await self._take(one)
        except GraphlemonError as error:
            return Reason("missing from this clone", str(error))
        files = await counted_files(store, one.parent, one.commit)
        if reason := candidates.why_not_by_size(files) or await candidates.why_not_by_content(
            store, one, files
        ):
            return reason

        async def work(_: NodeRecord) -> Result:
            sealed = await store.sealed(f"{place.run.id}/{number}")
            tried = await self._tried(place, one, files, sealed)
            # Each parent fills a package cache of its own, and nothing reads this one again.
            await disk.in_thread(SharedCache(store.home, store, one.parent).delete)
            told = f"passed over: {tried.kind}" if isinstance(tried, Reason) else "a case"
            place.run.journal.note("commit_tried", place.path, move=told)
            whole = Tried(reason=tried) if isinstance(tried, Reason) else tried
            return Result(whole.model_dump(mode="json"), place.commit)

        try:
            tried = Tried.model_validate((await step(place, "graph", one.commit, work)).output)
        except NodeFailed as stop:
            return Reason("could not be tried", brief(stop.failures[0].error, 8))
        end = tried.case or tried.reason
        assert end is not None
        return end

    async def _may_change_tests(self, one: Candidate) -> bool:
        try:
            return await candidates.may_change_tests(self.store, one)
        except Fault:  # A partial clone may lack even the folders of old commits.
            await self._take(one)
            return await candidates.may_change_tests(self.store, one)

    async def _take(self, one: Candidate) -> None:
        """The store has all of history, but submodules and LFS files only for its newest commit."""
        for commit in (one.parent, one.commit):
            pin = f"{self.scope.run.id}/:cases/{commit}"
            await self.store.take(self.scope.spec.repository, commit, pin=pin)

    async def _tried(
        self, scope: BacktestScope, one: Candidate, files: list[Changed], sealed: Store
    ) -> Tried | Reason:
        own, store, users = scope.spec, self.store, scope.spec.repository
        test_files = holding_tests(files)
        task = await wording_of(store, users, own.settings, one.parent, one.commit, test_files)
        if isinstance(task, str):
            return Reason("no fair task", task)
        # What an agent has worked out for this repository may come from later commits.
        project, found = await found_commands.find(
            own.folder, own.settings, store, one.parent, lambda project: project
        )
        if not project.test:
            sentence = f"No test command was found at its parent. Set `test` in {SETTINGS_FILE}."
            return Reason("tests cannot run", sentence)
        settings = found_commands.with_environment(own.settings, found)
        ours = root_of(scope.journal.home, scope.run.id, scope.run.id)
        past = Past(backtest=scope.run.id, repository=ours, project=project)
        source = scope.source.replaced(base=one.parent)
        async with scope.in_past(spec_for_commands(scope, settings, source, past)) as wired:
            place = wired.but(sealed=sealed)
            at_parent = place.in_sealed(one.parent)
            ran = await run_check(at_parent.child("set_up"), "true")
            if ran.code:
                return Reason(
                    "set-up fails",
                    f"Set-up fails at its parent. Set `setup` in {SETTINGS_FILE} to a command that "
                    f"works in a fresh checkout.\n{brief(ran.output, 8)}",
                )
            if where := await later_copy(at_parent, one.commit):
                return Reason("solution within reach", where)
            proved = await trial.tried(RealTests(place, store, one.commit), files)
        if isinstance(proved, Reason):
            return proved
        case = Case(
            commit=one.commit,
            parent=one.parent,
            subject=printable(one.subject),
            date=one.date,
            task=task,
            test_files=test_files,
            tests=proved.standard.tests,
            project=proved.project,
            services=settings.services,
            ci_env=settings.ci_env,
            real=await change_of(store, one.parent, one.commit),
            trial=scope.path,
        )
        return Tried(case=case, standard=proved.standard)
