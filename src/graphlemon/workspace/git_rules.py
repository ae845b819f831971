"""The ignore rules and attributes of the user's git that no commit holds."""

import os
from dataclasses import dataclass
from pathlib import Path

from graphlemon.bounded_reads import TooLarge, read_text
from graphlemon.errors import BadInput
from graphlemon.workspace.git import Git


@dataclass(frozen=True)
class GitRules:
    excludes: str = ""
    """Their global ignore file and then `info/exclude`, since the last match wins."""
    global_attributes: str = ""
    attributes: str = ""
    """`info/attributes`, which outranks the repository's own."""
    autocrlf: bool = False
    """Whether a commit turns CRLF into LF."""
    ignore_case: bool = False


async def read_rules(user: Git) -> GitRules:
    common = await user.common_folder()
    defaults = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")

    async def setting(key: str, kind: str, default: object) -> str:
        return await user.text("config", f"--type={kind}", f"--default={default}", key)

    async def global_file(key: str, default: str) -> str:
        return _text(user.cwd / await setting(key, "path", defaults / default))

    return GitRules(
        await global_file("core.excludesFile", "ignore") + _text(common / "info/exclude"),
        await global_file("core.attributesFile", "attributes"),
        _text(common / "info/attributes"),
        await setting("core.autocrlf", "bool-or-str", "false") != "false",
        await setting("core.ignoreCase", "bool", "false") == "true",
    )


def _text(file: Path) -> str:
    try:
        return read_text(file, errors="replace") + "\n"
    except TooLarge as error:
        raise BadInput(f"{file}: {error}. Shorten it, or use patterns.") from None
    except OSError:  # Git goes on without such a file too.
        return ""
