"""Whether branches pass the tests and checks together, by the gates' rules and in few runs.

The gates rerun each failure before they believe it. Here the runs of a bisection do that as well.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from graphlemon import paths
from graphlemon.engine.results import NodeFailed, Result
from graphlemon.engine.steps import step
from graphlemon.factory.command_results import CheckRun, CommandRun, SuiteRun
from graphlemon.factory.commands import reruns, rewritten_files, shared_baselines
from graphlemon.factory.commands.reruns import MOST_RERUNS, RERUNS, Failing
from graphlemon.factory.commands.running import among, run_check, run_tests
from graphlemon.factory.commands.service_waits import run_tests_or_wait
from graphlemon.factory.commands.shortfalls import why_no_start
from graphlemon.factory.gate_results import GateResult
from graphlemon.factory.gates import checks, suite
from graphlemon.factory.history import Visit
from graphlemon.factory.merging.records import Target
from graphlemon.factory.outputs import Measured
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations import baseline
from graphlemon.journal import NodeRecord
from graphlemon.text import listed

_THE_SUITE = "the suite"
"""It stands for a failure that names no test."""


@dataclass
class _Trial:
    number: int
    commit: str
    runs: list[SuiteRun] = field(default_factory=list)
    rest: GateResult | None = None
    """What the checks say, and whether any command mended its copy of a file."""


class Judge:
    def __init__(self, scope: TaskScope, target: Target, *, named: bool) -> None:
        self._scope, self._target, self._command = scope, target, scope.commands.test
        self._named = named
        self._trials: dict[str, _Trial] = {}
        self._failed: Counter[str] = Counter()
        """How often each test has failed since a branch was last blamed."""
        self._flaky: set[str] = set()

    async def objections(self, commit: str, *, to_blame: bool = False) -> list[str]:
        """Why this commit cannot land, a sentence each."""
        if (trial := await self._trial_of(commit)) is None:
            return []
        found = await self._by_tests(trial, RERUNS + to_blame) or await self._by_the_rest(trial)
        if found and to_blame:
            self._failed.clear()
        return found

    async def remarks(self, commit: str) -> GateResult:
        """The notes and doubts of a commit that has passed."""
        if (trial := await self._trial_of(commit)) is None or trial.rest is None:
            return GateResult.of([])
        notes, doubts = [*trial.rest.notes], [*trial.rest.doubts]
        notes += ["There is no test command, so no test was run."] * (not self._command)
        notes += [f"Flaky: {listed(sorted(self._flaky), 5)}."] if self._flaky else []
        doubts += (sentence for run in trial.runs[-1:] for sentence in self._lost(run))
        for run in filter(_fails, trial.runs[-1:]):
            scope, command = self._at(trial), self._command
            kinds = await reruns.explain(scope, command, run, run.having("failed"))
            excused = (Failing.AS_BEFORE, Failing.FLAKY)
            if old := listed([x for x in kinds if kinds[x] in excused], 5):
                notes.append(f"Failed on {self._target.branch} too: {old}.")
            if other := listed([x for x in kinds if kinds[x] not in excused], 5):
                doubts.append(f"Failed on {self._target.branch} too, but in another way: {other}.")
            doubts += filter(None, [await suite.hidden_failures(scope, command, run)])
        await shared_baselines.share_passed(self._at(trial), trial.commit)
        return GateResult.of([], doubts=doubts, notes=[x for x in notes if x not in doubts])

    async def _trial_of(self, commit: str) -> _Trial | None:
        """The target's own tree needs none."""
        mirror, base = self._scope.mirror, self._scope.base
        if (tree := await mirror.tree(commit)) == await mirror.tree(base):
            return None
        return self._trials.setdefault(tree, _Trial(len(self._trials), commit))

    def _at(self, trial: _Trial) -> TaskScope:
        place = self._scope.child(paths.item("trial", trial.number))
        return place.in_sealed(trial.commit).but(mended=trial.commit)

    async def _by_tests(self, trial: _Trial, enough: int) -> list[str]:
        """A test counts against a tree once it has failed `enough` times, there or on others."""
        command, runs = self._command, trial.runs
        if command and not runs:
            run = await run_tests(self._at(trial).child("tests"), command, once=True)
            if await self._needs_a_baseline(run):
                run = await run_tests_or_wait(self._at(trial), command)
            self._count(trial, run)
        while runs and (new := self._new_failures(runs[-1])):
            steady = [x for x in new if not any(x in one.having("passed") for one in runs)]
            is_clear = any(self._failed[x] >= enough and x not in self._flaky for x in steady)
            if is_clear or len(runs) > MOST_RERUNS:
                return [self._sentence(steady or new, runs[-1])]
            again = self._at(trial).child(paths.item("again", len(runs) - 1))
            self._count(trial, await run_tests(again, command))
        # In a red run, an old failure may be what hides them.
        return self._lost(runs[-1]) if runs and not (self._named or _fails(runs[-1])) else []

    def _lost(self, run: SuiteRun) -> list[str]:
        """A sentence, if tests of the target's no longer run."""
        gone = suite.lost_tests(self._scope.baseline, run) if self._is_measured else []
        lost = listed(self._unexcused(gone), 5)
        return [f"These ran on {self._target.branch}, and no longer do: {lost}."] if lost else []

    def _unexcused(self, lost: Iterable[str]) -> list[str]:
        return [name for name in lost if not among(name, self._target.superseded)]

    def _count(self, trial: _Trial, run: SuiteRun) -> None:
        new, passed = self._new_failures(run), set(run.having("passed"))
        earlier = {name for one in trial.runs for name in self._new_failures(one)}
        self._flaky |= earlier & passed if new else earlier
        self._failed.update(new)
        trial.runs.append(run)

    def _new_failures(self, run: SuiteRun) -> list[str]:
        if not (failed := run.having("failed")) and not run.code:
            return []
        before = self._scope.baseline if self._is_measured else SuiteRun(code=0)
        if failed and not (run.limit or run.timed_out):
            return [x for x in failed if reruns.classify(x, [before], [run]) is Failing.ALWAYS]
        is_as_before = before.code and (run.tests is None) == (before.tests is None)
        is_old = is_as_before and before.tests != {} and not why_no_start(self._command, run)
        return [] if is_old else [_THE_SUITE]

    def _sentence(self, names: list[str], run: SuiteRun) -> str:
        if names == [_THE_SUITE]:
            last = run.limit or "\n".join(run.output.strip().splitlines()[-5:])
            return f"`{self._command}` exits with {run.code}.\n{last}".strip()
        return f"{listed(names, 5)} fail{'s' * (len(names) == 1)}."

    async def _by_the_rest(self, trial: _Trial) -> list[str]:
        if trial.rest is None:
            trial.rest = GateResult.of([])
            for index, line in enumerate(self._scope.checks):
                place = self._at(trial).child(paths.item("check", index))
                if await self._needs_a_baseline(await run_check(place, line, once=True)):
                    trial.rest = await checks.check(self._at(trial).child("checks"), {})
                    break
            for run in trial.runs[:1]:
                scope = self._at(trial)
                found = await rewritten_files.by_set_up(scope, run) if run.set_up_rewritten else []
                if run.rewritten:
                    place, before = scope.child("rewrites"), scope.baseline
                    found += await rewritten_files.by_command(place, self._command, run, before)
                trial.rest.problems += found
        return [one.summary for one in trial.rest.problems if not one.sealed]

    @property
    def _is_measured(self) -> bool:
        return self._scope.history.latest(Measured) is not None

    async def _needs_a_baseline(self, run: CommandRun) -> bool:
        """If anything is amiss with this run, the target has been measured by the time it says."""
        fails, missing = _fails(run), set[str]()
        if isinstance(run, SuiteRun):
            missing = set(self._target.passed_before).difference(run.having("passed"))
        is_amiss = fails or bool(run.rewritten or run.set_up_rewritten or self._unexcused(missing))
        if is_amiss and not self._is_measured:
            measured = await self._measure(afresh=fails)
            self._scope = self._scope.but(history=self._scope.history.then(Visit(1, measured)))
        return is_amiss

    async def _measure(self, *, afresh: bool) -> Measured:
        scope = self._scope.child("baseline").in_mirror(self._scope.base)

        async def work(_: NodeRecord) -> Result:
            if afresh:  # Or what has broken since yesterday would be blamed on each branch in turn.
                (await shared_baselines.file_of(scope, scope.base)).unlink(missing_ok=True)
            try:
                return Result((await baseline.measure(scope)).stored(), None)
            except NodeFailed:
                if not self._target.brings_tests:
                    raise
            green = [CheckRun(code=0, output="")] * len(scope.checks)
            none = SuiteRun(code=0, tests={})
            empty = Measured(verdict="measured", suite=none, checks=green, recent_commits=[])
            return Result(empty.stored(), None)

        return Measured.model_validate((await step(scope, "graph", "baseline", work)).output)


def _fails(run: CommandRun) -> bool:
    return bool(run.code or (isinstance(run, SuiteRun) and run.having("failed")))
