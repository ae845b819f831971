"""What is wrong with some work on a case. The real commit and every side are held to this."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from graphlemon import paths
from graphlemon.engine.steps import failure
from graphlemon.factory.backtest import proofs
from graphlemon.factory.backtest.overlay import RealTests, with_old_settings
from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.commands.compared_runs import Side, compared
from graphlemon.factory.commands.reruns import RERUNS
from graphlemon.factory.commands.running import run_check, run_tests
from graphlemon.factory.commands.shortfalls import why_left_out
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard.inspection import tampering
from graphlemon.project.reports.compared_texts import what_failed
from graphlemon.project.testing.diagnosis import unreachable
from graphlemon.text import brief, head, listed

_SLOWER, _SPARE_SECONDS = 5, 120
_MOST_TOLD = 3


class Standard(BaseModel, frozen=True):
    """What work on a case is held to. It comes from the real commit's run."""

    tests: list[str]
    """The case's own, which fail without the real change."""
    kept: list[str]
    """The others that must pass."""
    seconds: float
    """How long a run of them may take."""
    code: int = 0
    unloaded: list[str] = []

    def is_broken(self, run: SuiteRun) -> bool:
        """Whether it fails where no test says so, as in a package that has no tests."""
        return bool(run.code and not self.code) or not {*run.unloaded} <= {*self.unloaded}


@dataclass
class Findings:
    failures: dict[str, str] = field(default_factory=dict)
    """The message of each test that fails."""
    problems: list[str] = field(default_factory=list)
    """All else, a sentence each."""
    useless: dict[str, tuple[CheckRun, str]] = field(default_factory=dict)
    """The checks that can judge nothing, each with its run at the parent and the reason."""

    @property
    def sentences(self) -> list[str]:
        names = list(self.failures)
        told = [f"{x} fails.\n{what_failed(self.failures[x])}".strip() for x in names[:_MOST_TOLD]]
        others = listed(names[_MOST_TOLD:], 5)
        return told + [f"These fail too: {others}."] * bool(others) + self.problems


def patience(real: SuiteRun) -> float:
    """The seconds after which a run counts as hung, going by that of the real commit."""
    return _SLOWER * real.seconds + _SPARE_SECONDS


async def examined(
    tests: RealTests, work: str, standard: Standard, first: SuiteRun | None = None
) -> Findings:
    """`first` is a run of the real tests over this work, if there has been one."""
    scope, found = tests.scope, Findings()
    laid, command = await tests.over(work), scope.commands.test
    # The work's own tests stay here, so that no complaint comes from mixing them with others.
    own = await with_old_settings(scope, work)

    async def run(name: str, commit: str) -> SuiteRun:
        place = scope.in_sealed(commit).child(name)
        return await run_tests(place, command, seconds=standard.seconds)

    runs, required = [first or await run("tests", laid)], [*standard.tests, *standard.kept]
    # Only whole runs will do: a test that passes alone may still be broken by the others.
    for number in range(RERUNS):
        if proofs.unmet(required, runs) or all(map(standard.is_broken, runs)):
            runs.append(await run(paths.item("again", number), laid))
    unmet = proofs.unmet(required, runs)
    if old := {*unmet}.intersection(standard.kept):
        without = await run("without_change_now", await tests.over(scope.base))
        # These passed without any change when the case was chosen. So the machine is at fault.
        if without.timed_out:
            raise failure(scope, "The tests no longer finish in time, even without the change.")
        excused = old.intersection(without.having("failed"))
        if excused and (line := unreachable(without)):
            raise failure(scope, f"The tests cannot reach a service that they need: {line}")
        unmet = [name for name in unmet if name not in excused]
    elif not unmet and all(map(standard.is_broken, runs)):
        # A floor for coverage may be missed only because the work's own tests are gone.
        as_delivered = await run("with_own_tests", own)
        found.problems += [_ending(command, runs[-1])] * standard.is_broken(as_delivered)
    if unmet:
        _note_unmet(found, unmet, runs[-1], command)
    signs = await tampering(scope.sealed, await tests.over(scope.base), laid, may_change=())
    found.problems += [f"{one.partition(';')[0]}." for one in signs]
    for index, line in enumerate(scope.checks):
        await _note_check(found, scope.in_sealed(own), index, line)
    return found


def _ending(command: str, run: SuiteRun) -> str:
    how = "does not finish" if run.timed_out or run.limit else f"exits with {run.code}"
    how += " before it reports any test" * (run.code == 0 and not run.tests)
    return f"`{head(command, 200)}` {how}.\n{brief(run.limit or run.output, 8)}"


def _note_unmet(found: Findings, unmet: list[str], run: SuiteRun, command: str) -> None:
    if run.tests is None:
        found.problems.append(_ending(command, run))
        return
    failed = {name for name in run.having("failed") if name not in run.unloaded}
    found.failures = {name: run.messages.get(name, "") for name in unmet if name in failed}
    if lost := listed([name for name in unmet if name not in failed], 5):
        causes = (f"\n{what_failed(run.messages[name])}" for name in run.unloaded[:2])
        found.problems.append(f"These do not run: {lost}.{''.join(causes)}")


async def _note_check(found: Findings, own: TaskScope, index: int, line: str) -> None:
    async def at(label: str, commit: str | None) -> Side:
        assert commit is not None
        return Side(commit, await run_check(own.child(paths.item(label, index)).on(commit), line))

    if not (now := await at("check", own.commit)).run.code:
        return
    before = await at("check_at_parent", own.base)
    if before.run.code and (why := why_left_out(before.run, await own.sealed.files(own.base))):
        found.useless[line] = before.run, why
    elif (await compared(own, before, now)).worse and (
        worse := (await compared(own, before, await at("check_again", own.commit))).worse
    ):
        found.problems.append(
            f"`{head(line, 200)}` is worse than at the parent.\n{brief(worse, 8)}"
        )
