"""What a validation that passed has not shown. Most of that keeps a task from merging by itself."""

from graphlemon.factory.gates.verdicts import Gate
from graphlemon.factory.review_diff import Unread, sentences
from graphlemon.graph.data import Json


def not_shown(validation: Json, *, only_grave: bool = False) -> list[str]:
    """The grave part leaves out what no gate could ever show, such as a suite that there is not."""
    found = []
    for gate in map(Gate.model_validate, validation["gates"].values()):
        if gate.status == "unverified" and not (only_grave and gate.empty):
            found += gate.notes
        found += [f"{id} is not verified: {why}." for id, why in gate.unproved.items()]
    unread = [Unread.model_validate(one) for one in validation.get("unread", ())]
    return found + sentences([one for one in unread if one.needs_a_reader or not only_grave])
