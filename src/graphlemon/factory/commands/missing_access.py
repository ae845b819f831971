"""What outside the repository made a command fail, and the setting that lets it through."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.machinery import PathFinder
from pathlib import Path

from graphlemon.addresses import WEB_PORTS, Address, addresses_in
from graphlemon.factory.command_results import CommandRun, SuiteRun
from graphlemon.factory.commands.running import NOT_STARTED
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.jobs import variables
from graphlemon.jobs.caches import COPIES
from graphlemon.jobs.configured_addresses import addresses_handed_in, network_line
from graphlemon.jobs.confinement import credential_paths, setting_path
from graphlemon.jobs.editable_installs import import_folders
from graphlemon.jobs.services.kinds import install_hint
from graphlemon.process.host_sockets import unix_sockets
from graphlemon.project.testing.diagnosis import cannot_run, not_found_lines, unreachable
from graphlemon.settings import Settings
from graphlemon.text import head, listed
from graphlemon.workspace.layout import work_folder

_NO_CONNECTION = re.compile(
    r"name or service not known|name resolution|nodename nor servname|getaddrinfo|gaierror"
    r"|ENOTFOUND|EAI_AGAIN|no such host|unknown ?(server )?host|dns error|failed to lookup"
    r"|(could not|couldn't|failed to|unable to|cannot) (resolve host|translate host|connect)"
    r"|connection ?(refused|reset|aborted|error)|ECONN(REFUSED|RESET)|closed the connection"
    r"|network is unreachable|fetch failed|lost connection|socket hang up|RemoteDisconnected",
    re.IGNORECASE,
)
_NO_FILE = re.compile(r"No such file|ENOENT|FileNotFound", re.IGNORECASE)
_NO_DOCKER = re.compile(
    r"connect to the Docker (daemon|API)|fetching server API version|docker\.sock"
    r"|valid Docker environment|working container runtime|Docker (host )?not found",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?<![\w.~-])/[\w.@+/-]*\w")
# These clients name their socket, so it is known to be a service's even while that is down.
_SERVICES_SOCKET = re.compile(r"""(?:server on|through|domain) socket ["'](/[^"']+)""")
# Python does not say which socket it tried.
_UNNAMED_SOCKET = re.compile(
    r"\.connect\(.*\n(?:[ ^~]*\n)?E? *FileNotFoundError: [^'\n]*$", re.MULTILINE
)
_WHICH_SOCKET = (
    "they connect to a Unix socket that is not there. The sandbox hides this machine's, "
    f"unless `read_paths` in {SETTINGS_FILE} names them."
)
NO_MODULE = re.compile(r"No module named '?(\w+)")
# Only an error's words count, since a traceback also quotes source that reads variables.
_NO_VARIABLE = re.compile(
    r"KeyError:|not (set|defined|found|present)|must be set|is required|missing|unbound variable"
    r"|set the \w+ environment",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b[A-Z][A-Z0-9_]+\b")
# A job has its own of these, or could not use the user's.
_OF_NO_USE = ("HOME", "TMPDIR", "PWD", "DISPLAY")
_MISSED_PATH = re.compile(
    r"""(?<![\w.~-])(/[^\s:'"]+)['"]?[: ]\s?\(?no such file"""
    r"""|no such file or directory(?:: '|, \w+ '| @ \w+ - )(/[^'\n]+)""",
    re.IGNORECASE,
)
_SCRATCH_HOME = re.compile(r"^.*/scratch/home(?=/)")
_RUN_CACHE = re.compile(rf"^.*/{COPIES}/\w+/all(?=/)")


@dataclass(frozen=True)
class Obstacle:
    cause: str
    """The failure's own words."""
    addresses: tuple[Address, ...] = ()
    """The addresses that `network` lacks. One without a port is a name that was looked up."""
    sockets: tuple[str, ...] = ()
    docker: bool = False
    down: bool = False
    variables: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    @property
    def needs_a_setting(self) -> bool:
        return bool(self.addresses or self.sockets or self.docker or self.variables or self.paths)


@dataclass(frozen=True)
class ObstacleFinder:
    settings: Settings
    folder: Path
    home: Path
    sandboxed: bool
    in_past: bool = False
    """A backtest has chosen its case under these same conditions, and asks nobody."""

    def obstacle(self, run: CommandRun) -> Obstacle | None:
        if self.in_past or run.limit or not (text := _failure_text(run)):
            return None
        service = self._service(run, text)
        if not self.sandboxed:
            return service
        names = _missed_variables(text, self.settings)
        files = self._not_shown(_missed_paths(text, self.home, self.folder))
        files = [one for one in files if not _is_socket(os.path.expanduser(one))]  # noqa: PTH111
        if not (names or files):
            return service
        first = re.compile(re.escape([*names, *(Path(one).name for one in files)][0]))
        cause = (_line_with(first, text) or text.rpartition("\n")[2]).removeprefix("E ").strip()
        return replace(service or Obstacle(cause), variables=tuple(names), paths=tuple(files))

    def _service(self, run: CommandRun, text: str) -> Obstacle | None:
        # A linter quotes source, so its words alone are no sign of a service.
        refusal = unreachable(run) if isinstance(run, SuiteRun) else None
        symptom = refusal or _line_with(_NO_CONNECTION, text)
        handed_in = addresses_handed_in(self.settings, self.folder)
        # With nothing to compare a change with, there is no old failure that could be let be.
        is_fatal = cannot_run("", run) if isinstance(run, SuiteRun) else run.code == NOT_STARTED
        suspect = bool(symptom or (is_fatal and not not_found_lines(text)))
        blocked = _blamed(run.blocked, text, handed_in, suspect=suspect)
        unanswered = list(map(Address.parse, run.unanswered)) if symptom else []
        # A test that waits for a server of its own leaves these too, so a block outweighs them.
        down = [one for one in unanswered if _names(text, one)] or ([] if blocked else unanswered)
        addresses = [*blocked, *(one for one in down if not self._allows(one, handed_in))]
        sockets = self._sockets(text) if self.sandboxed else []
        docker = self.sandboxed and bool(_NO_DOCKER.search(text)) and self._has_docker(sockets)
        is_down = bool(down) or not all(map(_is_socket, sockets))
        if not (addresses or sockets or docker or is_down or refusal):
            lacks_socket = self.sandboxed and _UNNAMED_SOCKET.search(text)
            return Obstacle(_WHICH_SOCKET, down=True) if lacks_socket else None
        telling = (_line_with(one, text) for one in (_SERVICES_SOCKET, _NO_DOCKER))
        cause = next(filter(None, telling), symptom) or text.rpartition("\n")[2]
        found = Obstacle(
            cause.removeprefix("E ").strip(),
            tuple(port for one in addresses for port in _with_port(one, handed_in, text)),
            () if docker else tuple(sockets),
            docker,
        )
        return replace(found, down=is_down or not found.needs_a_setting)

    def _allows(self, address: Address, handed_in: Sequence[Address]) -> bool:
        if (network := self.settings.network) is False:
            return False
        named = [*map(Address.parse, [] if network is True else network), *handed_in]
        # Only an allowed connection to another machine is ever left unanswered.
        return not address.is_loopback or any(one.allows(address) for one in named)

    def _sockets(self, text: str) -> list[str]:
        """The machine's sockets that the failure names or `env` hands in, and no setting shows."""
        passed = variables.passed(self.settings).values()
        handed = list(passed) if _NO_FILE.search(text) and "connect" in text.lower() else []
        paths = _PATH.findall(" ".join([text, *handed]).replace("unix://", " "))
        return self._not_shown([*filter(_is_socket, paths), *_SERVICES_SOCKET.findall(text)])

    def _not_shown(self, names: Iterable[str]) -> list[str]:
        def real(name: str) -> Path:
            return Path(os.path.realpath(setting_path(self.folder, name)))

        shown = list(map(real, (*self.settings.read_paths, *self.settings.write_paths)))
        unique = dict.fromkeys(names)
        return [one for one in unique if not any(map(real(one).is_relative_to, shown))]

    def _has_docker(self, sockets: Sequence[str]) -> bool:
        places = [*sockets, *map(str, unix_sockets()), "/var/run/docker.sock"]
        return any(re.search("docker|podman", one) and _is_socket(one) for one in places)

    def advice(self, obstacles: Sequence[Obstacle]) -> str:
        """Its last line says what comes next, and the rest what is wrong and what mends it."""
        settings, down = self.settings, any(one.down for one in obstacles)
        causes = list(dict.fromkeys(head(one.cause, 400) for one in obstacles))[:2]
        of_a_service = down or any(one.addresses or one.sockets or one.docker for one in obstacles)
        what = "cannot reach a service" if of_a_service else "miss something of yours"
        lines = [f"The tests {what}: {causes[0]}", *causes[1:]]
        if addresses := list(dict.fromkeys(_spelt(a) for one in obstacles for a in one.addresses)):
            place = "" if settings.network is True else ", in place of its `network` line"
            lines += [
                f"The sandbox blocks {listed(addresses)}. To allow that, put this in "
                f"{SETTINGS_FILE}{place}:",
                f"  {network_line(settings, addresses)}",
            ]
        lines += self._for_variables(obstacles) + self._for_paths(obstacles)
        hints = map(install_hint, settings.services or ()) if down else ()
        lines += dict.fromkeys(filter(None, hints))
        if any(one.docker for one in obstacles):
            lines += [
                "The sandbox hides Docker's Unix socket, through which code can do all that you "
                f"can. To run agents and tests with your rights, put this in {SETTINGS_FILE}:",
                '  sandbox = "off"',
            ]
        then = "Then resume."
        if down:
            both = any(one.needs_a_setting for one in obstacles)
            then = "The service is also down. " * both + "Start it, and resume."
        approval = "An approval runs the tests again, and goes on even if they fail."
        return "\n".join([*lines, f"{then} {approval}"])

    def _for_variables(self, obstacles: Sequence[Obstacle]) -> list[str]:
        if not (names := list(dict.fromkeys(name for one in obstacles for name in one.variables))):
            return []
        withheld = f"The sandbox withholds your {listed(names)}."
        if self.settings.env:  # Its values may be secrets, so the whole line cannot be given.
            return [f"{withheld} Add {json.dumps(names)[1:-1]} to the setting `env`."]
        return [f"{withheld} Put this in {SETTINGS_FILE}:", f"  env = {json.dumps(names)}"]

    def _for_paths(self, obstacles: Sequence[Obstacle]) -> list[str]:
        sockets = [path for one in obstacles for path in one.sockets]
        files = [path for one in obstacles for path in one.paths]
        if not (sockets or files):
            return []
        hidden = (
            f"this machine's Unix sockets, such as {sockets[0]}. Have the tests use "
            "localhost:PORT, named in `network`, or put"
            if sockets
            else f"{listed(files)}. To let tests and agents read that, put"
        )
        shown = list(dict.fromkeys([*self.settings.read_paths, *sockets, *files]))
        return [
            f"The sandbox hides {hidden} this in {SETTINGS_FILE}:",
            f"  read_paths = {json.dumps(shown, ensure_ascii=False)}",
        ]


def ports_of(host: str, text: str) -> list[Address]:
    """Finds the ports in `host:5432`, `("host", 5432)`, `host="host", port=5432` or a URL."""
    beside = rf"""(?<![\w.-]){re.escape(host)}(?::|["']?,\s*(?:port\s*[=:]\s*)?)(\d{{2,5}})\b"""
    found = [Address(host, int(port)) for port in re.findall(beside, text) if 0 < int(port) < 2**16]
    return list(dict.fromkeys(one for one in (*found, *addresses_in(text)) if one.host == host))


def _failure_text(run: CommandRun) -> str:
    if isinstance(run, SuiteRun) and run.messages:
        return "\n".join(run.messages.values()).strip() or "It failed."
    said = (run.set_up_output or run.output).strip()
    return (said or f"It exited with {run.code}.") if run.code else ""


def _blamed(
    blocked: Iterable[str], text: str, handed_in: Sequence[Address], *, suspect: bool
) -> list[Address]:
    """Tools call home on the web all the time, so such a call counts only if the failure fits."""
    services = [one for one in handed_in if one.port not in WEB_PORTS]

    def is_a_service(one: Address) -> bool:
        is_handed_in = any(other.host == one.host for other in services)
        return one.is_loopback or one.port not in (None, *WEB_PORTS) or is_handed_in

    tried = list(map(Address.parse, blocked))
    sure = [one for one in tried if is_a_service(one) or _names(text, one)]
    return sure or (tried if suspect else [])


def _names(text: str, address: Address) -> bool:
    word = str(address.port) if address.is_loopback else address.host
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text, re.IGNORECASE))


