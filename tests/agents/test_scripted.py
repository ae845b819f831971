import asyncio
import json
import re
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from graphlemon.agents.programs import open_agent
from graphlemon.agents.protocol import Ending
from graphlemon.agents.scripted import Script, ScriptedApi, load_script
from graphlemon.errors import BadInput
from graphlemon.settings import Settings

EDITOR = ("Read", "Write", "Bash")


def saved(tmp_path, text):
    file = tmp_path / "script.yaml"
    file.write_text(text)
    return file


def test_the_documented_script_loads_and_survives_freezing(tmp_path):
    manual = Path(__file__).parents[2] / "docs/scripted-model.md"
    script = load_script(
        saved(tmp_path, re.search(r"```yaml\n(.*?)```", manual.read_text(), re.S)[1])
    )
    script.nodes["null"] = Script(nodes={"": [{"answer": None}]}).nodes[""]
    assert script.record == tmp_path / "requests.jsonl"
    assert Script.model_validate_json(script.model_dump_json()) == script


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node: {}", "Unknown key 'node'. Did you mean 'nodes'?"),
        (
            "nodes: {a: [{say: x}, {bash: x, expct: [y]}]}",
            "turn 2 of 'a': Unknown key 'expct'. Did you mean 'expect'?",
        ),
        ("nodes: {a: [{bash: x, answer: y}]}", "turn 1 of 'a': A turn needs exactly one of"),
        ("nodes: {a: [{write: x}]}", "turn 1 of 'a': content: Field required"),
        ("nodes: {a: {answer: x}}", "nodes: a: This must be a list."),
        ("[]", "This must be a mapping."),
        ("record: no/such/file", "there is no folder"),
    ],
)
def test_a_broken_script_is_explained(tmp_path, text, message):
    with pytest.raises(BadInput, match=rf"script\.yaml: .*{re.escape(message)}"):
        load_script(saved(tmp_path, text))


def test_only_the_star_is_special_and_the_first_match_wins():
    script = Script(nodes={"a[1]": [], "a[*]~2": [], "*/b": [], "a?": [], "a*": []})
    found = [script.pattern_for(path) for path in ("a[1]", "a[1]~2", "a@1/x/b", "a1", "b")]
    assert found == ["a[1]", "a[*]~2", "*/b", "a*", None]


@pytest.mark.parametrize("model", ["opus", "haiku"])
def test_a_write_replaces_a_file_whether_or_not_the_model_must_read_it_first(bench, model):
    (bench.cwd / "file").write_text("old\n" * 100_000)
    turns = [
        {"write": "file", "content": "newer"},
        {"bash": "echo changed >> file; mkdir sub; cd sub"},
        {"write": "../file", "content": "newest"},
        {"answer": "ok"},
    ]
    result = bench.run(turns, tools=EDITOR, model=model)
    assert (result.error, (bench.cwd / "file").read_text()) == ("", "newest")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"nodes": {"other": []}}, "no turns for 'node'"),
        ([{"bash": "true"}], "'node', turn 2: there are no more turns"),
        (
            [{"bash": "true"}, {"answer": 1, "expect": ["absent"]}],
            "'node', turn 2: the request lacks the expected text: absent",
        ),
        (
            [{"answer": 1, "forbid": ['"é"\nb']}],
            'turn 1: the request holds the forbidden text: "é"\nb',
        ),
        (
            {
                "nodes": {"*": [{"bash": "echo $((6 * 7))!"}, {"answer": 1}]},
                "forbid": {"n*": ["42!"]},
            },
            "turn 2: the request holds the forbidden text: 42!",
        ),
        ({"auto": True, "expect": {"node": ["absent"]}}, "lacks the expected text: absent"),
        ([{"bash": "exit 3"}, {"answer": 1}], "turn 1: Bash failed"),
        ([{"write": "a", "content": ""}], "turn 1: it calls Write, which this agent does not have"),
    ],
)
def test_a_failed_script_says_where_and_why(bench, script, message):
    result = bench.run(script, tools=("Bash",), prompt='Say "é"\nbriefly.')
    assert result.ending is Ending.REFUSED
    assert message in result.error


