"""Whether a task's work can be merged unread. Code decides it, from what the stations stored."""

from graphlemon.factory import outputs
from graphlemon.factory.concerns import Concern, Doubt, Kind, Readiness
from graphlemon.factory.history import History
from graphlemon.factory.review_diff import sentences

_UNTESTED = "This task began before graphlemon tested its tests."


def validation(history: History) -> outputs.Validated | None:
    """The validation of the latest work. An earlier one says nothing of what came after it."""
    history = History(tuple(one for one in history.visits if one.output.verdict != "unmerged"))
    return history.since(outputs.Planned, outputs.Coded, outputs.Merged).latest(outputs.Validated)


def readiness(history: History) -> Readiness | None:
    """It is None until the work has passed."""
    if (plan := history.latest(outputs.Planned)) and plan.verdict == "nothing_to_do":
        return "nothing_to_do"
    if (validated := validation(history)) is None or validated.verdict != "passed":
        return None
    return "needs_review" if concerns(history) else "ready"


def concerns(history: History) -> list[Concern]:
    return [one.concern for one in open_doubts(history)]


def open_doubts(history: History) -> list[Doubt]:
    """The gravest comes first. What a gate could not see may be anywhere in the change."""
    if (validated := validation(history)) is None or validated.verdict != "passed":
        return []
    unseen = [one for gate in validated.gates.values() for one in gate.unseen]
    unread = [one for one in validated.unread if one.needs_a_reader]
    found = [
        *(Concern(reason=one) for one in unseen + [_UNTESTED] * (validated.mutation is None)),
        *(Concern(path=one.path, reason=sentences([one])[0]) for one in unread),
    ]
    return [
        *(Doubt(kind=Kind.UNSEEN, concern=one) for one in found),
        *validated.unreviewed,
        *validated.doubts,
    ]
