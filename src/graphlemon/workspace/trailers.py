"""Trailers by which a task's own commits tell the factory how their files were chosen."""

import json
from collections.abc import Iterable

from graphlemon.workspace.git import Git

LEFT_OUT = "Graphlemon-Left-Out"
FORCED = "Graphlemon-Forced"
WRITTEN = "Graphlemon-Written"


def written(key: str, paths: Iterable[str]) -> str:
    return "".join(f"{key}: {json.dumps(path)}\n" for path in sorted(paths))


async def read(git: Git, key: str, old: str, new: str) -> set[str]:
    """The paths under this key in the commits after `old`, up to `new`."""
    values = await git.text(
        "log", f"--format=%(trailers:key={key},valueonly)", f"{old}..{new}", "--"
    )
    return {json.loads(value) for value in values.split("\n") if value.startswith('"')}
