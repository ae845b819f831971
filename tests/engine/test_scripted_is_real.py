"""A scripted run differs from a real one only in address and key."""

import json
import os
import re
from pathlib import Path

import psutil
import pytest

from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.process.temporary import temporary_root
from watching import descendants, having

# Besides these, a real agent has the user's own variables, which a scripted one must not see.
MAY_DIFFER = {
    "ANTHROPIC_BASE_URL": "The address.",
    "ANTHROPIC_API_KEY": "The key.",
    "CLAUDE_CODE_OAUTH_TOKEN": "The key, under a subscription.",
    "HOME": "The user's holds their keys.",
    "CLAUDE_CONFIG_DIR": "The user's holds their login and their conversations.",
}
GRAPH = {"nodes": [{"node_id": "a", "agent": "Go.", "writes": ["*"]}]}
TURNS = [
    {"bash": "cd tests && ls"},
    {"write": "../calc.py", "content": "mended"},
    {"bash": "test -f test_calc.py"},
    {"answer": "ok"},
]


def as_started(request):
    """The running binary's command line, environment and files, and what it asks for."""
    agent = having(descendants(psutil.Process()), lambda one: one.name() == "claude")[0]
    argv, env = agent.cmdline(), agent.environ()
    files = [Path(word.partition("=")[2]) for word in argv if word.endswith((".json", ".md"))]
    facts = {
        "argv": argv,
        "files": {file.name: file.read_text() for file in files},
        "env": {name: text for name, text in env.items() if name not in MAY_DIFFER},
        "request": {
            key: request.body[key] for key in request.body.keys() - {"messages", "metadata"}
        },
        "betas": request.headers["anthropic-beta"],
    }
    # Each call has folders and ids of its own.
    text = json.dumps(facts).replace(str(files[0].parent), "FILES")
    text = re.sub(rf"{re.escape(str(temporary_root()))}/\w{{8}}", "TEMPORARY", text)
    text = text.replace(str(Path(env["CLAUDE_CODE_SHELL"]).parent), "SHELL")
    text = text.replace(str(Path(agent.cwd()).parent), "WORKTREE")
    return json.loads(
        re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=[./\"])[0-9a-f]{16}\b", "ID", text)
    )


@pytest.mark.parametrize("key", ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_both_start_the_same_agent_which_can_edit_after_a_cd(engine, monkeypatch, key):
    starts, respond = [], ScriptedApi.respond

    def watching(api, request):
        if not any(request.blocks("assistant")):
            starts.append(as_started(request))
        return respond(api, request)

    monkeypatch.setattr(ScriptedApi, "respond", watching)
    engine.repository({"tests/test_calc.py": ""})
    # A script that holds a usage limit runs under a subscription.
    unused = {"never": [{"error": 429, "resets_in": 1}]} if "OAUTH" in key else {}
    views = [engine.run(GRAPH, script={"nodes": {"a": TURNS} | unused})]
    with ScriptedApi(Script(nodes={"a": TURNS})) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv(key, "made-up")
        views.append(engine.run(GRAPH))
        # Or a variable that all our tests set would hide a difference.
        assert api.login(engine.lemon.root).env.keys() <= {*MAY_DIFFER, "PATH", "LANG", "LC_ALL"}
    assert [engine.files(view)["calc.py"] for view in views] == ["mended"] * 2
    scripted, real = starts
    for name in os.environ.keys() - scripted["env"].keys() - MAY_DIFFER.keys():
        assert real["env"].pop(name) == os.environ[name]
    for part in ("argv", "env", "files", "betas", "request"):
        assert scripted[part] == real[part]
