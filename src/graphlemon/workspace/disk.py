"""File operations that survive a kill, and whatever an agent left behind."""

import asyncio
import fcntl
import os
import stat
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path, PurePosixPath
from typing import TypeVar

from graphlemon.errors import Fault

T = TypeVar("T")
_DELETERS, _BATCH = 8, 32


@contextmanager
def as_fault() -> Iterator[None]:
    """A full or unwritable disk is the world's fault."""
    try:
        yield
    except OSError as error:
        raise Fault(f"{error}. Check the disk's free space and permissions.") from error


async def in_thread(work: Callable[..., T], *args: object) -> T:
    """Run `work` to its end even if cancelled, so that it never outlives the caller's lock."""
    future = asyncio.get_running_loop().run_in_executor(None, work, *args)
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        future.exception()
        raise cancelled
    with as_fault():
        return future.result()


def try_lock(path: Path, how: int = fcntl.LOCK_EX) -> int | None:
    """A descriptor that holds the lock, if it was free.

    Release it by closing, never with LOCK_UN: a supervisor may hold a copy for processes that are
    still dying.
    """
    with as_fault():
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, how | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            return None
    return lock


@asynccontextmanager
async def locked(path: Path, *, shared: bool = False) -> AsyncIterator[int]:
    while (lock := try_lock(path, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)) is None:
        await asyncio.sleep(0.02)
    try:
        yield lock
    finally:
        os.close(lock)


def write_durably(path: Path, content: bytes, *, staging: Path) -> None:
    """Replace `path` at once and for good. `staging` is a folder above it for the draft."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=staging, prefix="draft-", delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    for folder in path.relative_to(staging).parents:
        descriptor = os.open(staging / folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def has_file(root: Path, name: str) -> bool:
    """Whether git would see a file or a link here. It does not look through links to folders."""
    if any((root / folder).is_symlink() for folder in parents(name)):
        return False
    return (root / name).is_symlink() or (root / name).is_file()


def make_folder(path: Path) -> None:
    """Make `path` a real, writable folder, whatever is there now."""
    if is_folder(path):
        _grant(path, path.lstat().st_mode, stat.S_IRWXU)
    else:
        path.unlink(missing_ok=True)
        path.mkdir()


def remove(path: Path) -> None:
    """Delete whatever is at `path`, read-only folders too. Links are never followed."""
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    levels: dict[int, list[os.DirEntry[str]]] = {}
    for prefix, _, found in listings(path, lambda _: True):
        levels.setdefault(prefix.count("/"), []).extend(found)
    # On some disks each deletion waits for the device, and an environment has thousands of files.
    with ThreadPoolExecutor(_DELETERS) as pool:
        for _, level in sorted(levels.items(), reverse=True):
            batches = [level[at : at + _BATCH] for at in range(0, len(level), _BATCH)]
            list((pool.map if len(batches) > 1 else map)(_delete, batches))
    path.rmdir()


def _delete(entries: list[os.DirEntry[str]]) -> None:
    for one in entries:
        (os.rmdir if one.is_dir(follow_symlinks=False) else os.unlink)(one.path)


def walk(root: Path, enter: Callable[[str], bool]) -> Iterator[tuple[str, os.stat_result]]:
    """What is under `root`, parents first, looking only into the folders that `enter` accepts."""
    for prefix, _, found in listings(root, enter):
        yield from [(prefix + each.name, each.stat(follow_symlinks=False)) for each in found]


def listings(
    root: Path, enter: Callable[[str], bool]
) -> Iterator[tuple[str, os.stat_result, list[os.DirEntry[str]]]]:
    """Works as `walk` does, folder by folder, without the cost of asking for each file's status.

    Folders that it enters are made readable and writable on the way.
    """
    make_folder(root)
    pending = [("", root.lstat())]
    while pending:
        prefix, status = pending.pop()
        with os.scandir(f"{root}/{prefix}") as listing:
            found = list(listing)
        folders = [each for each in found if each.is_dir(follow_symlinks=False)]
        yield prefix, status, found
        for each in folders:
            if enter(prefix + each.name):
                status = each.stat(follow_symlinks=False)
                _grant(each.path, status.st_mode, stat.S_IRWXU)
                pending.append((f"{prefix}{each.name}/", status))


def make_writable(path: str) -> None:
    if stat.S_ISREG(mode := os.lstat(path).st_mode):
        _grant(path, mode, stat.S_IRUSR | stat.S_IWUSR)


def _grant(path: Path | str, mode: int, rights: int) -> None:
    if mode & rights != rights:
        Path(path).chmod(stat.S_IMODE(mode) | rights)


def parents(name: str) -> Iterator[str]:
    """The folders above a relative path, innermost first."""
    while name := name.rpartition("/")[0]:
        yield name


def portable_target(root: Path, name: str) -> str | None:
    """The link's target, made relative if it must be. None if it leaves the repository's files."""
    root = root.resolve()
    link = root / name
    target = os.readlink(link)  # noqa: PTH115  A Path would drop a closing slash.
    spelled = PurePosixPath(os.path.normpath(PurePosixPath(name).parent / target))
    real = PurePosixPath(os.path.relpath(os.path.realpath(link), root))
    if not _is_inside(spelled):
        return os.path.relpath(root / real, link.parent) if _is_inside(real) else None
    # After a link to a folder, `..` leads elsewhere than its spelling says.
    return target if _is_inside(real) or ".." not in target.lstrip("./").split("/") else None


def _is_inside(path: PurePosixPath) -> bool:
    return not path.is_absolute() and {"..", ".git"}.isdisjoint(path.parts)
