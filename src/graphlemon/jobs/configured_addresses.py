"""The network addresses that the user hands to a run, in its settings."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from graphlemon.addresses import WEB_PORTS, Address, addresses_in
from graphlemon.jobs import variables
from graphlemon.process import sandbox
from graphlemon.redaction import copied_texts
from graphlemon.settings import Settings


def addresses_allowed(settings: Settings) -> Iterable[Address]:
    return map(Address.parse, settings.network if isinstance(settings.network, list) else [])


def addresses_handed_in(settings: Settings, folder: Path) -> list[Address]:
    lines = "".join(f"{name}={value}\n" for name, value in variables.passed(settings).items())
    texts = [lines, *copied_texts(settings, folder)]
    return list(dict.fromkeys(address for text in texts for address in addresses_in(text)))


def may_share_state(settings: Settings, folder: Path, *, sandboxed: bool) -> bool:
    """Whether two jobs could reach the same database, folder or their like."""
    allowed = addresses_allowed(settings)
    return (
        not sandboxed
        or bool(settings.write_paths)
        or any(one.is_loopback or one.port not in (None, *WEB_PORTS) for one in allowed)
        or any(one.is_loopback for one in addresses_handed_in(settings, folder))
    )


def tests_at_once(settings: Settings, folder: Path, *, sandboxed: bool) -> int:
    if settings.test_concurrency:
        return settings.test_concurrency
    # On macOS, all jobs have one loopback.
    if sandbox.MACOS or may_share_state(settings, folder, sandboxed=sandboxed):
        return 1
    # Many suites use several cores, and would starve each other into timeouts.
    cores = len(os.sched_getaffinity(0))
    return max(min(cores, 2), cores // 2)


def network_line(settings: Settings, addresses: Iterable[str]) -> str:
    """The line of TOML that allows these addresses, and those that are allowed already."""
    given = settings.network if isinstance(settings.network, list) else []
    return f"network = {json.dumps(list(dict.fromkeys([*given, *addresses])), ensure_ascii=False)}"
