"""Whether a commit's tests prove it, found by running them with it and without it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from graphlemon import paths
from graphlemon.factory.backtest import proofs
from graphlemon.factory.backtest.candidates import Reason
from graphlemon.factory.backtest.changes import Changed
from graphlemon.factory.backtest.overlay import RealTests
from graphlemon.factory.backtest.verdicts import Findings, Standard, examined, patience
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands import reruns
from graphlemon.factory.commands.running import NOT_STARTED, run_tests
from graphlemon.factory.commands.shortfalls import NOT_FOUND, why_no_start
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.baseline import without_checks
from graphlemon.process.child import TIMED_OUT
from graphlemon.project.steps import SETTINGS, Project
from graphlemon.text import brief, head, listed
from graphlemon.workspace.file_kinds import is_dependency_file

_MISSING = re.compile(r"(?:No module named|Cannot find (?:module|package)) '(@?\w[\w-]*)")


class Proved(NamedTuple):
    standard: Standard
    project: Project
    """It lacks the learnt checks that do not work at the parent."""


async def tried(tests: RealTests, files: Sequence[Changed]) -> Proved | Reason:
    scope, command = tests.scope, tests.scope.commands.test
    with_it = scope.in_sealed(await tests.over(tests.commit))
    green = await run_tests(with_it.child("with_change"), command)
    if reason := why_not_run(command, green, "with it"):
        return reason
    without, seconds = scope.in_sealed(await tests.over(scope.base)), patience(green)
    red = await run_tests(without.child("without_change"), command, seconds=seconds)
    if red.limit or red.code in (TIMED_OUT, NOT_STARTED):
        return why_not_run(command, red, "over its parent's code") or _NO_PROOF
    parent = None
    if proofs.hides_tests(red):
        parent = await run_tests(
            scope.in_sealed(scope.base).child("parent"), command, seconds=seconds
        )
        if reason := why_not_run(command, parent, "at its parent"):
            return reason
    found = proofs.proofs_of(red, green, parent, [one.path for one in files if not one.is_test])
    if not found.tests:
        return _why_no_proof(red, green)
    if reason := await _why_out_of_reach(tests, files, red):
        return reason
    if not (steady := await _steady(without, with_it, found.tests, red, green)):
        return Reason(
            "flaky tests", f"These come and go, so prove nothing: {listed(found.tests, 3)}."
        )
    standard = Standard(
        tests=steady, kept=found.kept, seconds=seconds, code=green.code, unloaded=green.unloaded
    )
    # What it seems to break counts against it, unless that turns out to come and go.
    stricter = standard.model_copy(update={"kept": [*found.kept, *found.broken]})
    findings = await examined(tests, tests.commit, stricter, green)
    if reason := _why_not_solved(scope.project, findings):
        return reason
    left_out = {line: scope.hide(why) for line, (_, why) in findings.useless.items()}
    given = {one.from_root for one in scope.project.having("check") if one.source == SETTINGS}
    project = without_checks(scope.project, {x: left_out[x] for x in left_out.keys() - given})
    return Proved(standard, project)


def why_not_run(command: str, run: SuiteRun, where: str) -> Reason | None:
    cause = why_no_start(command, run)
    if run.limit or run.code == TIMED_OUT:
        return Reason(
            "tests do not finish",
            f"The tests do not finish {where}. If they only need longer, raise `test_timeout` in "
            f"{SETTINGS_FILE}. {brief(run.limit or run.output, 2)}",
        )
    if not (cause or proofs.passed(run)):
        cause = f"`{head(command, 200)}` exits with {run.code}, and no test passes. {run.output}"
    if not cause:
        return None
    blocked = f" The sandbox blocked {listed(run.blocked, 3)}: see `network`." * bool(run.blocked)
    return Reason(
        "tests cannot run",
        f"The tests cannot run {where}. Set `setup` and `test` in {SETTINGS_FILE} to commands that "
        f"work in a fresh checkout.{blocked}\n{brief(cause, 8)}",
    )


_NO_PROOF = Reason("tests pass without it", "No test that passes with it fails without it.")


def _why_no_proof(red: SuiteRun, green: SuiteRun) -> Reason:
    if failing := listed([name for name in green.having("failed") if proofs.fails(name, red)], 3):
        sentence = f"{_NO_PROOF.sentence} These fail here either way: {failing}."
        return Reason("tests fail with it too", sentence)
    return _NO_PROOF


async def _why_out_of_reach(
    tests: RealTests, files: Sequence[Changed], red: SuiteRun
) -> Reason | None:
    """No side could know which packages the real tests import."""
    missing = set(_MISSING.findall(" ".join([red.output, *red.messages.values()])))
    for path in (one.path for one in files if missing and is_dependency_file(one.path)):
        old, new = [await tests.source.read_text(x, path) for x in (tests.scope.base, tests.commit)]
        if added := listed(sorted(x for x in missing if _names(new, x) and not _names(old, x))):
            return Reason("new dependency", f"Its tests need {added}, which it adds to {path}.")
    return None


def _names(text: str, package: str) -> bool:
    return package.lower().replace("_", "-") in text.lower().replace("_", "-")


async def _steady(
    without: TaskScope, with_it: TaskScope, names: list[str], red: SuiteRun, green: SuiteRun
) -> list[str]:
    """Those that fail again without the change, and pass again with it."""
    command, seconds = with_it.commands.test, patience(green)

    async def passing(place: TaskScope, label: str, number: int, line: str) -> set[str]:
        run = await run_tests(place.child(paths.item(label, number)), line, seconds=seconds)
        return set(proofs.passed(run))

    # One side after the other, since each move between them may need a new set-up.
    few = reruns.only(with_it, command, names, green) or command
    for number in range(reruns.RERUNS):
        # What does not compile or load fails in the same way each time.
        if ran := proofs.statuses(red).keys() & names:
            lucky = ran & await passing(without, "without_change_again", number, few)
            names = [name for name in names if name not in lucky]
    for number in range(reruns.RERUNS):
        if names:
            passed = await passing(with_it, "with_change_again", number, few)
            if few != command and not passed.issuperset(names):  # They may need what others leave.
                passed = await passing(with_it, "with_change_whole", number, few := command)
            names = [name for name in names if name in passed]
    return names


def _why_not_solved(project: Project, findings: Findings) -> Reason | None:
    for step in project.having("check"):
        run, why = findings.useless.get(step.from_root, (None, ""))
        cannot_run = run and (run.limit or run.code in (NOT_STARTED, NOT_FOUND, TIMED_OUT))
        if cannot_run and step.source == SETTINGS:
            return Reason(
                "checks cannot run",
                f"At its parent, `{head(step.from_root, 200)}` can judge nothing: {why}. Correct "
                f"`checks` in {SETTINGS_FILE}.",
            )
    if sentences := findings.sentences:
        said = brief("\n".join(sentences), 8)
        return Reason("not solved by itself", f"Its own change would be judged wrong: {said}")
    return None
