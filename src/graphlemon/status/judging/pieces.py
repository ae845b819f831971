"""The commits that runs delivered, wherever they are still to be had."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from graphlemon.journal import Journal, RunRecord
from graphlemon.status.judging.records import PIECES
from graphlemon.workspace import Repository, Store
from graphlemon.workspace.line_changes import Change, Changes
from graphlemon.workspace.trial_store import Commit, TrialStore, trial_store, without_merges


@dataclass(frozen=True)
class Piece:
    """One delivered commit. Its change is empty if git cannot read it."""

    id: str
    run: str
    subject: str
    change: Change


_PIECES = TypeAdapter(list[Piece])


def own_commits(commits: Mapping[str, Commit], run: RunRecord, base: str) -> list[Commit]:
    """Those that the run made, the oldest first. Its merges are left out."""
    found: dict[str, Commit] = {}
    unseen = [run.commit or ""]
    for id in unseen:
        if (one := commits.get(id)) is None or id == base or id in found:
            continue
        # The merges of a graph's parallel work have no trailer.
        if run.id in one.runs or (run.kind == "graph" and one.is_merge):
            found[id] = one
            unseen += one.parents
    return without_merges(reversed(found.values()))


async def pieces_of(changes: Changes, commits: Collection[Commit], run: str) -> list[Piece]:
    pairs = zip(commits, await changes.each(commits), strict=True)
    return [Piece(commit.id, run, commit.subject, change) for commit, change in pairs]


def kept_pieces(journal: Journal, run: RunRecord) -> list[Piece]:
    memo = journal.memos.get(PIECES + run.id)
    if memo and memo["commit"] == run.commit:
        return _PIECES.validate_python(memo["pieces"])
    return [Piece(run.commit or "", run.id, "", Change())]


async def keep_pieces(journal: Journal, run: RunRecord) -> None:
    """So that a squash of the run's work can be known after git has dropped its commits."""
    base = (journal.spec(run.id).get("source") or {}).get("base")
    if not (run.commit and run.repo and base and Path(run.repo, ".git").exists()):
        return
    async with trial_store(Repository(Path(run.repo)), run.commit) as store:
        await borrow_dropped(journal, store, [run])
        commits = own_commits(await store.log([run.commit], [base]), run, base)
        if pieces := await pieces_of(Changes(store.git), commits, run.id):
            memo = {"commit": run.commit, "pieces": _PIECES.dump_python(pieces)}
            journal.memos.set(PIECES + run.id, memo)


async def borrow_dropped(journal: Journal, store: TrialStore, runs: Collection[RunRecord]) -> None:
    """Until retention, a run's own stores have the commits that `git gc` has dropped."""
    present = await store.present(run.commit or "" for run in runs)
    for run in (run for run in runs if run.commit not in present):
        if path := (journal.spec(run.id).get("source") or {}).get("mirror"):
            mirror = Store(journal.home / "stores" / Path(path).name)
            store.borrow(mirror.path, mirror.sealed_at(run.id).path)
