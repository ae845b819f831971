"""The network addresses that the user hands to a run, in its settings."""

from pathlib import Path

from graphlemon.addresses import WEB_PORTS, Address, addresses_in
from graphlemon.jobs import variables
from graphlemon.redaction import copied_texts
from graphlemon.settings import Settings


def addresses_handed_in(settings: Settings, folder: Path) -> list[Address]:
    texts = [variables.as_lines(variables.passed(settings)), *copied_texts(settings, folder)]
    return list(dict.fromkeys(address for text in texts for address in addresses_in(text)))


def may_share_state(settings: Settings, folder: Path, *, sandboxed: bool) -> bool:
    """Whether two jobs could reach the same database, folder or their like."""
    named = map(Address.parse, settings.network if isinstance(settings.network, list) else [])
    return (
        not sandboxed
        or bool(settings.write_paths)
        or any(one.is_loopback or one.port not in (None, *WEB_PORTS) for one in named)
        or any(one.is_loopback for one in addresses_handed_in(settings, folder))
    )
