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
from pathlib import Path
from posixpath import basename

from graphlemon.errors import Fault
from graphlemon.redaction import Secrets
from graphlemon.workspace import layout
from graphlemon.workspace.disk import in_thread, write_durably
from graphlemon.workspace.git import FETCH, GRAPHLEMON, Git, complaint, terminated
from graphlemon.workspace.remote import PUSH, attempt_in_time, networked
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


async def send(
    store: Path, url: str, pin: str, commit: str, *, delays: Iterable[float] = PATIENT
) -> None:
    # Under its own name too: a worker that was given up for lost may yet move the pin.
    refs = layout.ref_name(pin), _kept(pin.partition("/")[0], commit)
    specs = (f"+{commit}:{_there(store, ref)}" for ref in refs)
    await call(store, url, PUSH, *specs, delays=delays)
    await in_thread(layout.write_ref, store, refs[1], commit)


def is_shared(store: Path, run_id: str, commit: str) -> bool:
    """Whether this store is known to have sent the commit to the exchange, or got it from there."""
    stores = store, *layout.lenders(store)
    return any(layout.read_ref(one, _kept(run_id, commit)) for one in stores)


async def obtain(
    store: Path,
    url: str,
    run_id: str,
    commits: Iterable[str | None],
    *,
    delays: Iterable[float] = PATIENT,
) -> None:
    lacking = {one for one in commits if one and not is_shared(store, run_id, one)}
    if lacking:
        await call(store, url, FETCH, stdin=terminated(lacking, "\n"), delays=delays)
    for commit in lacking:
        await in_thread(layout.write_ref, store, _kept(run_id, commit), commit)


async def restore(store: Path, url: str, run_id: str) -> None:
    """Gives a store all the pins of a run that its like on other machines have made."""
    folder = layout.ref_name(f"{run_id}/").rpartition("/")[0]
    listing = await call(store, url, ("ls-remote",), _there(store, f"{folder}/*"))
    pins = {basename(ref): commit for commit, ref in map(str.split, listing.splitlines())}
    await obtain(store, url, run_id, pins.values())
    for name, commit in pins.items():
        if layout.read_ref(store, f"{folder}/{name}") != commit:
            await in_thread(layout.write_ref, store, f"{folder}/{name}", commit)


@contextmanager
def scratch(like: str = "") -> Iterator[Path]:
    """An empty store to call from. `like` is a commit id, whose length tells the hash function."""
    with tempfile.TemporaryDirectory(prefix="graphlemon-exchange-") as folder:
        layout.create_mirror(Path(folder), like)
        yield Path(folder)


async def listing(url: str) -> dict[str, dict[str, str]]:
    """Each ref with its commit, by folder: BRANCHES, and the `folder_of` each run."""
    with scratch() as store:
        listed = await call(store, url, ("ls-remote",), delays=())
    found: dict[str, dict[str, str]] = {}
    # Not `splitlines`, which also breaks at characters that a branch's name may hold.
    for commit, ref in (line.split("\t") for line in listed.split("\n")[:-1]):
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
            await call(store, url, PUSH, *specs[start : start + _REFS_A_PUSH], delays=(1,))


async def rehearse(url: str, like: str) -> None:
    """Pushes an empty commit as a run would, and deletes its ref as retention would."""
    ref = folder_of(f":doctor {uuid.uuid4()}") + "trial"
    with scratch(like) as store:
        git = Git.of_store(store)
        commit = await commit_tree(git, await git.text("mktree"), [], "A trial", GRAPHLEMON, 0)
        await call(store, url, PUSH, f"{commit}:{ref}", delays=())
        await call(store, url, PUSH, f":{ref}", delays=())


async def call(
    store: Path,
    url: str,
    command: tuple[str, ...],
    *refs: str,
    stdin: bytes = b"",
    delays: Iterable[float] = PATIENT,
) -> str:
    """Runs a git command against the exchange, trying again after each of the delays."""
    git = networked(Git.of_user(store).using(GIT_DIR=store))
    args = (*command, "--", url, *refs)
    for delay in (0, *delays):
        await asyncio.sleep(delay)
        done = await attempt_in_time(git, f"{command[0]} to {url}", *args, stdin=stdin)
        if done.code == 0:
            return os.fsdecode(done.stdout)
    raise Fault(f"git {command[0]} failed for the exchange {url}: {complaint(done)}")


def _kept(run_id: str, commit: str) -> str:
    return layout.ref_name(f"{run_id}/:kept/{commit}")


def _there(store: Path, ref: str) -> str:
    run, name = ref.removeprefix("refs/pins/").split("/")
    return f"refs/graphlemon/{run}/{'sealed' if layout.lenders(store) else 'mirror'}/{name}"
