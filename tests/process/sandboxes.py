import asyncio
import os
from functools import cache
from pathlib import Path

import pytest

from graphlemon.process.probe import sandbox_problem
from programs import IN_CI

OFF = 'sandbox = "off"\n'


@cache
def machines_problem():
    """First asked as the session starts, before any test has changed PATH."""
    return asyncio.run(sandbox_problem())


def require_sandbox():
    """Skips the test where there is no sandbox, but not in CI, which must never go without."""
    if problem := machines_problem():
        (pytest.fail if IN_CI else pytest.skip)(problem)


def for_this_machine(settings=""):
    """The text of a home's config.toml, with the way out that a user with no sandbox takes."""
    is_bare = machines_problem() and not IN_CI
    return OFF + settings if is_bare and "sandbox =" not in settings else settings


def suit_this_machine(home):
    if settings := for_this_machine():
        home.mkdir(parents=True, exist_ok=True)
        (home / "config.toml").write_text(settings)


def path_without(program, root):
    """PATH as on a machine that lacks one program."""
    entries = []
    for number, entry in enumerate(map(Path, os.get_exec_path())):
        if (entry / program).exists():
            others = [file for file in entry.iterdir() if file.name != program]
            (entry := root / f"path{number}").mkdir()
            for file in others:
                (entry / file.name).symlink_to(file)
        entries.append(str(entry))
    return os.pathsep.join(entries)
