"""How often each readiness was merged as delivered, and what a merged change has cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from graphlemon.factory.tended import tending_runs
from graphlemon.journal import Journal
from graphlemon.status.delivered_work import Deliveries, Work
from graphlemon.status.judging.records import Judgement

_ROWS = ("ready", "needs_review", "unrated", "merged_itself")

Spent = Mapping[tuple[str | None, bool], float]
"""By repository, and by whether the model was scripted."""


@dataclass(frozen=True)
class Tally:
    """Tasks, each with its revisions. Its JSON is a public contract."""

    delivered: int
    open: int
    decided: int
    """The sum of the next four."""
    merged_unedited: int
    edited: int
    reverted: int
    rejected: int
    revised_first: int
    """Those of `merged_unedited` that were sent back before that."""
    share_merged_unedited: float | None
    """Of `decided`. None if there are none."""


@dataclass(frozen=True)
class TrackRecord:
    """A repository's whole kept history. Its JSON is a public contract."""

    repo: str
    scripted: bool
    by_readiness: dict[str, Tally]
    """`ready`, `needs_review`, and `unrated` for the tasks of a release that gave none."""
    merged_itself: Tally
    """No person chose to merge these, so they count under no readiness."""
    merged: int
    spent_usd: float
    cost_per_merged_usd: float | None


def spent_by_repository(journal: Journal) -> Spent:
    """A graph run is no work on a task, unless it tends one."""
    tended = tending_runs(journal.memos)
    tasks = {one.id: one for one in journal.runs_called(list(set(tended.values())))}
    found: dict[tuple[str | None, bool], float] = {}
    for id, repo, scripted, cost in journal.browsing.spent_on_tasks(tended):
        key = (task.repo if (task := tasks.get(tended.get(id, ""))) else repo), scripted
        found[key] = found.get(key, 0.0) + cost
    return found


def track_records(
    deliveries: Deliveries, works: Sequence[Work], judged: Mapping[str, Judgement], spent: Spent
) -> Iterator[TrackRecord]:
    """One for a model's tasks and one for scripted ones, if the repository has such."""
    works, repo = [x for x in works if x.first.kind == "task"], deliveries.rows[0].repo
    parts = {work.id: deliveries.earlier_part(work) for work in works}
    superseded = {part.id for part in parts.values() if part}
    counts = {(x, row): Counter[str]() for x in (False, True) for row in _ROWS}
    for work in (work for work in works if work.id not in superseded):
        part, found = parts[work.id], judged[work.id]
        row = "merged_itself" if work.merged_itself else work.readiness or "unrated"
        fate = "reverted" if found.landing and found.landing.revert else found.outcome
        count = counts[work.first.scripted, row]
        count[fate] += 1
        count["revised"] += fate == "merged" and bool(part or work.was_sent_back)
    for scripted in (False, True):
        tallies = {row: _tally(counts[scripted, row]) for row in _ROWS}
        if any(one.delivered for one in tallies.values()):
            merged = sum(one.decided - one.rejected for one in tallies.values())
            cost, itself = spent.get((repo, scripted), 0.0), tallies.pop("merged_itself")
            each = round(cost / merged, 6) if merged else None
            yield TrackRecord(repo, scripted, tallies, itself, merged, round(cost, 6), each)


def _tally(count: Counter[str]) -> Tally:
    decided = sum(count[fate] for fate in ("merged", "edited", "reverted", "rejected"))
    return Tally(
        delivered=decided + count["open"],
        open=count["open"],
        decided=decided,
        merged_unedited=count["merged"],
        edited=count["edited"],
        reverted=count["reverted"],
        rejected=count["rejected"],
        revised_first=count["revised"],
        share_merged_unedited=round(count["merged"] / decided, 4) if decided else None,
    )