def test_a_turn_may_be_allowed_to_fail(bench):
    turns = [{"bash": "exit 3", "may_fail": True}, {"answer": [1], "expect": ["Exit code 3"]}]
    assert bench.run(turns, tools=("Bash",)).output == "[1]"


def test_an_unknown_model_is_refused(bench):
    result = bench.run([{"answer": "ok"}], model="sonet")
    assert result.ending is Ending.MODEL_REFUSED
    assert "sonet" in result.error


def test_auto_answers_the_paths_that_have_no_turns(bench):
    script = {"auto": True, "nodes": {"mine": [{"answer": ["own"]}]}}
    schema = {"type": "array", "items": {"type": "string"}}
    assert bench.run(script, path="mine", output_schema=schema).output == ["own"]
    assert bench.run(script, output_schema=schema).output == ["sample"]
    assert bench.run(script).output == "A scripted answer for node."


def test_a_scripted_login_takes_nothing_from_the_user(tmp_path, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_MODEL", "HTTPS_PROXY", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, "theirs")

    async def log_in():
        async with open_agent(Settings(), Script(auto=True), tmp_path) as agent:
            return agent.login

    login = asyncio.run(log_in())
    assert "theirs" not in login.env.values()
    assert login.home.parent == login.config_dir.parent == tmp_path / "claude"


def post(api, path="node", key="made-up", **changes):
    body = {"model": "claude-haiku-4-5", "max_tokens": 9, "messages": [user("Hi.")]} | changes
    headers = {"x-api-key": key, "x-graphlemon-node": path}
    try:
        with urlopen(
            Request(f"{api.url}/v1/messages", json.dumps(body).encode(), headers)
        ) as reply:
            return reply.status, json.load(reply)["content"][0]["text"]
    except HTTPError as error:
        with error:
            return error.code, json.load(error)["error"]["message"]


def user(content):
    return {"role": "user", "content": content}


def tool(name="t", **schema):
    return {"name": name, "input_schema": {"type": "object"} | schema}


def test_errors_are_counted_for_each_path():
    with ScriptedApi(Script(nodes={"*": [{"error": 529, "times": 2}, {"answer": "ok"}]})) as api:
        assert [post(api, path)[0] for path in "aabaabb"] == [529, 529, 529, 200, 200, 529, 200]


def test_requests_are_recorded_with_their_times(tmp_path):
    script = Script(nodes={"*": [{"answer": "ok", "delay": 0.1}]}, record=tmp_path / "record")
    with ScriptedApi(script) as api:
        assert post(api, "a%5B1%5D") == (200, "ok")
    [request] = api.requests
    assert request.ended_at - request.started_at >= 0.1
    line = {"path": "a[1]", "time": request.started_at, "body": request.body}
    assert json.loads(script.record.read_text()) == line


CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "t", "input": {}}]}
CACHED = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(
    ("changes", "status", "message"),
    [
        ({"key": ""}, 401, "x-api-key"),
        ({"model": "gpt"}, 400, "model"),
        ({"messages": []}, 400, "messages: Field required"),
        ({"tools": [tool(anyOf=[{}])]}, 400, "at the top level"),
        ({"tools": [tool(type="array")]}, 400, "should be 'object'"),
        ({"tools": [tool("a b")]}, 400, "name: String should match"),
        ({"tools": [tool(), tool()]}, 400, "unique"),
        ({"tools": [tool(properties={"a b": {}})]}, 400, "Property keys"),
        ({"tools": [tool(properties={"a": {"items": []}})]}, 400, "2020-12"),
        ({"messages": [user(" ")]}, 400, "non-whitespace"),
        ({"messages": [user("\ud83d")]}, 400, "surrogate"),
        ({"messages": [user([CACHED] * 5)]}, 400, "cache_control"),
        ({"messages": [user("a"), CALL, user("b")]}, 400, "without `tool_result`"),
        ({"messages": [user([{"type": "tool_result", "tool_use_id": "1"}])]}, 400, "unexpected"),
    ],
)
def test_the_api_refuses_what_the_hosted_one_does(changes, status, message):
    with ScriptedApi(Script(auto=True)) as api:
        assert post(api)[0] == 200
        refusal = post(api, **changes)
    assert refusal[0] == status
    assert message in refusal[1]
