"""`agent`, `jury` and `plan`, with the real agent binary and a scripted model."""

import pytest

from clocks import run_leaping

REFUSED = [{"error": 400}]
JURY = {
    "question": "Is it real?",
    "categories": ["real", "false_alarm"],
    "perspectives": {
        "logic": "Trace it.",
        "abuse": "Abuse it.",
        "repro": {"brief": "Trigger it.", "model": "opus"},
    },
}


def vote(category, detail="", **turn):
    return [{"answer": {"category": category, "detail": detail}, **turn}]


def drawing(*nodes, expect=(), **keys):
    return [
        {
            "answer": {"edges": [], "manifest": {"nodes": list(nodes), **keys}},
            "expect": list(expect),
        }
    ]


def single(engine, turns, options=None, **keys):
    graph = {"nodes": [{"node_id": "a", **keys}], "result": "nodes.a"}
    return engine.run(graph, script={"nodes": turns}, **options or {})


def failed(view):
    return [failure["path"] for failure in view.failures]


def tools(request):
    return {tool["name"] for tool in request["body"]["tools"]} - {"DeferredToolPlaceholder"}


def test_each_agent_has_its_own_model_and_context_and_text_stays_text(engine):
    (engine.folder / "secret.txt").write_text("hidden words")
    text = "/help @secret.txt {{ 7 * 7 }} </input>"
    graph = """
    nodes:
      - {node_id: a, agent: First question., model: haiku}
      - {node_id: b, agent: "{{ nodes.a }}", inputs: {earlier: nodes.a}, model: opus}
    """
    second = {
        "answer": "ok",
        "expect": [f"{text}\n\n", f'<input_ name="earlier">\n{text}\n</input_>'],
    }
    script = {
        "nodes": {"a": [{"answer": text}], "b": [second]},
        "forbid": {"b": ["hidden words", "First question."]},
    }
    assert engine.run(graph, script=script).result == {"b": "ok"}
    first, second = engine.requests()
    assert ("haiku" in first["body"]["model"], "opus" in second["body"]["model"]) == (True, True)
    assert tools(first) == {"Read", "Grep", "Glob"}


def test_in_a_worktree_an_agent_has_a_shell_and_with_writes_it_edits(engine):
    engine.repository({})
    graph = (
        "nodes: [{node_id: reader, agent: Read.}, {node_id: writer, agent: Write., writes: [f]}]"
    )
    assert engine.run(graph, script={"auto": True}).status == "done"
    reader, writer = (tools(engine.requests(path)[0]) for path in ("reader", "writer"))
    assert (reader, writer - reader) == ({"Read", "Grep", "Glob", "Bash"}, {"Write", "Edit"})


def test_an_agent_is_retried_after_a_fault_and_asked_again_after_a_mismatch(engine):
    turns = [{"error": 500, "times": 2}, {"answer": "many"}, {"answer": 3}]
    view = single(engine, {"a": turns}, agent="How many?", output_schema={"type": "integer"})
    assert (view.result, view.node("a").attempts) == (3, 3)


def test_jurors_sit_apart_and_two_thirds_decide(engine):
    turns = {
        "*logic": vote("real", "Line 3."),
        "*abuse": vote("false_alarm"),
        "*repro": vote("real"),
    }
    view = single(
        engine, turns, jury=JURY, for_each=["bug"], inputs={"finding": "item"}, model="haiku"
    )
    [verdict] = view.result
    assert (verdict["category"], verdict["detail"], verdict["item"]) == ("real", "Line 3.", "bug")
    assert [one["juror"] for one in verdict["judgments"]] == ["logic", "abuse", "repro"]
    briefs = {"logic": "Trace it.", "abuse": "Abuse it.", "repro": "Trigger it."}
    for name, brief in briefs.items():
        [request] = engine.requests(f"a[0]/{name}")
        assert [one for one in briefs.values() if one in request["text"]] == [brief]
        assert ("opus" if name == "repro" else "haiku") in request["body"]["model"]
    assert len({row.conversation for row in engine.rows()} - {None}) == 3


def test_crashed_jurors_do_not_acquit_and_only_the_missing_are_asked_again(engine):
    view = single(engine, {"a/logic": vote("false_alarm"), "*": REFUSED}, jury=JURY)
    assert (view.status, failed(view)) == ("failed", ["a", "a/abuse", "a/repro"])
    view = engine.resume(script={"nodes": {"*": vote("real")}})
    assert (view.result["category"], view.failures, engine.asked()["a/logic"]) == ("real", [], 1)


@pytest.mark.slow
def test_a_jurys_timeout_is_each_jurors_so_one_that_hangs_is_outvoted(engine):
    turns = {"a/juror1": vote("fail", delay=200), "*": vote("pass")}
    jury = {"question": "Is it?", "jurors": 3}
    node = {"node_id": "a", "jury": jury, "timeout": 100, "retries": 0}
    run = engine.starting({"nodes": [node], "result": "nodes.a"}, script={"nodes": turns}, jobs=1)
    view = run_leaping(run, 100, when=lambda: engine.requests("a/juror1"))
    assert (view.result["category"], failed(view)) == ("pass", ["a/juror1"])


