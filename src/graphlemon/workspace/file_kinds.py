"""What kind of file a path is, going by its name."""

import fnmatch
import re


def _matcher(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


# Left behind by running things. Untracked, they are never anyone's work.
CACHES = """
    __pycache__ *.pyc *.pyo .pytest_cache .mypy_cache .ruff_cache .hypothesis .import_linter_cache
    .coverage .coverage.* .eslintcache .nyc_output .DS_Store .phpunit.result.cache .phpunit.cache
""".split()  # noqa: SIM905
INSTALLED = ["node_modules", ".venv", ".tox", ".nox", "*.egg-info"]

_DEPENDENCY_FILES = """
    pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in *constraints*.txt
    Pipfile Pipfile.lock poetry.lock pdm.lock uv.lock uv.toml pylock*.toml pixi.toml pixi.lock
    environment.yml environment.yaml .python-version .tool-versions
    tox.ini tox.toml noxfile.py .pre-commit-config.yaml
    package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml
    bun.lock bun.lockb deno.json deno.lock .npmrc .yarnrc.yml .nvmrc
    go.mod go.sum go.work go.work.sum Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml
    gems.rb gems.locked .ruby-version
    .yarnrc Gemfile Gemfile.lock *.gemspec composer.json composer.lock pom.xml *.gradle *.gradle.kts
    gradle.properties *.versions.toml *gradle.lockfile gradle-wrapper.* maven-wrapper.properties
    *.csproj *.fsproj *.vbproj *.sln *.slnx Directory.*.props Directory.*.targets global.json
    packages.lock.json [Nn]u[Gg]et.[Cc]onfig dotnet-tools.json
""".split()  # noqa: SIM905

# In a worktree that 0.1.0 was killed in, its sandbox has left these as empty, read-only files.
_PLACEHOLDERS = """
    .bashrc .bash_profile .zshrc .zprofile .profile .gitconfig .gitmodules .ripgreprc .mcp.json
    .vscode .idea .claude
""".split()  # noqa: SIM905

_COMPILED = (".o", ".class", ".gcda", ".gcno", ".gch")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")  # Linux's and macOS's.
_FIXTURE_FOLDER = re.compile(
    r"(^|/)(_*fixtures?_*|test-?_?data|data|samples?|resources|assets|vendor|third_?-?party)/",
    re.IGNORECASE,
)

_cache = _matcher(CACHES)
_installed = _matcher(INSTALLED)
_dependency = _matcher(_DEPENDENCY_FILES)


def _base(path: str) -> str:
    return path.rpartition("/")[2]


def is_cache(path: str) -> bool:
    return bool(_cache.match(_base(path)))


def is_installed(path: str) -> bool:
    return bool(_installed.match(_base(path)))


def is_generated(path: str) -> bool:
    """Whether it is a cache or an installation, or lies in one."""
    return any(is_cache(part) or is_installed(part) for part in path.split("/"))


def is_compiled(path: str, start: bytes) -> bool:
    return path.endswith(_COMPILED) or start in _PROGRAM_STARTS


def is_fixture(path: str) -> bool:
    """Whether it is in a folder where files of any kind are kept on purpose."""
    return bool(_FIXTURE_FOLDER.search(path))


def is_noise(path: str) -> bool:
    """Whether it is a cache, an installation or a git folder, and so is nobody's work."""
    return is_cache(path) or is_installed(path) or _base(path).lower() == ".git"


def is_placeholder(path: str) -> bool:
    """Whether an empty, read-only, untracked file here is a sandbox's."""
    return _base(path) in _PLACEHOLDERS or ".claude" in path.split("/")


def is_dependency_file(path: str) -> bool:
    in_requirements = "requirements" in path.split("/") and path.endswith((".txt", ".in"))
    return in_requirements or bool(_dependency.match(_base(path)))
