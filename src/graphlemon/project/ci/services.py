"""The services and variables that a repository's tests get in its CI, or from its compose file."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import unquote, urlsplit

from graphlemon.addresses import LOCALHOST, Address
from graphlemon.jobs.services.ci_variables import addresses_of, families, is_allowed, moved
from graphlemon.jobs.services.kinds import KINDS, port_of
from graphlemon.project.ci import env_files
from graphlemon.project.ci.containers import find_compose, kind_of, service_of, started_by
from graphlemon.project.ci.jobs import CiJob, CiStep, Container
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import NotRun
from graphlemon.settings import Service

_NOISE = re.compile(r"(\w+_)?(COLORS?|CLICOLOR(_FORCE)?)|TERM|COLUMNS|(GITHUB|RUNNER|DOCKER)_\w+")
_USES_COMPOSE = re.compile(r"\b(docker|podman)[ -]compose\b")
_MAKES_DATABASE = re.compile(r"\bcreatedb\b|create database(?! if)", re.IGNORECASE)
_MAKES_USER = re.compile(r"\bcreate ?(user|role)\b(?! if)", re.IGNORECASE)
_OTHER_KIND = "only PostgreSQL, MySQL and Redis are started"


@dataclass
class Environment:
    services: list[Service] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    """The setting `ci_env`."""
    sources: list[str] = field(default_factory=list)
    """Where each of `services` was learnt, in their order."""
    not_run: list[NotRun] = field(default_factory=list)


async def find_environment(tree: Tree, jobs: Sequence[CiJob]) -> Environment:
    """`jobs` are those whose tests were taken. Where they disagree, the first wins."""
    found = Environment()
    for job in jobs:
        examples = await env_files.examples(tree, [step.folder for step in job.steps])
        secrets = {name: examples[name] for name in job.secret_variables if examples.get(name)}
        containers = _containers_of(job)
        of_steps = {name: value for step in job.steps for name, value in step.env.items()}
        # A step's other variables are for that step alone.
        variables = secrets | dict(job.env) | _pointing_at(containers, of_steps)
        scripts = "\n".join(step.script for step in job.steps if not step.problem)
        _add(found, job.source, containers, variables, scripts=scripts)
    if not found.services:
        await _add_compose(found, tree, jobs)
    found.variables = {
        name: value
        for name, value in found.variables.items()
        if is_allowed(name, value) and not _NOISE.fullmatch(name)
    }
    return found


def own_variables(job: CiJob, step: CiStep) -> dict[str, str]:
    """Those for the step's line. A service's address comes from `ci_env`, since it may move."""
    shared = _pointing_at(_containers_of(job), step.env)
    return {name: value for name, value in step.env.items() if name not in shared}


def _containers_of(job: CiJob) -> list[Container]:
    return [*job.containers, *(one for step in job.steps for one in started_by(step.script))]


async def _add_compose(found: Environment, tree: Tree, jobs: Sequence[CiJob]) -> None:
    scripts = "\n".join(step.script for job in jobs for step in job.steps)
    if not (compose := await find_compose(tree, scripts)):
        return
    if compose.problem:
        found.not_run.append(NotRun(what="its services", source=compose.path, why=compose.problem))
    is_of_ci = bool(_USES_COMPOSE.search(scripts))
    containers = [one for one in compose.containers if kind_of(one) or (is_of_ci and one.image)]
    variables, found.variables = found.variables, {}
    # Tests that pass in CI without these variables could be misled by them.
    for app in compose.containers if is_of_ci or not jobs else ():
        variables = variables if kind_of(app) else _pointing_at(containers, app.env) | variables
    _add(found, compose.path, containers, variables, optional=not is_of_ci)


def _add(
    found: Environment,
    source: str,
    containers: Sequence[Container],
    variables: dict[str, str],
    *,
    scripts: str = "",
    optional: bool = False,
) -> None:
    earlier = {(one.kind, one.port) for one in found.services}
    for container in containers:
        if not (kind := kind_of(container)):
            what = f"the service {container.image}"
            found.not_run.append(NotRun(what=what, source=source, why=_OTHER_KIND))
            continue
        service = service_of(container, kind, variables)
        asked, taken = port_of(service), {one.port for one in found.services}
        is_known = (kind, asked) in earlier or (asked in taken and not container.name)
        port = asked if is_known else next(one for one in count(asked) if one not in taken)
        if container.name:
            # To MySQL's clients, "localhost" means a Unix socket.
            to = Address("127.0.0.1" if kind == "mysql" else LOCALHOST, port)
            variables = moved(variables, re.escape(container.name), {KINDS[kind].port, asked}, to)
        if not is_known:
            service = service.model_copy(update={"port": port, "optional": optional})
            found.services.append(_with_login(service, variables, scripts))
            found.sources.append(source)
    # A variable may name one container's host with another's port.
    for container in (one for one in containers if one.name):
        for port in (port_of(one) for one in found.services if one.kind == kind_of(container)):
            old = re.compile(rf"(?<=[@/]){re.escape(container.name)}(?=:{port}(/|$))")
            variables = {name: old.sub(LOCALHOST, value) for name, value in variables.items()}
    found.variables = variables | found.variables


def _pointing_at(containers: Sequence[Container], variables: Mapping[str, str]) -> dict[str, str]:
    """Those that spell the address of one of these services, or its login."""
    known = [(one, kind) for one in containers if (kind := kind_of(one))]
    names = {one.name for one, _ in known if one.name}
    ports = {service_of(one, kind, {}).port for one, kind in known}
    hosts = {*names, *(LOCALHOST, "127.0.0.1") * bool(known)}
    words = [KINDS[kind].words for _, kind in known]

    def is_wanted(family: dict[str, str]) -> bool:
        return (
            any(family[name] in hosts for name in family if re.search("HOST|SERVER", name))
            or any(re.match(one, name, re.IGNORECASE) for one in words for name in family)
            or any(
                one.host in names or (one.is_loopback and one.port in ports)
                for one in addresses_of(family)
            )
        )

    return {name: one[name] for one in filter(is_wanted, families(variables)) for name in one}


def _with_login(service: Service, variables: Mapping[str, str], scripts: str) -> Service:
    """A URL tells what only CI knows, or what a step that needs `sudo` would have made."""
    for value in variables.values():
        with suppress(ValueError):
            url = urlsplit(value)
            if url.scheme and url.netloc and Address.parse(value) == (LOCALHOST, service.port):
                user, password = (unquote(one or "") for one in (url.username, url.password))
                is_made = service.kind == "redis" or _MAKES_DATABASE.search(scripts)
                told = {"user": user, "database": "" if is_made else unquote(url.path[1:])}
                told |= {"user": ""} if _MAKES_USER.search(scripts) else {"password": password}
                if service.kind == "mysql" and user == "root":
                    told |= {"user": "", "password": "", "root_password": password}
                new = {key: one for key, one in told.items() if one and not getattr(service, key)}
                return service.model_copy(update=new)
    return service
