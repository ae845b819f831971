import pytest

from graphlemon.graph.tally import Undecided, tally


def seats(votes):
    """One letter for each seat's category, and a dash for a juror that failed."""
    return {
        f"j{n}": None if vote == "-" else {"category": vote, "detail": f"why {n}"}
        for n, vote in enumerate(votes)
    }


@pytest.mark.parametrize(
    ("votes", "category"),
    [
        ("a", "a"),
        ("aba", "a"),
        ("a-a", "a"),
        ("aaaabb", "a"),
        ("ab", "inconclusive"),
        ("abc", "inconclusive"),
        ("aaabb", "inconclusive"),
    ],
)
def test_a_category_needs_two_thirds_of_the_seats(votes, category):
    assert tally(seats(votes))["category"] == category


@pytest.mark.parametrize("votes", ["a--", "ab-", "---", "aaaa-----------"])
def test_missing_votes_never_decide(votes):
    with pytest.raises(Undecided) as caught:
        tally(seats(votes))
    assert len(caught.value.missing) == votes.count("-")


def test_the_verdict_has_the_winners_details_and_every_judgment():
    verdict = tally(seats("aba"))
    assert verdict["detail"] == "why 0\n\nwhy 2"
    assert verdict["judgments"][1] == {"juror": "j1", "category": "b", "detail": "why 1"}
