"""What became of delivered work: open, merged, edited or rejected."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from graphlemon.errors import Fault
from graphlemon.journal import Journal
from graphlemon.status.delivered_work import Deliveries, Work
from graphlemon.status.deliveries import Judge, judge_of
from graphlemon.status.judging.records import JUDGEMENTS, Judgement, pull_of
from graphlemon.status.run_secrets import secrets_of
from graphlemon.status.views import RunView
from graphlemon.text import first_line
from graphlemon.workspace import Repository
from graphlemon.workspace.remote import Remote, without_logins
from graphlemon.workspace.trial_store import trial_store

if TYPE_CHECKING:
    from graphlemon.forge.pulls import PullRequest


@dataclass(frozen=True)
class Edit:
    """A person's own changes to a work that they merged, or the commit that reverted it."""

    run: str
    commit: str
    author: str
    paths: tuple[str, ...]
    diff: str
    messages: dict[str, str]
    """Each commit message, with its author."""
    authors: tuple[str, ...] = ()
    reverted: bool = False


async def with_outcomes(
    journal: Journal, views: Sequence[RunView], *, ask_forge: bool = False
) -> list[RunView]:
    """For runs of one repository. If it cannot be read, they get what was last known."""
    deliveries, works = Deliveries.of(journal, views[0].repo), dict[str, Work]()
    for view in views:
        if own := deliveries.work_of(view.id):
            works[view.id] = deliveries.later_part(own) or own
    if not (wanted := list(dict.fromkeys(works.values()))):
        return list(views)
    note, is_readable = None, True
    try:
        async with judge_of(deliveries) as judge:
            if ask_forge and (asked := [work for work in wanted if work.pull_request]):
                # The forges' HTTP client is slow to import.
                from graphlemon.status.forge_news import ask

                note = await ask(judge, asked)
            parts = filter(None, map(deliveries.earlier_part, wanted))
            judged = await judge.judge(list(dict.fromkeys([*parts, *wanted])))
        found = outcomes_among(deliveries, wanted, judged)
    except Fault as fault:
        why = first_line(without_logins(str(fault)), 300)
        note, is_readable = f"This is as last seen: {why}", False
        found = {work.id: _remembered(journal, work) for work in wanted}
    return [
        _told(view, found[works[view.id].id], note, is_readable) if view.id in works else view
        for view in views
    ]


def _told(view: RunView, found: Judgement, note: str | None, is_readable: bool) -> RunView:
    if (landing := found.landing) and not landing.is_compared:
        unsure = "Git lacks the commits that would show a person's changes."
        note = f"{note} {unsure}" if note else unsure
    return replace(
        view,
        outcome=found.outcome,
        merge_commit=landing.commit if landing else None,
        edited_files=list(landing.edit.paths) if landing and landing.edit else [],
        reverted_by=landing.revert.commit if landing and landing.revert else None,
        outcome_source="memo" if not is_readable else "forge" if found.pull else "git",
        outcome_note=note,
    )


def outcomes_among(
    deliveries: Deliveries, works: Sequence[Work], judged: Mapping[str, Judgement]
) -> dict[str, Judgement]:
    """Gives both works of a task on two branches the one outcome that they would have on one."""
    found = dict(judged)
    for work in works:
        if part := deliveries.earlier_part(work):
            earlier, later = judged[part.id], judged[work.id]
            is_in_part = later.outcome == "rejected" and earlier.landing
            found[part.id] = found[work.id] = earlier.without(later) if is_in_part else later
    return found


def _remembered(journal: Journal, work: Work) -> Judgement:
    ours, memo = work.latest.commit or "", journal.memos.get(JUDGEMENTS + work.id)
    if memo and memo["ours"] == ours:
        return Judgement.model_validate(memo)
    landing = {"commit": ours} if work.merged_itself else None
    facts = {"ours": ours, "into": None, "pull": pull_of(journal.memos, work), "landing": landing}
    return Judgement.model_validate(facts)


async def note_pull_request(
    journal: Journal, repository: Repository, remote: Remote, task_id: str, pull: "PullRequest"
) -> None:
    """Keeps what the forge says of a task's pull request, and what a person did to the work."""
    from graphlemon.status.forge_news import take_in

    deliveries = Deliveries.of(journal, journal.run(task_id).repo)
    if work := deliveries.work_of(task_id):
        async with trial_store(repository, work.latest.commit or "") as store:
            await take_in(judge := Judge(deliveries, repository, store), remote, [(work, pull)])
            await judge.judge([work])


async def edits_of(journal: Journal, repo: str, skip: Collection[str]) -> list[Edit]:
    """One for each task that a person has changed and merged, or reverted.

    The forge is asked only about work that git shows merged, until it has said so too.

    Args:
        skip: The ids of first runs to leave out.
    """
    deliveries = Deliveries.of(journal, repo)
    branches = dict.fromkeys(row.branch for row in deliveries.rows if row.id not in skip)
    works = [x for x in deliveries.works_on(branches) if x.id not in skip]
    if not (works := [work for work in works if work.first.kind == "task"]):
        return []
    async with judge_of(deliveries) as judge:
        judged = await judge.judge(works)
        merged = (x for x in works if x.pull_request and judged[x.id].landing)
        if asked := [work for work in merged if judged[work.id].awaits_the_forge]:
            from graphlemon.status.forge_news import ask

            await ask(judge, asked)
            judged |= await judge.judge(asked)
    found = []
    for work in works:
        landing = judged[work.id].landing
        if landing and (altered := landing.revert or landing.edit) and altered.diff:
            hidden = altered.hiding(secrets_of(journal, work.id))
            found.append(Edit(work.id, **dict(hidden), reverted=landing.revert is not None))
    return found
