"""Set-up and test commands, found from a repository's usual files."""

import json
import re
import shlex
import shutil
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from graphlemon.reading import parse_toml
from graphlemon.workspace import Store

_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg")
_PYTHON_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
_REQUIREMENTS = re.compile(
    r"(tests?/)?requirements([-_/](base|dev|test|tests|testing))?\.txt"
    r"|(dev|test)[-_]requirements\.txt"
)
_TEST_GROUPS = ("test", "tests", "testing")
_SAMPLED_TESTS = 20
_VENV, _PIP = "python3 -m venv .venv", ".venv/bin/python -m pip install -q"
_BARE_PYTHON = re.compile(r"(?<![\w/.-])(?<!-m )(?:python[\d.]*|pytest)(?![\w/.-])")
_PROGRAMS = {
    "python": re.compile(r"\b(?:python[\d.]*|pytest)\b"),
    "node": re.compile(r"\b(?:npm|npx|pnpm|yarn|node|node_modules|jest|vitest|mocha)\b"),
    "compiled": re.compile(r"\b(?:go|cargo) "),
}


@dataclass(frozen=True)
class Commands:
    setup: str | None = None
    test: str | None = None


@dataclass(frozen=True)
class _Tree:
    files: frozenset[str]
    read: Callable[[str], Awaitable[bytes | None]]
    _texts: dict[str, str] = field(default_factory=dict, init=False)

    async def text(self, path: str) -> str:
        if path not in self._texts:
            content = await self.read(path) if path in self.files else None
            self._texts[path] = (content or b"").decode("utf-8-sig", errors="replace")
        return self._texts[path]

    async def data(self, path: str, parse: Callable[[str], object]) -> object:
        try:
            return parse(await self.text(path))
        except ValueError:
            return None  # The set-up will fail on it, with its own tool's message.


async def detect_at(store: Store, commit: str, test: str | None = None) -> Commands:
    return await detect(await store.files(commit), partial(store.read, commit), test)


async def detect(
    files: Sequence[str], read: Callable[[str], Awaitable[bytes | None]], test: str | None = None
) -> Commands:
    """The commands of the first stack that has tests, or the set-up that goes with `test`."""
    tree = _Tree(frozenset(files), read)
    stacks = {"python": await _python(tree), "node": await _node(tree), "compiled": _compiled(tree)}
    if test:
        return Commands(_setup_for(test, stacks), test)
    python, *others = stacks.values()
    declared = not tree.files.isdisjoint([*_PYTHON_PROJECT, "requirements.txt"])
    if any(map(_PYTHON_TEST.fullmatch, files)):
        found = [python, *others] if declared else [*others, python]
    else:
        make = Commands(_setup_for("make test", stacks), await _make(tree))
        found = [*others, make, python]
    setup = next((commands.setup for commands in found if commands.setup), None)
    return next((commands for commands in found if commands.test), Commands(setup))


def _setup_for(test: str, stacks: dict[str, Commands]) -> str | None:
    """Of each stack whose programs it names. A Python that the user has is left as it is."""
    named = [name for name, programs in _PROGRAMS.items() if programs.search(test)]
    wanted = [name for name in named or _PROGRAMS if name != "python"]
    pythons = _BARE_PYTHON.findall(test)
    launched = re.search(r"\b(uv|poetry|pdm|hatch|pipenv|pixi) run\b", test)
    if re.search(r"(?<![\w/])(\./)?\.venv/", test) or not (
        launched or all(map(shutil.which, pythons))
    ):
        wanted.insert(0, "python")
    return " && ".join(filter(None, (stacks[name].setup for name in wanted))) or None


