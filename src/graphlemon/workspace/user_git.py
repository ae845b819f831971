"""The user's git at work on a store's objects. It leaves nothing in their repository."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from graphlemon.errors import Fault
from graphlemon.workspace import layout, trees
from graphlemon.workspace.git import Git, complaint

# Without these, a program that wants a passphrase has nowhere to ask for it.
_PROMPTS = ("GPG_TTY", "DISPLAY", "WAYLAND_DISPLAY", "SSH_ASKPASS")


class CannotCommit(Fault):
    """The user's signing or one of their filters does not work, and only they can mend it."""


@asynccontextmanager
async def seeing_store(user: Git, store: Git) -> AsyncIterator[Git]:
    """Gives a git that runs in their checkout, reads both sets of objects, and writes a third."""
    theirs = await user.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    with trees.temporary_index(store.folder) as index:
        objects = index.with_name("objects")
        lenders = (layout.quoted(path) for path in (store.folder / "objects", user.cwd / theirs))
        (objects / "info").mkdir(parents=True)
        (objects / "info/alternates").write_bytes(os.fsencode("\n".join(lenders) + "\n"))
        env = {name: value for name, value in user.env.items() if name not in _PROMPTS}
        yield Git(user.cwd, env).using(GIT_OBJECT_DIRECTORY=objects, SSH_ASKPASS_REQUIRE="never")


async def run_unattended(git: Git, *args: str, stdin: bytes = b"", seconds: float) -> bytes:
    """The output of a command that runs a program of the user's, which may wait for a person."""
    try:
        async with asyncio.timeout(seconds):
            done = await git.attempt(*args, stdin=stdin)
    except TimeoutError:
        raise CannotCommit(f"it did not finish in {seconds:g} s") from None
    if done.code != 0:
        raise CannotCommit(complaint(done))
    return done.stdout


async def copy_object(borrower: Git, store: Git, kind: str, object_id: str) -> str:
    """Copies an object that the user's git has made into the store."""
    content = await borrower.output("cat-file", kind, object_id)
    return await store.text("hash-object", "-w", "-t", kind, "--stdin", stdin=content)
