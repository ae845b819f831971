import asyncio
import os
from pathlib import Path

import pytest

from graphlemon.process import sandbox_problem
from programs import IN_CI


def require_sandbox():
    """Skips the test where there is no sandbox, but not in CI, which must never go without."""
    if problem := asyncio.run(sandbox_problem()):
        (pytest.fail if IN_CI else pytest.skip)(problem)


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
