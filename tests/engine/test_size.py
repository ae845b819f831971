"""The limits on a run's size, made small. tests/cli/test_limits.py meets the real ones."""

import asyncio

import pytest

import graphlemon
from graphlemon.engine import parallel, size
from graphlemon.errors import BadInput

FOR_EVER = {"repeat": {"until": "round < 0", "max_rounds": 10**5}, "on_error": "continue"}
LARGE = "'x' * 30000"


def around(*inner, **keys):
    return {"node_id": "outer", "graph": {"nodes": list(inner)}, **keys}


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (around({"node_id": "a", "value": "1", **FOR_EVER}, **FOR_EVER), "limit of 50 nodes"),
        ({"node_id": "a", "value": LARGE, "for_each": "range(45)"}, "limit of 1 MB in all"),
        (
            {"node_id": "a", "value": "1", "inputs": {"x": LARGE}, "for_each": "range(45)"},
            "limit of 1 MB in all",
        ),
    ],
    ids=["rounds", "outputs", "inputs"],
)
def test_a_limit_stops_the_whole_run(engine, monkeypatch, node, message):
    monkeypatch.setattr(size, "MAX_NODES", 50)
    monkeypatch.setattr(size, "MAX_RUN_BYTES", 2**20)
    view = engine.run({"nodes": [node, {"node_id": "other", "run": "sleep 600"}]})
    assert (view.status, [message in one["error"] for one in view.failures]) == ("failed", [True])
    assert len(engine.rows()) <= 50


def test_a_retry_counts_its_nodes_once(engine, monkeypatch):
    monkeypatch.setattr(size, "MAX_NODES", 15)
    tries = []

    @engine.function
    def flaky():
        tries.append(1)
        assert len(tries) > 2

    wide = [{"node_id": f"n{number}", "value": "1"} for number in range(10)]
    inner = around({"node_id": "b", "call": "fns:flaky"}, *wide, retries=2)
    assert engine.run({"nodes": [inner]}).status == "done"


def test_nested_work_has_one_bound_on_what_is_in_progress_and_all_of_it_is_done(
    engine, monkeypatch
):
    monkeypatch.setattr(parallel, "_MOST_IN_ALL", 8)
    at_work, counts = set(), []

    @engine.function
    async def work():
        at_work.add(token := object())
        counts.append(len(at_work))
        await asyncio.sleep(0.01)
        at_work.remove(token)

    wide = [{"node_id": name, "call": "fns:work", "for_each": "range(5)"} for name in "abc"]
    view = engine.run({"nodes": [around(*wide, for_each="range(10)")]}, jobs=200)
    assert (view.status, len(counts)) == ("done", 150)
    assert 4 <= max(counts) <= 16


def test_an_answer_has_a_limit():
    with pytest.raises(BadInput, match=r"the answer.*over the limit of 2 MB"):
        graphlemon.answer("any", {"approved": True, "note": "x" * 2**21})
