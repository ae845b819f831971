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
from graphlemon.workspace.remote import BRANCHES_AND_TAGS, PUSH, listed_refs
from graphlemon.workspace.repository import Repository
from graphlemon.workspace.store import Store

_LISTING_SECONDS = 20


@dataclass(frozen=True)
class FleetRepository(Repository):
    """`root` is a bare repository that holds what has been seen of those branches."""

    url: str
    signed: bool = False
    """Whether the user signs. This machine's key must then stand in for theirs."""

    @classmethod
    async def made(
        cls, home: Path, url: str, forge: str | None, *, like: str, upstream: str | None = None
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
            if upstream:
                key = f"remote.{_upstream_name(upstream)}.url"
                await repository.git.output("config", "--", key, upstream)
        return repository, mirror

    async def branch_tip(self, branch: str) -> str | None:
        remote, seen = exchange.Client(self.root, self.url), _seen(branch)
        if (tip := await remote.tip(branch)) and tip != layout.read_ref(self.root, seen):
            await remote.call(FETCH, stdin=terminated([tip], "\n"))
            await in_thread(layout.write_ref, self.root, seen, tip)
        return tip

    async def tips(self, branches: Collection[str]) -> dict[str, str]:
        remote = exchange.Client(self.root, self.url, delays=())
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                found = await remote.refs(f"{exchange.BRANCHES}*")
        except TimeoutError:
            raise Fault(f"{self.url} did not answer in {_LISTING_SECONDS} s.") from None
        tips = {one: tip for one in branches if (tip := found.get(exchange.BRANCHES + one))}
        seen = {_seen(branch): tip for branch, tip in tips.items()}
        if new := {ref: tip for ref, tip in seen.items() if tip != layout.read_ref(self.root, ref)}:
            await remote.call(FETCH, stdin=terminated(new.values(), "\n"))
        for ref, tip in new.items():
            await in_thread(layout.write_ref, self.root, ref, tip)
        return tips

    async def refs(self, *patterns: str) -> list[str]:
        listing = await exchange.Client(self.root, self.url).call(BRANCHES_AND_TAGS, *patterns)
        return list(listed_refs(listing))

    async def signs(self) -> bool:
        return self.signed or await super().signs()

    async def reaches(self, commits: Collection[str]) -> bool:
        """Whether each is in the history of a branch that the exchange has now."""
        remote, seen = exchange.Client(self.root, self.url, delays=()), "refs/branches/*"
        await remote.call((*FETCH, "--prune"), f"+{exchange.BRANCHES}*:{seen}")
        return await self.git.reaches(f"--glob={seen}", commits)

    async def deliver(
        self, store: BareRepository, commit: str, branch: str, *, expected: str | None = None
    ) -> None:
        delays, ref = list(exchange.PATIENT), exchange.BRANCHES + branch
        push = (*PUSH, f"--force-with-lease={ref}:{expected or ''}")
        while (tip := await self.branch_tip(branch)) != commit:
            if tip != expected:
                why = f"{self.url} has other work under that name."
                raise Fault(f"Could not deliver {branch}: {why}")
            try:
                await self.git.fetch(store.path, commit)
                await exchange.Client(self.root, self.url, delays=()).call(push, f"{commit}:{ref}")
                return
            except Fault:
                if not delays:
                    raise
            await asyncio.sleep(delays.pop(0))


def remotes_in_fleet(upstream: str | None) -> dict[str, str | None]:
    """The settings that name the remotes of a repository that `made` gives."""
    return {"remote": None, "upstream": upstream and _upstream_name(upstream)}


def _upstream_name(url: str) -> str:
    """Tasks that share a fork may differ in the project that takes their pull requests."""
    return layout.safe_name("upstream", key=url)


def _seen(branch: str) -> str:
    return f"refs/seen/{layout.safe_name(branch)}"
