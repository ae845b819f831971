"""A repository that holds whole copies of the first release's stations still gets its branch."""

import json
from collections import Counter

import pytest

import shop
from graphlemon.factory.gates import all_gates
from release.copies import edited_stations
from release.kept_tasks import LABELS, ROOT_CAUSE, large, review_jury

# It passes every gate of the factory's, so only the node that the user added fails the round.
FLOOR_WITHOUT_MAX = shop.WRONG.replace("percent) / 100", "min(percent, 100)) / 100")

EDITED_PROMPTS = {
    "planner@1/brd": "Think of the shopkeeper.",
    "coder@1/prices": "Build the module called prices of",
    "coder@1/labels": "Build the module called labels of",
    **dict.fromkeys(ROOT_CAUSE, "Why did the shop's change fail?"),
    **dict.fromkeys(review_jury(2), "Money is at stake."),
}
CHECKED = (
    *(f"planner@1/{name}" for name in (":draw", "prd", "sdd", "benchmark")),
    *(f"coder@1/{name}" for name in (":draw", "prices", "labels")),
)
COMMANDS = {
    "baseline/suite": 1,
    "planner@1/benchmark": 1,
    "coder@1/prices": 1,
    "coder@1/labels": 1,
    "coder@1/together": 2,
    **{f"validator@{n}/{name}": 1 for n in (1, 2) for name in ("acceptance", "suite", "floor")},
    # The gate takes up the Benchmark's run, and the experiments look twice at the suite's.
    **{f"validator@{n}/:benchmark": 1 for n in (1, 2)},
    "validator@2/experiments": 2,
}


def runs_by_node(ran, kind):
    """How often nodes of this kind ran at or under each node of a station."""
    counts = Counter()
    for path, node in ran.nodes.items():
        if node["kind"] == kind and node["attempts"]:
            counts["/".join(path.split("/")[:2])] += node["attempts"]
    return counts


@pytest.mark.slow
def test_edited_whole_copies_take_a_large_risky_task_through_every_station(lemon):
    rounds = {"coder@1/prices": shop.codes(FLOOR_WITHOUT_MAX), "coder@2/fixer": shop.codes()}
    ran = shop.do(lemon, large("high") | rounds, files=edited_stations())

    assert (ran.code, ran["branch"]) == (0, "graphlemon/t"), ran
    assert " ".join(shop.stations(ran)) == (
        "baseline planner@1 coder@1 validator@1 jury@1 coder@2 validator@2 landing"
    )
    assert lemon.git("show", "graphlemon/t:shop/prices.py") == shop.RIGHT.strip()
    assert lemon.git("show", "graphlemon/t:shop/labels.py") == LABELS.strip()
    assert lemon.git("show", f"graphlemon/t:{shop.DELIVERED}") == shop.BENCHMARK.strip()

    bodies = {request["path"]: request["body"] for request in lemon.requests()}
    for path, words in EDITED_PROMPTS.items():
        assert words in json.dumps(bodies[path]["messages"]), path
        assert "haiku" in bodies[path]["model"], path
    assert "opus" in bodies["coder@2/fixer"]["model"]

    for round, count, passed in ((1, "0", False), (2, "1", True)):
        assert ran.nodes[f"validator@{round}/acceptance"]["output"]["status"] == "passed"
        assert ran.nodes[f"validator@{round}/floor"]["output"]["lines"] == [count]
        assert ran.nodes[f"validator@{round}/gates_passed"]["output"] is passed

    # The copies name the factory's checks, which must not run again beside the factory's own.
    gates = (
        f"validator@{round}/{gate}" for round in (1, 2) for gate in (*all_gates(), "experiments")
    )
    assert runs_by_node(ran, "call") == dict.fromkeys([*CHECKED, "coder@1/together", *gates], 1)
    assert runs_by_node(ran, "run") == COMMANDS
    juries = ("planner@1/prd", "planner@1/sdd", "jury@1/root_cause", "validator@2/review_jury")
    assert runs_by_node(ran, "jury") == dict.fromkeys(juries, 1)
