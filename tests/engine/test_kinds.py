"""The kinds that need no agent, their contracts and the stated limits."""

import asyncio
import json
import sys

import pytest

from graphlemon.api.runs import answer
from graphlemon.errors import BadInput
from graphlemon.runs.driver import Watcher

TRAPS = "{{ 7 * 7 }} {% raw %} $(touch ran) `touch ran`; touch ran '\" \\n é"


def one(engine, inputs=None, **keys):
    declared = {name: {} for name in inputs or ()}
    graph = {"inputs": declared, "nodes": [{"node_id": "a", **keys}], "result": "nodes.a"}
    return engine.run(graph, inputs)


def error(view):
    assert view.status == "failed"
    return view.failures[0]["error"]


def test_a_command_gives_its_code_streams_and_lines(engine):
    view = one(engine, run=r"printf 'a\r\n\nb\n'; printf oops >&2; exit 3", ok_codes=[3])
    assert view.result == {
        "code": 3,
        "stdout": "a\r\n\nb\n",
        "stderr": "oops",
        "lines": ["a", "", "b"],
    }
    assert error(one(engine, run="echo why >&2; exit 3")) == "exited with 3:\nwhy"


def test_text_stays_text_through_argv_env_stdin_and_outputs(engine):
    view = engine.run(
        """
    inputs: {text: {type: string}}
    nodes:
      - {node_id: argv, run: [printf, "%s", "{{ inputs.text }}"]}
      - {node_id: env, run: 'printf %s "$TEXT"', env: {TEXT: "{{ nodes.argv.stdout }}"}}
      - {node_id: stdin, run: cat, inputs: {text: nodes.env.stdout}, output_schema: {type: object}}
      - {node_id: items, for_each: "[nodes.stdin.text]", value: item}
    """,
        {"text": TRAPS},
    )
    assert view.result == {"items": [TRAPS]}
    assert list(engine.folder.iterdir()) == []


@pytest.mark.parametrize(
    "text", ["a\0b", "\ud800", "x" * 300_000], ids=["nul", "surrogate", "long"]
)
def test_text_that_no_command_line_can_hold_fails_only_its_node(engine, text):
    @engine.function
    def odd():
        return text

    view = engine.run("""
    nodes:
      - {node_id: odd, call: "fns:odd"}
      - {node_id: argv, run: [sh, -c, "", "{{ nodes.odd }}"]}
      - {node_id: stdin, run: cat, inputs: {text: nodes.odd}, output_schema: true}
    """)
    assert view.node("stdin").output == {"text": text}
    assert view.node("argv").status == "failed" or len(text) > 100_000  # macOS takes it.


def test_both_schemas_are_checked_for_each_item(engine):
    view = engine.run(
        """
    inputs: {items: {}}
    nodes:
      - node_id: a
        for_each: inputs.items
        on_error: continue
        run: cat
        inputs: {n: item}
        input_schema: {properties: {n: {type: integer}}}
        output_schema: {properties: {n: {maximum: 9}}}
    """,
        {"items": [1, "two", 30]},
    )
    assert view.result == {"a": [{"n": 1}, None, None]}
    assert "input_schema" in view.node("a[1]").error
    assert "output_schema" in view.node("a[2]").error


@pytest.mark.parametrize(
    ("printed", "cause"),
    [("'hello'", "must print JSON"), ("'NaN'", "not JSON"), ("'[' * 200_000", "nests too deeply")],
)
def test_a_command_with_a_schema_must_print_json(engine, printed, cause):
    view = one(engine, run=[sys.executable, "-c", f"print({printed})"], output_schema=True)
    assert cause in error(view)


def test_a_function_lies_beside_its_manifest_and_leaves_nothing_there(engine):
    (engine.lemon.root / "tools.py").write_text(
        "def pair(x):\n    x.append(1)\n    return (x, 1.0)\n"
    )
    view = engine.run("""
    nodes:
      - {node_id: given, value: [0]}
      - {node_id: a, call: "tools:pair", inputs: {x: nodes.given}}
    result: "[nodes.given, nodes.a]"
    """)
    assert json.dumps(view.result) == "[[0], [[0, 1], 1.0]]"
    assert not (engine.lemon.root / "__pycache__").exists()


def test_a_decorated_async_function_is_awaited(engine):
    @engine.function
    def wrapper():
        return asyncio.sleep(0, "awaited")

    assert one(engine, call="fns:wrapper").result == "awaited"


@pytest.mark.parametrize(
    "raised", [ValueError, SystemExit, StopIteration, TimeoutError, GeneratorExit]
)
def test_whatever_a_function_raises_fails_only_its_node(engine, raised):
    @engine.function
    def plain():
        raise raised

    assert raised.__name__ in error(one(engine, call="fns:plain"))


