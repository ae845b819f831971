"""The gate `checks`: the configured checks have no new complaint, and something has changed."""

from functools import partial
from typing import NamedTuple

from graphlemon.factory.benchmark_files import sources
from graphlemon.factory.command_results import CheckRun
from graphlemon.factory.commands import rewritten_files
from graphlemon.factory.commands.complaints import Comparison, compare
from graphlemon.factory.commands.running import NOT_STARTED, run_check
from graphlemon.factory.commands.service_waits import waited
from graphlemon.factory.gate_results import GateResult, Problem, explained
from graphlemon.factory.gates import Gate, Results
from graphlemon.factory.outputs import Measured
from graphlemon.factory.scope import TaskScope
from graphlemon.process.child import TIMED_OUT
from graphlemon.project.steps import SETTINGS
from graphlemon.project.testing.hidden_steps import hidden_by_complaint


class _Side(NamedTuple):
    commit: str
    run: CheckRun


async def check(scope: TaskScope, earlier: Results) -> GateResult:
    code = scope.code
    problems, doubts, notes = list[Problem](), list[str](), list[str]()
    if not await scope.mirror.changes(scope.base, code):
        summary = "Nothing was changed. Make the change that the PRD asks for."
        problems.append(Problem(summary=summary))
    if not scope.checks:
        result = GateResult.of(problems, notes=["No checks are set, so none were run."])
        result.empty = True
        return result
    baselines = zip(scope.project.having("check"), scope.history.last(Measured).checks, strict=True)
    for index, (step, before) in enumerate(baselines):
        command = step.from_root

        def at(name: str, index: int = index) -> TaskScope:
            return scope.child(f"{name}[{index}]")

        # First without the Benchmark, to learn whose files are at fault.
        now = _Side(code, await run_check(at("check").on(code), command, once=True))
        at_base = partial(run_check, at("probe").on(scope.base), command)
        if await waited(scope, now.run, before, at_base, f":question[{index}]"):
            now = _Side(code, await run_check(at("check_again").on(code), command))
        if before.code and now.run.code:  # A baseline's failure may have been a passing one.
            before = await run_check(at("at_base").on(scope.base), command)
        own = await _compared(scope, _Side(scope.base, before), now)
        found = await rewritten_files.by_command(at("rewrites"), command, now.run, before)
        if own.worse:
            again = await run_check(scope.without_benchmark(f"apart[{index}]"), command)
            shown = (await _compared(scope, _Side(scope.base, before), _Side(code, again))).worse
            how = "it has new complaints" if before.code else "it passed before"
            found += explained(f"`{command}` is worse: {how}.", for_coder=shown, beside=own.worse)
        hides = [own.hides]
        if scope.benchmark and not found:
            assert scope.commit is not None
            whole = _Side(scope.commit, await run_check(at("with_benchmark"), command, once=True))
            added = await _compared(scope, now, whole)
            place = at("rewrites_with_benchmark")
            found += await rewritten_files.by_command(place, command, whole.run, before)
            if new := added.worse:
                summary = f"`{command}` complains of the acceptance tests."
                found.append(Problem(summary=summary, evidence=new, sealed=True, mender="tester"))
            hides.append(added.hides)
        problems += found
        if now.run.code and not found:
            hides.append(await hidden_by_complaint(command, partial(scope.mirror.read, code)))
            said = f"`{command}` failed before the change too"
            if hidden := next(filter(None, hides), None):
                # A script that CI does not run must not keep a change from merging.
                is_binding = step.in_ci or step.source == SETTINGS
                (doubts if is_binding else notes).append(f"{said}, which hides {hidden}.")
            else:
                notes.append(f"{said}, with no new complaints now.")
    return GateResult.of(problems, doubts=doubts, notes=notes)


GATE = Gate("checks", "Checks", check, mender="coder", position=4)


async def _compared(scope: TaskScope, old: _Side, new: _Side) -> Comparison:
    if not new.run.code:
        return Comparison()
    if not old.run.code or new.run.code in (NOT_STARTED, TIMED_OUT):
        return Comparison(worse=new.run.output or f"It exited with {new.run.code}.")
    changed = [change.path for change in await scope.sealed.changes(old.commit, new.commit)]
    printed = old.run.printed + new.run.printed
    named = [path for path in changed if path.rpartition("/")[2] in printed]
    files = {*await scope.sealed.files(old.commit), *changed}
    old_texts, new_texts = [await sources(scope, side.commit, named) for side in (old, new)]
    return compare(old.run, new.run, files, old_texts, new_texts)
