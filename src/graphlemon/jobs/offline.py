"""In a run at an old commit, a registry or a forge could hand out what came later.

So only set-up at the base is online, and every other job works from what that has fetched.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from graphlemon.addresses import Address
from graphlemon.agents.protocol import Extensions
from graphlemon.jobs.job_folders import AccessGrant
from graphlemon.process.host_sockets import listening_ports

WEB_TOOLS = frozenset({"WebFetch", "WebSearch"})
NOTE = (
    "There is no network here. No registry or other host can be reached, so do not try to "
    "download anything. Work with the packages that are installed."
)
WHEELS = "fetched-wheels"
"""The cache's folder with a wheel of all that pip has installed. Its own cache needs the index."""

_VARIABLES = {
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_RETRIES": "0",
    "UV_OFFLINE": "1",
    "CONDA_OFFLINE": "true",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
    "YARN_ENABLE_NETWORK": "0",
    "COREPACK_ENABLE_NETWORK": "0",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "MAVEN_ARGS": "--offline",
    "COMPOSER_DISABLE_NETWORK": "1",
}
_IN_A_WHEEL_FOLDER = ("*.whl", "*/*.whl", "*/index.html")


def variables(grants: Sequence[AccessGrant], environ: Mapping[str, str]) -> dict[str, str]:
    """They keep each installer to its cache, where it would otherwise retry for minutes."""
    caches = (one.variables.get("XDG_CACHE_HOME") for one in grants)
    links = " ".join(Path(cache, WHEELS).as_uri() for cache in caches if cache)
    maven = f"{environ.get('MAVEN_ARGS', '')} {_VARIABLES['MAVEN_ARGS']}".strip()
    return _VARIABLES | {"PIP_FIND_LINKS": links, "MAVEN_ARGS": maven}


def services_among(named: Iterable[Address], grants: Sequence[AccessGrant]) -> tuple[Address, ...]:
    """The named ports of this machine, less those of a mirror or a proxy, which lead outside."""
    proxies = [value for name, value in os.environ.items() if name.lower().endswith("_proxy")]
    outward = [address for one in grants for address in one.reachable]
    for url in filter(None, [*proxies, *(one.proxy for one in grants)]):
        with suppress(ValueError):
            outward += [Address.parse(url)] * ("," not in url)
    closed = {one.port for one in outward if one.is_loopback}
    return tuple(
        Address(one.host, port)
        for one in named
        if one.is_loopback
        for port in ([one.port] if one.port else sorted(listening_ports()))
        if port not in closed
    )


def wheel_folders(grants: Sequence[AccessGrant]) -> list[Path]:
    """Those that pip's settings name. They are registries too, and may hold any release."""
    named = (path for one in grants if one.reachable for path in one.readable)
    return [path for path in named if any(any(path.glob(one)) for one in _IN_A_WHEEL_FOLDER)]


def confined_only(given: Extensions) -> Extensions:
    """A hook or a server that has no command is run or called from outside the sandbox."""
    hooks = {
        event: [x.model_copy(update={"hooks": [y for y in x.hooks if y.command]}) for x in groups]
        for event, groups in given.hooks.items()
    }
    servers = {name: one for name, one in given.servers.items() if one.command}
    return Extensions(hooks=hooks, mcpServers=servers)
