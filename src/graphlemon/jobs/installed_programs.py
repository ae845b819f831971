"""What set-up installed in a worktree outranks what the user has, as it does in their own shell."""

import os
from collections.abc import Mapping

from graphlemon.jobs.job_folders import JobFolders

_PROGRAMS = (".venv/bin", "node_modules/.bin")


def activated(variables: Mapping[str, str], area: JobFolders) -> dict[str, str]:
    # Without a set-up of its own, a pooled worktree may still hold an earlier run's.
    found = [area.cwd / name for name in _PROGRAMS if area.set_up and (area.cwd / name).is_dir()]
    venv = {"VIRTUAL_ENV": str(area.cwd / ".venv")} if area.cwd / ".venv/bin" in found else {}
    return {**variables, **venv, "PATH": os.pathsep.join([*map(str, found), variables["PATH"]])}
