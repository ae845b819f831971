"""Finding the user's mirrors and logins, and making settings both with and without the logins."""

import netrc
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from graphlemon.addresses import Address
from graphlemon.errors import BadInput
from graphlemon.jobs import toolchains, variables
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import AccessGrant
from graphlemon.jobs.registries import config_files, config_locations, project
from graphlemon.jobs.registries.access import Registries, RegistryAccess
from graphlemon.jobs.registries.public import PUBLIC
from graphlemon.reading import TooLarge, read_text

_OF_THE_MODEL = ("ANTHROPIC_", "CLAUDE_")
# These are in the comments of the settings that Maven comes with, without which it cannot start.
_EXAMPLES = {"repopwd", "optional; leave empty if not used."}


@dataclass
class _Draft:
    """A `RegistryAccess` while it is being put together."""

    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    paths: dict[str, tuple[str, ...]] = field(default_factory=dict)
    readable: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)

    def copy(self, config: config_locations.ConfigFile, text: str) -> None:
        if config.copy:
            self.files[config.copy] = f"{self.files.get(config.copy, '')}{text.rstrip()}\n"
            if config.variable:
                self.paths[config.variable] = (config.copy,)


def find_registries(policy: Policy, of_project: Sequence[str]) -> Registries:
    """`of_project` has the repository's settings, as the user wrote them."""
    search = _Search(policy)
    search.read_variables()
    for config in config_locations.settings_files(search.environ):
        with suppress(OSError):  # Its tool cannot read it either.
            try:
                search.read_file(config)
            except TooLarge as error:
                raise BadInput(f"{config.file}: {error}. Shorten it.") from None
    settings = policy.settings
    lines = "\n".join([settings.setup or "", settings.test or "", *settings.checks])
    options = "\n".join(found[0] for found in project.OPTIONS.finditer(lines))
    for text in (*of_project, options):
        search.read(config_files.without_comments(text))
    search.read_netrc()
    return search.result()


