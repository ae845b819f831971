"""The checks that the engine runs itself, because an agent's word is no evidence.

Each module here that has a `GATE` is a gate.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache

from graphlemon.discovery import definitions_in
from graphlemon.factory.gate_results import GateResult, Mender
from graphlemon.factory.scope import TaskScope

Results = Mapping[str, GateResult]


@dataclass(frozen=True)
class Gate:
    name: str
    """The id of its node in the Validator, and its key in the report."""
    title: str
    """What the report's page and the dashboard call it."""
    check: Callable[[TaskScope, Results], Awaitable[GateResult]]
    """Is given a scope on the Coder's commit with the Benchmark added, and what `after` gave."""
    after: tuple[str, ...] = ()
    """The gates that it waits for. The others run beside it."""
    mender: Mender | None = None
    """Who mends each of its problems that names no mender. With none, the jury decides."""
    position: int = 100
    """Reports list the gates by this, and then by name."""


@cache
def all_gates() -> dict[str, Gate]:
    found = sorted(definitions_in(__name__, "GATE", Gate), key=lambda gate: gate.position)
    return {gate.name: gate for gate in found}


def gate_titles() -> dict[str, str]:
    return {name: gate.title for name, gate in all_gates().items()}
