"""The folders of one job, and what it is given besides."""

import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon.addresses import Address
from graphlemon.errors import Fault
from graphlemon.process.confinement import Connect
from graphlemon.process.temporary import held, temporary_root
from graphlemon.workspace import Store, disk


@dataclass(frozen=True)
class AccessGrant:
    """What one concern, such as caches or registries, adds to a job's confinement."""

    variables: dict[str, str] = field(default_factory=dict, repr=False)
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    reachable: tuple[Address, ...] = ()
    proxy: str | None = field(default=None, repr=False)
    served: Mapping[int, Connect] = field(default_factory=dict)


@dataclass(frozen=True)
class JobFolders:
    cwd: Path
    scratch: Path
    temporary: Path
    """Its path is short, so that a test can make a Unix socket there."""
    store: Store | None = None
    slot: int = 0
    locks: tuple[int, ...] = ()
    set_up: Path | None = None
    """If set-up has run for this job, the folder with what it left in its home."""
    tools: Path | None = None
    """$GRAPHLEMON_TOOLS, for set-up and the jobs after it."""
    grants: tuple[AccessGrant, ...] = ()
    is_base_setup: bool = False
    """In a run at an old commit, whether it is the one kind of job that is online."""

    @property
    def home(self) -> Path:
        return self.scratch / "home"


@asynccontextmanager
async def temporary_folder() -> AsyncIterator[Path]:
    folder = Path(tempfile.mkdtemp(dir=temporary_root(), prefix=""))
    try:
        with held(folder):
            yield folder
    finally:
        with suppress(Fault):
            await disk.in_thread(disk.remove, folder)