class _Search:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._passed = variables.passed(policy.settings)
        self.environ = os.environ | self._passed
        self._plain, self._full = _Draft({"PIP_NO_INPUT": "1"}), _Draft({"PIP_NO_INPUT": "1"})
        self._mirrors: list[Address] = []
        self._proxies: list[str] = []
        self._tokens: list[str] = []
        self._has_logins = False
        if not policy.sandboxed:  # Hard links from its cache would change other worktrees' dates.
            for draft in (self._plain, self._full):
                draft.files["home/.config/pnpm/rc"] = "package-import-method=clone-or-copy\n"

    def read_variables(self) -> None:
        for name, value in self.environ.items():
            if (setting := config_locations.setting_in(name)) is None:
                continue
            if config_files.is_login(name) or name.upper().endswith(("_AUTH", "_CLIENT_CERT")):
                self._add_login(name, value)
                self._full.readable += self._paths(config_files.login_files_in(f"{name}={value}"))
                self._tokens += config_files.tokens_in(value)
            elif config_files.is_proxy(setting):
                self._proxies.append(value)
            elif config_locations.is_harmless(setting):
                self._add_variable(name, value)
                self._add_sources(f"{setting}={value}")

    def read_file(self, config: config_locations.ConfigFile) -> None:
        text = read_text(config.file, errors="surrogateescape")
        whole, text = text, config_files.without_comments(text)
        self.read(text)
        tokens = [
            one for one in config_files.tokens_in(text) if not config_files.references_in(one)
        ]
        has_logins = config.is_all_logins or config_files.without_logins(text) != text
        self._tokens += tokens
        self._has_logins |= has_logins
        # The sandbox takes every connection to the proxy itself, and has no way to one.
        usable = config_files.without_proxies(text) if self._policy.sandboxed else text
        is_private = (
            has_logins or usable != text or any(set(config_files.tokens_in(whole)) - _EXAMPLES)
        )
        if config.is_system and not is_private:
            self._plain.readable.append(config.file)
            return
        if is_private and config.variable not in self._passed:
            self._plain.hidden.append(config.file)
        self._full.copy(config, usable)
        if not config.is_all_logins:
            self._plain.copy(config, config_files.without_logins(usable))

    def read(self, text: str) -> None:
        """Takes what a text names, whether or not the job gets a copy of it."""
        harmless = config_files.references_to_sources(text)
        for name in config_files.references_in(text) - self._inherited:
            value = "" if name.startswith(_OF_THE_MODEL) else self.environ.get(name, "")
            if name in harmless:
                self._add_variable(name, value)
            else:
                # Yarn and pnpm refuse a file that names a variable which is not set.
                self._plain.variables.setdefault(name, "")
                self._add_login(name, value)
        text = config_files.expanded(text, self.environ)
        self._proxies += config_files.proxies_in(text)
        self._full.readable += self._paths(config_files.login_files_in(text))
        self._add_sources(config_files.without_proxies(text))

    def read_netrc(self) -> None:
        file = os.path.expanduser(self.environ.get("NETRC") or "~/.netrc")  # noqa: PTH111
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            entries = []
            for host, (login, _, password) in netrc.netrc(file).hosts.items():
                name = Address.at(host).host
                is_used = any(one.names(name) for one in (*PUBLIC, *self._mirrors))
                if is_used or (host == "default" and self._mirrors):
                    machine = host if host == "default" else f"machine {host}"
                    entries.append(f"{machine} login {_word(login)} password {_word(password)}\n")
                    self._tokens.append(password)
            if entries:
                self._full.files["home/.netrc"], self._has_logins = "".join(entries), True

    def result(self) -> Registries:
        mirrors = tuple(dict.fromkeys(self._mirrors))
        proxy = next(filter(None, self._proxies), None)
        self._tokens += config_files.tokens_in(proxy or "")

        def access(draft: _Draft) -> RegistryAccess:
            system = [
                name for name in draft.files if name.startswith(f"{config_locations.SYSTEM}/")
            ]
            if folders := dict.fromkeys(str(Path(name).parent.parent) for name in system):
                draft.paths["XDG_CONFIG_DIRS"] = (
                    *config_locations.config_folders(self.environ),
                    *folders,
                )
            elif given := self.environ.get("XDG_CONFIG_DIRS"):
                draft.variables["XDG_CONFIG_DIRS"] = given
            grant = AccessGrant(
                draft.variables,
                readable=tuple(dict.fromkeys([*self._plain.readable, *draft.readable])),
                hidden=tuple(self._plain.hidden),
                reachable=(*PUBLIC, *mirrors),
                proxy=proxy,
            )
            return RegistryAccess(grant, draft.files, draft.paths)

        with_logins = access(self._full) if self._has_logins else None
        tokens = tuple(dict.fromkeys(filter(None, self._tokens)))
        return Registries(access(self._plain), with_logins, mirrors, tokens)

    @property
    def _inherited(self) -> set[str]:
        return {"HOME", "PWD", "TMPDIR", *variables.inherited((), sandboxed=True)}

    def _add_variable(self, name: str, value: str) -> None:
        self._full.variables[name] = value
        self._plain.variables[name] = config_files.without_user_info(value)
        if self._plain.variables[name] != value:
            self._tokens += config_files.tokens_in(value)
            self._has_logins = True

    def _add_login(self, name: str, value: str) -> None:
        self._full.variables[name] = value
        self._has_logins |= bool(value) and name not in self._passed
        if not value.startswith("/") and "USER" not in name.upper():
            self._tokens += config_files.tokens_of(name, value)

    def _add_sources(self, text: str) -> None:
        sources = list(config_files.sources_in(text))
        self._plain.readable += self._paths(sources)
        for url in (one for one in sources if one.startswith("http")):
            with suppress(ValueError):
                address = Address.parse(config_files.without_user_info(url))
                if "*" not in address.host and not any(one.allows(address) for one in PUBLIC):
                    self._mirrors.append(address)

    def _paths(self, sources: Iterable[str]) -> Iterator[Path]:
        """Leaves out graphlemon's own files, and folders that hold much more than packages."""
        ours = self._policy.home.resolve()
        wide = [Path.home(), ours, *self._policy.checkouts, *map(Path, toolchains.SHARED)]
        for source in sources:
            name = unquote(urlsplit(source).path) if source.startswith("file:") else source
            path = Path(os.path.expanduser(name))  # noqa: PTH111
            if path.is_absolute() and os.path.exists(path):  # noqa: PTH110
                real = path.resolve()
                holds_more = any(one.resolve().is_relative_to(real) for one in wide)
                if not (
                    holds_more or any(map(real.is_relative_to, (ours, Path("/dev"), Path("/proc"))))
                ):
                    yield path


def _word(text: str) -> str:
    """Quotes a word for a .netrc only if it must, since not every reader knows quotes."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return text if escaped == text and len(text.split()) == 1 else f'"{escaped}"'
