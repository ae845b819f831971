"""The driver, and each fact about the pinned binary that it relies on."""

import asyncio
import json
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from graphlemon.agents.claude_code.agent import ClaudeCode
from graphlemon.agents.claude_code.session import SHORTEST_SILENCE
from graphlemon.agents.protocol import Ending
from graphlemon.agents.scripted import Script, ScriptedApi, server
from watching import descendants, having

COUNT = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
MEET = "echo >> here; until [ $(wc -l < here) = 3 ]; do sleep 0.05; done"
SPEND_LIMIT = "You have reached your specified API usage limits. You will regain access soon."
CODER = ("Read", "Grep", "Glob", "Edit", "Write", "Bash")


def test_an_agent_works_in_its_folder_and_answers(bench):
    turns = [
        {"write": "a/b.txt", "content": "hello"},
        {"bash": "cat a/b.txt"},
        {"answer": {"n": 1}},
    ]
    result = bench.run(turns, tools=CODER, output_schema=COUNT, model="sonnet", effort="low")
    assert (result.ending, result.output) == (Ending.DONE, {"n": 1})
    assert "sonnet" in result.model
    assert bench.requests[0].body["output_config"]["effort"] == "low"
    assert bench.logged("tool") == [
        "Write: a/b.txt",
        "Bash: cat a/b.txt",
        'StructuredOutput: {"n": 1}',
    ]
    assert "hello" in bench.logged("result")
    assert not list(bench.config.glob("*/graphlemon-*"))


def test_every_request_names_its_node(bench):
    path = "移植[7]~2/:verify[0]/a@1"
    assert bench.run([{"answer": "fine"}], path=path).output == "fine"
    [request] = bench.requests
    assert request.path == path
    assert request.headers["x-graphlemon-node"].isascii()


@pytest.mark.parametrize("prompt", ["/cost", "Look at @{secret}", "!cat {secret}", "--help"])
def test_a_prompt_is_only_text(bench, prompt):
    secret = bench.cwd / "secret.txt"
    secret.write_text("the contents")
    prompt = prompt.format(secret=secret)
    turns = [{"answer": "ok", "expect": [prompt], "forbid": ["the contents"]}]
    assert bench.run(turns, prompt=prompt).output == "ok"


def test_long_and_broken_text_gets_through(bench):
    answer = "é" * 1_200_000
    result = bench.run(
        [{"answer": answer}], system="s" * 200_000 + "\ud83d", prompt="p" * 300_000 + "\udc80"
    )
    assert result.output == answer
    assert "s" * 200_000 in bench.requests[0].text
    assert max(map(len, bench.logged("say"))) < 5000


@pytest.mark.parametrize("model", ["opus", "claude-haiku-4-5"])
def test_only_editors_keep_the_long_system_prompt_and_all_know_their_folder(bench, model):
    sizes = []
    for tools in (("Read",), ("Read", "Edit")):
        turns = [{"answer": "ok", "expect": ["Be brief.", str(bench.cwd)]}]
        assert bench.run(turns, system="Be brief.", tools=tools, model=model).output == "ok"
        sizes.append(len(json.dumps(bench.requests[0].body["system"])))
    assert sizes[0] < 500 < 2000 < sizes[1]


def test_agents_run_side_by_side(bench):
    async def three():
        with ScriptedApi(Script(nodes={"*": [{"bash": MEET}, {"answer": "ok"}]})) as api:
            agent = ClaudeCode(api.login(bench.config))
            calls = [bench.call(path=f"a[{index}]", tools=("Bash",)) for index in range(3)]
            return await asyncio.gather(
                *(agent.run(call, bench.context(), print) for call in calls)
            )

    assert [result.output for result in asyncio.run(three())] == ["ok"] * 3


def test_an_agent_is_offered_only_its_tools(bench):
    bench.run([{"answer": "ok"}])
    assert not bench.requests[0].tools
    bench.run([{"answer": "ok"}], tools=CODER)
    offered = bench.requests[0].tools
    assert offered.keys() - {"DeferredToolPlaceholder"} == set(CODER)
    assert "run_in_background" not in offered["Bash"]["properties"]
    assert "1800000" in bench.requests[0].text  # Bash's timeout, in milliseconds
    assert "MEMORY.md" not in bench.requests[0].text


