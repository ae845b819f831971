"""Where a task's work stands now: its latest delivery, and whether that has been merged."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphlemon.errors import BadInput
from graphlemon.factory.merging.records import MERGED
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.status.delivered_work import Deliveries, Work, revised_by
from graphlemon.workspace import Repository
from graphlemon.workspace.divergence import Divergence
from graphlemon.workspace.trial_store import TrialStore, trial_store


@dataclass(frozen=True)
class Standing:
    work: Work
    tip: str | None
    """None if the branch is gone."""
    merged: bool


async def is_merged(
    journal: Journal, repository: Repository, delivery: RunRecord, into: str
) -> bool:
    """Whether `into` has all that the delivery's branch has now, or had when it was deleted."""
    assert delivery.branch is not None
    assert delivery.commit is not None
    deliveries = Deliveries(journal, journal.browsing.deliveries(delivery.repo))
    works = [] if delivery.branch == into else deliveries.works_on([delivery.branch])
    work = next((one for one in works if not one.merged_itself), None)
    tips = {name: await repository.branch_tip(name) for name in {into, delivery.branch}}
    if work is None:
        return (tip := tips[into]) is not None and await repository.holds(tip, delivery.commit)
    async with trial_store(repository, delivery.commit) as store:
        targets = await target_tips(repository, into, tips[into], [work])
        _, (found,) = await standings(journal, store, targets, [(work, tips[delivery.branch])])
    return found.merged


async def target_tips(
    repository: Repository, into: str, local: str | None, works: Sequence[Work]
) -> list[str]:
    """Pull requests are merged on a remote, so what was last fetched counts too. Newest first."""
    tips = [local] if local else []
    for remote in {work.spec["remote"] for work in works if work.is_pull_request}:
        found = await repository.ref_tips(f"refs/remotes/{remote or '*'}/{into}")
        for tip in (tip for ref, tip in found.items() if ref.endswith(f"/{into}")):
            is_ahead = not tips or await repository.holds(tip, tips[0])
            tips.insert(0 if is_ahead else len(tips), tip)
    return list(dict.fromkeys(tips))


async def standings(
    journal: Journal,
    store: TrialStore,
    targets: Sequence[str],
    branches: Sequence[tuple[Work, str | None]],
) -> tuple[Divergence, list[Standing]]:
    """Judges branches with one target. Each is given with its tip."""
    ends = [tip or work.latest.commit or "" for work, tip in branches]
    present = await store.present(ends)
    divergence = await Divergence.read(store, targets, present)

    async def is_in(work: Work, end: str) -> bool:
        if end in present and end not in divergence.lacking:
            return True
        memo = journal.memos.get(MERGED + work.id)
        is_noted = memo and (end == memo["tip"] or await store.holds(memo["tip"], end))
        if is_noted and await divergence.holds(memo["commit"]):
            return True
        if end not in present:  # The branch was deleted, and git has dropped its commits.
            return await divergence.names_run(work.latest.id)
        # A commit that a person has amended keeps its trailer.
        base = work.spec["source"].get("base", "")
        if end == work.latest.commit and divergence.has_copies(end, base):
            return True
        return await divergence.has_content(end)

    pairs = zip(branches, ends, strict=True)
    merged = [end for (work, _), end in pairs if await is_in(work, end)]
    # A squash of one branch takes along those that it contains.
    taken = divergence.commits_of(*merged).union(merged)
    pairs = zip(branches, ends, strict=True)
    return divergence, [Standing(work, tip, end in taken) for (work, tip), end in pairs]


def last_revision(journal: Journal, id: str) -> RunRecord:
    """The run itself, or the newest that was delivered on top of it."""
    last = journal.run(id)
    if last.kind != "task" or last.status != Status.DONE:
        raise BadInput(
            f"Run {id} is not a delivered task, so there is nothing to revise. "
            f"See: graphlemon show {id}"
        )
    while last.branch is None:  # It found nothing to do.
        if not (revised := revised_by(journal, last.id)):
            raise BadInput(
                f"Run {id} found nothing to do, so it has no branch to revise. Start a new task "
                "with `graphlemon do`, and say what is not yet as you want it."
            )
        last = journal.run(revised)
    # Revisions that ran side by side name the same run, and the last to land has them all.
    found = [last]
    for one in found:
        # With `auto`, a revision may be on another branch than the task.
        may_move = journal.spec(one.id)["task"].get("land") == "auto"
        named = journal.browsing.revisions(one, None if may_move else one.branch)
        found += [journal.run(x) for x in named if revised_by(journal, x) == one.id]
    return max(found[1:], key=lambda one: one.ended_at or 0, default=last)
