"""The settings that say what agents and their code may touch, which only a person may change."""

from collections.abc import Iterable

from graphlemon.bounded_reads import parse_toml
from graphlemon.settings import REPOSITORY_FOLDER

SETTINGS_FILE = f"{REPOSITORY_FOLDER}/config.toml"
SANDBOX_SETTINGS = (
    *("sandbox", "network", "env", "copy", "read_paths", "write_paths"),
    *("max_memory_gb", "max_processes", "max_disk_gb"),
)
SERVICE_SETTINGS = ("services", "ci_env")
"""A run finds these where they are not set."""
RIGHTS = (*SANDBOX_SETTINGS, *SERVICE_SETTINGS, "claude", "repository_hooks")


def differing(names: Iterable[str], old: bytes | None, new: bytes | None) -> list[str]:
    """The settings among `names` on which two versions of a settings file disagree."""
    before, after = _values(old), _values(new)
    return [name for name in names if before.get(name) != after.get(name)]


def _values(content: bytes | None) -> dict[str, object]:
    try:
        return parse_toml((content or b"").decode("utf-8-sig"))
    except ValueError:  # No run starts with such a file, so it grants nothing.
        return {}
