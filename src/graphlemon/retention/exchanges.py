"""A fleet's refs in its exchanges, which are often the only copy of a run's work."""

import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack

from graphlemon.journal import Journal, RunRecord
from graphlemon.retention.sweep import Sweep
from graphlemon.workspace import exchange, layout, pins
from graphlemon.workspace.fleet_repository import FleetRepository

_Refs = dict[str, str]


def leaves_no_work(run: RunRecord) -> bool:
    """Whether it has no work of its own, or that is in a pull request."""
    if run.kind not in ("task", "graph"):
        return True
    result = run.result if run.kind == "task" and run.result else {}
    return bool(result.get("pull_request")) or result.get("readiness") == "nothing_to_do"


class Exchanges:
    """An exchange is listed once a pass. Refs go in batches, since every push lists them all."""

    def __init__(self, sweep: Sweep, journal: Journal) -> None:
        self._sweep, self._journal = sweep, journal
        self._listings: dict[str, dict[str, _Refs] | None] = {}
        self._released: dict[str, list[tuple[str, str, _Refs]]] = {}
        self._temporary: dict[str, FleetRepository] = {}
        self.held = ExitStack()
        """Whoever calls `stranded` closes this afterwards."""

    async def stranded(
        self, run: RunRecord, copies: Sequence[str]
    ) -> tuple[str, str | None] | None:
        """Why the refs of a run that is done must stay, if they must, and a command to fetch.

        Each of `copies` is a commit that a merge made in place of the run's.
        """
        if (refs := await self._refs(run, exchange.folder_of(run.id))) is None:
            return "its exchange does not answer", None
        if not refs or leaves_no_work(run):
            return None
        taken = {refs[ref] for ref in refs if pins.is_taken(ref.rpartition("/")[2])}
        work = {run.commit} if run.commit else set(refs.values()) - taken
        if not (work := work - set((await self._refs(run, exchange.BRANCHES) or {}).values())):
            return None
        repository = await self._repository(run)
        if any([await repository.reaches(one) for one in (work, *([x] for x in copies))]):
            return None
        rescue = f"git fetch {shlex.quote(repository.url)} {min(work)}:refs/heads/NEW-BRANCH"
        return "its work is on no branch of the exchange", rescue

    async def _repository(self, run: RunRecord) -> FleetRepository:
        """A dry run gets a temporary repository, which borrows the history that this home has."""
        home, spec = self._sweep.home, self._journal.spec(run.id)
        url, base = spec["exchange"]["url"], spec["source"]["base"]
        if not self._sweep.dry_run:
            made = await FleetRepository.made(home, url, spec["exchange"].get("forge"), like=base)
            return made[0]
        if url not in self._temporary:
            root = self.held.enter_context(exchange.scratch(base))
            names = (one.path.name for one in pins.mirrors(home) if exchange.of(one.path) == url)
            lines = (layout.quoted(home / "projects" / name / "objects") + "\n" for name in names)
            (root / "objects/info/alternates").write_bytes(os.fsencode("".join(lines)))
            self._temporary[url] = FleetRepository(root, url)
        return self._temporary[url]

    async def release(self, run: RunRecord, why: str) -> None:
        """The next `prune` deletes its refs."""
        if run.repo and (refs := await self._refs(run, exchange.folder_of(run.id))):
            self._released.setdefault(run.repo, []).append((run.id, why, refs))

    async def prune(self) -> None:
        while self._released:
            await self._delete(*self._released.popitem())

    async def clear(self, run: RunRecord, why: str) -> bool:
        """Deletes its refs now. False if some may be left."""
        refs = await self._refs(run, exchange.folder_of(run.id))
        if run.repo and refs:
            return await self._delete(run.repo, [(run.id, why, refs)])
        return refs is not None

    async def _delete(self, url: str, runs: list[tuple[str, str, _Refs]]) -> bool:
        with self._sweep.trying(f"Refs under refs/graphlemon/ stay in {url}"):
            if not self._sweep.dry_run:
                await exchange.delete(url, {ref: refs[ref] for *_, refs in runs for ref in refs})
            for run_id, why, _ in runs:
                self._sweep.freed("refs in the exchange", run_id, why, 0)
            return True
        return False

    async def _refs(self, run: RunRecord, folder: str) -> _Refs | None:
        """None if the run's exchange does not answer."""
        if not (run.in_fleet and (url := run.repo)):
            return {}
        if url not in self._listings:
            self._listings[url] = None
            with self._sweep.trying(f"Refs under refs/graphlemon/ stay in {url}"):
                self._listings[url] = await exchange.listing(url)
        listing = self._listings[url]
        return None if listing is None else listing.get(folder, {})