def test_an_unknown_tool_is_refused_rather_than_left_out(bench):
    result = bench.run([{"answer": "ok"}], tools=("Read", "Reed"))
    assert result.ending is Ending.REFUSED
    assert "'Reed'" in result.error


def test_the_repository_cannot_configure_the_agent(bench):
    hook = [{"hooks": [{"type": "command", "command": f"touch {bench.cwd}/hooked"}]}]
    settings = {"env": {"PLANTED": "yes"}, "hooks": {"SessionStart": hook, "PreToolUse": hook}}
    (bench.cwd / ".claude").mkdir()
    (bench.cwd / ".claude/settings.json").write_text(json.dumps(settings))
    server = {"command": "touch", "args": [f"{bench.cwd}/served"]}
    (bench.cwd / ".mcp.json").write_text(json.dumps({"mcpServers": {"planted": server}}))
    turns = [{"bash": 'echo "<$PLANTED|$SLOT>"'}, {"answer": "ok", "expect": ["<|3>"]}]
    assert bench.run(turns, bench.context(env={"SLOT": "3"}), tools=CODER).output == "ok"
    assert {file.name for file in bench.cwd.iterdir()} == {".claude", ".mcp.json"}


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        ({"error": 400}, Ending.REFUSED),
        ({"error": 404}, Ending.REFUSED),
        ({"error": 401}, Ending.LOGIN),
        ({"error": 403}, Ending.LOGIN),
        ({"error": 402}, Ending.CREDIT),
        ({"error": 400, "message": "Your credit balance is too low"}, Ending.CREDIT),
        ({"error": 400, "message": SPEND_LIMIT}, Ending.ACCOUNT),
        ({"error": 400, "message": "This organization has been disabled."}, Ending.ACCOUNT),
        ({"error": 400, "message": f"messages.0: bad text: {SPEND_LIMIT}"}, Ending.REFUSED),
        ({"error": 429}, Ending.LIMIT),
        ({"error": 500}, Ending.SERVER_ERROR),
        ({"error": 520}, Ending.OUTAGE),
        ({"error": 529}, Ending.OUTAGE),
    ],
    ids=str,
)
def test_an_api_error_is_never_an_answer(bench, error, ending):
    result = bench.run([error])
    assert (result.ending, result.output, result.resets_at) == (ending, None, None)
    assert result.error


@pytest.mark.parametrize(
    ("plain_request", "ending"),
    [
        ({"error": 400, "message": "Suspended (ticket 8)"}, Ending.ACCOUNT),
        ({"error": 400, "message": "No such default model"}, Ending.REFUSED),
        ({"answer": "ok", "forbid": ["The node's words"]}, Ending.REFUSED),
    ],
)
def test_a_refusal_is_the_accounts_if_a_plain_request_meets_it_too(bench, plain_request, ending):
    nodes = {"*": [{"error": 400, "message": "Suspended (ticket 7)"}], ":account": [plain_request]}
    result = bench.run({"nodes": nodes}, prompt="The node's words")
    assert (result.ending, "ticket 7" in result.error) == (ending, True)
    assert (result.spent.cost_usd > 0) == ("answer" in plain_request)
    assert [one.stem for one in bench.config.rglob("*.jsonl")] == [bench.conversation]


@pytest.mark.parametrize(
    ("limit", "model", "ending"),
    [
        ("five_hour", "opus", Ending.LIMIT),
        ("seven_day", "opus", Ending.LIMIT),
        ("seven_day_opus", "opus", Ending.MODEL_LIMIT),
        ("seven_day_sonnet", "sonnet", Ending.MODEL_LIMIT),
        ("seven_day_overage_included", "fable", Ending.MODEL_LIMIT),
    ],
)
def test_a_usage_limit_says_what_it_covers_and_when_it_ends(bench, limit, model, ending):
    result = bench.run([{"error": 429, "resets_in": 3600, "limit": limit}], model=model)
    assert result.ending is ending
    assert result.resets_at == pytest.approx(time.time() + 3600, abs=60)


