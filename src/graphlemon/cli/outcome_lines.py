"""Outcomes in words: one run's, and a repository's track record."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from graphlemon.status.views import RunView
from graphlemon.text import listed

if TYPE_CHECKING:
    from graphlemon.status.track_record import Tally, TrackRecord

_ROWS = {"ready": "ready", "needs_review": "needs review", "unrated": "no readiness"}


def outcome_in_words(view: RunView) -> str:
    words = [f"Outcome: {view.outcome}"]
    if view.merge_commit:
        words.append(f", {'merged ' * (view.outcome == 'edited')}at {view.merge_commit[:10]}")
    if view.edited_files:
        words.append(f" with changes to {listed(view.edited_files, 3)}".replace("\n", "\\n"))
    if view.reverted_by:
        words.append(f", and reverted by {view.reverted_by[:10]}")
    return "".join(words) + "." + (f" {view.outcome_note}" if view.outcome_note else "")


def track_record_lines(record: "TrackRecord") -> Iterator[str]:
    whose = "scripted tasks" if record.scripted else "tasks"
    yield f"\nOutcomes of all {whose} in {record.repo}"
    for name, tally in record.by_readiness.items():
        if tally.delivered:
            yield f"  {_ROWS[name]}: {_verdicts(tally)}"
    if (itself := record.merged_itself).delivered:
        undone = _counted(edited=itself.edited, reverted=itself.reverted, dropped=itself.rejected)
        later = f" Since then {undone}." if undone else ""
        yield f"  merged by itself, with no person's verdict: {itself.delivered:,}.{later}"
    spent = f"${record.spent_usd:,.2f} spent" + ", and not billed" * record.scripted
    if (each := record.cost_per_merged_usd) is None:
        yield f"  Nothing is merged yet: {spent}."
    else:
        yield f"  A merged change costs ${each:,.2f}: {record.merged:,} merged, {spent}."


def _verdicts(tally: "Tally") -> str:
    counts = f"{tally.delivered:,} delivered, {tally.decided:,} decided"
    if (share := tally.share_merged_unedited) is None:
        return f"{counts}."
    said = f"{counts}, {tally.merged_unedited:,} merged unedited ({share:.0%})"
    if tally.revised_first:
        said += f", {tally.revised_first:,} of them only after a revision"
    rest = _counted(edited=tally.edited, reverted=tally.reverted, rejected=tally.rejected)
    return f"{said}; {rest}." if rest else f"{said}."


def _counted(**counts: int) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
