"""`for_each`, `repeat`, `retries`, `timeout` and `on_error`."""

import asyncio

import pytest

HUNT = {"node_id": "hunt", "call": "fns:find", "inputs": {"round": "round", "seen": "seen"}}


def failed(view):
    return [failure["path"] for failure in view.failures]


def hunt(engine, rounds, max_rounds=9, dry=None, **keys):
    """Each of `rounds` is a round's findings, or None for a crash. Later rounds find nothing."""
    told = []

    @engine.function
    def find(round, seen):
        told.append(seen)
        found = rounds[round - 1] if round <= len(rounds) else []
        if found is None:
            raise RuntimeError("crashed")
        return found

    repeat = {"until_dry": dry or {}, "max_rounds": max_rounds}
    node = (keys if "graph" in keys else HUNT | keys) | {"node_id": "hunt", "repeat": repeat}
    return engine.run({"nodes": [node], "result": "nodes.hunt"}), told


def test_a_finding_seen_once_never_restarts_the_dry_count(engine):
    a, b = ({"at": {"file": file}, "words": "first"} for file in "ab")
    rounds = [[a], [b, b], [a | {"words": "other"}], [b], [{"at": {"file": "late"}}]]
    view, told = hunt(engine, rounds, dry={"key": ["at.file"]})
    assert (view.result, view.failures) == ([a, b], [])
    assert told == [[], [a], [a, b], [a, b]]


def test_a_number_is_the_same_finding_however_it_is_written(engine):
    view, told = hunt(engine, [[{"line": 12}], [{"line": 12.0}]], dry={"key": ["line"]})
    assert (len(view.result), len(told)) == (1, 3)


def test_a_new_finding_restarts_the_dry_count(engine):
    view, told = hunt(engine, [["a"], [], ["b"]])
    assert (view.result, len(told)) == (["a", "b"], 5)


@pytest.mark.parametrize("items", ["output.hunt", "output.hunt | flatten"])
def test_a_round_whose_finder_crashed_is_not_dry(engine, items):
    finder = {"nodes": [HUNT | {"on_error": "continue"}]}
    view, told = hunt(engine, [["a"], None, None, ["b"]], dry={"items": items}, graph=finder)
    assert (view.result, len(told)) == (["a", "b"], 6)
    assert failed(view) == ["hunt@2/hunt", "hunt@3/hunt"]


def test_the_null_of_a_crashed_finder_is_no_finding(engine):
    finders = HUNT | {"for_each": [1, 2], "on_error": "continue"}
    finders["inputs"] = {"round": "item if round == 1 else 9", "seen": "seen"}
    dry = {"items": "output.hunt | flatten", "key": ["id"]}
    view, _ = hunt(engine, [[{"id": 1}], None], dry=dry, graph={"nodes": [finders]})
    assert (view.result, failed(view)) == ([{"id": 1}], ["hunt@1/hunt[1]"])


def test_on_error_lets_a_whole_round_fail_and_keeps_the_other_findings(engine):
    view, told = hunt(engine, [["a"], None, [], None, ["b"]], on_error="continue")
    assert (view.status, view.result, len(told)) == ("done", ["a", "b"], 7)
    assert failed(view) == ["hunt@2", "hunt@4"]


def test_a_hunt_in_which_every_round_failed_gives_null_and_not_an_empty_list(engine):
    view, _ = hunt(engine, [None] * 3, max_rounds=3, on_error="continue")
    assert view.result is None
    assert view.failures[0] == {"path": "hunt", "error": "every one of its 3 rounds failed"}


def test_without_on_error_a_failed_round_fails_the_hunt_and_a_resume_goes_on_from_it(engine):
    view, told = hunt(engine, rounds := [["a"], None])
    assert (view.status, failed(view)) == ("failed", ["hunt@2"])
    rounds[1] = ["b"]
    assert (engine.resume().result, told.count([])) == (["a", "b"], 1)


def test_a_hunt_at_its_limit_hands_on_what_it_has_and_says_so(engine):
    view, _ = hunt(engine, [["a"], ["b"], ["c"]], max_rounds=2)
    assert (view.status, view.result, failed(view)) == ("done", ["a", "b"], ["hunt"])


