"""Finding the user's mirrors and logins, and making settings both with and without the logins."""

import netrc
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from urllib.parse import unquote, urlsplit

from graphlemon.addresses import Address
from graphlemon.bounded_reads import TooLarge, read_text
from graphlemon.errors import BadInput
from graphlemon.jobs import toolchains, variables
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import AccessGrant
from graphlemon.jobs.registries import config_files, config_locations
from graphlemon.jobs.registries.access import Registries, RegistryAccess

_OF_THE_MODEL = ("ANTHROPIC_", "CLAUDE_")
# These are in the comments of the settings that Maven comes with, without which it cannot start.
_EXAMPLES = {"repopwd", "optional; leave empty if not used."}

# These are the public registries. Hosts that serve anything else, such as github.com, are not here.
_HOSTS = """
    pypi.org pypi.python.org files.pythonhosted.org download.pytorch.org
    conda.anaconda.org repo.anaconda.com
    registry.npmjs.org registry.npmjs.com registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io
    nodejs.org
    proxy.golang.org sum.golang.org
    crates.io *.crates.io static.rust-lang.org
    rubygems.org index.rubygems.org
    repo.maven.apache.org repo1.maven.org repo.clojars.org
    plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org downloads.gradle.org
    api.nuget.org globalcdn.nuget.org
    packagist.org repo.packagist.org
    repo.hex.pm builds.hex.pm pub.dev hackage.haskell.org
    cran.r-project.org cloud.r-project.org cpan.metacpan.org www.cpan.org
"""
_PUBLIC = tuple(map(Address, _HOSTS.split()))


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
    lines = "\n".join(settings.commands)
    options = "\n".join(found[0] for found in config_locations.OPTIONS.finditer(lines))
    for text in (*of_project, options):
        search.read(config_files.without_comments(text))
    search.read_netrc()
    return search.result()


