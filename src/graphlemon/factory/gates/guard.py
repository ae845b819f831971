"""The gate `guard`: old tests and their settings are intact, and the work may be committed."""

from dataclasses import replace

from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.gates import Gate, Results
from graphlemon.factory.outputs import Merged
from graphlemon.factory.protected_settings import RIGHTS, SETTINGS_FILE, differing
from graphlemon.factory.scope import TaskScope
from graphlemon.project.guard.inspection import tampering, violations
from graphlemon.project.steps import Project
from graphlemon.text import listed
from graphlemon.workspace import Store


def guarded_commands(project: Project) -> list[str]:
    steps = [*project.having("test"), *project.having("check")]
    return [line for step in steps for line in (step.from_root, *step.calls)]


async def objections(scope: TaskScope, store: Store, commit: str) -> list[str]:
    """What can be seen in the files, with no run."""
    base, export = scope.base, scope.export_of(store)
    if scope.task.carries:  # Both sides were delivered, and may hold a person's own edits.
        base = scope.history.last(Merged).commit
        export = replace(export, start=base)
    prd, change = scope.prd, (store, base, commit)
    commands = guarded_commands(scope.project)
    found = await violations(
        *change, superseded=prd.superseded_tests, may_change=prd.may_change, commands=commands
    )
    found += await tampering(*change, may_change=prd.may_change)
    return found + await export.objections(commit, prd.may_change)


async def check(scope: TaskScope, earlier: Results) -> GateResult:
    code, lost = scope.code, earlier["suite"].lost
    found = await objections(scope, scope.mirror, code)
    if lost:
        found.append(
            f"These tests ran before, and are now skipped or not run: {listed(lost)}. "
            "Make them run again."
        )
    # The plan may unlock this file, but an agent's word must not widen what later tasks may do.
    versions = [await scope.mirror.read(commit, SETTINGS_FILE) for commit in (scope.origin, code)]
    rights = differing(RIGHTS, *versions)
    doubt = f"It changes what agents may touch: {listed(rights)} in {SETTINGS_FILE}."
    problems = [Problem(summary=sentence) for sentence in found]
    return GateResult.of(problems, doubts=[doubt] * bool(rights))


GATE = Gate(
    "guard", "Locked tests and settings", check, after=("suite",), mender="coder", position=3
)