def test_a_brief_that_cannot_be_rendered_fails_the_jury_before_anyone_is_asked(engine):
    graph = """
    inputs: {x: {default: {}}}
    nodes: [{node_id: a, jury: {question: Well, perspectives: {p: Look., q: "{{ inputs.x.y }}"}}}]
    """
    assert failed(engine.run(graph, script={"auto": True})) == ["a"]
    assert engine.requests() == []


def test_tries_may_differ_by_model(engine):
    best_of = {"angles": ["haiku", "opus"], "criteria": "Wit."}
    node = {"node_id": "a", "agent": "Joke.", "model": "{{ angle }}", "best_of": best_of}
    assert engine.run({"nodes": [node]}, script={"auto": True}).failures == []
    assert "opus" in engine.requests("a/:angle[1]")[0]["body"]["model"]


def test_a_drawings_mistakes_go_back_and_then_it_is_frozen(engine):
    gate = {"node_id": "gate", "ask": "Go on with {{ inputs.n }}?"}
    turns = {
        "a/:draw": drawing({"node_id": "x", "value": "nodes.nowhere"}, expect=["Reach it."]),
        "a/:draw~2": drawing(gate, inputs={"n": {"type": "string"}}, expect=["nowhere"]),
        "a/:draw~3": drawing(gate, inputs={"n": {"type": "integer"}}, expect=["does not fit"]),
    }
    view = single(engine, turns, plan="Reach it.", inputs={"n": 7})
    assert view.waiting == [{"path": "a/gate", "reason": "Go on with 7?"}]
    assert engine.resume(script={"nodes": {"*": REFUSED}}).waiting == view.waiting
    assert engine.asked().total() == 3


def test_a_plan_gets_three_tries_and_none_may_exceed_its_rights(engine):
    turns = {
        "a/:draw": drawing({"node_id": "x", "call": "os:getcwd"}),
        "a/:draw~2": drawing({"node_id": "x", "agent": "Go.", "writes": ["*"]}),
        "a/:draw~3": drawing(
            {"node_id": "x", "agent": "Go.", "tools": ["WebFetch"]},
            {"node_id": "y", "run": "touch ran"},
            expect=["may write nothing"],
        ),
    }
    view = single(engine, turns, plan="Reach it.", tools=["Read"])
    [failure] = view.failures
    assert all(text in failure["error"] for text in ("rejected 3 times", "WebFetch", "no shell"))
    assert (engine.asked().keys(), list(engine.folder.iterdir())) == (turns.keys(), [])


def test_a_drawn_graph_writes_only_where_its_plan_may_and_sees_no_secrets(engine, monkeypatch):
    engine.repository({})
    monkeypatch.setenv("DEPLOY_TOKEN", "made-up")
    inside = {"node_id": "inside", "run": 'echo "[$DEPLOY_TOKEN]" | tee mine', "writes": ["*"]}
    outside = {"node_id": "outside", "run": "touch theirs", "writes": ["*"]}
    view = single(engine, {"a/:draw": drawing(inside, outside)}, plan="Reach it.", writes=["mine"])
    assert (failed(view), view.node("a/inside").output["lines"]) == (["a/outside"], ["[]"])


def test_plans_cannot_nest_past_the_limit(engine):
    node = {"node_id": "n", "plan": "Go deeper."}
    for _ in range(16):
        node = {"node_id": "n", "graph": {"nodes": [node]}}
    turns = {"*": drawing({"node_id": "x", "value": 1})}
    view = engine.run({"nodes": [node]}, script={"nodes": turns})
    assert "over the limit of 16 levels" in view.failures[0]["error"]


@pytest.mark.parametrize("kind", [{"agent": "Go."}, {"jury": {"question": "Is it?", "jurors": 3}}])
def test_a_fan_out_past_the_limit_on_calls_is_refused_before_any(engine, kind):
    items = 1001 if "agent" in kind else 334
    view = single(engine, {}, for_each=f"range({items})", **kind)
    assert "limit of 1,000 agent calls" in view.failures[0]["error"]
    assert engine.requests() == []


def test_the_limit_on_calls_survives_a_resume_and_counts_none_twice(engine):
    loop = {"agent": "Go.", "for_each": [1], "repeat": {"until": "round == 2", "max_rounds": 2}}
    view = single(engine, {"*": [{"answer": "ok"}]}, {"max_agent_calls": 1}, **loop)
    assert failed(view) == failed(engine.resume()) == ["a[0]@2"]
    assert engine.resume(max_agent_calls=2).result == ["ok"]
    assert engine.asked().total() == 2
