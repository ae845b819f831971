"""The words of the report, in full or in short, for any layout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from graphlemon.factory.concerns import Concern, placed, words
from graphlemon.factory.gate_results import GateResult
from graphlemon.factory.gates import gate_titles
from graphlemon.factory.mutation_results import Mutation
from graphlemon.factory.reporting.excerpts import excerpt
from graphlemon.factory.reporting.report import FailedRound, Report, Spending
from graphlemon.text import duration, first_line, head, listed

_FIRST_CONCERNS = 6
_LOCAL_PATH = re.compile(
    r"(?<![\w.])(~|/(home|Users|root|tmp|var|private|mnt|Volumes))/[^\s`'\")]+"
)
_SCRIPTED = "The model was scripted: this shows the machinery, not a model's skill."
_READY = "The gates passed, the tests pin the change, all of it was reviewed, and no doubt is open."
_ALREADY_SO = "It is already so, and nothing was changed."


@dataclass(frozen=True)
class Entry:
    text: str
    form: Literal["bullet", "prose", "verbatim"] = "bullet"
    outcome: str = ""
    """How a requirement, a gate or the review has turned out."""
    place: str = ""
    """The `path:line` that it is about."""


@dataclass(frozen=True)
class Room:
    """What the short report gives to things that ask nothing of the reader."""

    characters: int
    output_lines: int


_ALL_THE_ROOM = Room(2000, 20)


@dataclass(frozen=True)
class Telling:
    """A report, and how it is to be told."""

    report: Report
    scripted: bool = False
    room: Room | None = None
    """With none, it is told in full."""
    where: str = ""
    """The branch and its repository."""
    in_full: str = ""
    """The command that prints all that the short report leaves out."""
    is_local: bool = True
    """Whether the reader can open this machine's files."""
    is_work: bool = True
    """A side of a backtest is not, and is never merged."""

    @property
    def headline(self) -> tuple[str, str]:
        """The readiness in words, which is empty until the work has passed, and the title."""
        readiness = words(self.report.readiness)
        title = first_line(self.report.title or self.report.task, 100)
        if self.report.merged_into and readiness:
            return f"{readiness}, and merged", title
        return "ready to merge" if readiness == "ready" and self.is_work else readiness, title

    def opening(self) -> list[Entry]:
        """What stands between the headline and the sections."""
        report = self.report
        if report.readiness == "nothing_to_do":
            return [Entry(_ALREADY_SO, "prose"), *(Entry(_line(one)) for one in report.shown_by)]
        if report.readiness == "ready":
            return [] if self.room else [Entry(_READY, "prose")]
        first = [
            _entry_for(one, 400 if self.room and not self._holds_a_caveat(one) else None)
            for one in report.concerns[:_FIRST_CONCERNS]
        ]
        if more := len(report.concerns) - len(first):
            where = f"listed by: {self.in_full}" if self.room else "under More concerns."
            first.append(Entry(f"And {more:,} more, {where}"))
        return first

    def sections(self) -> dict[str, list[Entry]]:
        """The entries under each heading that has any."""
        report, task = self.report, self.report.task.strip()
        concerns = report.concerns[: _FIRST_CONCERNS if self.room else None]
        found: dict[str, Iterable[Entry]] = {
            "Asked": [Entry(self._cut(task) if self.room else head(task, 600), "prose")],
            "Changed": self._changes(),
            "Shown": self._demonstrations([*concerns, *report.settled]),
            "More concerns": map(_entry_for, concerns[_FIRST_CONCERNS:]),
            "Caveats": _unsaid(report.caveats, [*concerns, *report.settled]),
            "Mended": self._closed(report.mended),
            "Settled": self._closed(report.settled),
            "Mutants": [Entry(_mutants(report.mutation), "prose")] if report.mutation else [],
            "Requirements": self._requirements(),
            "Gates": self._gates(),
            "Review": self._review(),
            "Assumed": (Entry(_line(one, 200)) for one in report.assumptions),
            "Lessons": self._lessons(),
            "Failed rounds": (entry for one in report.setbacks for entry in self._round(one)),
            "Not verified": _unsaid(report.not_verified + [_SCRIPTED] * self.scripted, concerns),
            "Left to CI": self._left_to_ci(),
            "Time and cost": self._spending(),
        }
        return {heading: entries for heading in found if (entries := list(found[heading]))}

    def _cut(self, text: str, limit: int = 600) -> str:
        return _line(text, min(self.room.characters, limit) if self.room else limit)

    def _changes(self) -> Iterator[Entry]:
        report = self.report
        if report.changed:
            limit = min(self.room.characters + 75, 600) if self.room else 600
            yield Entry(_line(report.summary or "", limit), "prose")
            yield Entry(f"Files: {listed(report.changed, 5 if self.room else 15)}")
            lists = {
                "Acceptance tests": [] if self.room else report.acceptance_tests,
                "Old tests and settings that the plan unlocked": report.unlocked,
                "Left out of the commit": report.dropped,
            }
            yield from (Entry(f"{label}: {listed(x)}") for label, x in lists.items() if x)
        if report.why_unfolded:
            yield Entry(
                f"The new tests are in files of their own: {self._cut(report.why_unfolded)}"
            )
        if self.where:
            yield Entry(self.where)
        if report.not_merged:
            yield Entry(f"Not merged: {_line(report.not_merged)}")
        if report.pull_request:
            yield Entry(f"Pull request: {report.pull_request}")
        if report.stack:
            yield Entry(f"No test runner was found. Stack: {_line(report.stack, 200)}")
        if report.skills_branch:
            yield Entry(f"A skill was amended on the way, and is offered on {report.skills_branch}")

    def _demonstrations(self, concerns: Sequence[Concern]) -> Iterator[Entry]:
        room = self.room or _ALL_THE_ROOM
        for one in self.report.demonstrations:
            lines = excerpt(one, room.output_lines, room.characters, is_local=self.is_local)
            yield from (Entry(line, "verbatim") for line in lines)
            yield from _unsaid([one.doubt], concerns)

    def _holds_a_caveat(self, concern: Concern) -> bool:
        """Such a one is told whole, since the caveat is told nowhere else."""
        return any(_is_said(caveat, [concern]) for caveat in self.report.caveats)

    def _closed(self, matters: Sequence[Concern]) -> Iterator[Entry]:
        others = 0
        for one in matters:
            if not self.room or self._holds_a_caveat(one):
                yield _entry_for(one)
            elif (others := others + 1) <= 2:
                limit = max(self.room.characters - len(one.place) - 2, 40)
                yield _entry_for(one, limit)
        if others > 2:
            yield Entry(f"And {others - 2:,} more.")

    def _requirements(self) -> Iterator[Entry]:
        for one in self.report.requirements:
            text = f"{one.id} {one.result} ({one.proof}): {_line(one.text, 200)}"
            yield Entry(self._cut(text) if one.result == "passed" else text, outcome=one.result)

    def _gates(self) -> Iterator[Entry]:
        """In short, those with nothing to remark on share a line."""
        gates, titles = self.report.gates, gate_titles()
        plain = {
            name: gate
            for name, gate in gates.items()
            if self.room and gate.status == "passed" and (gate.empty or not gate.notes)
        }
        passed = [name + _counts(gate) for name, gate in plain.items() if not gate.empty]
        idle = [name for name, gate in plain.items() if gate.empty]
        word = "All passed" if len(passed) == len(gates) else "Passed"
        lists = {word: passed, "None to run": idle}
        if line := " ".join(f"{label}: {', '.join(x)}." for label, x in lists.items() if x):
            yield Entry(line, outcome="passed" if passed else "empty")
        for name, gate in gates.items():
            if name not in plain:
                outcome = "empty" if gate.empty and gate.status != "failed" else gate.status
                text = f"{titles.get(name, name)}: {_result(gate)}"
                yield Entry(
                    self._cut(text, len(text)) if outcome == "passed" else text, outcome=outcome
                )

    def _review(self) -> Iterator[Entry]:
        if review := (report := self.report).review:
            unread = len(report.unread)
            part = f", with {unread:,} of {len(report.changed):,} files unread" if unread else ""
            text = f"{review.category}{part}. {_line(review.detail, 600)}"
            # The doubts of a review by release 0.1.0 are in its words alone, not among concerns.
            yield Entry(self._cut(text, 700) if report.mutation else text, outcome=review.category)

    def _lessons(self) -> Iterator[Entry]:
        """In short, the first are told and the others named."""
        lessons = self.report.lessons
        told = lessons[:2] if self.room else lessons
        for one in told:
            text = one.text if self.is_local else _LOCAL_PATH.sub("(a local path)", one.text)
            yield Entry(self._cut(f"{one.id}: {text}"))
        if others := [one.id for one in lessons[len(told) :]]:
            yield Entry(f"And {listed(others, 5)}")

    def _round(self, failed: FailedRound) -> Iterator[Entry]:
        problems, cause = _line(" ".join(failed.problems), 400), failed.root_cause_category
        if self.room:
            why = failed.root_cause_detail or problems
            verdict = f"Verdict: {cause}." if cause else "No jury was needed."
            yield Entry(self._cut(f"Round {failed.round}. {verdict} {why}"))
            return
        yield Entry(f"Round {failed.round}: {problems}")
        if not cause:
            yield Entry(f"  No jury was needed. Route: {failed.route}.", "prose")
            return
        votes = ", ".join(f"{one.juror}: {one.category}" for one in failed.judgments)
        yield Entry(f"  Verdict: {cause} ({votes}). Route: {failed.route}.", "prose")
        yield Entry(f"  {_line(failed.root_cause_detail, 400)}", "prose")

    def _left_to_ci(self) -> Iterator[Entry]:
        steps = [] if self.report.readiness == "nothing_to_do" else self.report.not_run
        if not self.room or len(steps) == 1:
            yield from (Entry(self._cut(one, 300)) for one in steps)
        elif steps:
            names = ", ".join(one.rpartition("): ")[0].rpartition(" (")[0] or one for one in steps)
            yield Entry(self._cut(f"{len(steps)} steps: {names}"))

    def _spending(self) -> Iterator[Entry]:
        stations = self.report.stations
        if not self.room:
            yield from (Entry(f"{one.path}: {_spent(one)}") for one in stations)
        elif stations:
            seconds = sum(one.seconds or 0 for one in stations)
            total = f"{duration(seconds)}, ${sum(one.cost_usd for one in stations):.2f}"
            each = ", ".join(
                f"{one.path} {duration(one.seconds or 0)} ${one.cost_usd:.2f}"
                for one in stations
                if one.agent_calls
            )
            fits = each and len(whole := f"{total}: {each}") <= self.room.characters
            yield Entry(whole if fits else f"{total} in all")


