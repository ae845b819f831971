"""Whether a task's work can be merged unread. Code decides it, from what the stations stored."""

from graphlemon.factory import outputs
from graphlemon.factory.concerns import Concern, Readiness
from graphlemon.factory.history import History

_UNTESTED = Concern(reason="This task began before graphlemon tested its tests.")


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
    """The gravest comes first."""
    if (validated := validation(history)) is None or validated.verdict != "passed":
        return []
    if validated.mutation is None:
        return [*(Concern(reason=one) for one in validated.not_shown(only_grave=True)), _UNTESTED]
    return validated.concerns
