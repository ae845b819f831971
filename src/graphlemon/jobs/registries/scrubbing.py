"""Taking registries' tokens out of the files that a set-up with logins has left."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from graphlemon.workspace import disk

_SHORTEST = 12  # A shorter one, such as "password", is in packages' own code.
_CHUNK = 2**22


def scrub(folders: Iterable[Path], tokens: Iterable[str], since_ns: int) -> None:
    """Overwrites each token in files with as many bytes, so that a binary stays sound."""
    wanted = [os.fsencode(one) for one in tokens if len(one) >= _SHORTEST]
    for top in folders if wanted else ():
        for path in (Path(root, name) for root, _, names in os.walk(top) for name in names):
            with suppress(FileNotFoundError):  # Another set-up may be using the cache.
                status = path.lstat()
                is_new = stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since_ns
                if is_new and _holds_any(path, wanted):
                    _overwrite(path, wanted)


def _holds_any(path: Path, tokens: list[bytes]) -> bool:
    overlap, window = max(map(len, tokens)), b""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            window = window[-overlap:] + chunk
            if any(token in window for token in tokens):
                return True
    return False


def _overwrite(path: Path, tokens: list[bytes]) -> None:
    content = path.read_bytes()
    for token in tokens:
        content = content.replace(token, b"x" * len(token))
    disk.make_writable(str(path))
    path.write_bytes(content)
