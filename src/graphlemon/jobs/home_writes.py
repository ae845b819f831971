"""A confined command's home is deleted after it, so a deploy into `~` would be lost unseen."""

import os
from contextlib import suppress
from pathlib import Path

from graphlemon.jobs.job_folders import JobFolders
from graphlemon.jobs.protocol import UserText
from graphlemon.jobs.toolchains import named_in


def in_scratch_home(area: JobFolders, text: UserText) -> set[str]:
    """What the command names there, and all at its top but the folders that tools keep."""
    home, scratch = Path.home(), os.path.realpath(area.scratch)
    names = [str(path.relative_to(home)) for path in named_in(text.lines) if home in path.parents]
    with suppress(OSError):
        names += (one.name for one in area.home.iterdir() if not one.match(".*"))
    real = {name: os.path.realpath(area.home / name) for name in names if name != "Library"}
    return {
        f"~/{name}"
        for name, path in real.items()
        if path.startswith(f"{scratch}/") and os.path.lexists(path)
    }
