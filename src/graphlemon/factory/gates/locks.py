"""Gate 3: old tests and the runner's settings are as they were, and the work may be committed."""

from graphlemon.engine.functions import nesting
from graphlemon.engine.scope import Scope
from graphlemon.factory.artifacts import Prd
from graphlemon.factory.case import case_of
from graphlemon.factory.gates.verdicts import Problem, gate, read_gate
from graphlemon.factory.landing import export_of
from graphlemon.factory.protected_settings import RIGHTS, SETTINGS_FILE, differing
from graphlemon.graph.data import Json
from graphlemon.project.guard import tampering, violations
from graphlemon.text import listed


@nesting
async def guard_gate(scope: Scope, prd: Json, code: str, suite: Json) -> Json:
    case, allowed, ran = case_of(scope), Prd.model_validate(prd), read_gate("suite", suite)
    found = await violations(
        case.mirror,
        case.base,
        code,
        superseded=allowed.superseded_tests,
        may_change=allowed.may_change,
        commands=[case.commands["test"], *case.settings.checks],
    )
    found += await tampering(case.mirror, case.base, code, may_change=allowed.may_change)
    found += await export_of(scope, case, case.mirror).objections(code, allowed.may_change)
    if ran.lost:
        found.append(
            f"These tests ran before, and are now skipped or not run: {listed(ran.lost)}. "
            "Make them run again."
        )
    # The plan may unlock this file, but an agent's word must not widen what later tasks may do.
    versions = [await case.mirror.read(commit, SETTINGS_FILE) for commit in (case.origin, code)]
    rights = differing(RIGHTS, *versions)
    doubt = f"It changes what agents may touch: {listed(rights)} in {SETTINGS_FILE}."
    return gate([Problem(summary=sentence) for sentence in found], doubts=[doubt] * bool(rights))
