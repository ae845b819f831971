"""A repository's hooks and MCP servers. They may well run what an agent wrote, so they run in its
shell. Claude Code sends most of them there itself."""

from pathlib import Path

from pydantic import JsonValue

from graphlemon.agents.protocol import Extension, Extensions
from graphlemon.process.shell import PASSED_NAMES


def hooks(extensions: Extensions, launcher: Path) -> dict[str, JsonValue]:
    return {
        event: [
            group.model_dump() | {"hooks": [_hook(hook, launcher) for hook in group.hooks]}
            for group in groups
        ]
        for event, groups in extensions.hooks.items()
    }


def servers(extensions: Extensions) -> dict[str, JsonValue]:
    return {name: _server(server) for name, server in extensions.servers.items()}


def _server(server: Extension) -> JsonValue:
    given = server.model_dump(exclude_unset=True)
    if server.env:
        given["env"] |= {PASSED_NAMES: " ".join(server.env)}
    return given


def _hook(hook: Extension, launcher: Path) -> dict[str, JsonValue]:
    given = hook.model_dump(exclude_unset=True)
    if hook.command is None or hook.args is None:
        return given
    # One that has `args` is started with no shell.
    return given | {"command": str(launcher), "args": ["--", hook.command, *hook.args]}