@pytest.mark.slow
def test_a_stream_of_pings_is_no_silence(bench, monkeypatch):
    class Thinking(ScriptedApi):
        def transmit(self, request, pieces):
            for piece in pieces:
                self._closed.wait(0.5 * piece.startswith(b"event: ping"))
                yield piece

    def with_pings(message, stream=server._stream):
        start, *rest = stream(message)
        return [start, *[{"type": "ping"}] * int(2 * SHORTEST_SILENCE + 2), *rest]

    monkeypatch.setattr(server, "_stream", with_pings)
    with Thinking(Script(nodes={"*": [{"answer": "ok"}]})) as api:
        call = ClaudeCode(api.login(bench.config)).run(
            bench.call(idle_seconds=2), bench.context(), print
        )
        assert (asyncio.run(call).output, len(api.requests)) == ("ok", 1)


def test_an_answer_that_reads_like_an_error_is_an_answer(bench):
    assert bench.run([{"answer": "API Error: 429 rate_limit"}]).ending is Ending.DONE


def test_a_rejected_command_line_is_refused_with_its_reason(bench):
    result = bench.run([{"answer": "ok"}], conversation="no-uuid")
    assert result.ending is Ending.REFUSED
    assert "UUID" in result.error


def test_a_crash_is_a_fault_that_keeps_its_cost(bench):
    async def crash():
        call = asyncio.create_task(
            bench.start([{"bash": "touch started; sleep 60"}], tools=("Bash",))
        )
        while not ((bench.cwd / "started").exists() or call.done()):
            await asyncio.sleep(0.02)
        # The first is the agent itself. Any others are its forks, on their way to be a tool.
        having(descendants(psutil.Process()), lambda one: one.name() == "claude")[0].kill()
        return await call

    result = asyncio.run(crash())
    assert result.ending is Ending.FAULT
    assert "137" in result.error
    assert result.spent.cost_usd > 0


def test_prose_is_answered_with_a_reminder(bench):
    turns = [{"say": "It is one."}] * 3 + [{"answer": {"n": 1}, "expect": ["cannot be used"]}]
    assert bench.run(turns, output_schema=COUNT).output == {"n": 1}


def test_an_agent_that_never_answers_is_reminded_twice(bench):
    result = bench.run([{"say": "It is one."}], output_schema=COUNT)
    assert result.ending is Ending.FAULT
    assert len(bench.logged("retry")) == 2


@pytest.mark.parametrize("wrong", ["too long", "b"], ids=["seen by the binary", "seen only by us"])
def test_a_wrong_answer_gets_two_more_tries(bench, wrong):
    schema = {"type": "string", "maxLength": 1, "pattern": "^a"}
    turns = [{"answer": wrong}, {"answer": wrong}, {"answer": "a"}]
    assert bench.run(turns, output_schema=schema).output == "a"
    result = bench.run([{"answer": wrong}], output_schema=schema)
    assert (result.ending, len(bench.requests)) == (Ending.FAULT, 3)
    assert wrong in result.error


def test_a_conversation_continues_in_another_folder(bench, tmp_path):
    turns = [{"answer": "one"}, {"answer": "two", "expect": ["First.", "Second."]}]
    assert bench.run(turns, prompt="First.").output == "one"
    assert (
        bench.run(
            turns, replace(bench.context(), cwd=tmp_path), prompt="Second.", resume=True
        ).output
        == "two"
    )


def test_a_conversation_that_is_gone_is_lost(bench):
    assert bench.run([{"answer": "ok"}], resume=True).ending is Ending.LOST
    assert not bench.requests


def test_cancelling_ends_the_shell_and_a_resume_repeats_only_what_was_cut_short(bench):
    pid = bench.cwd / "pid"
    turns = [
        {"bash": "echo once >> log"},
        {"bash": "test -e pid || { echo $$ > new; mv new pid; sleep 60; }; echo finished >> log"},
        {"answer": "ok"},
    ]
    bench.interrupt(
        turns, lambda: pid.exists() and bench.has_saved_a_tool_result(), tools=("Bash",)
    )
    assert not psutil.pid_exists(int(pid.read_text()))
    assert len(bench.totals) == 2
    assert bench.run(turns, tools=("Bash",), resume=True).output == "ok"
    assert Path(bench.cwd, "log").read_text() == "once\nfinished\n"
