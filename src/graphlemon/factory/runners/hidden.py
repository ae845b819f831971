"""What a failing test keeps the rest of a command from running or from showing."""

from collections.abc import Awaitable, Callable

from graphlemon.factory.runners.shell import invocations, runner


async def hidden_by_failure(
    command: str, read: Callable[[str], Awaitable[bytes | None]]
) -> str | None:
    """A phrase for what an old failure may hide, or None if it can hide nothing."""
    steps = list(invocations(command))
    if steps and runner(steps[-1]) and not any(map(runner, steps[:-1])):
        return None
    return f"the rest of `{command}`"
