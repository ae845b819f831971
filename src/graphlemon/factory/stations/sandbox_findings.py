"""What the sandbox did to a gate's commands: connections that it blocked, and caps that it held."""

from graphlemon import paths
from graphlemon.addresses import Address
from graphlemon.factory.command_results import Effects
from graphlemon.factory.commands.running import blocking
from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.settings_hints import network_line
from graphlemon.text import listed

_MOST_TOLD = 3


async def with_sandbox(scope: TaskScope, name: str, gate: GateResult) -> GateResult:
    """A cap fails the gate in whichever of its runs it was hit, so no rerun can excuse that."""
    rows = [
        row
        for row in scope.run.journal.rows()
        if row.kind == "run" and row.stamp and not row.superseded and row.commit != scope.base
        if paths.is_within(row.path, paths.child(scope.path, name))
    ]
    runs = [Effects.model_validate(row.output) for row in rows]
    # These explain the gate's own problems, so they must not change who mends those.
    mender = gate.problems[0].mender if gate.problems else None
    limits = dict.fromkeys(run.limit for run in runs if run.limit)
    said = [f"A command of the gate '{name}' hit a cap. {limit}" for limit in limits]
    notes, failed = gate.notes + said, bool(said) or gate.status == "failed"
    blocked = sorted({address for run in runs for address in run.blocked})
    # A test that was skipped, or excused as an old failure, may only have lacked its connection.
    is_red = any(row.output.get("code") for row in rows)
    if blocked and (gate.status != "passed" or gate.skipped or is_red):
        fix = f"To allow that, put this in {SETTINGS_FILE}: {network_line(scope.settings, blocked)}"
        notes += [f"The sandbox blocked {listed(blocked)}. {fix}"]
        if failed or gate.lost:  # The guard fails for tests that newly skip.
            told = [one for one in blocked if await _is_public(scope, Address.parse(one))]
            said.append(blocking(told[:_MOST_TOLD]))
    problems = [Problem(summary=summary, mender=mender) for summary in said]
    changes = {"problems": problems + gate.problems, "notes": notes}
    return gate.model_copy(update=changes | {"status": "failed" if failed else gate.status})


async def _is_public(scope: TaskScope, address: Address) -> bool:
    """Code that runs beside the Benchmark could spell that out in the names that it looks up."""
    return address.is_loopback or await scope.mirror.mentions(scope.code, address.host)