def _table(data: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


async def _python(tree: _Tree) -> Commands:
    tests = sorted(filter(_PYTHON_TEST.fullmatch, tree.files))
    wanted = await _python_requirements(tree)
    if not tests and not wanted:
        return Commands()
    django = "manage.py" in tree.files
    settings = [*_PYTHON_PROJECT, "tox.ini", *filter(_REQUIREMENTS.fullmatch, tree.files)]
    uses_pytest = (
        any(path.endswith(("conftest.py", "pytest.ini", "pytest.toml")) for path in tree.files)
        or any(["pytest" in await tree.text(path) for path in settings])
        or (not django and not await _plain_unittest(tree, tests))
    )
    if uses_pytest:
        arguments = "-m pytest"
    else:
        arguments = "manage.py test" if django else _discovery(tree, tests)
    if locked := await _from_lock(tree, uses_pytest):
        return Commands(locked, f".venv/bin/python {arguments}")
    # A task may bring the project's first dependency, and set-up must then install it.
    first = f"{_PIP} -r requirements.txt"
    unlisted = "-e" not in wanted and "requirements.txt" not in tree.files
    if not (wanted or uses_pytest):
        source = "PYTHONPATH=src " if any(path.startswith("src/") for path in tree.files) else ""
        setup = f"if [ -f requirements.txt ]; then {_VENV} && {first}; fi"
        return Commands(setup, f"{source}python3 {arguments}")
    wanted += ["-c", "constraints.txt"] if "constraints.txt" in tree.files else []
    steps = [_VENV, *[f"{_PIP} 'pip>=25.1'"] * ("--group" in wanted)]  # The first with --group.
    wanted += ["pytest"] * uses_pytest
    steps.append(await _pip_install(tree, wanted))
    steps += [f"if [ -f requirements.txt ]; then {first}; fi"] * unlisted
    return Commands(" && ".join(steps), f".venv/bin/python {arguments}")


async def _pip_install(tree: _Tree, wanted: list[str]) -> str:
    """An application with no `build-system` may not build, and only needs what it lists."""
    line, project = f"{_PIP} {shlex.join(wanted)}", await tree.data("pyproject.toml", parse_toml)
    says_how = _table(project, "build-system") or "setup.py" in tree.files
    if says_how or wanted[0] != "-e" or not _table(project, "project"):
        return line
    extras = _for_tests([*_table(project, "project", "optional-dependencies")])
    lists = ["*p.get('dependencies', [])", *(f"*p['optional-dependencies']['{x}']" for x in extras)]
    read = "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']"
    show = f"{read}; print({', '.join(lists)}, sep=chr(10))"
    rest = shlex.join(["-r", ".venv/listed.txt", *wanted[2:]])
    return (
        f'{{ {line} || {{ .venv/bin/python -c "{show}" >.venv/listed.txt && {_PIP} {rest}; }}; }}'
    )


async def _from_lock(tree: _Tree, uses_pytest: bool) -> str | None:
    """The project's own tool installs the versions that it locked, which pip would not."""
    project = await tree.data("pyproject.toml", parse_toml)
    extras = _for_tests([*_table(project, "project", "optional-dependencies")])
    groups = _for_tests([*_table(project, "dependency-groups")])
    lines = {
        "uv": "uv sync -q --locked --all-packages"
        + "".join(f" --extra {name}" for name in extras)
        + "".join(f" --group {name}" for name in groups),
        # Poetry would install into an environment that is active.
        "poetry": "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true "
        "poetry install -n" + "".join(f" --extras {name}" for name in extras),
    }
    for tool, line in lines.items():
        lock = await tree.text(f"{tool}.lock")
        if lock and shutil.which(tool) and (not uses_pytest or 'name = "pytest"' in lock):
            return line
    return None


async def _python_requirements(tree: _Tree) -> list[str]:
    """Arguments for `pip install`."""
    project = await tree.data("pyproject.toml", parse_toml)
    legacy = await tree.text("setup.cfg") + await tree.text("setup.py")
    poetry = _table(project, "tool", "poetry")
    wanted = []
    if poetry.get("package-mode") is not False and (
        _table(project, "project") or poetry or "setup.py" in tree.files or "[metadata]" in legacy
    ):
        extras = [*_table(project, "project", "optional-dependencies")]
        extras += re.findall(r"""(\w+)["']?\s*[:=]""", legacy.partition("extras_require")[2])
        chosen = _for_tests(extras)
        wanted += ["-e", f".[{','.join(chosen)}]" if chosen else "."]
    for group in _for_tests([*_table(project, "dependency-groups")]):
        wanted += ["--group", group]
    for group in _for_tests([*_table(poetry, "group")]):
        wanted += _table(poetry, "group", group, "dependencies")
    wanted += _table(poetry, "dev-dependencies")
    for path in sorted(filter(_REQUIREMENTS.fullmatch, tree.files)):
        wanted += ["-r", path]
    return wanted


def _for_tests(groups: list[str]) -> list[str]:
    return [name for name in _TEST_GROUPS if name in groups] or (["dev"] if "dev" in groups else [])


async def _plain_unittest(tree: _Tree, tests: list[str]) -> bool:
    """Whether unittest alone would find these tests."""
    texts = [await tree.text(path) for path in tests[:_SAMPLED_TESTS]]
    needs_pytest = re.compile(
        r"^(import pytest|from pytest|(async )?def test|class Test\w*:)", re.M
    )
    return (
        any("unittest" in text for text in texts)
        and not any(map(needs_pytest.search, texts))
        and not any(path.endswith("_test.py") for path in tests)
    )


def _discovery(tree: _Tree, tests: list[str]) -> str:
    """Unittest looks only into packages, unless it is told where to start."""
    folder = min(tests, key=lambda path: path.count("/")).split("/")[:-1]
    while folder and "/".join([*folder, "__init__.py"]) in tree.files:
        folder.pop()
    return "-m unittest discover" + (f" -s {shlex.quote('/'.join(folder))}" if folder else "")


async def _node(tree: _Tree) -> Commands:
    package = _table(await tree.data("package.json", json.loads))
    if "pnpm-lock.yaml" in tree.files:
        manager, setup = "pnpm", "pnpm install --frozen-lockfile"
    elif "yarn.lock" in tree.files:
        frozen = "--immutable" if ".yarnrc.yml" in tree.files else "--frozen-lockfile"
        manager, setup = "yarn", f"yarn install {frozen}"
    elif not tree.files.isdisjoint(["package-lock.json", "npm-shrinkwrap.json"]):
        manager, setup = "npm", "npm ci"
    else:
        needed = any(map(package.get, ["dependencies", "devDependencies", "workspaces"]))
        manager, setup = "npm", "npm install --no-package-lock" if package else ""
        if package and not needed:  # Until a task brings the first.
            setup = f"if grep -qi dependencies package.json; then {setup}; fi"
    script = str(_table(package, "scripts").get("test", ""))
    if not script.strip() or "no test specified" in script:
        plain = any(re.search(r"\.test\.[cm]?js$", path) for path in tree.files)
        return Commands(setup or None, "node --test" if plain else None)
    return Commands(setup or None, f"{manager} test")


def _compiled(tree: _Tree) -> Commands:
    if "go.mod" in tree.files:
        return Commands("go mod download", "go test ./...")
    if "Cargo.toml" in tree.files:
        # Otherwise a lock file that lacks a new dependency would be mended unseen, and delivered.
        locked = " --locked" if "Cargo.lock" in tree.files else ""
        return Commands(f"cargo fetch{locked}", "cargo test --workspace")
    return Commands()


async def _make(tree: _Tree) -> str | None:
    for path in ("GNUmakefile", "makefile", "Makefile"):
        if re.search(r"^([\w-]+ )*test( [\w-]+)* *:(?!=)", await tree.text(path), re.M):
            return "make test"
    return None
