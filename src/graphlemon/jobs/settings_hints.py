"""What to change in the settings when the sandbox stood in the way."""

import json
from collections.abc import Iterable

from graphlemon.settings import Settings


def network_line(settings: Settings, addresses: Iterable[str]) -> str:
    """The line of TOML that allows these addresses, and those that are allowed already."""
    given = settings.network if isinstance(settings.network, list) else []
    return f"network = {json.dumps(list(dict.fromkeys([*given, *addresses])), ensure_ascii=False)}"
