"""Gate 4: the configured checks are no worse, and something has changed."""

from graphlemon.engine.functions import nesting
from graphlemon.engine.scope import Scope
from graphlemon.factory.case import case_of
from graphlemon.factory.gates.running import apart, run_check
from graphlemon.factory.gates.verdicts import Problem, explained, gate
from graphlemon.graph.data import Json


@nesting
async def checks_gate(scope: Scope, code: str) -> Json:
    case = case_of(scope)
    problems, notes = [], []
    verified = True
    if not await case.mirror.changes(case.base, code):
        problems.append(
            Problem(summary="Nothing was changed. Make the change that the PRD asks for.")
        )
    baselines = zip(case.settings.checks, case.latest("baseline")["checks"], strict=True)
    for index, (command, before) in enumerate(baselines):
        # On the Coder's commit: it cannot mend a complaint about a Benchmark that it never sees.
        now = await run_check(scope.child(f"check[{index}]").on(code), command)
        if not now["code"]:
            whole = scope.child(f"with_benchmark[{index}]")
            if case.benchmark and (await run_check(whole, command))["code"]:
                verified = False
                notes.append(f"`{command}` fails once the acceptance tests are added.")
            continue
        if not before["code"] or now["complaints"] > before["complaints"]:
            was = f"had {before['complaints']} complaints" if before["code"] else "passed"
            again = await run_check(apart(scope.child(f"apart[{index}]")), command)
            problems += explained(
                f"`{command}` is worse: it {was} before.",
                apart=again["output"] if again["code"] else None,
                beside=now["output"],
            )
        else:
            verified = verified and now["complaints"] > 0
            how = "with no more complaints now" if now["complaints"] else "so it shows nothing"
            notes.append(f"`{command}` failed before the change too, {how}.")
    return gate(problems, verified=verified, notes=notes)
