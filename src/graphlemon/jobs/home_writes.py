"""A confined command's home is deleted after it, so a deploy into `~` would be lost unseen."""

import os
from contextlib import suppress
from pathlib import Path

from graphlemon.jobs.job_folders import JobFolders
from graphlemon.jobs.protocol import UserText
from graphlemon.jobs.toolchains import named_in


def in_scratch_home(folders: JobFolders, text: UserText) -> set[str]:
    """What the command names there, and all at its top but the folders that tools keep."""
    home, scratch = Path.home(), os.path.realpath(folders.scratch)
    names = [str(path.relative_to(home)) for path in named_in(text.lines) if home in path.parents]
    with suppress(OSError):
        names += (one.name for one in folders.home.iterdir() if not one.match(".*"))
    real = {name: os.path.realpath(folders.home / name) for name in names if name != "Library"}
    return {
        f"~/{name}"
        for name, path in real.items()
        if path.startswith(f"{scratch}/") and os.path.lexists(path)
    }
