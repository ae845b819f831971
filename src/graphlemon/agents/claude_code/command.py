"""The command line, environment and settings of one Claude Code process."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from pydantic import JsonValue

from graphlemon.agents import protocol
from graphlemon.agents.claude_code.answer_tool import Offered
from graphlemon.agents.claude_code.events import well_formed
from graphlemon.agents.claude_code.login import Login
from graphlemon.agents.claude_code.permissions import Permissions
from graphlemon.agents.claude_code.refresh_lock import STALE_SECONDS
from graphlemon.agents.protocol import ACCOUNT_CHECK, EDITING_TOOLS, AgentCall, AgentContext
from graphlemon.process.command import Command
from graphlemon.process.shell import PASSED_NAMES, Shell, serving_shell
from graphlemon.process.temporary import held, held_folder

NODE_HEADER = "x-graphlemon-node"

# A call stops itself at its share, between two requests. Claude Code's own limit throws away the
# response that crosses it, so it only stands behind, for spending that is not streamed.
BACKSTOP_USD = 5.0

_FLAGS = (
    *("--print", "--verbose", "--include-partial-messages"),
    *("--input-format=stream-json", "--output-format=stream-json"),
    # It asks us, and no person. Left to itself it denies files such as .npmrc.
    *("--permission-mode=default", "--permission-prompt-tool=stdio"),
    # No hooks, MCP servers or `env` from the repository, or from an earlier agent's edits to it.
    *("--setting-sources=", "--strict-mcp-config"),
)
_DEFAULT_ENV = {
    # The default of ten takes three minutes to report a bad key.
    "CLAUDE_CODE_MAX_RETRIES": "3",
    # Feature flags from its maker would turn the pinned binary into one that nobody has tested.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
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
    # Its own git runs outside the sandbox, and would obey a .git/config that the agent can write.
    "GIT_DIR": os.devnull,
}
# Otherwise it swaps an old id for a newer one, and lets a fallback or a subagent choose another.
_NO_OTHER_MODEL = {
    "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1",
}


@asynccontextmanager
async def prepared_command(
    binary: Path, login: Login, call: AgentCall, context: AgentContext, offered: Offered | None
) -> AsyncIterator[tuple[Command, Shell]]:
    """Gives the command and its shell. Files hold what is too long or private for arguments."""
    login.config_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    async with AsyncExitStack() as stack:
        # Claude Code hears in this folder where each command ended.
        temporary = stack.enter_context(held_folder(ignore_cleanup_errors=True))
        # It reads the files in there from outside, where a link would lead anywhere.
        (own := temporary / f"claude-{os.getuid()}").mkdir(mode=0o700)
        given = context.confinement
        wider = replace(given, writable=(*given.writable, temporary), hidden=(*given.hidden, own))
        confinement = wider if context.sandboxed else None
        serving = serving_shell(context.cwd, context.env, confinement, context.locks)
        shell = await stack.enter_async_context(serving)
        launcher = str(shell.launcher)
        # These are in the config folder, because no agent can read that.
        folder = stack.enter_context(TemporaryDirectory(prefix="graphlemon-", dir=login.config_dir))
        stack.enter_context(held(folder))
        settings, system = Path(folder, "settings.json"), Path(folder, "system.md")
        extensions = context.extensions
        servers = {name: _server(one) for name, one in extensions.servers.items() if call.tools}
        rules = Permissions(call.tools, context, login).rules()
        rules["allow"] += [f"mcp__{name}" for name in servers]
        hooks = {
            event: [_hooks(one, launcher) for one in groups]
            for event, groups in extensions.hooks.items()
        }
        settings.write_text(json.dumps({**login.settings, "permissions": rules, "hooks": hooks}))
        system.write_text(well_formed(call.system).strip() or "Do as asked.", encoding="utf-8")
        argv = (str(binary), *_FLAGS, *_options(call, offered, settings, system))
        if call.path == ACCOUNT_CHECK:
            argv += ("--no-session-persistence",)
        if servers:
            (file := Path(folder, "servers.json")).write_text(json.dumps({"mcpServers": servers}))
            argv += (f"--mcp-config={file}",)
        env = {**_DEFAULT_ENV, **login.env, **_FIXED_ENV, "CLAUDE_CODE_TMPDIR": str(temporary)}
        if call.only_models:
            env |= {**_NO_OTHER_MODEL, "CLAUDE_CODE_SUBAGENT_MODEL": call.model or ""}
        if call.effort:  # The user's variable would win over the option.
            env.pop("CLAUDE_CODE_EFFORT_LEVEL", None)
        # The prefix is what confines: Claude Code would pass over a shell that it cannot run.
        env |= dict.fromkeys(("CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CODE_SHELL"), launcher)
        # Its working folder is the agent's, so no program may be found there.
        env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(env)))
        theirs = env.get("ANTHROPIC_CUSTOM_HEADERS", "").strip()
        env["ANTHROPIC_CUSTOM_HEADERS"] = f"{theirs}\n{NODE_HEADER}: {quote(call.path, '')}".strip()
        command = Command(
            argv,
            context.cwd,
            env,
            locks=context.locks,
            # At the end of its input it stops asking our leave, and spends on until it is killed.
            endless_stdin=True,
            seconds_to_finish=STALE_SECONDS,
            busy_mark=login.refresh_lock,
            # It tells its model that a command was cut off only if it knew of the stop by then.
            stops_first=True,
        )
        yield command, shell


def _options(call: AgentCall, offered: Offered | None, settings: Path, system: Path) -> list[str]:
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


def _server(server: protocol.Extension) -> JsonValue:
    given = server.model_dump(exclude_unset=True)
    if server.env:
        given["env"] |= {PASSED_NAMES: " ".join(server.env)}
    return given


def _hooks(group: protocol.HookGroup, launcher: str) -> JsonValue:
    """Hooks and servers may run what an agent wrote, so they run in its shell."""
    hooks = [hook.model_dump(exclude_unset=True) for hook in group.hooks]
    for hook in hooks:
        # Claude Code sends most there itself, but starts one that has `args` with no shell.
        if None not in (hook.get("command"), hook.get("args")):
            hook.update(command=launcher, args=["--", hook["command"], *hook["args"]])
    return {**group.model_dump(), "hooks": [*hooks]}
