"""Where a task's work stands now: its latest delivery, and whether that has been merged."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from graphlemon.errors import BadInput
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.journal.database import JournalError
from graphlemon.redaction import secrets_of_home
from graphlemon.status.delivered_work import Deliveries, Work, is_ours, revised_by
from graphlemon.status.judging.records import JUDGEMENTS, Judgement, Pull, pull_of
from graphlemon.status.judging.targets import Target
from graphlemon.workspace import Repository
from graphlemon.workspace.trial_store import TrialStore, trial_store

_USUAL_TARGETS = ("main", "master")


@dataclass
class Judge:
    """The one judge of what is merged, for `show`, `report`, `merge` and backlogs."""

    deliveries: Deliveries
    repository: Repository
    store: TrialStore
    fetched: dict[str, str] = field(default_factory=dict)
    """By a work's id, the tip of its pull request's base, which `store` has from the forge."""
    pulls: dict[str, Pull] = field(default_factory=dict)
    """By a work's id, what the forge has just said."""
    _tips: dict[str, str] = field(default_factory=dict)
    _default: str | None = None

    async def judge(self, works: Sequence[Work], into: str | None = None) -> dict[str, Judgement]:
        """By their ids. `into` overrules their own targets. Raises `Fault` if git cannot look."""
        journal = self.deliveries.journal
        memos = journal.memos.under(JUDGEMENTS).items()
        earlier = {key.removeprefix(JUDGEMENTS): Judgement.model_validate(x) for key, x in memos}
        named = {work.id: into for work in works}
        found = await self._judge(works, earlier, named)
        # What looks like a person's change may be another work that the same commit took.
        if any(_edit_of(one) not in (None, _edit_of(earlier.get(id))) for id, one in found.items()):
            everything = list(self.deliveries.works_on(self.deliveries.by_branch))
            if others := [x for x in everything if x.id not in found and _may_share(earlier, x)]:
                found = await self._judge([*works, *others], earlier, named)
        if news := {id: one for id, one in found.items() if one != earlier.get(id)}:
            secrets = secrets_of_home(journal.home)
            # A look must work on a full disk too, and the next one will find the same.
            with suppress(JournalError), journal.memos.together():
                for id, one in news.items():
                    journal.memos.set(JUDGEMENTS + id, one.hiding(secrets).model_dump())
        return found

    async def _judge(
        self, works: Sequence[Work], earlier: dict[str, Judgement], into: dict[str, str | None]
    ) -> dict[str, Judgement]:
        deliveries, repository = self.deliveries, self.repository
        named = {work.id: into.get(work.id) or deliveries.into(work) for work in works}
        usual = await _usual_targets(repository)
        branches = {*filter(None, named.values()), *usual, *(work.branch for work in works)}
        self._tips = tips = await repository.tips({*branches, *self._tips})
        self._default = default = next((name for name in usual if name in tips), None)
        groups: dict[tuple[str | None, bool, str | None], list[Work]] = {}
        for work in works:
            key = named[work.id] or default, work.is_pull_request, self.fetched.get(work.id)
            groups.setdefault(key, []).append(work)
        found: dict[str, Judgement] = {}
        for (name, _, fetched), group in groups.items():
            targets = await self.targets_of(name, group)
            is_ahead = fetched is not None and not await self._holds(targets, fetched)
            targets = [fetched, *targets] if fetched and is_ahead else targets
            place = Judgement(ours="", into=name, targets=tuple(targets), is_ahead=is_ahead)
            facts = {x.id: self._facts(x, place, earlier.get(x.id)) for x in group}
            for work in group if name not in tips else ():
                # To delete a target, as after its own squash, undoes no merge into it.
                then = earlier.get(work.id)
                if then and then.merged and (then.ours, then.into) == (work.latest.commit, name):
                    found[work.id] = then
            target = Target(deliveries, repository, self.store, name, place.targets, earlier)
            found |= await target.judge([x for x in group if x.id not in found], facts)
        gone = [x for x in works if found[x.id].is_gone and not found[x.id].landing]
        kept = await self._kept_elsewhere([work for work in gone if not work.merged_itself])
        return found | {x.id: found[x.id].model_copy(update={"is_kept": x in kept}) for x in gone}

    def _facts(self, work: Work, place: Judgement, then: Judgement | None) -> Judgement:
        tip = None if work.merged_itself else self._tips.get(work.branch)
        seen = then.tip if then and then.ours == work.latest.commit else None
        pull = self.pulls.get(work.id) or pull_of(self.deliveries.journal.memos, work)
        facts = {"ours": work.latest.commit or "", "tip": tip or seen, "is_gone": tip is None}
        return place.model_copy(update=facts | {"pull": pull})

    async def _kept_elsewhere(self, works: Sequence[Work]) -> set[Work]:
        """A branch that was renamed, or pushed and then deleted here, is not rejected."""
        if not works:
            return set()
        pushed = {ref.split("/", 3)[-1] for ref in await self.repository.ref_tips("refs/remotes")}
        heads = (await self.repository.ref_tips("refs/heads")).items()
        theirs = [tip for ref, tip in heads if not is_ours(ref.removeprefix("refs/heads/"))]
        lost = await self.store.not_held({work.latest.commit or "" for work in works}, theirs)
        return {x for x in works if x.branch in pushed or x.latest.commit not in lost}

    async def targets_of(self, into: str | None, works: Sequence[Work]) -> list[str]:
        """The tips that count as the target of works that have been judged."""
        # A target that is gone has most likely been merged in its turn.
        local = self._tips.get(into or "") or self._tips.get(self._default or "")
        return await target_tips(self.repository, into, local, works) if into else []

    async def _holds(self, tips: Sequence[str], commit: str) -> bool:
        return any([await self.store.holds(tip, commit) for tip in tips])

    async def target_has(self, work: Work, into: str) -> bool:
        """A merge on the forge counts only once it is fetched."""
        found = (await self.judge([work], into))[work.id]
        if not (found.merged and found.landing):
            return False
        return await self._holds(await self.targets_of(into, [work]), found.landing.commit)


