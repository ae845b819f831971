"""Where package managers keep their settings, and which variables they read."""

import os
import re
import shutil
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from graphlemon.jobs import toolchains

_TOOLS = re.compile(
    r"(PIP|UV|POETRY|PDM|PIPENV|NPM_CONFIG|PNPM_CONFIG|YARN|COREPACK|BUN_CONFIG|BUNDLE|COMPOSER"
    r"|CONDA|MAMBA|RUSTUP|CARGO(?=_(REGISTRY|REGISTRIES|HTTP|NET)_))_(?P<key>.+)",
    re.IGNORECASE,
)
# Not all of a tool's: others name the user's own folders, or are for publishing.
_HARMLESS_KEY = re.compile(
    r"index|registr|mirror|repositories|channel|links|constraint|override|dist.?(url|server)"
    r"|cert|ca.?(file|info|bundle)|ssl|tls|host|proxy|timeout|retr(y|ies)|offline|binary|^enable_"
    r"|integrity|version_check|update.notifier|^audit$|^fund$|peer.deps|ignore.scripts|^pre"
    r"(release)?$|exclude_newer|isolation|^python(_preference|_downloads|_install_dir)?$|frozen"
    r"|default_to_latest|strict|without",
    re.IGNORECASE,
)
_OF_GO = re.compile(r"GO((NO)?(PROXY|SUMDB)|PRIVATE|INSECURE|VCS)")
_NOT_FOR_INSTALLING = re.compile(r"UV_PUBLISH_|POETRY_PYPI_TOKEN|CARGO_REGISTRY_TOKEN")

_IN_HOME = (
    *(".pip/pip.conf", ".config/pip/pip.conf", ".config/uv/uv.toml", ".config/pdm/config.toml"),
    *(".config/pypoetry/config.toml", ".condarc", ".mambarc", ".conda/.condarc"),
    *(".config/conda/.condarc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".bunfig.toml"),
    *(".config/go/env", ".gemrc", ".bundle/config", ".m2/settings.xml"),
    *(".nuget/NuGet/NuGet.Config", ".config/composer/config.json", ".composer/config.json"),
    *("Library/Application Support/pip/pip.conf", "Library/Application Support/go/env"),
    *("Library/Application Support/pypoetry/config.toml", "Library/Preferences/pnpm/rc"),
)
_LOGINS_IN_HOME = (
    *(".config/pypoetry/auth.toml", "Library/Application Support/pypoetry/auth.toml"),
    *(".config/composer/auth.json", ".composer/auth.json", ".m2/settings-security.xml"),
    ".local/share/uv/credentials/credentials.toml",
)
MAY_HOLD_LOGINS = (*_IN_HOME, *_LOGINS_IN_HOME, ".npmrc", ".netrc", ".git-credentials")
_NAMING_A_FILE = ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "CONDARC", "GOENV", "BUNDLE_USER_CONFIG")
_NPMRC = "home/.npmrc"
SYSTEM = "system"
"""The folder of a scratch folder that holds copies of the system's files."""
ETC = Path("/etc")

_MOST_FILES = 40
_WHOLE = r"(?s).+"
OPTIONS = re.compile(
    r"(?<!\S)(?:-[if]|--(?:(?:extra-|default-)?index(?:-url)?|find-links|registry))[ =]+\S+"
    r"|\b(?:PIP|UV|NPM_CONFIG|npm_config|YARN|GO)\w*(?:INDEX|LINKS|REGISTRY|registry|PROXY)\w*=\S+"
)
"""Of pip, uv, npm and Go, in a requirements file or a shell line."""
_TABLES = r"(?ms)^\[+(?:tool\.(?:uv(?:\.index|\.pip)?|\w+\.source)|source)\]+.*?(?=^\[|\Z)"
# A project's description has other URLs too, such as its home page, so only a part of it counts.
_PARTS = {
    r"\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml|uv\.toml|pip\.conf|\.condarc|nuget\.config": _WHOLE,
    r"\.cargo/config(\.toml)?|\.bundle/config|\.mvn/settings\.xml": _WHOLE,
    r"[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+": OPTIONS.pattern,
    r"pyproject\.toml|Pipfile": _TABLES,
    r"environment\.ya?ml": r"(?m)^channels:.*(?:\n[ \t-].*)*",
    r"Gemfile": r"(?m)^\s*source\b.*",
    r"pom\.xml": r"(?s)<((?:pluginR|r)epositories)>.*?</\1>",
    r"(build|settings)\.gradle(\.kts)?": r"\bmaven\s*[({][^}]*",
    r"(gradle|maven)-wrapper\.properties": r"(?m)^(distribution|wrapper)Url *=.*",
}
_PROJECT_FILES = {re.compile(rf"(?:^|/)(?:{name})$", re.I): part for name, part in _PARTS.items()}
_ANY_PROJECT_FILE = re.compile(rf"(?:^|/)(?:{'|'.join(_PARTS)})$", re.I)


class ConfigFile(NamedTuple):
    file: Path
    copy: str | None
    """The path in a scratch folder where its tool would find a copy."""
    is_system: bool = False
    """Whether the file itself is in the sandbox, so that a copy is needed only to hide a login."""
    is_all_logins: bool = False
    variable: str | None = None
    """The variable that must name the copy."""


