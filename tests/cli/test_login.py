"""Without `--script`: a made-up home, and a server on loopback in place of the hosted API."""

import json
import os
from pathlib import Path
from urllib.parse import quote

import pytest

from graphlemon.agents.scripted import Script, ScriptedApi
from harness import write_files

SECRET = "made-up-secret-4711"


@pytest.mark.parametrize(
    ("source", "header", "billed"),
    [
        ("ANTHROPIC_API_KEY", "x-api-key", "the API key from ANTHROPIC_API_KEY"),
        ("apiKeyHelper", "x-api-key", "the API key from apiKeyHelper"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "authorization", "your Claude subscription"),
    ],
)
def test_a_login_reaches_the_server_and_nothing_that_is_kept(lemon, source, header, billed):
    lemon.repository({".graphlemon/config.toml": 'sandbox = "off"'})  # The shell sees the login.
    manifest = lemon.save("{isolate: true, nodes: [{node_id: 調べる, agent: Look around.}]}")
    script = Script.model_validate(
        {"nodes": {"調べる": [{"bash": "env | grep -e SLOT -e _KEY -e OAUTH"}, {"answer": "ok"}]}}
    )
    with ScriptedApi(script) as api:
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url}
        if source == "apiKeyHelper":
            write_files(
                Path.home(), {".claude/settings.json": json.dumps({source: f"echo {SECRET}"})}
            )
        else:
            env[source] = SECRET
        ran = lemon("run", manifest, "--id", "real", "--json", env=env)

    assert (ran["result"], ran["scripted"]) == ({"調べる": "ok"}, False), ran
    assert ran.stderr.splitlines()[0] == f"Run real: billed to {billed}, up to $20."
    assert {request.headers[header].split()[-1] for request in api.requests} == {SECRET}
    assert api.requests[0].headers["x-graphlemon-node"] == quote("調べる")
    kept = b"".join(file.read_bytes() for file in lemon.home.rglob("*") if file.is_file())
    assert b"GRAPHLEMON_SLOT=" in kept, "the log should hold what `env` printed"
    assert SECRET not in kept.decode(errors="replace") + ran.stdout + ran.stderr