def _mutants(mutation: Mutation) -> str:
    """How the tests fared. A mutant that did not load says nothing of them, and is not counted."""
    killed = len(mutation.having("killed"))
    untried = sum(one.count for one in mutation.having("untried"))
    tried = killed + len(mutation.having("survived"))
    fared = f"The tests caught {killed:,} of {tried:,} deliberate faults in the change."
    left = f"{untried:,} {'was' if untried == 1 else 'were'} left untried." * bool(untried)
    return _line(f"{fared if tried else 'None was tried.'} {left} {mutation.why_untried}")


def _entry_for(concern: Concern, limit: int | None = None) -> Entry:
    return Entry(_line(concern.reason, limit), place=_line(concern.place))


def _is_said(text: str, said: Sequence[Concern]) -> bool:
    """A caveat that opens with its place has lost that on becoming a concern."""
    found = placed(text := _line(text))
    same_file = (one for one in said if _file_name(one.path) == _file_name(found.path))
    return any(text in _line(one.reason) for one in said) or any(
        _line(one.reason).startswith(found.reason) for one in same_file
    )


def _file_name(path: str | None) -> str | None:
    return path and path.rpartition("/")[2]


def _unsaid(texts: Iterable[str], said: Sequence[Concern]) -> Iterator[Entry]:
    new = (_line(text) for text in texts if text.strip() and not _is_said(text, said))
    return map(Entry, dict.fromkeys(new))


def _counts(gate: GateResult) -> str:
    skipped = f", {gate.skipped} skipped" if gate.skipped else ""
    return "" if gate.tests is None else f" ({gate.tests} passing{skipped})"


def _result(gate: GateResult) -> str:
    if gate.empty and gate.status != "failed":
        return "no tests." if gate.status == "unverified" else "none were run."
    notes = gate.notes if gate.status != "unverified" else []
    return " ".join([f"{gate.status}{_counts(gate)}.", *notes])


def _spent(station: Spending) -> str:
    facts = [duration(station.seconds) if station.seconds is not None else "unfinished"]
    if calls := station.agent_calls:
        facts += [f"{calls} agent{'s' * (calls > 1)}", f"${station.cost_usd:.2f}"]
    return ", ".join(facts)


def _line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    return head(line, limit) if limit else line
