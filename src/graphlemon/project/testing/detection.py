"""Set-up and test commands, found from a repository's usual files."""

import re
from collections.abc import Sequence
from functools import partial

from graphlemon.project.runners import all_runners
from graphlemon.project.scripts import MAKEFILES
from graphlemon.project.stacks import Commands, Evidence, Read, Stack, Tree
from graphlemon.workspace import Store

_TEST_TARGET = re.compile(r"^([\w-]+ )*test( [\w-]+)* *:(?!=)", re.M)


async def detect_at(store: Store, commit: str, test: str | None = None) -> Commands:
    """Like `detect`, for the files of a `commit` in a `store`."""
    return await detect(await store.files(commit), partial(store.read, commit), test)


async def detect(files: Sequence[str], read: Read, test: str | None = None) -> Commands:
    """The commands of the likeliest stack that has a test command.

    Args:
        files: The path of every file in the repository.
        read: Gives a file's content.
        test: The user's own test command, if there is one. Only its set-up is then found.
    """
    tree = Tree(frozenset(files), read)
    stacks = dict.fromkeys(runner.stack for runner in all_runners().values())
    ranked = sorted(filter(None, stacks), key=lambda stack: stack.priority)
    detected = {stack: await stack.detect(tree) for stack in ranked}
    if test:
        return Commands(_setup_for(test, detected), test)
    found = list(detected.values())
    if any([_TEST_TARGET.search(await tree.text(path)) for path in MAKEFILES]):
        found.append(Commands(_setup_for("make test", detected), "make test", Evidence.MAKE_TARGET))
    found.sort(key=lambda commands: commands.evidence)
    setup = next((commands.setup for commands in found if commands.setup), None)
    return next((commands for commands in found if commands.test), Commands(setup))


def _setup_for(test: str, detected: dict[Stack, Commands]) -> str | None:
    named = [stack for stack in detected if re.search(stack.programs, test)] or [*detected]
    setups = (
        commands.setup
        for stack, commands in detected.items()
        if (stack.needs_setup(test) if stack.needs_setup else stack in named)
    )
    return " && ".join(filter(None, setups)) or None
