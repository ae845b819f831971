"""What set-up installed in a worktree outranks what the user has, as it does in their own shell."""

import os
from collections.abc import Mapping

from graphlemon.jobs.job_folders import JobFolders

_PROGRAMS = (".venv/bin", "node_modules/.bin")


def activated(variables: Mapping[str, str], folders: JobFolders) -> dict[str, str]:
    # Without a set-up of its own, a pooled worktree may still hold an earlier run's.
    found = [
        folders.cwd / name for name in _PROGRAMS if folders.set_up and (folders.cwd / name).is_dir()
    ]
    venv = {"VIRTUAL_ENV": str(folders.cwd / ".venv")} if folders.cwd / ".venv/bin" in found else {}
    return {**variables, **venv, "PATH": os.pathsep.join([*map(str, found), variables["PATH"]])}
