"""Find and end processes whose supervisor was killed.

Every child carries a tag, `OWNER.CHILD`, in its environment, after the tags of any engines that
ours runs under. An owner keeps a locked record in graphlemon's home and removes it on a clean exit,
so an unlocked record means an unclean death. No pid is stored, so pid reuse misleads nobody.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from graphlemon.errors import Fault
from graphlemon.process.disk_space import DiskSpace

TAGS = "GRAPHLEMON_PROCESS_TAGS"

_PATIENCE = 10.0  # Seconds to wait for processes that KILL does not end.
_CLOCK_SLACK = 2.0  # Boot time is known only to the second.


def _unique() -> str:
    return os.urandom(8).hex()


def _become_new_owner() -> None:
    global _owner
    _owner = _unique()


_owner = _unique()
os.register_at_fork(after_in_child=_become_new_owner)


def new_tag() -> str:
    return f"{_owner}.{_unique()}"


def with_tag(env: Mapping[str, str], tag: str) -> dict[str, str]:
    return {**env, TAGS: " ".join([*os.environ.get(TAGS, "").split(), tag])}


@contextmanager
def supervising(home: Path) -> Iterator[None]:
    """Sweep this home, then be one of its owners until the block ends."""
    import psutil

    record = home / "owners" / f"{_unique()}.json"
    draft = record.with_suffix(".draft")
    with ExitStack() as stack:
        try:
            sweep(home)
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            record.parent.mkdir(exist_ok=True)
            file = stack.enter_context(draft.open("xb", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX)
            started = psutil.Process().create_time() - psutil.boot_time()
            file.write(json.dumps({"owner": _owner, "started": started}).encode())
            draft.rename(record)  # Only now: a sweep must never find it unlocked.
        except OSError as error:
            DiskSpace().check(error)
            raise Fault(
                f"Cannot write in {record.parent}: {error.strerror}. "
                "Make it writable, or set GRAPHLEMON_HOME to another folder."
            ) from error
        stack.callback(record.unlink, missing_ok=True)
        yield


def sweep(home: Path) -> int:
    """End what the dead owners of this home left running. Returns how many processes that was."""
    ended = 0
    for record in (home / "owners").glob("*.json"):
        # Skip a live owner's record, and one that has just been removed.
        with suppress(BlockingIOError, FileNotFoundError), record.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            record.stat()  # An owner that left cleanly since we opened it may still be alive.
            with suppress(ValueError):  # Torn by a power cut, which left no process either.
                dead = json.load(file)
                ended += end_tagged(f"{dead['owner']}.", since=dead["started"])
            record.unlink()
    return ended


def end_tagged(prefix: str, *, since: float = 0.0) -> int:
    """Kill our user's processes with such a tag, unless older than `since` seconds after boot."""
    import psutil

    def tagged() -> Iterator[psutil.Process]:
        earliest = psutil.boot_time() + since - _CLOCK_SLACK
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.uids().real == os.getuid() and process.create_time() >= earliest:
                    tags = process.environ().get(TAGS, "").split()
                    if any(tag.startswith(prefix) for tag in tags):
                        yield process

    ended = set()
    deadline = time.monotonic() + _PATIENCE
    while (found := list(tagged())) and time.monotonic() < deadline:
        for process in found:
            with suppress(psutil.Error):
                process.kill()  # psutil first checks that the pid is still the same process.
                ended.add(process)
        time.sleep(0.02)
    return len(ended)
