"""Containers that a compose file or a script starts, and the services that they are."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from posixpath import dirname, join, normpath

from graphlemon.jobs.services.kinds import KINDS
from graphlemon.project.ci import env_files
from graphlemon.project.ci.jobs import Container
from graphlemon.project.stacks import Tree, table
from graphlemon.project.yaml_files import as_list, as_text, parse_yaml
from graphlemon.settings import Service, ServiceKind

_IMAGES: dict[ServiceKind, str] = {
    "postgres": r"postgres(ql)?(-\d+.*)?|postgis|pgvector|timescaledb(-ha)?|pgautoupgrade|paradedb",
    "mysql": r"(mysql|mariadb|percona)(-server)?",
    "redis": r"redis(-stack(-server)?)?|valkey|keydb",
}
_PREFIXES = {"postgres": "POSTGRES(QL)?", "mysql": "MYSQL|MARIADB", "redis": "REDIS|VALKEY"}
_REQUIREPASS = "--requirepass"
"""An option of Redis, which is kept among a container's variables."""
_COMPOSE_FILE = re.compile(r"(docker-)?compose(?!.*(prod|stag|deploy))([._-].*)?\.ya?ml")
_STARTS = re.compile(
    r"\b(?:systemctl|brew services) +(?:(?:re)?start|enable --now) +([\w@. -]+)"
    r"|(?:\bservice +|/etc/init\.d/)(\S+) +(?:re)?start|(?:^|[;&] *|sudo )(redis)-server\b"
    r"|\bapt(?:-get)? .*install .*\b(redis)(?:-server)?(?![\w-])",
    re.MULTILINE,
)
_DOCKER_SWITCHES = r"-[dit]+|--(detach|rm|init|privileged|tty|interactive)|-.*=.*"


@dataclass(frozen=True)
class Compose:
    path: str
    containers: list[Container]
    """One that is built from the repository has no image."""
    problem: str = ""


def kind_of(container: Container) -> ServiceKind | None:
    name = re.split("[:@]", container.image.rpartition("/")[2])[0]
    return next((kind for kind, images in _IMAGES.items() if re.fullmatch(images, name)), None)


def service_of(container: Container, kind: ServiceKind, shared: Mapping[str, str]) -> Service:
    """`shared` are the job's variables, which GitLab hands to its containers too."""
    env = [*container.env.items(), *shared.items()]
    if kind == "redis" and "bitnami" not in container.image:  # The others read no variable.
        password = env_files.expanded(container.env.get(_REQUIREPASS, ""), container.env)
        env = [("REDIS_PASSWORD", password)]

    def given(ending: str) -> str | None:
        wanted = re.compile(f"({_PREFIXES[kind]})_({ending})")
        return next((value for name, value in env if value and wanted.fullmatch(name)), None)

    published = re.findall(r"(?m)\b(\d{4,5}):(\d{1,5})(?:/tcp)?$", "\n".join(container.ports))
    ports, usual = {int(inner): int(outer) for outer, inner in published}, KINDS[kind].port
    port = ports.get(usual) or next(iter(ports.values()), usual)
    return Service(
        kind=kind,
        port=port if 1024 <= port < 65000 else usual,
        user=given("USER(NAME)?"),
        password=given("PASSWORD"),
        database=given("DB|DATABASE"),
        root_password=given("ROOT_PASSWORD"),
    )


def started_by(script: str) -> Iterator[Container]:
    script = re.sub(r"(?m)^\s*#.*", "", script.replace("\\\n", " "))
    for units in map("".join, _STARTS.findall(script)):
        for kind in (kind for kind, one in KINDS.items() if re.search(one.words, units)):
            # This is the login that GitHub's machines come with.
            yield Container("", kind, {"MYSQL_ROOT_PASSWORD": "root"} if kind == "mysql" else {})
    for line in re.findall(r"\b(?:docker|podman) run +([^\n;&|]*)", script):
        with suppress(ValueError):  # Its quotes do not match.
            words = shlex.split(line)
            if any(re.fullmatch(r"-[it]*d[it]*|--detach", word) for word in words):
                yield from _docker_run(words)


def _docker_run(words: list[str]) -> Iterator[Container]:
    options: list[tuple[str, str]] = []
    while words and words[0].startswith("-"):
        word = words.pop(0)
        has_value = words and not re.fullmatch(_DOCKER_SWITCHES, word)
        options.append((word, words.pop(0)) if has_value else word.partition("=")[::2])
    env = dict(value.partition("=")[::2] for name, value in options if name in ("-e", "--env"))
    ports = tuple(value for name, value in options if name in ("-p", "--publish"))
    if words:
        yield Container(dict(options).get("--name", ""), words[0], env | _password(words), ports)


async def find_compose(tree: Tree, scripts: str) -> Compose | None:
    """The first with a service: one that `scripts` name, then one for tests, then the plainest."""

    def rank(path: str) -> tuple[bool, bool]:
        return path not in scripts, not re.search(r"test|\bci\b", path)

    paths = sorted(env_files.own_files(tree, _COMPOSE_FILE), key=rank)
    found = [await _compose(tree, path) for path in paths]
    return min(found, key=lambda one: not any(map(kind_of, one.containers)), default=None)


async def _compose(tree: Tree, path: str) -> Compose:
    try:
        services = table(parse_yaml(await tree.text(path)), "services")
    except ValueError as error:
        return Compose(path, [], str(error))
    known = await env_files.examples(tree, [dirname(path)])

    def text(data: object) -> str:
        return env_files.expanded(as_text(data), known)

    containers = []
    for name in services:
        service, env = table(services, name), dict[str, str]()
        for file in as_list(service.get("env_file")):
            file_path = normpath(join(dirname(path), text(table(file).get("path", file))))
            # One that is not committed is made from the example.
            env |= await env_files.values_in(tree, [file_path]) or known
        given = service.get("environment")
        listed = (as_text(one).partition("=") for one in as_list(given))
        pairs = table(given) or {key: value if sign else None for key, sign, value in listed if key}
        env |= {key: known.get(key, "") if one is None else text(one) for key, one in pairs.items()}
        env |= _password(" ".join(map(text, as_list(service.get("command")))).split())
        ports = tuple(
            text(one) or f"{text(table(one).get('published'))}:{text(table(one).get('target'))}"
            for one in as_list(service.get("ports"))
        )
        container = Container(name, text(service.get("image")), env, ports)
        is_built = "build" in service and not kind_of(container)
        containers.append(Container(name, "", env, ports) if is_built else container)
    return Compose(path, containers)


def _password(command: list[str]) -> dict[str, str]:
    given = dict(pairwise(command)).get(_REQUIREPASS)
    return {_REQUIREPASS: given.strip("\"'")} if given else {}
