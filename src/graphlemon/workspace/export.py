"""Turning a store's commits into the user's: filtered, signed and free of known secrets."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from graphlemon.errors import BadInput
from graphlemon.graph import globs
from graphlemon.redaction import Secrets
from graphlemon.workspace import lfs, signing, trees
from graphlemon.workspace.filters import Filtering
from graphlemon.workspace.git import Identity
from graphlemon.workspace.repository import Repository
from graphlemon.workspace.secret_leaks import leaks
from graphlemon.workspace.signing import Commit
from graphlemon.workspace.store import Store
from graphlemon.workspace.trees import Edit
from graphlemon.workspace.user_git import CannotCommit

_FIELDS = ("%H", "%T", "%P", "%an", "%ae", "%cn", "%ce", "%ct", "%B")
_SQUASHED = "squashed"
CANNOT_BE_COMMITTED = "The work cannot be committed."


class Refused(BadInput):
    """The work holds something that must not reach the user's repository."""


@dataclass(frozen=True)
class Export:
    """Prepares for delivery the work in `store` that was built on the commit `start`."""

    repository: Repository
    store: Store
    start: str
    secrets: Secrets
    reworded: Callable[[str, Identity], str] = lambda message, author: message
    """Gives a commit's message as the repository's rules want it."""

    async def objections(self, commit: str, may_change: Sequence[str] = ()) -> list[str]:
        """What an agent must mend before its files can be delivered.

        With attributes that `may_change`, a file that stays as it is may lose its filter.
        """
        edits = await trees.edits(self.store.git, self.start, commit)
        filtering = await self._filtering(commit, edits)
        rules = lfs.attributes_files(edit.path for edit in edits)
        allowed = all(globs.matches(path, may_change) for path in rules)
        untouched = [] if allowed else await self.store.files(commit)
        found = filtering.lost(dict.fromkeys([*_written(edits), *untouched]))
        cleaned = []
        for edit in edits:
            with suppress(CannotCommit):  # That is for the user to mend, and delivery tells them.
                found += await filtering.garbled(edit)
                cleaned.append(await filtering.cleaned(edit))
        return found + await self.leaks(cleaned)

    async def leaks(self, edits: Sequence[Edit]) -> list[str]:
        private = [self.repository.folder / name for name in self.repository.copied]
        return await leaks(self.store.git, self.secrets, await self.base(), edits, private)

    async def base(self) -> str:
        """The user's own commit under `start`, or the empty one of a repository that has none."""
        commit = self.start
        while commit in self.repository.uncommitted:
            if not (parent := await self.store.git.text("rev-parse", commit + "^@")):
                break
            commit = parent
        return commit

    async def commit(self, commit: str, *, pin: str) -> str:
        """The commit to deliver in place of this one. Raises `Refused` or `CannotCommit`.

        Signatures and ciphers differ each time, so the first answer is kept under `pin`.
        """
        return await self.store.pin(self.store.pinned(pin) or await self._rewrite(commit), pin)

    async def _rewrite(self, tip: str) -> str:
        git, uncommitted = self.store.git, self.repository.uncommitted
        history = await self._history(tip)
        work = [name for name in history if name not in uncommitted]
        edits, steps = await trees.edits(git, self.start, tip), await trees.edits_in(git, work)
        filtering = await self._filtering(tip, [*edits, *steps])
        objections = filtering.lost(_written(edits))
        for edit in edits:
            objections += await filtering.garbled(edit)
        cleaned = [await filtering.cleaned(edit) for edit in edits]
        if objections := objections + await self.leaks(cleaned):
            raise Refused("\n".join([CANNOT_BE_COMMITTED, *objections]))
        if await self.leaks(steps):
            history, tip = self._squashed(history, work), _SQUASHED

        signed, made = await self.repository.signs(), dict[str, str]()
        is_filtered = any(filtering.name(edit.path) for edit in (*edits, *steps))
        for name, old in history.items():
            # The user's git has filtered their uncommitted changes already.
            is_clean = not is_filtered or name in uncommitted
            new = replace(
                old,
                tree=old.tree if is_clean else await self._tree(filtering, old.tree),
                parents=tuple(made.get(parent, parent) for parent in old.parents),
                committer=self.repository.committer or old.committer,
                message=self.reworded(self.secrets.hide(old.message), old.author),
            )
            if signed or new != old or name == _SQUASHED:
                made[name] = await signing.write(self.repository, self.store, new, signed=signed)
        commit = made.get(tip, tip)
        expected = [one for one in cleaned if one.old != one.new]
        if await trees.edits(git, self.start, commit) != expected:
            raise Refused("The commit that was made for delivery differs from the work.")
        return commit

    def _squashed(self, history: dict[str, Commit], work: list[str]) -> dict[str, Commit]:
        """The work in one commit, since a secret that was taken out is still in its history."""
        commits = [history[name] for name in work]
        messages = dict.fromkeys(one.message for one in commits if len(one.parents) < 2)
        whole = replace(
            commits[-1],
            parents=commits[0].parents,
            author=commits[0].author,
            message="\n".join(messages),
        )
        return {name: history[name] for name in history if name not in work} | {_SQUASHED: whole}

    async def _history(self, tip: str) -> dict[str, Commit]:
        """The commits that the user's repository lacks, parents first."""
        base = await self.base()
        theirs = [] if base in self.repository.uncommitted else [f"^{base}"]
        options = ("-z", "--topo-order", "--reverse", f"--format={'%x00'.join(_FIELDS)}")
        fields = await self.store.git.records("log", *options, tip, *theirs, "--")
        history = {}
        for at in range(0, len(fields), len(_FIELDS)):
            name, tree, parents, *who, date, message = fields[at : at + len(_FIELDS)]
            identities = Identity(*who[:2]), Identity(*who[2:])
            history[name] = Commit(tree, tuple(parents.split()), *identities, int(date), message)
        return history

    async def _filtering(self, commit: str, edits: Sequence[Edit]) -> Filtering:
        paths = {edit.path for edit in edits}
        return await Filtering.of(self.repository.git, self.store.git, self.start, commit, paths)

    async def _tree(self, filtering: Filtering, tree: str) -> str:
        edits = await trees.edits(self.store.git, self.start, tree)
        cleaned = [await filtering.cleaned(edit) for edit in edits]
        return await trees.edited_tree(self.store.git, self.start, cleaned)


def _written(edits: Sequence[Edit]) -> list[str]:
    return [edit.path for edit in edits if edit.new.mode in trees.REGULAR]