def _with_port(address: Address, handed_in: Sequence[Address], text: str) -> list[Address]:
    if address.port:
        return [address]
    known = [one for one in handed_in if one.host == address.host]
    return known or ports_of(address.host, text) or [address]


def _spelt(address: Address) -> str:
    """A name alone allows both of the web's ports, as a redirect may need."""
    is_web = address.port in WEB_PORTS and not address.is_loopback
    return str(Address(address.host) if is_web else address)


def _line_with(pattern: re.Pattern[str], text: str) -> str | None:
    """Gives the last such line, since a traceback quotes source before it gives the error."""
    return next(filter(pattern.search, reversed(text.split("\n"))), None)


def _is_socket(path: str) -> bool:
    try:
        return Path(path).is_socket()
    except OSError:
        return False


def _missed_variables(text: str, settings: Settings) -> list[str]:
    """The user's variables that the failure misses, but none that is named like a secret."""
    lines = filter(_NO_VARIABLE.search, text.split("\n"))
    named = dict.fromkeys(name for line in lines for name in _NAME.findall(line))
    given = {*variables.inherited([], sandboxed=True), *variables.passed(settings), *_OF_NO_USE}
    plain = variables.inherited([], sandboxed=False)
    return [name for name in named if name in plain and name not in given]


def _missed_paths(text: str, home: Path, checkout: Path) -> list[str]:
    """The user's files that the failure misses, as `read_paths` names them. `home` is ours."""
    said = (before or after for before, after in _MISSED_PATH.findall(text))
    meant = (_RUN_CACHE.sub("~/.cache", _SCRATCH_HOME.sub("~", one)) for one in said)
    paths = [Path(one).expanduser() for one in meant]
    if modules := NO_MODULE.findall(text):
        paths += (
            folder
            for folder in import_folders(os.environ, ())
            if not folder.resolve().is_relative_to(checkout.resolve())
            if any(PathFinder.find_spec(name, [str(folder)]) for name in modules)
        )
    ours = [home, home.resolve(), work_folder(home)]
    closed = [Path("/dev"), Path("/proc"), *ours, *credential_paths()]
    return [
        f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)
        for path in dict.fromkeys(paths)
        if os.path.exists(path) and not any(map(path.is_relative_to, closed))  # noqa: PTH110
    ]
