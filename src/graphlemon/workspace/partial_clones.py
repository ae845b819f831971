"""A mirror of a partial clone. It has every commit, and all files of those that work starts from.

It knows no remote, so neither the engine's git nor an agent's can download anything.
"""

from collections.abc import Collection
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.workspace import disk
from graphlemon.workspace.git import Git, complaint, networked, terminated
from graphlemon.workspace.remote import attempt_in_time, without_logins
from graphlemon.workspace.repository import Repository
from graphlemon.workspace.user_git import seeing_store

_OBJECTS = ("rev-list", "--objects", "--no-object-names", "--stdin")


def mark(store: Path) -> Path:
    """This file says that the store's history lacks files."""
    return store / "partial"


async def copy(store: Git, repository: Repository, commit: str, tags: Collection[str]) -> None:
    """Copies what the repository has of the history, and downloads what `commit` lacks.

    The user's git downloads, but files go to the store only: a sparse checkout stays as small.
    """
    user = networked(repository.git).using(GIT_NO_REPLACE_OBJECTS="1").holding(*store.locks)

    async def run(git: Git, *args: str, ids: Collection[str] = ()) -> list[str]:
        done = await attempt_in_time(git, args[0], *args, stdin=terminated(ids, "\n"))
        if done.code != 0:
            raise BadInput(
                f"{repository.root} is a partial clone, and git could not download what commit "
                f"{commit[:10]} lacks: {without_logins(complaint(done))}\n"
                "Try again once `git fetch` works there without a prompt."
            )
        return done.stdout.decode(errors="replace").split()

    with disk.as_fault():
        mark(store.folder).touch()
    ours = _shallow(store.folder / "shallow")
    theirs = _shallow(user.cwd / await user.text("rev-parse", "--git-path", "shallow"))
    tips = set((await store.text("for-each-ref", "--format=%(objectname)", "refs/pins")).split())
    async with seeing_store(user, store) as both:
        # A merge reads the common ancestor, and delivery sends what no ref of theirs reaches.
        forks = await both.text("merge-base", commit, *tips, ok=(0, 1)) if tips else ""
        whole = {commit, *forks.split(), *await run(user, "rev-list", commit, "--not", "--all")}
        for one in whole:
            # Their git takes a delivered commit only if it knows the folders of the last.
            if await repository.holds(one, one):
                await run(user, "ls-tree", "-r", "-d", "--object-only", one)
        files = await run(both, *_OBJECTS, "--no-walk", "--missing=print", ids=whole)
        known = [] if ours else [f"^{tip}" for tip in tips]  # They may have deepened theirs.
        history = await run(both, *_OBJECTS, "--missing=allow-any", ids=[commit, *tags, *known])
        wanted = dict.fromkeys([*history, *(one.removeprefix("?") for one in files)])
        query = ("cat-file", "--batch-check=%(objectname)")
        answers = (await store.text(*query, stdin=terminated(wanted, "\n"))).splitlines()
        lacking = [line.split()[0] for line in answers if line.endswith(" missing")]
        ends = theirs & wanted.keys() & {*lacking, *ours}
        await disk.in_thread(_write_shallow, store.folder, ours | ends)
        if lacking:  # This downloads all that is missing in one request.
            await run(both, "pack-objects", "-q", f"{store.folder}/objects/pack/pack", ids=lacking)
        await disk.in_thread(_write_shallow, store.folder, ours.difference(history) | ends)


async def repack(git: Git) -> None:
    """Leaves only the objects that refs reach. `git prune` would stop at the first missing one."""
    reached = await git.output("rev-list", "--objects", "--missing=allow-any", "--all")
    name = await git.text("pack-objects", "-q", "objects/pack/pack", stdin=reached)
    objects = git.folder / "objects"
    # An index sorts before its pack, and without it git passes the pack over.
    for old in (*sorted(objects.glob("pack/*")), *objects.glob("[0-9a-f][0-9a-f]")):
        if old.stem != f"pack-{name}":
            await disk.in_thread(disk.remove, old)


def _shallow(file: Path) -> set[str]:
    """The commits at which a history is cut off."""
    return set(file.read_text().split()) if file.exists() else set()


def _write_shallow(store: Path, commits: set[str]) -> None:
    if commits:
        disk.write_durably(store / "shallow", terminated(sorted(commits), "\n"), staging=store)
    else:
        (store / "shallow").unlink(missing_ok=True)