def test_a_function_that_meets_a_cancelled_task_fails_only_its_node(engine):
    @engine.function
    async def orphan():
        (future := asyncio.Future()).cancel()
        await future

    assert "CancelledError" in error(one(engine, call="fns:orphan"))


def test_a_function_must_exist_and_return_json(engine):
    @engine.function
    def odd():
        return {1, 2}

    assert "must return JSON" in error(one(engine, call="fns:odd"))
    with pytest.raises(BadInput, match="Did you mean 'odd'"):
        one(engine, call="fns:od")


def test_an_inline_graph_sees_outer_names_and_a_file_only_its_inputs(engine):
    (engine.lemon.root / "part.yaml").write_text("""
    inputs: {x: {type: integer}, y: {default: 5}}
    nodes: [{node_id: base, value: inputs.x + inputs.y}]
    result: nodes.base
    """)
    graph = """
    inputs: {y: {default: 100}}
    nodes:
      - {node_id: base, value: 1}
      - {node_id: inline, graph: {nodes: [{node_id: sum, value: nodes.base + inputs.y}]}}
      - {node_id: file, graph: part.yaml, inputs: {x: nodes.base}}
    """
    assert engine.run(graph).result == {"inline": {"sum": 101}, "file": 6}
    edited = engine.resume(graph=graph.replace("100", "200"))
    assert (edited.result, engine.starts()["file"]) == ({"inline": {"sum": 201}, "file": 6}, 1)


def test_an_edit_to_how_work_is_done_repeats_nothing_and_a_removed_node_goes(engine):
    graph = """
    nodes:
      - {node_id: a, graph: {nodes: [{node_id: b, run: "true", retries: 1}]}}
      - {node_id: c, value: nodes.a}
      - {node_id: extra, for_each: [1], value: 1}
    """
    engine.run(graph)
    edited = graph.replace("retries: 1", "timeout: 9, description: New").rsplit("- {", 1)[0]
    view = engine.resume(graph=edited)
    assert [node.path for node in view.nodes] == ["a", "a/b", "c"]
    assert set(engine.starts().values()) == {1}


ASK = """
nodes:
  - {node_id: gate, ask: "Ship {{ run.id }}?"}
  - {node_id: size, ask: How many?, output_schema: {type: integer}}
  - {node_id: other, value: 1}
  - {node_id: ship, value: "[nodes.gate, nodes.size]"}
"""


def test_a_question_waits_while_the_rest_goes_on(engine):
    view = engine.run(ASK)
    assert (view.status, view.node("other").status) == ("waiting", "done")
    assert view.waiting[0] == {"path": "gate", "reason": f"Ship {engine.id}?"}
    with pytest.raises(BadInput, match="does not fit"):
        answer(engine.id, "three", "size")
    answer(engine.id, 3, "size")
    assert [wait["path"] for wait in engine.resume().waiting] == ["gate"]
    answer(engine.id, {"approved": True})
    assert engine.resume().result["ship"] == [{"approved": True, "note": ""}, 3]
    assert engine.resume(from_path="size").status == "waiting"


def test_a_refusal_fails_the_node_and_a_resume_asks_again(engine):
    one(engine, ask="Ship?", retries=2)
    answer(engine.id, {"approved": False, "note": "Not today."})
    assert error(engine.resume()) == "it was refused: Not today."
    assert engine.resume().status == "waiting"


@pytest.mark.parametrize(
    ("answer", "status"),
    [({"approved": True}, "done"), ({"approved": False}, "failed"), ({"approved": "no"}, "failed")],
)
def test_an_answer_given_on_the_spot_is_checked_too(engine, answer, status):
    watcher = Watcher(ask=lambda *question: asyncio.sleep(0, answer))
    assert engine.run("nodes: [{node_id: a, ask: Ship?}]", watcher=watcher).status == status


@pytest.mark.parametrize(
    ("value", "keys", "cause"),
    [
        ([0] * 100_001, {"for_each": "nodes.big"}, "the limit is 100,000"),
        ({"a": 1}, {"for_each": "nodes.big"}, "must give a list"),
        ("x" * (16 * 2**20), {"depends_on": ["big"]}, "over the limit of 16 MB"),
    ],
    ids=["items", "no list", "output"],
)
def test_data_past_a_limit_is_refused(engine, value, keys, cause):
    @engine.function
    def big():
        return value

    nodes = [{"node_id": "big", "call": "fns:big"}, {"node_id": "a", "value": 1, **keys}]
    assert cause in error(engine.run({"nodes": nodes}))
    assert "a[0]" not in engine.starts()
