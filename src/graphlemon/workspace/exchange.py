"""The git remote through which a fleet's machines pass commits.

A run's pins lie under `refs/graphlemon/RUN/mirror/` and `…/sealed/`, and each comes back only into
the kind of store that it left. So no mirror ever holds a Benchmark.
"""

import asyncio
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from graphlemon.errors import Fault
from graphlemon.redaction import Secrets
from graphlemon.workspace import layout
from graphlemon.workspace.disk import in_thread, write_durably
from graphlemon.workspace.git import FETCH, GRAPHLEMON, Git, complaint, networked, terminated
from graphlemon.workspace.remote import PUSH, attempt_in_time, listed_refs
from graphlemon.workspace.secret_leaks import leaks
from graphlemon.workspace.trees import commit_tree, edits

PATIENT = (1, 2, 4, 8, 15, 30, 60)
BRANCHES = "refs/heads/"
_REFS_A_PUSH = 500
_secrets: dict[str, Secrets] = {}


def join(mirror: Path, url: str) -> None:
    """From now on, a pin in this mirror or its sealed stores is in the exchange once it is made."""
    if of(mirror) is None:
        write_durably(mirror / "exchange", os.fsencode(url), staging=mirror)


def of(store: Path) -> str | None:
    file = (layout.lenders(store) or [store])[0] / "exchange"
    return os.fsdecode(file.read_bytes()) if file.exists() else None


def withhold(run_id: str, secrets: Secrets) -> None:
    """From now on, this process sends no commit of the run's that adds one of these."""
    _secrets[run_id] = secrets


async def require_no_secret(git: Git, run_id: str, commit: str) -> None:
    """The exchange may be the user's forge, and it gets each commit before any gate sees it."""
    if not (secrets := _secrets.get(run_id)) or not secrets.values:
        return
    added = [
        set(await leaks(git, secrets, parent, await edits(git, parent, commit)))
        for parent in (await git.text("rev-parse", commit + "^@")).split()
    ]
    if added and (found := set.intersection(*added)):
        raise Fault("\n".join(["The work cannot be sent to the exchange.", *sorted(found)]))


@dataclass(frozen=True)
class Client:
    """The exchange at `url`, as `store` calls it. A call is tried again after each of `delays`."""

    store: Path
    url: str
    delays: tuple[float, ...] = PATIENT

    async def call(self, command: tuple[str, ...], *refs: str, stdin: bytes = b"") -> str:
        git = networked(Git.of_user(self.store).using(GIT_DIR=self.store))
        args = (*command, "--", self.url, *refs)
        for delay in (0, *self.delays):
            await asyncio.sleep(delay)
            done = await attempt_in_time(git, f"{command[0]} to {self.url}", *args, stdin=stdin)
            if done.code == 0:
                return os.fsdecode(done.stdout)
        raise Fault(f"git {command[0]} failed for the exchange {self.url}: {complaint(done)}")

    async def refs(self, *patterns: str) -> dict[str, str]:
        return listed_refs(await self.call(("ls-remote",), *patterns))

    async def tip(self, branch: str) -> str | None:
        return (await self.refs(BRANCHES + branch)).get(BRANCHES + branch)

    async def send(self, pin: str, commit: str) -> None:
        # Under its own name too: a worker that was given up for lost may yet move the pin.
        refs = layout.ref_name(pin), _kept(pin.partition("/")[0], commit)
        await self.call(PUSH, *(f"+{commit}:{self._there(ref)}" for ref in refs))
        await in_thread(layout.write_ref, self.store, refs[1], commit)

    async def obtain(self, run_id: str, commits: Iterable[str | None]) -> None:
        lacking = {one for one in commits if one and not is_shared(self.store, run_id, one)}
        if lacking:
            await self.call(FETCH, stdin=terminated(lacking, "\n"))
        for commit in lacking:
            await in_thread(layout.write_ref, self.store, _kept(run_id, commit), commit)

    async def restore(self, run_id: str) -> None:
        """Gives the store all the pins of a run that its like on other machines have made."""
        folder = layout.ref_name(f"{run_id}/").rpartition("/")[0]
        pins = await self.refs(self._there(f"{folder}/*"))
        await self.obtain(run_id, pins.values())
        for ref, commit in pins.items():
            if layout.read_ref(self.store, pin := f"{folder}/{basename(ref)}") != commit:
                await in_thread(layout.write_ref, self.store, pin, commit)

    def _there(self, ref: str) -> str:
        run, name = ref.removeprefix("refs/pins/").split("/")
        kind = "sealed" if layout.lenders(self.store) else "mirror"
        return f"refs/graphlemon/{run}/{kind}/{name}"


def is_shared(store: Path, run_id: str, commit: str) -> bool:
    """Whether this store is known to have sent the commit to the exchange, or got it from there."""
    stores = store, *layout.lenders(store)
    return any(layout.read_ref(one, _kept(run_id, commit)) for one in stores)


@contextmanager
def scratch(like: str = "") -> Iterator[Path]:
    """An empty store to call from. `like` is a commit id, whose length tells the hash function."""
    with tempfile.TemporaryDirectory(prefix="graphlemon-exchange-") as folder:
        layout.create_mirror(Path(folder), like)
        yield Path(folder)


async def listing(url: str) -> dict[str, dict[str, str]]:
    """Each ref with its commit, by folder: BRANCHES, and the `folder_of` each run."""
    with scratch() as store:
        listed = await Client(store, url, delays=()).refs()
    found: dict[str, dict[str, str]] = {}
    for ref, commit in listed.items():
        folder = BRANCHES if ref.startswith(BRANCHES) else "/".join(ref.split("/")[:3]) + "/"
        found.setdefault(folder, {})[ref] = commit
    return found


def folder_of(run_id: str) -> str:
    return f"refs/graphlemon/{layout.safe_name(run_id)}/"


async def delete(url: str, refs: Mapping[str, str]) -> None:
    """Takes refs with their commits. A second try is for another machine doing the same."""
    specs = [f":{ref}" for ref in refs]
    with scratch(min(refs.values())) as store:
        for start in range(0, len(specs), _REFS_A_PUSH):
            await Client(store, url, delays=(1,)).call(PUSH, *specs[start : start + _REFS_A_PUSH])


async def rehearse(url: str, like: str) -> None:
    """Pushes an empty commit as a run would, and deletes its ref as retention would."""
    ref = folder_of(f":doctor {uuid.uuid4()}") + "trial"
    with scratch(like) as store:
        git = Git.of_store(store)
        commit = await commit_tree(git, await git.text("mktree"), [], "A trial", GRAPHLEMON, 0)
        for spec in (f"{commit}:{ref}", f":{ref}"):
            await Client(store, url, delays=()).call(PUSH, spec)


def _kept(run_id: str, commit: str) -> str:
    return layout.ref_name(f"{run_id}/:kept/{commit}")
