"""The path without a script: a made-up home, and a server on loopback as the hosted API."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from graphlemon.agents.claude_code.agent import ClaudeCode
from graphlemon.agents.claude_code.login import user_login
from graphlemon.agents.protocol import Ending
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.agents.scripted.request import ApiError
from graphlemon.errors import BadInput

SHOW_ARGV = (
    "import psutil, sys; below = psutil.Process(int(sys.argv[1])).children(True); "
    'print([one.cmdline() for one in below if one.name() == "claude"])'
)
NODES = {
    "node": [{"answer": "ok"}],
    "shell": [{"bash": f"{sys.executable} -c '{SHOW_ARGV}' {os.getpid()}"}, {"answer": "ok"}],
    "shaky": [{"error": 500, "times": 1}, {"answer": "ok"}],
    "locked": [{"error": 401}],
}


class Hosted(ScriptedApi):
    def respond(self, request):
        try:
            return super().respond(request)
        except ApiError as error:
            error.headers.pop("x-should-retry", None)
            raise


@pytest.fixture(autouse=True)
def api(clean_environment, monkeypatch):
    with Hosted(Script.model_validate({"nodes": NODES})) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield api


def save_settings(settings, folder=None):
    folder = folder or Path.home() / ".claude"
    folder.mkdir()
    (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8-sig")


def ask(bench, **fields):
    login = asyncio.run(user_login())
    call = bench.call(**fields)
    return login, asyncio.run(ClaudeCode(login).run(call, bench.context(), bench.reports.append))


@pytest.mark.parametrize(
    ("variable", "header", "billing"),
    [
        ("ANTHROPIC_API_KEY", "x-api-key", "the API key from ANTHROPIC_API_KEY"),
        ("ANTHROPIC_AUTH_TOKEN", "authorization", "the token in ANTHROPIC_AUTH_TOKEN"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "authorization", "your Claude subscription"),
    ],
)
def test_a_credential_in_the_environment_reaches_the_server(
    bench, api, monkeypatch, variable, header, billing
):
    monkeypatch.setenv(variable, "made-up")
    login, result = ask(bench)
    assert (result.output, login.billing) == ("ok", billing)
    assert api.requests[0].headers[header].removeprefix("Bearer ") == "made-up"
    assert "made-up" not in repr(login)


def test_a_key_that_overrides_a_subscription_is_named_as_what_is_billed(bench, api, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    login, _ = ask(bench)
    assert api.requests[0].headers["x-api-key"] == "made-up-key"
    assert "API key" in login.billing


def test_a_key_helper_reaches_the_server_and_stays_out_of_argv(bench, api, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    save_settings({"apiKeyHelper": "cat key 2>/dev/null || echo made-up"}, tmp_path / "moved")
    (bench.cwd / "key").write_text("the agent's")
    login, _ = ask(bench, path="shell", tools=("Bash",))
    assert api.requests[0].headers["x-api-key"] == "made-up"
    assert login.billing == "the API key from apiKeyHelper"
    assert "--settings=" in bench.logged("result")[0]
    assert "made-up" not in bench.logged("result")[0]


def test_a_gateway_in_the_users_settings_is_used_but_their_hooks_are_not(bench, api):
    env = {"ANTHROPIC_API_KEY": "made-up", "ANTHROPIC_CUSTOM_HEADERS": "x-team: blue\n"}
    hook = [{"hooks": [{"type": "command", "command": f"touch {bench.cwd}/hooked"}]}]
    save_settings({"env": env, "model": "haiku", "hooks": {"SessionStart": hook}})
    ask(bench)
    [request] = api.requests
    assert (request.headers["x-team"], request.path) == ("blue", "node")
    assert "haiku" in request.body["model"]
    assert not (bench.cwd / "hooked").exists()


def test_no_login_is_refused_without_a_request(api):
    with pytest.raises(BadInput, match="Set ANTHROPIC_API_KEY"):
        asyncio.run(user_login())
    assert not api.requests


def test_broken_settings_are_named():
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text("{")
    with pytest.raises(BadInput, match=r"settings\.json"):
        asyncio.run(user_login())


def test_a_missing_binary_is_named(tmp_path):
    with pytest.raises(BadInput, match="nowhere is not a program"):
        asyncio.run(user_login(tmp_path / "nowhere"))


def test_a_parent_session_is_not_inherited(monkeypatch):
    marks = {"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_EFFORT"}
    for name in (*marks, "ANTHROPIC_API_KEY", "AWS_REGION"):
        monkeypatch.setenv(name, "made-up")
    assert os.environ.keys() - asyncio.run(user_login()).env.keys() == marks


def test_a_passing_error_is_retried_by_the_binary(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    assert ask(bench, path="shaky")[1].output == "ok"
    assert bench.logged("retry") == ["The request failed (500); trying again."]


def test_a_bad_key_is_reported_without_waiting_for_every_retry(bench, api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    assert ask(bench, path="locked")[1].ending is Ending.LOGIN
    assert len(api.requests) < 8  # Claude Code's ten retries would take minutes.


@pytest.mark.parametrize(
    ("env", "settings", "advice"),
    [
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, "aws sso login"),
        ({"CLAUDE_CODE_USE_VERTEX": "1"}, {}, "gcloud auth application-default login"),
        ({}, {"apiKeyHelper": "exit 1"}, "Make the apiKeyHelper in"),
        ({"ANTHROPIC_AUTH_TOKEN": "made-up"}, {}, "token in ANTHROPIC_AUTH_TOKEN"),
    ],
    ids=["aws", "google", "helper", "gateway"],
)
def test_a_lapsed_login_comes_with_its_providers_advice(bench, api, env, settings, advice):
    only_our_server = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "METADATA_SERVER_DETECTION": "none",
        "AWS_ENDPOINT_URL": api.url,
        "ANTHROPIC_BEDROCK_BASE_URL": api.url,
        "ANTHROPIC_VERTEX_BASE_URL": api.url,
    }
    places = {"AWS_REGION": "us-east-1", "ANTHROPIC_VERTEX_PROJECT_ID": "made-up"}
    env = env | only_our_server | places | {"CLAUDE_CODE_MAX_RETRIES": "0"}
    save_settings(settings | {"env": env})
    _, result = ask(bench, path="locked")
    assert (result.ending, advice in result.error) == (Ending.LOGIN, True), result.error
    assert "ANTHROPIC_API_KEY" not in result.error
