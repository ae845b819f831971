"""All that the reader of corrections is told. Nothing of a task's own text is in it."""

import time
from collections.abc import Iterator, Sequence

from graphlemon.engine.prompts import with_data
from graphlemon.factory.lessons.corrections import Correction
from graphlemon.factory.lessons.lesson import Lesson, Source
from graphlemon.factory.lessons.own_words import own_words, without_copies
from graphlemon.graph.data import Json
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets, secrets_written_in
from graphlemon.text import head, listed

_LONGEST_TEXT = 4000
_LONGEST_DIFF = 8000
_LINES_OF_A_HUNK = 12
_MOST_FILES = 30
_MOST_PARSED = 100_000


def described(journal: Journal, correction: Correction, secrets: Secrets) -> dict[str, str]:
    """A correction as the reader sees it, but for the held-back tests, which are cut later."""
    is_edit, run = correction.kind == "edit", correction.run
    report = (journal.run(run).result or {}) if journal.has(run) else {}
    others = list(_others_words(journal, run, only_outsiders=not is_edit))
    text, hunk = head(correction.text, _MOST_PARSED), correction.hunk
    if is_edit:  # A squash's message repeats our commits' or the pull request's.
        text = own_words(text, [*others, *_texts(report)])
        hunk = without_copies(head(hunk, _MOST_PARSED), _others_words(journal, run))
    else:  # A comment is on the last lines of its hunk.
        text, hunk = own_words(text, others), "\n".join(hunk.splitlines()[-_LINES_OF_A_HUNK:])

    def fit(text: str, most: int) -> str:
        return head(secrets_written_in(text).hide(secrets.hide(text)), most)

    found = {
        "kind": correction.kind,
        "date": _date(correction.at),
        "the_work_changed": listed(report.get("changed", []), _MOST_FILES),
        "path": correction.path,
        "line": correction.line,
        "diff": fit(hunk, _LONGEST_DIFF),
        "words": fit(text, _LONGEST_TEXT),
    }
    return {name: str(value) for name, value in found.items() if value}


def source_of(journal: Journal, correction: Correction) -> Source:
    delivered = journal.run(correction.run).commit if journal.has(correction.run) else None
    cited = correction.model_dump(include={"kind", "cites", "run", "at"})
    return Source(**cited, commit=correction.commit or delivered or "")


def briefing(corrections: Sequence[dict[str, str]], lessons: Sequence[Lesson]) -> str:
    present = [
        {"id": x.id, "text": x.text, "paths": x.paths, "date": _date(x.sources[-1].at)}
        for x in lessons
        if x.state == "active"
    ]
    data: dict[str, Json] = {
        "present_lessons": present,
        "forgotten_lessons": [one.text for one in lessons if one.state == "forgotten"],
    }
    for number, one in enumerate(corrections, 1):
        # Text and not JSON, in which a diff would be one escaped line.
        lines = (f"{k}:\n{v}" if "\n" in v else f"{k}: {v}" for k, v in one.items())
        data[f"correction {number}"] = "\n".join(lines)
    return with_data("Say what these corrections teach about this repository, if anything.", data)


def _others_words(journal: Journal, run_id: str, *, only_outsiders: bool = True) -> Iterator[str]:
    """What the runs of one work were told. An issue or a log may be anyone's."""
    for task in _tasks_of_work(journal, run_id):
        revises = task.get("revises") or {}
        yield from _texts(revises.get("red_ci"))
        # A backlog's task does not say which issues it quotes.
        is_issue = not revises and (task.get("issue") or task.get("in_backlog"))
        if is_issue or not only_outsiders:
            yield task["text"]


def _tasks_of_work(journal: Journal, run_id: str) -> Iterator[Json]:
    """The run's task, those that it revises, and its delivered revisions."""
    ids = [run_id]
    for id in filter(journal.has, ids):
        if task := journal.spec(id).get("task"):
            yield task
            earlier = [task["revises"]["run_id"]] if task.get("revises") else []
            later = journal.browsing.revisions(journal.run(id), None)
            ids += [one for one in (*earlier, *later) if one not in ids]


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value


def _date(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(moment))