@pytest.mark.parametrize(
    ("repeat", "status", "result", "failures"),
    [
        ({"until": "output == [1, 2]"}, "done", [1, 2], []),
        ({"until": "output == []"}, "failed", None, ["a"]),
        ({"until": "output == []", "on_limit": "continue"}, "done", [1, 2, 3], ["a"]),
        ({"until_dry": {}, "on_limit": "fail"}, "failed", None, ["a"]),
    ],
)
def test_a_loop_ends_by_its_condition_or_its_limit(engine, repeat, status, result, failures):
    value = "(previous if round > 1 else []) + [round]"
    node = {"node_id": "a", "value": value, "repeat": repeat | {"max_rounds": 3}}
    view = engine.run({"nodes": [node], "result": "nodes.a"})
    assert (view.status, view.result, failed(view)) == (status, result, failures)


def test_raising_max_rounds_repeats_no_round(engine):
    graph = """
    nodes:
      - {node_id: a, value: round, verify: [{value: true}], repeat: {until: output == 4, max_rounds: 3}}
    """  # noqa: E501
    assert engine.run(graph).status == "failed"
    assert engine.resume(graph=graph.replace("rounds: 3", "rounds: 9")).result == {"a": 4}
    assert [engine.starts()[f"a@{round}"] for round in (1, 2, 3, 4)] == [1, 1, 1, 1]


def test_items_come_out_in_their_order_and_fail_one_by_one(engine):
    @engine.function
    async def invert(item, index):
        await asyncio.sleep(0.03 - index / 100)
        return [index, 1 / item]

    node = {"node_id": "a", "call": "fns:invert", "inputs": {"item": "item", "index": "index"}}
    view = engine.run({"nodes": [node | {"for_each": [1, 0, 2], "on_error": "continue"}]})
    assert (view.result, failed(view)) == ({"a": [[0, 1.0], None, [2, 0.5]]}, ["a[1]"])
    view = engine.run({"nodes": [node | {"for_each": [1, 0, 2]}]})
    assert (view.status, view.node("a[2]").status) == ("failed", "done")
    assert engine.run({"nodes": [node | {"for_each": [], "on_error": "continue"}]}).result == {
        "a": []
    }


def test_a_node_fails_if_every_item_did_and_a_resume_gives_them_new_generations(engine):
    view = engine.run("""
    nodes:
      - node_id: a
        for_each: [1, 2]
        on_error: continue
        run: echo . >> tries; wc -l < tries
        output_schema: {type: integer}
        verify: [{value: output > 4}]
        concurrency: 1
    """)
    assert (view.status, failed(view)) == ("failed", ["a", "a[0]", "a[1]"])
    assert engine.resume().result == {"a": [5, 6]}


def test_a_null_that_dependants_have_seen_stays_on_resume(engine):
    graph = """
    nodes:
      - {node_id: a, run: exit 1, on_error: continue}
      - {node_id: b, run: test -e mended, inputs: {a: nodes.a}}
    """
    assert sorted(failed(engine.run(graph))) == ["a", "b"]
    (engine.folder / "mended").touch()
    view = engine.resume()
    assert (view.status, failed(view), engine.starts()["a"]) == ("done", ["a"], 1)


def test_faults_are_retried_and_a_resume_renews_the_retries(engine):
    node = {"node_id": "a", "run": "echo . >> tries; test $(wc -l < tries) = 5", "retries": 2}
    view = engine.run({"nodes": [node]})
    assert (view.status, view.node("a").attempts) == ("failed", 3)
    view = engine.resume()
    assert (view.status, view.node("a").attempts) == ("done", 5)


def test_a_mistake_is_not_retried(engine):
    graph = {"inputs": {"x": {}}, "nodes": [{"node_id": "a", "value": "inputs.x.y", "retries": 3}]}
    view = engine.run(graph, {"x": {}})
    assert (view.status, view.node("a").attempts) == ("failed", 1)


def test_a_timeout_is_a_fault_and_stops_all_that_is_inside(engine):
    view = engine.run("""
    nodes:
      - {node_id: leaf, run: sleep 60, timeout: 0.2, retries: 1}
      - {node_id: outer, timeout: 200ms, graph: {nodes: [{node_id: inner, run: sleep 60}]}}
    """)
    assert {failure["error"] for failure in view.failures} == {"timed out after 0.2 s"}
    assert (failed(view), view.node("leaf").attempts) == (["leaf", "outer"], 2)
    assert view.node("outer/inner").status == "interrupted"


def test_time_in_the_queue_is_not_part_of_a_timeout(engine):
    @engine.function
    async def wait(seconds):
        await asyncio.sleep(seconds)

    graph = """
    nodes:
      - {node_id: long, call: "fns:wait", inputs: {seconds: 0.6}}
      - {node_id: short, call: "fns:wait", inputs: {seconds: 0}, timeout: 0.4}
    """
    assert engine.run(graph, jobs=1).status == "done"