class _Search:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._passed = variables.passed(policy.settings)
        self.environ = os.environ | self._passed
        self._plain, self._full = RegistryAccess(), RegistryAccess()
        self._readable: list[Path] = []
        self._login_files: list[Path] = []
        self._hidden: list[Path] = []
        self._mirrors: list[Address] = []
        self._proxies: list[str] = []
        self._tokens: list[str] = []
        self._has_logins = False
        self._add_variable("PIP_NO_INPUT", "1")
        if not policy.sandboxed:  # Hard links from its cache would change other worktrees' dates.
            for draft in (self._plain, self._full):
                draft.files["home/.config/pnpm/rc"] = "package-import-method=clone-or-copy\n"

    def read_variables(self) -> None:
        for name, value in self.environ.items():
            if (setting := config_locations.setting_in(name)) is None:
                continue
            if config_files.is_login(name) or name.upper().endswith(("_AUTH", "_CLIENT_CERT")):
                self._add_login(name, value)
                self._login_files += self._paths(config_files.login_files_in(f"{name}={value}"))
                self._tokens += config_files.tokens_in(value)
            elif config_files.is_proxy(setting):
                self._proxies.append(value)
            elif config_locations.is_harmless(setting):
                self._add_variable(name, value)
                self._add_sources(f"{setting}={value}")

    def read_file(self, config: config_locations.ConfigFile) -> None:
        whole = read_text(config.file, errors="surrogateescape")
        self.read(text := config_files.without_comments(whole))
        self._tokens += filterfalse(config_files.references_in, config_files.tokens_in(text))
        has_logins = config.is_all_logins or config_files.without_logins(text) != text
        self._has_logins |= has_logins
        # The sandbox takes every connection to the proxy itself, and has no way to one.
        usable = config_files.without_proxies(text) if self._policy.sandboxed else text
        has_tokens = any(set(config_files.tokens_in(whole)) - _EXAMPLES)
        is_private = has_logins or usable != text or has_tokens
        if config.is_system and not is_private:
            self._readable.append(config.file)
            return
        if is_private and config.variable not in self._passed:
            self._hidden.append(config.file)
        _copy(self._full, config, usable)
        if not config.is_all_logins:
            _copy(self._plain, config, config_files.without_logins(usable))

    def read(self, text: str) -> None:
        """Takes what a text names, whether or not the job gets a copy of it."""
        harmless = config_files.references_to_sources(text)
        inherited = {"HOME", "PWD", "TMPDIR", *variables.inherited((), sandboxed=True)}
        for name in config_files.references_in(text) - inherited:
            value = "" if name.startswith(_OF_THE_MODEL) else self.environ.get(name, "")
            if name in harmless:
                self._add_variable(name, value)
            else:
                # Yarn and pnpm refuse a file that names a variable which is not set.
                self._plain.grant.variables.setdefault(name, "")
                self._add_login(name, value)
        text = config_files.expanded(text, self.environ)
        self._proxies += config_files.proxies_in(text)
        self._login_files += self._paths(config_files.login_files_in(text))
        self._add_sources(config_files.without_proxies(text))

    def read_netrc(self) -> None:
        file = os.path.expanduser(self.environ.get("NETRC") or "~/.netrc")  # noqa: PTH111
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            entries = []
            for host, (login, _, password) in netrc.netrc(file).hosts.items():
                name = Address.at(host).host
                is_used = any(one.names(name) for one in (*_PUBLIC, *self._mirrors))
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

        def finished(access: RegistryAccess, *readable: Path) -> RegistryAccess:
            system = (one for one in access.files if one.startswith(f"{config_locations.SYSTEM}/"))
            if folders := dict.fromkeys(str(Path(name).parent.parent) for name in system):
                usual = config_locations.config_folders(self.environ)
                access.path_variables["XDG_CONFIG_DIRS"] = (*usual, *folders)
            elif given := self.environ.get("XDG_CONFIG_DIRS"):
                access.grant.variables["XDG_CONFIG_DIRS"] = given
            grant = AccessGrant(
                access.grant.variables,
                readable=tuple(dict.fromkeys([*self._readable, *readable])),
                hidden=tuple(self._hidden),
                reachable=(*_PUBLIC, *mirrors),
                proxy=proxy,
            )
            return replace(access, grant=grant)

        with_logins = finished(self._full, *self._login_files) if self._has_logins else None
        tokens = tuple(dict.fromkeys(filter(None, self._tokens)))
        return Registries(finished(self._plain), with_logins, mirrors, tokens)

    def _add_variable(self, name: str, value: str) -> None:
        self._full.grant.variables[name] = value
        self._plain.grant.variables[name] = config_files.without_user_info(value)
        if self._plain.grant.variables[name] != value:
            self._tokens += config_files.tokens_in(value)
            self._has_logins = True

    def _add_login(self, name: str, value: str) -> None:
        self._full.grant.variables[name] = value
        self._has_logins |= bool(value) and name not in self._passed
        if not value.startswith("/") and "USER" not in name.upper():
            self._tokens += config_files.tokens_of(name, value)

    def _add_sources(self, text: str) -> None:
        sources = list(config_files.sources_in(text))
        self._readable += self._paths(sources)
        for url in (one for one in sources if one.startswith("http")):
            with suppress(ValueError):
                address = Address.parse(config_files.without_user_info(url))
                if "*" not in address.host and not any(one.allows(address) for one in _PUBLIC):
                    self._mirrors.append(address)

    def _paths(self, sources: Iterable[str]) -> Iterator[Path]:
        """Leaves out graphlemon's own files, and folders that hold much more than packages."""
        ours = self._policy.home.resolve()
        wide = [Path.home(), ours, *self._policy.checkouts, *map(Path, toolchains.SHARED)]
        closed = (ours, Path("/dev"), Path("/proc"))
        for source in sources:
            name = unquote(urlsplit(source).path) if source.startswith("file:") else source
            path = Path(os.path.expanduser(name))  # noqa: PTH111
            if path.is_absolute() and os.path.exists(path):  # noqa: PTH110
                real = path.resolve()
                holds_more = any(one.resolve().is_relative_to(real) for one in wide)
                if not (holds_more or toolchains.is_inside(real, closed)):
                    yield path


def _copy(access: RegistryAccess, config: config_locations.ConfigFile, text: str) -> None:
    if config.copy:
        access.files[config.copy] = f"{access.files.get(config.copy, '')}{text.rstrip()}\n"
        if config.variable:
            access.path_variables[config.variable] = (config.copy,)


def _word(text: str) -> str:
    """Quotes a word for a .netrc only if it must, since not every reader knows quotes."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return text if escaped == text and len(text.split()) == 1 else f'"{escaped}"'
