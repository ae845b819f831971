"""Which keys of a node go together."""

from collections.abc import Collection, Iterator
from typing import Literal, get_args

Kind = Literal["agent", "run", "value", "text", "call", "graph", "plan", "jury", "ask"]
KINDS: tuple[Kind, ...] = get_args(Kind)
CHECK_KINDS: tuple[Kind, ...] = ("run", "value", "call", "agent", "jury")

_SEATS_AGENTS = ("agent", "jury", "plan", "best_of")

# A key on the left means nothing without one of the keys on the right.
NEEDS: dict[str, tuple[str, ...]] = {
    "model": _SEATS_AGENTS,
    "effort": _SEATS_AGENTS,
    "profile": _SEATS_AGENTS,
    "skills": _SEATS_AGENTS,
    "tools": _SEATS_AGENTS,
    "env": ("run",),
    "ok_codes": ("run",),
    "sandbox": ("run",),
    "strays": ("writes",),
    "concurrency": ("for_each",),
    "regenerate": ("verify", "writes"),
}

NOT_FOR_CHECKS = (
    *(kind for kind in KINDS if kind not in CHECK_KINDS),
    *("writes", "strays", "for_each", "concurrency", "repeat", "best_of", "verify", "regenerate"),
    *("on_error", "output_schema"),
)

# Null here is as good as leaving the key out. Elsewhere that could drop a check or a limit unseen.
MAY_BE_EMPTY = (
    *("name", "description", "depends_on", "inputs", "env"),
    *("model", "effort", "profile", "skills", "concurrency", "retries", "timeout"),
)


def either(words: Collection[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def misplaced(given: Collection[str], *, check: bool) -> Iterator[tuple[str, str]]:
    """Each key that does not belong with the others, and what to say of the node that has it."""
    allowed = CHECK_KINDS if check else KINDS
    kinds = [key for key in given if key in allowed]
    for kind in kinds[1:]:
        yield kind, f"has both '{kinds[0]}' and '{kind}', but can be only one kind. Split it in two"
    for key in given:
        if check and key in NOT_FOR_CHECKS:
            yield key, f"has '{key}', which a check cannot have. Remove it, or make this a node"
        elif kinds and key in NEEDS and not any(other in given for other in NEEDS[key]):
            yield key, f"has '{key}', which applies only beside {either(NEEDS[key])}. Remove it"
        elif key == "writes" and "call" in given:
            yield key, "has 'writes', but a call runs in the engine's process. Use a 'run' node"
