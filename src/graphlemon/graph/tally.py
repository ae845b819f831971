"""Counting a jury's votes."""

from collections import Counter
from collections.abc import Mapping

from graphlemon.errors import GraphlemonError
from graphlemon.graph.data import Json

INCONCLUSIVE = "inconclusive"


class Undecided(GraphlemonError):
    """No category won and some jurors never answered, so there is no verdict yet.

    Args:
        missing: The names of the jurors that did not answer.
        seats: How many jurors there were.
    """

    def __init__(self, missing: list[str], seats: int) -> None:
        super().__init__(
            f"The jury has no verdict: {len(missing)} of {seats} jurors did not answer "
            f"({', '.join(missing)}), and no category has two thirds of the seats."
        )
        self.missing = missing


def tally(votes: Mapping[str, Mapping[str, Json] | None]) -> dict[str, Json]:
    """The verdict `{category, detail, judgments}` from each seat's `{category, detail}`.

    A category wins with two thirds of the seats. A juror that failed (None) keeps its seat, so a
    crash never lowers the bar. With no winner the category is `inconclusive` if everyone
    answered; otherwise this raises `Undecided`.

    Args:
        votes: Each juror's vote by its name, or None if it failed.
    """
    judgments = [
        {"juror": juror, "category": "", "detail": "", **vote} | {"juror": juror}
        for juror, vote in votes.items()
        if vote is not None
    ]
    for category, count in Counter(each["category"] for each in judgments).most_common(1):
        if 3 * count >= 2 * len(votes):
            details = [each["detail"] for each in judgments if each["category"] == category]
            detail = "\n\n".join(dict.fromkeys(filter(None, details)))
            return {"category": category, "detail": detail, "judgments": judgments}
    if missing := [juror for juror, vote in votes.items() if vote is None]:
        raise Undecided(missing, len(votes))
    detail = "\n\n".join("{juror} ({category}): {detail}".format(**each) for each in judgments)
    return {"category": INCONCLUSIVE, "detail": detail, "judgments": judgments}
