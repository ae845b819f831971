"""How the steps of a command combine, as far as a failing test is concerned."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Effect:
    """What one step does, or several together. Each text is a phrase that names a step."""

    tests: bool = False
    """Whether it may run tests."""
    first: str | None = None
    """The first step that is worth running."""
    verdict: str | None = None
    """A step, such as a linter, whose failure only the exit code would show."""
    hidden: str | None = None
    """A step that a failing test keeps from running, or whose verdict it masks."""
    exits: bool = False
    stops: bool = False
    """Whether a failing test ends the shell."""
    runner: bool = False
    """Whether the tests are certain, and not only possible."""


def unknown(name: str) -> Effect:
    """An unknown step may run tests, and stop at the first that fails."""
    return Effect(tests=True, first=name, verdict=name, hidden=f"the rest of {name}")


def in_turn(one: Effect, other: Effect) -> Effect:
    """`one; other`, whose exit code is the other's."""
    lost = other.first if one.stops else other.verdict if one.tests else None
    return Effect(
        one.tests or other.tests,
        one.first or other.first,
        other.verdict if other.tests else one.verdict or other.verdict,
        one.hidden or lost or other.hidden,
        one.exits or other.exits,
        one.stops or other.stops or (one.tests and other.exits),
        one.runner or other.runner,
    )


def if_passed(one: Effect, other: Effect) -> Effect:
    """`one && other`. If a linter before the tests fails, they vanish, which is seen."""
    both = in_turn(one, other)
    return replace(both, hidden=one.hidden or (other.first if one.tests else None) or both.hidden)


def together(one: Effect, other: Effect) -> Effect:
    """Both run, and the exit code is red if either is."""
    both = in_turn(one, other)
    lost = one.verdict if other.tests else None
    return replace(both, verdict=one.verdict or other.verdict, hidden=both.hidden or lost)
