"""Commits as the user's git writes them: with their committer, and signed if they sign."""

import os
from dataclasses import dataclass

from graphlemon.text import brief
from graphlemon.workspace.disk import locked
from graphlemon.workspace.git import GRAPHLEMON, Git, Identity
from graphlemon.workspace.repository import Repository
from graphlemon.workspace.store import Store
from graphlemon.workspace.user_git import CannotCommit, copy_object, run_unattended, seeing_store

SECONDS = 20.0


@dataclass(frozen=True)
class Commit:
    tree: str
    parents: tuple[str, ...]
    author: Identity
    committer: Identity
    date: int
    message: str
    authored: str = ""
    """The author's date in git's raw form, if it is not `date`."""


async def write(repository: Repository, store: Store, commit: Commit, *, signed: bool) -> str:
    if not signed:
        git, args, message = _commit_tree(store.git, commit)
        return await git.text(*args, stdin=message)
    async with seeing_store(repository.git, store.git) as borrower:
        made = await _sign(borrower, store, commit)
        return await copy_object(borrower, store.git, "commit", made)


async def rehearse(repository: Repository, store: Store) -> bool:
    """Whether the user signs. Raises `CannotCommit` if that does not work with nobody there."""
    if not await repository.signs():
        return False
    tree = await store.git.empty_tree()
    trial = Commit(tree, (), GRAPHLEMON, repository.committer or GRAPHLEMON, 0, "A trial\n")
    async with seeing_store(repository.git, store.git) as borrower:
        await _sign(borrower, store, trial)
    return True


async def _sign(borrower: Git, store: Store, commit: Commit) -> str:
    git, args, message = _commit_tree(borrower, commit)
    try:
        # A gpg-agent that one call starts ends with that call, so no other may be using it.
        async with locked(store.pools_lock.with_name("signing")):
            made = await run_unattended(git, *args, "--gpg-sign", stdin=message, seconds=SECONDS)
    except CannotCommit as error:
        raise CannotCommit(
            f"Commits must be signed (commit.gpgSign), and git in {git.cwd} cannot sign "
            f"unattended: {brief(str(error), 6)}\nCheck user.signingKey, and unlock the key in "
            "ssh-agent or gpg-agent, so that `git commit` asks for nothing."
        ) from None
    return made.decode().strip()


def _commit_tree(git: Git, commit: Commit) -> tuple[Git, list[str], bytes]:
    parents = [word for parent in commit.parents for word in ("-p", parent)]
    args = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", *parents, commit.tree]
    git = git.committing(commit.author, commit.committer, commit.date)
    git = git.using(GIT_AUTHOR_DATE=f"@{commit.authored}") if commit.authored else git
    return git, args, os.fsencode(commit.message)