@asynccontextmanager
async def judge_of(deliveries: Deliveries) -> AsyncIterator[Judge]:
    """There must be a delivery."""
    journal = deliveries.journal
    repository = await Work(journal, [last := journal.run(deliveries.rows[-1].id)]).repository()
    async with trial_store(repository, last.commit or "") as store:
        yield Judge(deliveries, repository, store)


def _edit_of(judgement: Judgement | None) -> str | None:
    edit = judgement and judgement.landing and judgement.landing.edit
    return edit.commit if edit else None


def _may_share(earlier: dict[str, Judgement], work: Work) -> bool:
    return not (work.merged_itself or ((then := earlier.get(work.id)) and then.landing))


async def _usual_targets(repository: Repository) -> list[str]:
    checked_out = await repository.branch_named()
    return [*([checked_out] if checked_out and not is_ours(checked_out) else []), *_USUAL_TARGETS]


async def is_merged(
    journal: Journal, repository: Repository, delivery: RunRecord, into: str
) -> bool:
    """Whether `into` has taken the delivery's branch as it is now, or was when it was deleted."""
    assert delivery.commit is not None
    deliveries = Deliveries.of(journal, delivery.repo)
    if delivery.branch == into or (work := deliveries.work_of(delivery.id)) is None:
        tip = await repository.branch_tip(into)
        return tip is not None and await repository.holds(tip, delivery.commit)
    async with trial_store(repository, delivery.commit) as store:
        return await Judge(deliveries, repository, store).target_has(work, into)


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


def last_revision(journal: Journal, id: str) -> RunRecord:
    """The run itself, or the newest that was delivered on top of it."""
    journal.backtests.refuse_side(id, "revised")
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
