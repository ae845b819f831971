"""What our agents leave in the user's Claude Code folder, among the user's own conversations."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from graphlemon.agents.claude_code.login import Login

_CONVERSATION = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BY_CONVERSATION = ("projects/*/*", "session-env/*", "file-history/*", "todos/*", "debug/*")
_CALL_FILES = {"settings.json", "system.md", "servers.json"}


def by_conversation() -> dict[str, list[Path]]:
    """These are the user's files too, so take only those whose ids are known to be ours."""
    found: dict[str, list[Path]] = {}
    for pattern in _BY_CONVERSATION:
        for path in Login(os.environ).config_dir.glob(pattern):
            if match := _CONVERSATION.match(path.name):
                found.setdefault(match[0], []).append(path)
    return found


def projects_in_worktrees(home: Path) -> Iterator[Path]:
    """The folders of transcripts, each named for a working folder, of this home's worktrees."""
    start = re.sub(r"[^A-Za-z0-9]", "-", str(home / "worktrees"))
    name = re.compile(rf"{start}-(stores|sealed)-[\w-]+-[0-9a-f]{{12}}-\d+-work")
    projects = Login(os.environ).config_dir.glob("projects/*")
    return (one for one in projects if name.fullmatch(one.name))


def call_folders() -> Iterator[Path]:
    """Each holds the settings of one call, and should have gone with it."""
    for folder in Login(os.environ).config_dir.glob("graphlemon-????????"):
        with suppress(OSError):
            if {file.name for file in folder.iterdir()} <= _CALL_FILES:
                yield folder
