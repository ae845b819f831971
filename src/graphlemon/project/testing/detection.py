"""Set-up and test commands, found from a project's usual files."""

import re
from typing import NamedTuple

from graphlemon.project.runners import all_runners
from graphlemon.project.scripts import JUSTFILES, MAKEFILES
from graphlemon.project.stacks import Commands, Evidence, Stack, Tree

_TEST_TARGET = re.compile(r"^([\w-]+ )*test( [\w-]+)* *:(?!=)", re.M)
_TEST_RECIPE = re.compile(r"^@?test( +(\*\w+|[$+]?\w+=\S+))* *:(?!=)", re.M)


class Candidate(NamedTuple):
    stack: Stack | None
    """A Makefile's or justfile's `test` has none."""
    commands: Commands


def all_stacks() -> list[Stack]:
    stacks = dict.fromkeys(runner.stack for runner in all_runners().values())
    return sorted(filter(None, stacks), key=lambda stack: stack.priority)


async def candidates(tree: Tree) -> list[Candidate]:
    """What each stack makes of a project's files, the likeliest first."""
    found = [Candidate(stack, await stack.detect(tree)) for stack in all_stacks()]
    for test, files, target in (
        ("make", MAKEFILES, _TEST_TARGET),
        ("just", JUSTFILES, _TEST_RECIPE),
    ):
        if any([target.search(await tree.text(path)) for path in files]):
            setup = await setup_for(tree, f"{test} test")
            found.append(Candidate(None, Commands(setup, f"{test} test", Evidence.MAKE_TARGET)))
    return sorted(found, key=lambda one: one.commands.evidence)


async def setup_for(tree: Tree, test: str) -> str | None:
    """The set-up that suits a test command of the user's own."""
    named = stacks_named(test)
    wanted = [x for x in all_stacks() if (x.needs_setup(test) if x.needs_setup else x in named)]
    return " && ".join(filter(None, [(await stack.detect(tree)).setup for stack in wanted])) or None


def stacks_named(commands: str) -> list[Stack]:
    """Those whose programs these commands name, or all if they name none."""
    return [stack for stack in all_stacks() if re.search(stack.programs, commands)] or all_stacks()
