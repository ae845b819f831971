"""What a job is given so that package managers work as for the user."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from graphlemon.addresses import Address
from graphlemon.jobs.job_folders import AccessGrant, JobFolders
from graphlemon.workspace import disk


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


def new_file(scratch: Path, name: str) -> Path | None:
    """Gives a free path, or None if a link to the user's own home is in the way."""
    if any((scratch / part).is_symlink() for part in (name, *disk.parents(name))):
        return None
    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
    return scratch / name