def setting_in(variable: str) -> str | None:
    """The name of the package manager's setting that a variable gives, if it gives one."""
    if _OF_GO.fullmatch(variable):
        return variable
    found = None if _NOT_FOR_INSTALLING.match(variable) else _TOOLS.fullmatch(variable)
    return found["key"] if found else None


def is_harmless(setting: str) -> bool:
    return bool(_OF_GO.fullmatch(setting) or _HARMLESS_KEY.search(setting))


def settings_files(environ: Mapping[str, str]) -> list[ConfigFile]:
    """The files that exist. Of those that share a copy, the later outranks the earlier."""
    files = {one.file: one for one in (*_of_the_system(environ), *_of_the_user(environ))}
    return [one for one in files.values() if os.path.isfile(one.file)]  # noqa: PTH113


def _of_the_user(environ: Mapping[str, str]) -> Iterator[ConfigFile]:
    home = Path.home()
    for name in (*_IN_HOME, *_LOGINS_IN_HOME):
        file = toolchains.in_home(Path(name))
        yield ConfigFile(file, f"home/{name}", is_all_logins=name in _LOGINS_IN_HOME)
    if moved := _of_npm(environ, "globalconfig"):
        yield ConfigFile(moved, _NPMRC)
    yield ConfigFile(_of_npm(environ, "userconfig") or home / ".npmrc", _NPMRC)
    cargo = Path(environ.get("CARGO_HOME") or home / ".cargo")
    for name in ("config", "config.toml", "credentials", "credentials.toml"):
        yield ConfigFile(cargo / name, f"cargo/{name}", is_all_logins="credentials" in name)
    gradle = Path(environ.get("GRADLE_USER_HOME") or home / ".gradle")
    # Its properties have whatever names their user likes, so none is known to be harmless.
    yield ConfigFile(gradle / "gradle.properties", "gradle/gradle.properties", is_all_logins=True)
    for script in (*gradle.glob("init.gradle*"), *sorted(gradle.glob("init.d/*"))):
        yield ConfigFile(script, f"gradle/{script.relative_to(gradle)}")
    for name in filter(environ.get, _NAMING_A_FILE):
        file = Path(os.path.expanduser(environ[name]))  # noqa: PTH111
        yield ConfigFile(file, f"settings/{name}/{file.name}", variable=name)


def _of_the_system(environ: Mapping[str, str]) -> Iterator[ConfigFile]:
    path = os.pathsep.join(os.get_exec_path(environ))
    programs = filter(None, (shutil.which(name, path=path) for name in ("node", "python3")))
    prefixes = [Path(way).parent.parent for one in programs for way in (one, os.path.realpath(one))]
    prefixes += filter(None, [_of_npm(environ, "prefix")])
    prefixes += [Path(conda).parent.parent for conda in [environ.get("CONDA_EXE")] if conda]
    shared = list(map(Path, config_folders(environ)))
    files = {
        _NPMRC: [ETC / "npmrc", *(prefix / "etc/npmrc" for prefix in prefixes)],
        "home/.yarnrc": [ETC / "yarnrc", *(prefix / "etc/yarnrc" for prefix in prefixes)],
        "home/.gemrc": [ETC / "gemrc"],
        SYSTEM + "/{}/pip/pip.conf": [
            *(folder / "pip.conf" for folder in (*(one / "pip" for one in shared), ETC, *prefixes)),
            Path("/Library/Application Support/pip/pip.conf"),
        ],
        SYSTEM + "/{}/uv/uv.toml": [folder / "uv/uv.toml" for folder in (*shared, ETC)],
        "home/.conda/condarc.d/{}.yml": [
            *(folder / ".condarc" for folder in (ETC / "conda", *prefixes)),
            ETC / "conda/condarc",
        ],
        None: [ETC / "maven/settings.xml"],
    }
    for copy, found in files.items():
        for number, file in enumerate(found):
            yield ConfigFile(file, copy and copy.format(number), is_system=True)


def config_folders(environ: Mapping[str, str]) -> list[str]:
    return (environ.get("XDG_CONFIG_DIRS") or str(ETC / "xdg")).split(os.pathsep)


def _of_npm(environ: Mapping[str, str], key: str) -> Path | None:
    given = environ.get(f"npm_config_{key}") or environ.get(f"NPM_CONFIG_{key.upper()}")
    return Path(os.path.expanduser(given)) if given else None  # noqa: PTH111


async def project_settings(
    files: Iterable[str], read: Callable[[str], Awaitable[bytes | None]]
) -> list[str]:
    """The parts of these files that name registries. Those nearest the root are read."""
    texts = []
    found_files = filter(_ANY_PROJECT_FILE.search, files)
    for path in sorted(found_files, key=lambda one: one.count("/"))[:_MOST_FILES]:
        part = next(part for name, part in _PROJECT_FILES.items() if name.search(path))
        text = (await read(path) or b"").decode("utf-8-sig", errors="replace")
        text = re.sub(r"(?m)^[ \t]*#.*|\r|\\(?=:)", "", text)  # Java escapes a URL's colons.
        texts.append("\n".join(found[0] for found in re.finditer(part, text)))
    return texts
