"""The command line, environment and settings of one Claude Code process."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from graphlemon.agents.events import well_formed
from graphlemon.agents.fence import EDITING_TOOLS, enclose
from graphlemon.agents.login import Login
from graphlemon.agents.protocol import AgentCall, Place
from graphlemon.process import Command
from graphlemon.process.temporary import held

NODE_HEADER = "x-graphlemon-node"

# A call stops itself at its share, between two requests. Claude Code's own limit throws away the
# response that crosses it, so it only stands behind, for spending that is not streamed.
BACKSTOP_USD = 5.0

_FLAGS = (
    *("--print", "--verbose", "--include-partial-messages"),
    *("--input-format=stream-json", "--output-format=stream-json"),
    "--permission-mode=dontAsk",
    # No hooks, MCP servers or `env` from the repository, or from an earlier agent's edits to it.
    *("--setting-sources=", "--strict-mcp-config"),
)
_DEFAULT_ENV = {
    # The default of ten takes three minutes to report a bad key.
    "CLAUDE_CODE_MAX_RETRIES": "3",
    "BASH_DEFAULT_TIMEOUT_MS": str(30 * 60 * 1000),
    "BASH_MAX_TIMEOUT_MS": str(120 * 60 * 1000),
}
_FIXED_ENV = {
    # Memory would carry notes from one node to another.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # A headless process kills its background tasks as it ends, and reports success.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # The engine makes every commit, so lessons in making them would only mislead.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "MAX_STRUCTURED_OUTPUT_RETRIES": "3",
    "DISABLE_AUTOUPDATER": "1",
    # A first-level bash on a socket reads ~/.bashrc, and would complain that it is hidden.
    "SHLVL": "2",
}


@contextmanager
def prepared_command(
    binary: Path, login: Login, call: AgentCall, place: Place, offered: dict[str, Any] | None
) -> Iterator[Command]:
    """The command, with the files that hold what is too long or too private for its arguments."""
    login.config_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (
        # In the config folder, because the sandbox hides that from every agent's shell.
        TemporaryDirectory(prefix="graphlemon-", dir=login.config_dir) as folder,
        held(folder),
        enclose(call.tools, place, login) as enclosure,
    ):
        settings, system = Path(folder, "settings.json"), Path(folder, "system.md")
        settings.write_text(json.dumps({**login.settings, **enclosure.settings}))
        system.write_text(well_formed(call.system).strip() or "Do as asked.", encoding="utf-8")
        argv = (str(binary), *_FLAGS, *_options(call, offered, settings, system))
        if enclosure.servers:
            servers = Path(folder, "servers.json")
            servers.write_text(json.dumps({"mcpServers": enclosure.servers}))
            argv += (f"--mcp-config={servers}",)
        env = {**_DEFAULT_ENV, **login.env, **enclosure.env, **_FIXED_ENV}
        theirs = env.get("ANTHROPIC_CUSTOM_HEADERS", "").strip()
        env["ANTHROPIC_CUSTOM_HEADERS"] = f"{theirs}\n{NODE_HEADER}: {quote(call.path, '')}".strip()
        # At the end of its input it stops asking our leave, and spends on until it is killed.
        yield Command(argv, place.cwd, env, locks=place.locks, endless_stdin=True)


def _options(
    call: AgentCall, offered: dict[str, Any] | None, settings: Path, system: Path
) -> list[str]:
    # Claude Code's own prompt teaches it to change code well. To other agents it is only tokens.
    edits = not EDITING_TOOLS.isdisjoint(call.tools)
    options = {
        "settings": settings,
        "append-system-prompt-file" if edits else "system-prompt-file": system,
        "resume" if call.resume else "session-id": call.conversation,
        "tools": ",".join(call.tools),
        "model": call.model,
        "effort": call.effort,
        "json-schema": offered and json.dumps(offered),
        "max-budget-usd": call.budget_usd + BACKSTOP_USD,
    }
    return [f"--{name}={value}" for name, value in options.items() if value is not None]
