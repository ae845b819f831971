"""The words of the report, as sections for a terminal and as one page of Markdown."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from graphlemon.factory.gate_results import GateResult
from graphlemon.factory.gates import gate_titles
from graphlemon.factory.reporting.report import FailedRound, Report, Spending
from graphlemon.text import duration, first_line, head, listed


@dataclass(frozen=True)
class Bullet:
    text: str
    outcome: str = ""
    """How a requirement, a gate or the review has turned out."""

    def __str__(self) -> str:
        return f"- {self.text}"


def page(report: Report, *, scripted: bool) -> str:
    parts = sections(report, scripted=scripted).items()
    texts = ("\n".join([f"## {heading}", *map(str, entries)]) for heading, entries in parts)
    return "\n\n".join([f"# {title(report)}", *texts])


def title(report: Report) -> str:
    return first_line(report.title or report.task, 100)


def sections(report: Report, *, scripted: bool) -> dict[str, list[Bullet | str]]:
    """Gives the bullets and paragraphs under each heading that has any."""
    doubts = ["The model was scripted: this shows the machinery, not a model's skill."] * scripted
    found: dict[str, Iterable[Bullet | str]] = {
        "Asked": [head(report.task.strip(), 600)],
        "Changed": _changes(report),
        "Requirements": (
            Bullet(f"{one.id} {one.result} ({one.proof}): {_line(one.text, 200)}", one.result)
            for one in report.requirements
        ),
        "Assumed": (Bullet(_line(one, 200)) for one in report.assumptions),
        "Gates": _gates(report),
        "Failed rounds": (entry for one in report.setbacks for entry in _failed_round(one)),
        "Not verified": map(Bullet, report.not_verified + doubts),
        "Left to CI": (Bullet(_line(one, 300)) for one in report.not_run),
        "Time and cost": map(_station, report.stations),
    }
    return {heading: entries for heading in found if (entries := list(found[heading]))}


def _changes(report: Report) -> Iterator[Bullet | str]:
    if report.changed:
        yield _line(report.summary or "", 600)
        yield Bullet(f"Files: {listed(report.changed, 15)}")
        lists = {
            "Acceptance tests": report.acceptance_tests,
            "Old tests and settings that the plan unlocked": report.unlocked,
            "Left out of the commit": report.dropped,
        }
        yield from (Bullet(f"{label}: {listed(names)}") for label, names in lists.items() if names)
    if report.stack:
        yield Bullet(f"No test runner was found. Stack: {_line(report.stack, 200)}")
    if report.pull_request:
        yield Bullet(f"Pull request: {report.pull_request}")
    if report.skills_branch:
        yield Bullet(f"A skill was amended on the way, and is offered on {report.skills_branch}")


def _gates(report: Report) -> Iterator[Bullet | str]:
    titles = gate_titles()
    for name, result in report.gates.items():
        outcome = "empty" if result.empty and result.status != "failed" else result.status
        yield Bullet(f"{titles.get(name, name)}: {_result(result)}", outcome)
    if review := report.review:
        unread = len(report.unread)
        part = f", with {unread:,} of {len(report.changed):,} files unread" if unread else ""
        text = f"Review: {review.category}{part}. {_line(review.detail, 600)}"
        yield Bullet(text, review.category)


def _result(gate: GateResult) -> str:
    if gate.empty and gate.status != "failed":
        return "no tests." if gate.status == "unverified" else "none were run."
    skipped = f", {gate.skipped} skipped" if gate.skipped else ""
    count = "" if gate.tests is None else f" ({gate.tests} passing{skipped})"
    notes = gate.notes if gate.status != "unverified" else []
    return " ".join([f"{gate.status}{count}.", *notes])


def _failed_round(failed: FailedRound) -> Iterator[Bullet | str]:
    yield Bullet(f"Round {failed.round}: {_line(' '.join(failed.problems), 400)}")
    if not failed.root_cause_category:
        yield f"  No jury was needed. Route: {failed.route}."
        return
    votes = ", ".join(f"{one.juror}: {one.category}" for one in failed.judgments)
    yield f"  Verdict: {failed.root_cause_category} ({votes}). Route: {failed.route}."
    yield f"  {_line(failed.root_cause_detail, 400)}"


def _station(station: Spending) -> Bullet:
    facts = [duration(station.seconds) if station.seconds is not None else "unfinished"]
    if calls := station.agent_calls:
        facts += [f"{calls} agent{'s' * (calls > 1)}", f"${station.cost_usd:.2f}"]
    return Bullet(f"{station.path}: {', '.join(facts)}")


def _line(text: str, limit: int) -> str:
    return head(" ".join(text.split()), limit)
