"""A repository's hooks and MCP servers. Claude Code would run them outside its sandbox."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from graphlemon.agents.protocol import Extension, Extensions
from graphlemon.process import Confinement
from graphlemon.process.sandbox import launcher


class Launcher:
    """Starts them as a gate is started, since they may well run what an agent wrote."""

    def __init__(
        self, cwd: Path, confinement: Confinement | None, withheld: Collection[str], variables: Path
    ) -> None:
        self._sandbox = launcher(confinement, cwd) if confinement else []
        self._withheld = withheld
        self._shell = ["/bin/sh", "-c", f'. {shlex.quote(str(variables))}; exec "$@"', "sh"]

    def hooks(self, extensions: Extensions) -> dict[str, Any]:
        return {
            event: [
                group.model_dump() | {"hooks": [self._started(hook) for hook in group.hooks]}
                for group in groups
            ]
            for event, groups in extensions.hooks.items()
        }

    def servers(self, extensions: Extensions) -> dict[str, Any]:
        return {
            name: self._started(server.model_copy(update={"args": server.args or []}))
            if server.command
            else self._started(server)
            for name, server in extensions.servers.items()
        }

    def _started(self, one: Extension) -> dict[str, Any]:
        given = one.model_dump(exclude_unset=True)
        if one.command is None:
            return given
        unset = [word for name in self._withheld if name not in one.env for word in ("-u", name)]
        start = ["/usr/bin/env", *unset, *self._sandbox, *self._shell]
        if one.args is None:
            return given | {"command": shlex.join([*start, "bash", "-c", one.command])}
        return given | {"command": start[0], "args": [*start[1:], one.command, *one.args]}
