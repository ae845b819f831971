"""The gate `checks`: the configured checks have no new complaint, and something has changed."""

from functools import partial

from graphlemon.factory.commands import rewritten_files
from graphlemon.factory.commands.compared_runs import Side, compared
from graphlemon.factory.commands.running import run_check
from graphlemon.factory.commands.service_waits import waited
from graphlemon.factory.gate_results import GateResult, Problem, explained
from graphlemon.factory.gates import Gate, Results, red_ci
from graphlemon.factory.outputs import Measured
from graphlemon.factory.scope import TaskScope
from graphlemon.project.steps import SETTINGS
from graphlemon.project.testing.hidden_steps import hidden_by_complaint


async def check(scope: TaskScope, earlier: Results) -> GateResult:
    code = scope.code
    (problems, doubts), notes = await red_ci.findings(scope), list[str]()
    if not await scope.mirror.changes(scope.base, code):
        summary = "Nothing was changed. Make the change that the PRD asks for."
        problems.append(Problem(summary=summary))
    if not scope.checks:
        notes.append("No checks are set, so none were run.")
        result = GateResult.of(problems, doubts=doubts, notes=notes)
        result.empty = not doubts
        return result
    baselines = zip(scope.project.having("check"), scope.history.last(Measured).checks, strict=True)
    for index, (step, before) in enumerate(baselines):
        command = step.from_root

        def at(name: str, index: int = index) -> TaskScope:
            return scope.child(f"{name}[{index}]")

        # First without the Benchmark, to learn whose files are at fault.
        now = Side(code, await run_check(at("check").on(code), command, once=True))
        at_base = partial(run_check, at("probe").on(scope.base), command)
        if await waited(scope, now.run, before, at_base, f":question[{index}]"):
            now = Side(code, await run_check(at("check_again").on(code), command))
        if before.code and now.run.code:  # A baseline's failure may have been a passing one.
            before = await run_check(at("at_base").on(scope.base), command)
        own = await compared(scope, Side(scope.base, before), now)
        found = await rewritten_files.by_command(at("rewrites"), command, now.run, before)
        if own.worse:
            again = await run_check(scope.without_benchmark(f"apart[{index}]"), command)
            shown = (await compared(scope, Side(scope.base, before), Side(code, again))).worse
            how = "it has new complaints" if before.code else "it passed before"
            found += explained(f"`{command}` is worse: {how}.", for_coder=shown, beside=own.worse)
        hides = [own.hides]
        if scope.benchmark and not found:
            assert scope.commit is not None
            whole = Side(scope.commit, await run_check(at("with_benchmark"), command, once=True))
            added = await compared(scope, now, whole)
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
