import pytest

from graphlemon.api.runs import answer
from graphlemon.journal import Journal
from graphlemon.status.board import board
from serving import run_nodes, submit_nodes

ASK, FAIL = {"node_id": "sure", "ask": "Go on?"}, {"node_id": "a", "value": "1 / 0"}


@pytest.mark.slow
def test_the_counts_are_true_beyond_the_cards_that_are_shown(lemon):
    for number in range(103):
        run_nodes(lemon, f"asks-{number}", ASK)
    answer("asks-0", {"approved": True})
    run_nodes(lemon, "failed", FAIL)
    for number in range(13):
        submit_nodes(lemon, f"queued-{number}", ASK)
    submit_nodes(lemon, "stuck", ASK, after=["failed"])  # It is last in the queue.

    with Journal(lemon.home) as journal:
        shown = board(journal)
    counts = {"all": 118, "needs_you": 103, "queued": 13, "at_work": 14}
    assert shown["counts"] == counts | {"landed": 0, "failed": 1, "finished": 1}
    assert (len(shown["needs_you"]), shown["needs_you"][0]["id"]) == (100, "stuck")
    at_work = [*(f"queued-{number}" for number in range(12)), "asks-0"]
    assert [card["id"] for card in shown["at_work"]] == at_work
