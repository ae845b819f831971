"""The limits that one run may be given. Each is a setting, a flag, a keyword and a web field.

This imports no pydantic, since `--help` and the shell's completion read it.
"""

from collections.abc import Mapping
from dataclasses import Field, field
from typing import TypedDict, TypeVar

N = TypeVar("N", int, float)


def _limit(default: N, unit: str, meaning: str, *, least: N, most: N | None = None) -> N:
    """Pydantic reads all of the metadata but `unit`."""
    bounds = {"ge": least, "le": most, "allow_inf_nan": False}
    return field(default=default, metadata={"unit": unit, "description": meaning, **bounds})


class Limits:
    """A pydantic model that inherits from this has a field for each limit."""

    jobs: int = _limit(
        8, "N", "How many agents and commands of a run may go at once.", least=1, most=1024
    )
    budget: float = _limit(
        20.0, "USD", "The dollars that a run may spend before it waits for you.", least=0
    )
    node_budget: float = _limit(
        10.0,
        "USD",
        "The dollars that one agent node may spend, over all its attempts, before it waits for "
        "you.",
        least=0,
    )
    max_agent_calls: int = _limit(1000, "N", "How many agent nodes a run may have.", least=1)


class LimitKeywords(TypedDict, total=False):
    """The same names for type checkers, which cannot derive them. None leaves a limit as it is."""

    jobs: int | None
    budget: float | None
    node_budget: float | None
    max_agent_calls: int | None


LIMITS: dict[str, Field[float]] = {
    name: value for name, value in vars(Limits).items() if isinstance(value, Field)
}


def given_limits(keywords: Mapping[str, object]) -> dict[str, object]:
    """The limits that a function's `**limits` gives a value."""
    if unknown := keywords.keys() - LIMITS.keys():
        raise TypeError(f"got an unexpected keyword argument '{min(unknown)}'")
    return {name: value for name, value in keywords.items() if value is not None}
