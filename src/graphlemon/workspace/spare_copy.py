"""A copy of a file or folder, where no job can reach it. It undoes what jobs do to the original."""

import json
import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from graphlemon.workspace import disk

FOLDER = "folder"


@dataclass(frozen=True)
class SpareCopy:
    folder: Path

    def exists(self) -> bool:
        return (self.folder / "stamps").exists()

    def save(self, original: Path) -> None:
        """If there is no room, or a file cannot be read, there is no copy afterwards."""
        disk.remove(self.folder)
        try:
            self.folder.mkdir(parents=True)
            stamps = _stamps(original)
            for name, one in stamps.items():
                _copy(original / name, self.folder / "copy" / name, is_folder=one == FOLDER)
            self._write(stamps)
        except OSError:
            disk.remove(self.folder)

    def restore(self, original: Path) -> None:
        """Copies only what has changed. Files get their old dates back."""
        wanted = json.loads((self.folder / "stamps").read_bytes())
        found = _stamps(original)
        for name in reversed(found):
            if found[name] != wanted.get(name):
                disk.remove(original / name)
        for name, one in wanted.items():
            if found.get(name) != one:
                _copy(self.folder / "copy" / name, original / name, is_folder=one == FOLDER)
        self._write(_stamps(original))

    def _write(self, stamps: dict[str, str]) -> None:
        disk.write_durably(self.folder / "stamps", json.dumps(stamps).encode(), staging=self.folder)


def stamp(status: os.stat_result) -> str:
    """It changes when a file does. Any program can set a file's other dates."""
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    return f"{status.st_mode:o} {status.st_size} {status.st_ctime_ns} {status.st_ino}"


def _stamps(root: Path) -> dict[str, str]:
    """Parents come first, and `root` itself has the empty name."""
    if not disk.is_folder(root):
        return {"": stamp(root.lstat())} if os.path.lexists(root) else {}
    return {"": FOLDER} | {name: stamp(status) for name, status in disk.walk(root, lambda _: True)}


def _copy(source: Path, target: Path, *, is_folder: bool) -> None:
    if is_folder:
        target.mkdir()
    elif source.is_symlink() or source.is_file():  # A daemon may have left a socket.
        shutil.copy2(source, target, follow_symlinks=False)
