"""What set-up leaves in its home. Each later job in that worktree starts with a copy.

No job can reach the original, so it stays as trustworthy as the set-up that made it.
"""

import os
import shutil
import stat
from pathlib import Path

from graphlemon.jobs.job_folders import JobFolders
from graphlemon.jobs.registries.access import Registries
from graphlemon.jobs.registries.config_locations import MAY_HOLD_LOGINS
from graphlemon.jobs.registries.scrubbing import scrub
from graphlemon.workspace import disk

Stamps = dict[str, tuple[int, int, int]]


def stamps(home: Path) -> Stamps:
    return {name: _stamp(status) for name, status in _contents(home)}


def keep(folders: JobFolders, kept: Path, prepared: Stamps, logins: Registries | None) -> None:
    """Leaves out what was `prepared` and is unchanged: each job gets that anew, as it is then."""
    disk.make_folder(folders.scratch)
    secret: set[str] = set()
    if logins and logins.with_logins:  # Tools may write one in a form that scrubbing would miss.
        given = (name.removeprefix("home/") for name in logins.with_logins.files)
        secret = {*MAY_HOLD_LOGINS, *given}
    for name, status in reversed(_contents(folders.home)):
        path, mode = folders.home / name, status.st_mode
        is_special = not (stat.S_ISREG(mode) or stat.S_ISLNK(mode))  # Such as a daemon's socket.
        if stat.S_ISDIR(mode):
            if name in prepared and not any(path.iterdir()):
                path.rmdir()
        elif is_special or name in secret or prepared.get(name) == _stamp(status):
            path.unlink()
        elif not mode & stat.S_IRUSR:
            disk.make_writable(str(path))
    if logins:
        scrub([folders.home], logins.tokens, 0)
    disk.remove(kept)
    folders.home.rename(kept)


def restore(kept: Path, home: Path) -> None:
    """Copies over the prepared home. Parents come first, so no link is ever followed."""
    for name, status in _contents(kept) if kept.exists() else ():
        if stat.S_ISDIR(status.st_mode):
            disk.make_folder(home / name)
        else:
            disk.remove(home / name)
            shutil.copy2(kept / name, home / name, follow_symlinks=False)


def _contents(folder: Path) -> list[tuple[str, os.stat_result]]:
    return list(disk.walk(folder, lambda _: True))


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_ctime_ns
