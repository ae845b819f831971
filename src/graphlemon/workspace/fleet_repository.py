"""In a fleet, the exchange stands in for the user's repository: its branches are the real ones."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from graphlemon.errors import Fault
from graphlemon.workspace import exchange, layout
from graphlemon.workspace.disk import in_thread, locked
from graphlemon.workspace.git import FETCH, BareRepository, terminated
from graphlemon.workspace.remote import BRANCHES_AND_TAGS, PUSH, listed_refs, listed_tip
from graphlemon.workspace.repository import Repository
from graphlemon.workspace.store import Store


@dataclass(frozen=True)
class FleetRepository(Repository):
    """`root` is a bare repository that holds what has been seen of those branches."""

    url: str
    signed: bool = False
    """Whether the user signs. This machine's key must then stand in for theirs."""

    @classmethod
    async def made(
        cls, home: Path, url: str, forge: str | None, *, like: str
    ) -> tuple["FleetRepository", Store]:
        """Makes it and its mirror. `like` is a commit id, whose length tells the hash function."""
        name = layout.safe_name(basename(url), key=f"{url} {forge}", length=16)
        repository, mirror = cls(home / "projects" / name, url), Store(home / "stores" / name)
        async with mirror.in_use(), locked(mirror.path / "store.flock"):
            for folder in (repository.root, mirror.path):
                folder.mkdir(parents=True, exist_ok=True)
                await in_thread(layout.create_mirror, folder, like)
            await in_thread(exchange.join, mirror.path, url)
            if forge:
                await repository.git.output("config", "--", "remote.origin.url", forge)
        return repository, mirror

    async def branch_tip(self, branch: str) -> str | None:
        tip = await tip_in_exchange(self.root, self.url, branch)
        if tip and tip != layout.read_ref(self.root, _seen(branch)):
            await exchange.call(self.root, self.url, FETCH, stdin=terminated([tip], "\n"))
            await in_thread(layout.write_ref, self.root, _seen(branch), tip)
        return tip

    async def refs(self, *patterns: str) -> list[str]:
        return listed_refs(await exchange.call(self.root, self.url, BRANCHES_AND_TAGS, *patterns))

    async def signs(self) -> bool:
        return self.signed or await super().signs()

    async def reaches(self, commits: Collection[str]) -> bool:
        """Whether each is in the history of a branch that the exchange has now."""
        fetch, seen = (*FETCH, "--prune"), "refs/branches/*"
        await exchange.call(self.root, self.url, fetch, f"+{exchange.BRANCHES}*:{seen}", delays=())
        query = ("rev-list", "--max-count=1", "--stdin", "--not", f"--glob={seen}")
        unreached = await self.git.attempt(*query, stdin=terminated(commits, "\n"))
        return unreached.code == 0 and not unreached.stdout

    async def deliver(
        self, store: BareRepository, commit: str, branch: str, *, expected: str | None = None
    ) -> None:
        delays = list(exchange.PATIENT)
        while (tip := await self.branch_tip(branch)) != commit:
            if tip != expected:
                why = f"{self.url} has other work under that name."
                raise Fault(f"Could not deliver {branch}: {why}")
            try:
                await self._push(store, commit, branch, expected)
                return
            except Fault:
                if not delays:
                    raise
            await asyncio.sleep(delays.pop(0))

    async def _push(
        self, store: BareRepository, commit: str, branch: str, expected: str | None
    ) -> None:
        await self.git.output(*FETCH, str(store.path), stdin=terminated([commit], "\n"))
        ref = f"refs/heads/{branch}"
        push = (*PUSH, f"--force-with-lease={ref}:{expected or ''}")
        await exchange.call(self.root, self.url, push, f"{commit}:{ref}", delays=())


async def tip_in_exchange(
    store: Path, url: str, branch: str, *, delays: tuple[float, ...] = exchange.PATIENT
) -> str | None:
    ref = f"refs/heads/{branch}"
    return listed_tip(await exchange.call(store, url, ("ls-remote",), ref, delays=delays), ref)


def _seen(branch: str) -> str:
    return f"refs/seen/{layout.safe_name(branch)}"
