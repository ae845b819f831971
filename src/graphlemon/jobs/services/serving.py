"""Gives one job its servers and CI's variables, and keeps both away from the user's own."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from graphlemon.addresses import LOCALHOST, Address
from graphlemon.errors import Fault
from graphlemon.jobs import variables
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import AccessGrant, JobFolders
from graphlemon.jobs.logs import Log
from graphlemon.jobs.services.ci_variables import addresses_of, families, is_allowed, moved
from graphlemon.jobs.services.kinds import KINDS, install_hint, port_of, server_program
from graphlemon.jobs.services.scripts import client_variables
from graphlemon.jobs.services.server import Server
from graphlemon.process import sandbox
from graphlemon.process.free_port import FreePort, is_in_use
from graphlemon.process.waiting import checking
from graphlemon.redaction import copied_texts
from graphlemon.settings import Service

_LOOPBACK = r"localhost|127\.0\.0\.1|\[?::1\]?|0\.0\.0\.0"
_NOBODYS_PORT = 1


def private_services(policy: Policy) -> list[Service]:
    """Where the user's settings name a service's port, their own server is used."""
    given = policy.settings.services or []
    return [one for one in given if not _is_users(policy, port_of(one))]


def why_unserved(policy: Policy) -> str | None:
    """What to install, if this machine lacks a server that the run needs."""
    hints = (install_hint(one) for one in private_services(policy) if not one.optional)
    if missing := "\n".join(dict.fromkeys(filter(None, hints))):
        return (
            f"{missing}\nOr, to use a server of your own, name its port in the setting `network`."
        )
    return None


def note_for_agents(policy: Policy) -> str | None:
    started = (one for one in private_services(policy) if server_program(one))
    port = "" if _shares_loopback(policy) else " at port {}"
    titles = {KINDS[one.kind].title + port.format(port_of(one)) for one in started}
    return (
        f"Your shell has private, empty servers on localhost: {', '.join(sorted(titles))}. Its "
        "variables give any other details. Each later test run gets empty ones of its own."
        if titles
        else None
    )


@asynccontextmanager
async def with_services(policy: Policy, folders: JobFolders, log: Log) -> AsyncIterator[JobFolders]:
    """A server that does not start ends the block with a Fault, since a client may hang."""
    if not (policy.settings.services or policy.settings.ci_env):
        yield folders
        return
    if why := why_unserved(policy):
        raise Fault(why)
    programs = ((one, server_program(one)) for one in private_services(policy))
    servers = {
        port_of(one): Server(one, program, policy, log) for one, program in programs if program
    }

    def check() -> None:
        for server in servers.values():
            if server.failure:
                raise server.failure

    async with AsyncExitStack() as stack:
        ports = {port: port for port in servers}
        for port, server in servers.items():
            await server.prepare()
            stack.push_async_callback(server.stop)
            if _shares_loopback(policy):
                ports[port] = await stack.enter_async_context(FreePort(server.connect).serving())
        given = _variables(policy, [one.service for one in servers.values()], ports)
        served = {ports[port]: server.connect for port, server in servers.items()}
        async with checking(check, 1):
            # It comes first, so that what the other grants set wins.
            yield replace(folders, grants=(AccessGrant(given, served=served), *folders.grants))
        check()


def _variables(policy: Policy, started: Sequence[Service], ports: dict[int, int]) -> dict[str, str]:
    """`ports` says where each of CI's ports is for this job."""
    settings = policy.settings
    copied, passed = "\n".join(copied_texts(settings, policy.folder)), variables.passed(settings)
    # A variable would outrank the same name in the user's `.env`.
    users_own = {*passed, *re.findall(r"(?m)^[ \t]*(?:export )?(\w+)[ \t]*=", copied)}
    unserved = {port_of(one) for one in settings.services or ()} - set(ports)
    given: dict[str, str] = {}
    for family in families({n: v for n, v in (settings.ci_env or {}).items() if is_allowed(n, v)}):
        named = _ports_in(family, settings.services or [])
        if not any(port in unserved or _is_users(policy, port) for port in named):
            given |= _at_ports(family, named, ports) if _shares_loopback(policy) else family
    for service in started:  # The first of a kind wins.
        if not re.search(KINDS[service.kind].words, f"{copied}\n{passed}", re.IGNORECASE):
            given = client_variables(service, ports[port_of(service)]) | given
    return {name: value for name, value in given.items() if name not in users_own}


def _ports_in(family: dict[str, str], services: Sequence[Service]) -> set[int]:
    """Those of loopback. A database's host with no port is taken for the first SQL server."""
    named = {one.port for one in addresses_of(family) if one.is_loopback and one.port}
    if named or not re.fullmatch(_LOOPBACK, family.get("DB_HOST", family.get("DATABASE_HOST", ""))):
        return named
    return set([port_of(one) for one in services if one.kind != "redis"][:1])


def _at_ports(family: dict[str, str], named: set[int], ports: dict[int, int]) -> dict[str, str]:
    """Where loopback is the machine's own, a port of CI's may be one of the user's."""
    for port in named:
        if to := ports.get(port) or (_NOBODYS_PORT if is_in_use(port) else None):
            family = moved(family, _LOOPBACK, {port}, Address("127.0.0.1", to))
    return family


def _is_users(policy: Policy, port: int) -> bool:
    is_open = policy.settings.network is not False or not policy.sandboxed
    return is_open and any(one.allows(Address(LOCALHOST, port)) for one in policy.named_addresses)


def _shares_loopback(policy: Policy) -> bool:
    return sandbox.MACOS or not policy.sandboxed
