"""What a job is given so that package managers work as for the user, and taking logins back."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from graphlemon.addresses import Address
from graphlemon.jobs.job_folders import AccessGrant, JobFolders
from graphlemon.workspace import disk

_SHORTEST = 12  # A shorter one, such as "password", is in packages' own code.
_CHUNK = 2**22


@dataclass(frozen=True)
class RegistryAccess:
    grant: AccessGrant = field(default_factory=AccessGrant)
    files: dict[str, str] = field(default_factory=dict, repr=False)
    """The text of each settings file, by its path in the job's scratch folder."""
    path_variables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Variables that list paths, each absolute or in the scratch folder."""

    def prepare(self, folders: JobFolders) -> AccessGrant:
        """Writes the files, before any agent's code has run in this scratch folder."""
        for name, text in self.files.items():
            if file := new_file(folders.scratch, name):
                file.write_text(text, encoding="utf-8", errors="surrogateescape")
                file.chmod(0o600)
        lists = {
            name: os.pathsep.join(str(folders.scratch / path) for path in paths)
            for name, paths in self.path_variables.items()
        }
        return replace(self.grant, variables={**self.grant.variables, **lists})


@dataclass(frozen=True)
class Registries:
    plain: RegistryAccess = field(default_factory=RegistryAccess)
    with_logins: RegistryAccess | None = None
    """It is None if the user has no logins."""
    mirrors: tuple[Address, ...] = ()
    tokens: tuple[str, ...] = field(default=(), repr=False)

    def scrub(self, folders: Iterable[Path], since_ns: int) -> None:
        """Overwrites each token in files with as many bytes, so that a binary stays sound."""
        wanted = [os.fsencode(one) for one in self.tokens if len(one) >= _SHORTEST]
        for top in folders if wanted else ():
            for path in (Path(root, name) for root, _, names in os.walk(top) for name in names):
                with suppress(FileNotFoundError):  # Another set-up may be using the cache.
                    status = path.lstat()
                    is_new = stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since_ns
                    if is_new and _holds_any(path, wanted):
                        _overwrite(path, wanted)


def new_file(scratch: Path, name: str) -> Path | None:
    """Gives a free path, or None if a link to the user's own home is in the way."""
    if any((scratch / part).is_symlink() for part in (name, *disk.parents(name))):
        return None
    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
    return scratch / name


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
