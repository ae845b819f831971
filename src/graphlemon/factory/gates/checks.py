"""Gate 4: the configured checks have no new complaint, and something has changed."""

from dataclasses import dataclass
from functools import partial

from graphlemon.engine.functions import nesting
from graphlemon.engine.scope import Scope
from graphlemon.factory.benchmark import sources
from graphlemon.factory.case import Case, case_of
from graphlemon.factory.command_runs import CheckRun
from graphlemon.factory.gates import rewrites
from graphlemon.factory.gates.complaints import Comparison, compare
from graphlemon.factory.gates.running import NOT_STARTED, apart, run_check
from graphlemon.factory.gates.verdicts import Problem, explained, gate
from graphlemon.factory.services import waited
from graphlemon.graph.data import Json
from graphlemon.process import TIMED_OUT
from graphlemon.project.testing import hidden_by_complaint


@dataclass(frozen=True)
class _Side:
    commit: str
    run: CheckRun


@nesting
async def checks_gate(scope: Scope, code: str) -> Json:
    case = case_of(scope)
    problems, doubts, notes = [], [], []
    if not await case.mirror.changes(case.base, code):
        problems.append(
            Problem(summary="Nothing was changed. Make the change that the PRD asks for.")
        )
    if not case.settings.checks:
        return gate(problems, notes=["No checks are set, so none were run."], empty=True)
    baselines = zip(case.settings.checks, case.baseline_checks, strict=True)
    for index, (command, before) in enumerate(baselines):

        def at(name: str, index: int = index) -> Scope:
            return scope.child(f"{name}[{index}]")

        # First without the Benchmark, to learn whose files are at fault.
        now = _Side(code, await run_check(at("check").on(code), command, once=True))
        at_base = partial(run_check, at("probe").on(case.base), command)
        if await waited(scope, now.run, before, at_base, f":question[{index}]"):
            now = _Side(code, await run_check(at("check_again").on(code), command))
        if before.code and now.run.code:  # A baseline's failure may have been a passing one.
            before = await run_check(at("at_base").on(case.base), command)
        own = await _compared(case, _Side(case.base, before), now)
        found = await rewrites.by_command(at("rewrites"), command, run_check, now.run, before)
        if own.worse:
            found += await _for_coder(at("apart"), command, _Side(case.base, before), own)
        hides = [own.hides]
        if case.benchmark and not found:
            assert scope.commit is not None
            whole = _Side(scope.commit, await run_check(at("with_benchmark"), command, once=True))
            added = await _compared(case, now, whole)
            place = at("rewrites_with_benchmark")
            found += await rewrites.by_command(place, command, run_check, whole.run, before)
            found += [_for_tester(command, added)] if added.worse else []
            hides.append(added.hides)
        problems += found
        if now.run.code and not found:
            hides.append(await hidden_by_complaint(command, partial(case.mirror.read, code)))
            said = f"`{command}` failed before the change too"
            if hidden := next(filter(None, hides), None):
                doubts.append(f"{said}, which hides {hidden}.")
            else:
                notes.append(f"{said}, with no new complaints now.")
    return gate(problems, doubts=doubts, notes=notes)


async def _compared(case: Case, old: _Side, new: _Side) -> Comparison:
    if not new.run.code:
        return Comparison()
    if not old.run.code or new.run.code in (NOT_STARTED, TIMED_OUT):
        return Comparison(worse=new.run.output or f"It exited with {new.run.code}.")
    store = case.sealed
    changed = [change.path for change in await store.changes(old.commit, new.commit)]
    printed = old.run.printed + new.run.printed
    named = [path for path in changed if path.rpartition("/")[2] in printed]
    files = {*await store.files(old.commit), *changed}
    old_texts, new_texts = [await sources(case, side.commit, named) for side in (old, new)]
    return compare(old.run, new.run, files, old_texts, new_texts)


async def _for_coder(scope: Scope, command: str, base: _Side, found: Comparison) -> list[Problem]:
    case = case_of(scope)
    again = await _compared(case, base, _Side(case.code, await run_check(apart(scope), command)))
    how = "it has new complaints" if base.run.code else "it passed before"
    return explained(f"`{command}` is worse: {how}.", apart=again.worse, beside=found.worse or "")


def _for_tester(command: str, found: Comparison) -> Problem:
    summary = f"`{command}` complains of the acceptance tests."
    return Problem(summary=summary, evidence=found.worse or "", sealed=True, mender="tester")
