"""What each target is yet to be told, read from the journal by a cursor of the target's own."""

from collections import Counter
from dataclasses import dataclass, replace

from graphlemon.forge.markdown import inert
from graphlemon.journal import ENDED, Journal, RunRecord, Status
from graphlemon.status.next_steps import HomeStatus, ReportItem
from graphlemon.text import brief, first_line

_NOTABLE_EVENTS = ("run_done", "run_failed", "run_waiting", "node_asked", "node_prompted")
_MOST_AT_ONCE = 10
_WORDS = {"landed": "is done", "failed": "has failed", "needs_you": "waits for you"}
_COUNTED_AS = {"needs_you": "waiting for you"}
_KINDS = {"landed": "success", "failed": "failure"}


@dataclass(frozen=True)
class Cursor:
    seq: int
    """All events up to this one have been told of."""
    told: dict[str, str | None]
    """The keys of matters that were told and may come up again, each with its run."""


@dataclass(frozen=True)
class Notice:
    title: str
    body: str
    kind: str
    tells: dict[str, str | None]


def pending_items(journal: Journal, cursor: Cursor) -> tuple[list[ReportItem], Cursor]:
    """Gives what is new and still open, and the cursor to store once all of it has been sent."""
    last = journal.browsing.last_seq()
    events = journal.browsing.events(None, cursor.seq, types=_NOTABLE_EVENTS, until=last)
    home = HomeStatus(journal)
    items = home.troubles()
    for run_id in filter(journal.has, dict.fromkeys(event.run_id for event in events)):
        if _deserves_a_notice(journal, run := journal.run(run_id)):
            cost = journal.browsing.cost(run_id)
            # A parked run gets none: the one notice of its hold stands for it.
            found = (item for item in home.of(run) if item.section in _WORDS)
            items += [replace(item, cost_usd=cost) for item in found]
    # A run's end is kept in mind for one more look, because its event may come after `last`.
    current = {item.key: item.id for item in items}
    open_runs = {id for id in cursor.told.values() if id and _is_open(journal, id)}
    told = {key: id for key, id in cursor.told.items() if id in open_runs} | current
    return [item for item in items if item.key not in cursor.told], Cursor(last, told)


def _deserves_a_notice(journal: Journal, run: RunRecord) -> bool:
    # A run with no budget, such as the doctor's, was meant to stop at its first agent.
    if run.has_agents and journal.spec(run.id)["settings"]["budget"] == 0:
        return False
    return run.status not in (Status.CANCELLED, Status.QUEUED)


def _is_open(journal: Journal, run_id: str) -> bool:
    return journal.has(run_id) and journal.run(run_id).status not in ENDED


def notices_of(items: list[ReportItem]) -> list[Notice]:
    """A backlog of runs becomes one notice."""
    runs = [item for item in items if item.id]
    if len(runs) <= _MOST_AT_ONCE:
        return list(map(_notice, items))
    counts = Counter(_COUNTED_AS.get(item.section, item.section) for item in runs)
    title = f"graphlemon: {', '.join(f'{count} {word}' for word, count in counts.items())}"
    lines = "\n".join(f"{item.id} {_WORDS[item.section]}" for item in runs)
    tells = {item.key: item.id for item in runs}
    digest = Notice(title, f"{brief(lines, 20)}\ngraphlemon report", "info", tells)
    return [*(_notice(item) for item in items if not item.id), digest]


def _notice(item: ReportItem) -> Notice:
    cost = f"Cost: ${item.cost_usd:.2f}" if item.cost_usd else ""
    lines = (
        # Chat services act on mentions and links even in plain text.
        inert(first_line(item.title, 200)) if item.id else "",
        inert(brief(item.detail, 8)),
        item.pull_request or (item.branch and f"Branch {item.branch} in {item.repo}"),
        "The model is scripted." if item.scripted else cost,
        item.command,
    )
    title = f"Run {item.id} {_WORDS[item.section]}" if item.id else item.title
    body, kind = "\n".join(filter(None, lines)), _KINDS.get(item.section, "warning")
    return Notice(f"graphlemon: {title}", body, kind, {item.key: item.id})
