"""A remote of the user's repository. We read its branches, and push the one that was asked for."""

import asyncio
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from graphlemon.errors import BadInput, Fault
from graphlemon.process.child import Finished
from graphlemon.text import listed, tail
from graphlemon.workspace.git import FETCH, Git, complaint, networked, terminated
from graphlemon.workspace.repository import Repository

_TIMEOUT = 600
_HELPER = (
    '!f() { test "$1" != get || '
    'printf "username=x-access-token\\npassword=%s\\n" "$GRAPHLEMON_FORGE_TOKEN"; }; f'
)
# Each of these overrules a setting that would push more than the one branch, or ask for a key.
PUSH = ("push", "--no-verify", "--no-follow-tags", "--no-recurse-submodules", "--no-signed")
BRANCHES_AND_TAGS = ("ls-remote", "--heads", "--tags", "--refs")


def without_logins(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


async def attempt_in_time(git: Git, what: str, *args: str, stdin: bytes) -> Finished:
    try:
        async with asyncio.timeout(_TIMEOUT):
            return await git.attempt(*args, stdin=stdin)
    except TimeoutError:
        raise Fault(f"git {what} took over {_TIMEOUT} s.") from None


def listed_refs(listing: str) -> dict[str, str]:
    """Each ref that `ls-remote` lists, with its commit. Some may only end in the one asked for."""
    lines = listing.split("\n")[:-1]  # A ref may hold what `splitlines` would split at.
    return {ref: commit for commit, _, ref in (line.partition("\t") for line in lines)}


async def remote_names(repository: Repository) -> list[str]:
    return (await repository.git.text("remote")).splitlines()


async def choose_remote(repository: Repository, wanted: str | None, setting: str = "remote") -> str:
    """The wanted remote, or else `origin` or the only one."""
    names = await remote_names(repository)
    name = wanted or (names[0] if len(names) == 1 else "origin")
    if name not in names:
        fix = (
            f"Set `{setting}` to one of: {listed(names)}."
            if names
            else "Run: git remote add origin URL"
        )
        raise BadInput(f"{repository.root} has no remote named {name!r}. {fix}")
    return name


async def url_of(repository: Repository, name: str, *, push: bool = True) -> str:
    return await repository.git.text("remote", "get-url", *["--push"] * push, "--", name)


async def upstream_of(repository: Repository, remote: str, wanted: str | None) -> str | None:
    """The remote of which `remote` is said to be a fork."""
    return None if wanted in (None, remote) else await choose_remote(repository, wanted, "upstream")


@dataclass(frozen=True)
class Remote:
    """It is reached with the user's own git credentials, or failing that at `url` with `token`."""

    repository: Repository
    name: str
    url: str
    token: str = field(repr=False)
    upstream: "Remote | None" = None
    """The project that takes the pull requests, if this is a fork of it."""

    @property
    def base(self) -> "Remote":
        """The remote whose branches pull requests go into."""
        return self.upstream or self

    async def fetch(self, branch: str) -> str | None:
        """The tip of its branch, if it has one. The commits are brought here, and no ref moves."""
        ref = f"refs/heads/{branch}"
        tip = listed_refs(await self._git(("ls-remote",), ref)).get(ref)
        if tip:
            await self.obtain(tip)
        return tip

    async def obtain(self, commit: str) -> None:
        """Brings a commit here, with its history. No ref moves."""
        if not await self.repository.holds(commit, commit):
            await self._git((*FETCH, "--refmap="), stdin=terminated([commit], "\n"))

    async def refs(self) -> list[str]:
        return list(listed_refs(await self._git(BRANCHES_AND_TAGS)))

    async def rehearse(self, commit: str, branch: str) -> None:
        """Fails if we may not push at all."""
        await self._git((*PUSH, "--dry-run"), f"{commit}:refs/heads/{branch}")

    async def upload_large_files(self, commit: str) -> None:
        """What the hook of git-lfs would do before a push, since we run no hooks."""
        await self._git(("lfs", "push"), commit)

    async def push(self, commit: str, branch: str, *, expected: str | None) -> None:
        """Puts `branch` at `commit`, provided that it is at `expected` (None: absent)."""
        ref = f"refs/heads/{branch}"
        await self._git((*PUSH, f"--force-with-lease={ref}:{expected or ''}"), f"{commit}:{ref}")

    async def _git(self, command: tuple[str, ...], *refs: str, stdin: bytes = b"") -> str:
        own = networked(self.repository.git)
        server_url = "{0.scheme}://{0.netloc}".format(urlsplit(self.url))
        # The user's helpers are cleared, because git would hand them the token to store.
        helpers = ("-c", "credential.helper=", "-c", f"credential.{server_url}.helper={_HELPER}")
        ways: list[tuple[Git, tuple[str, ...], str]] = [
            (own, ("-c", f"remote.{self.name}.mirror=false"), self.name),
            (own.using(GRAPHLEMON_FORGE_TOKEN=self.token), helpers, self.url),
        ]
        complaints = []
        for git, settings, where in ways:
            args = (*settings, *command, "--", where, *refs)
            done = await attempt_in_time(git, f"{command[0]} to {self.name}", *args, stdin=stdin)
            if done.code == 0:
                return os.fsdecode(done.stdout)
            said = without_logins(complaint(done))
            complaints.append(tail(said.replace(self.token, "[hidden]"), 600))
        raise Fault(
            f"git {command[0]} failed for the remote {self.name}.\n"
            f"With your own credentials: {complaints[0]}\nWith the token: {complaints[1]}"
        )
