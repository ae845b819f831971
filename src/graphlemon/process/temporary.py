"""Temporary folders, and telling one that is in use from one that a kill left behind."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from graphlemon.errors import Fault


@contextmanager
def held(folder: str | Path, how: int = fcntl.LOCK_SH) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def held_folder(*, ignore_cleanup_errors: bool = False) -> Iterator[Path]:
    """A temporary folder with a short path, which `gc` leaves alone until the block ends."""
    made = TemporaryDirectory("", "", temporary_root(), ignore_cleanup_errors)
    with made as name, held(name):
        yield Path(name)


@contextmanager
def abandoned(folder: Path) -> Iterator[bool]:
    """Whether nobody holds it. The block then does, so that two sweeps never delete it at once."""
    with ExitStack() as stack:
        is_free = False
        with suppress(OSError):
            stack.enter_context(held(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
            is_free = True
        yield is_free


def temporary_root() -> Path:
    """Holds jobs' temporary folders. It is short, since a socket's path must fit in 100 bytes."""
    folder = Path(f"/tmp/graphlemon-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
        raise Fault(f"{folder} is not a folder of yours. Remove it.")
    return folder
