"""When nodes start, and what a failure stops. A barrier would leave these tests waiting."""

import asyncio
import threading

import pytest

from graphlemon.engine.admission import Slots

PIPELINE = """
nodes:
  - node_id: line
    for_each: ITEMS
    graph:
      nodes:
        - {node_id: one, call: "fns:stage", inputs: {item: item, number: 1}}
        - {node_id: two, call: "fns:stage", inputs: {item: nodes.one, number: 2}}
        - {node_id: three, call: "fns:stage", inputs: {item: nodes.two, number: 3}}
      result: nodes.three
"""


def statuses(view):
    return {node.path: node.status for node in view.nodes}


def test_a_fast_item_leaves_the_pipeline_while_a_slow_one_is_in_its_first_stage(engine):
    through = threading.Event()

    @engine.function
    def stage(item, number):
        if (item, number) == ("slow", 1):
            assert through.wait(10)
        if (item, number) == ("fast", 3):
            through.set()
        return item

    view = engine.run(PIPELINE.replace("ITEMS", "[slow, fast]"), jobs=2)
    assert view.result == {"line": ["slow", "fast"]}


def test_a_full_queue_does_not_turn_a_pipeline_into_layers(engine):
    order = []

    @engine.function
    async def stage(item, number):
        order.append((item, number))
        return item

    assert engine.run(PIPELINE.replace("ITEMS", "range(30)"), jobs=2).status == "done"
    assert order.index((0, 3)) < order.index((15, 1))


@pytest.mark.parametrize("nested", [False, True])
def test_a_freed_slot_goes_to_the_longest_remaining_path(engine, nested):
    order = []

    @engine.function
    async def work(name):
        order.append(name)

    def node(name, *after):
        leaf = {"call": "fns:work", "inputs": {"name": f"'{name}'"}}
        body = {"graph": {"nodes": [{"node_id": "inner", **leaf}]}} if nested else leaf
        return {"node_id": name, "depends_on": list(after), **body}

    chain = [node("a"), node("b", "a"), node("c", "b"), node("end", "c")]
    assert engine.run({"nodes": [node("x"), node("y"), *chain]}, jobs=1).status == "done"
    assert order == ["a", "b", "c", "x", "y", "end"]


def test_a_node_waits_for_its_own_inputs_only(engine):
    reached = threading.Event()

    @engine.function
    def slow():
        return reached.wait(10)

    @engine.function
    def deep():
        reached.set()

    view = engine.run("""
    nodes:
      - {node_id: slow, call: "fns:slow"}
      - {node_id: a, value: 1}
      - {node_id: b, value: nodes.a}
      - {node_id: c, call: "fns:deep", depends_on: [b]}
    """)
    assert view.result == {"slow": True, "c": None}


@pytest.mark.parametrize(("jobs", "concurrency", "most"), [(1, 9, 1), (3, 9, 3), (64, 2, 8)])
def test_jobs_and_concurrency_hold_through_any_nesting(engine, jobs, concurrency, most):
    running, peaks, full = set(), [], asyncio.Event()

    @engine.function
    async def work():
        running.add(me := object())
        peaks.append(len(running))
        if len(running) == most:
            asyncio.get_running_loop().call_later(0.05, full.set)
        await full.wait()
        running.remove(me)
        return True

    leaf = {"call": "fns:work", "verify": [{"call": "fns:work"}]}
    node = leaf | {"repeat": {"until": "round == 2", "max_rounds": 2}}
    for _ in range(2):
        inner = {"node_id": "n", "for_each": "range(3)", "concurrency": concurrency, **node}
        node = {"graph": {"nodes": [inner]}}
    outer = {"node_id": "n", "for_each": "range(2)", **node}
    assert engine.run({"nodes": [outer]}, jobs=jobs).status == "done"
    assert (max(peaks), len(peaks)) == (most, 2 * 3 * 3 * 2 * 2)


def test_a_cancelled_waiter_loses_no_slot():
    async def main():
        slots = Slots(1)

        async def use():
            async with slots.held(()):
                pass

        async with slots.held(()):
            queued, served, last = (asyncio.create_task(use()) for _ in range(3))
            await asyncio.sleep(0)
            queued.cancel()
        served.cancel()
        await asyncio.wait_for(last, 5)
        return queued.cancelled(), served.cancelled()

    assert asyncio.run(main()) == (True, True)


def test_a_failure_blocks_its_descendants_and_nothing_else(engine):
    view = engine.run("""
    nodes:
      - {node_id: bad, run: "test -e mended"}
      - {node_id: child, value: nodes.bad.code}
      - {node_id: grandchild, value: nodes.child}
      - {node_id: other, value: 1}
      - {node_id: after, value: nodes.other}
    """)
    assert (view.status, view.failures) == ("failed", [{"path": "bad", "error": "exited with 1"}])
    assert statuses(view) == {
        "bad": "failed",
        "child": "blocked",
        "grandchild": "blocked",
        "other": "done",
        "after": "done",
    }
    (engine.folder / "mended").touch()
    assert engine.resume().result == {"grandchild": 0, "after": 1}
    assert engine.starts() == {"bad": 2, "child": 1, "grandchild": 1, "other": 1, "after": 1}


def test_a_node_is_no_longer_blocked_once_its_cause_is_tried_again(engine):
    graph = """
    nodes:
      - {node_id: bad, run: "test -e mended"}
      - {node_id: question, ask: Go on?, depends_on: [bad]}
      - {node_id: last, value: nodes.question}
    """
    assert engine.run(graph).node("last").status == "blocked"
    (engine.folder / "mended").touch()
    assert statuses(engine.resume()) == {"bad": "done", "question": "waiting", "last": "pending"}


def test_a_skip_gives_null_and_does_not_spread(engine):
    view = engine.run("""
    nodes:
      - {node_id: size, value: 3}
      - {node_id: small, when: nodes.size < 5, value: "'small'"}
      - {node_id: large, when: nodes.size >= 5, run: exit 1}
      - {node_id: join, value: "[nodes.small, nodes.large]"}
    """)
    assert view.result == {"join": ["small", None]}
    assert view.node("large").status == "skipped"
    assert engine.starts() == {"size": 1, "small": 1, "join": 1}


@pytest.mark.parametrize("condition", ["inputs.x.count", "inputs.x.missing == 1"])
def test_a_condition_that_is_no_boolean_is_an_error_and_never_false(engine, condition):
    graph = {"inputs": {"x": {}}, "nodes": [{"node_id": "a", "when": condition, "value": 1}]}
    view = engine.run(graph, {"x": {"count": 0}})
    assert (view.status, view.node("a").status) == ("failed", "failed")
