"""A merge commit of delivered branches, as the user's git would make it."""

from collections.abc import Sequence
from dataclasses import replace

from graphlemon.engine.results import digest
from graphlemon.workspace import Export, Identity, signing, trees


async def merge_commit(
    export: Export, files: str, parents: Sequence[str], message: str, author: Identity, run_id: str
) -> str:
    """It has the tree of the commit `files`. A redo gives the very same one."""
    store, repository = export.store, export.repository
    tree = await store.tree(files)
    if made := store.pinned(pin := f"{run_id}/:merged/{digest(tree, list(parents), message)}"):
        return made
    by_git, *rest = parents
    for parent in rest:
        by_git = (await store.merge([by_git, parent], pin=f"{pin}:by_git")).commit
    if tree != await store.tree(by_git):
        # The parents' files have been through the user's filters, so only an agent's edits go.
        edited = await store.squash(
            files, by_git, message=message, author=author, pin=f"{pin}:agent"
        )
        tree = await store.tree(
            await replace(export, start=by_git).commit(edited, pin=f"{pin}:clean")
        )
    date, words = await trees.latest_date(store.git, *parents), export.secrets.hide(message)
    committer = repository.committer or author
    commit = signing.Commit(tree, tuple(parents), author, committer, date, f"{words}\n")
    made = await signing.write(repository, store, commit, signed=await repository.signs())
    return await store.pin(made, pin)
