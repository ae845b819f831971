"""Python: a virtual environment for the project, and the hook that each Python loads."""

import re
import shlex
import shutil
from collections.abc import Container
from dataclasses import replace

from graphlemon.bounded_reads import parse_toml
from graphlemon.project.hooks import Hook
from graphlemon.project.stacks import Commands, Evidence, Stack, Tree, table

_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg")
_PYTHON_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
_REQUIREMENTS = re.compile(
    r"(tests?/)?requirements([-_/](base|dev|test|tests|testing))?\.txt"
    r"|(dev|test)[-_]requirements\.txt"
)
_NEEDS_PYTEST = re.compile(r"^(import pytest|from pytest|(async )?def test|class Test\w*:)", re.M)
_TEST_GROUPS = ("test", "tests", "testing")
_SAMPLED_TESTS = 20
_VENV, _PIP = "python3 -m venv .venv", ".venv/bin/python -m pip install -q"
_CHECKERS = re.compile(r"(?<![\w-])(ruff|black|isort|flake8|mypy|pyright|pylint|codespell)(?= |$)")
_LISTS_TOOLS = re.compile(r"pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*(/[^/]+)?\.txt")
_BARE_PYTHON = re.compile(r"(?<![\w/.-])(?<!-m )(?:python[\d.]*|pytest)(?![\w/.-])")


async def _detect(tree: Tree) -> Commands:
    tests = sorted(filter(_PYTHON_TEST.fullmatch, tree.files))
    commands = await _commands(tree, tests)
    if not tests:
        return replace(commands, evidence=Evidence.NO_TESTS_YET)
    if tree.files.isdisjoint([*_PYTHON_PROJECT, "requirements.txt"]):
        return replace(commands, evidence=Evidence.TEST_FILES_ONLY)
    return commands


def _needs_setup(test: str) -> bool:
    """A Python that the user has, or that a launcher provides, is left as it is."""
    if re.search(r"(?<![\w/])(\./)?\.venv/", test):
        return True
    launched = re.search(r"\b(uv|poetry|pdm|hatch|pipenv|pixi) run\b", test)
    return not (launched or all(map(shutil.which, _BARE_PYTHON.findall(test))))


async def _commands(tree: Tree, tests: list[str]) -> Commands:
    project = await tree.data("pyproject.toml", parse_toml)
    wanted = await _requirements(tree, project)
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
    test = f".venv/bin/python {arguments}"
    if django and await _has_static_manifest(tree):
        test = f".venv/bin/python manage.py collectstatic --noinput -v 0 && {test}"
    if locked := await _from_lock(tree, project, uses_pytest):
        return Commands(locked, test)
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
    steps.append(_pip_install(tree, project, wanted))
    steps += [f"if [ -f requirements.txt ]; then {first}; fi"] * unlisted
    return Commands(" && ".join(steps), test)


async def _has_static_manifest(tree: Tree) -> bool:
    """With one, no page of a Django site renders until its static files are collected."""
    settings = [path for path in tree.files if path.endswith("/settings.py")]
    return any(["ManifestStaticFilesStorage" in await tree.text(path) for path in settings[:5]])


async def setup_for_checks(tree: Tree, commands: str) -> str | None:
    """Installs the Python checkers that `commands` call, at the versions that the project lists."""
    if not (tools := sorted(set(_CHECKERS.findall(commands)))) or "uv run" in commands:
        return None
    lists = [x for x in sorted(tree.files) if _LISTS_TOOLS.fullmatch(x)]
    text = "\n".join([await tree.text(path) for path in lists])
    locked = await tree.text("uv.lock") + await tree.text("poetry.lock")
    wanted = []
    for tool in tools:
        pin = re.search(rf'(?m)^name = "{tool}"\r?\nversion = "([\w.]+)"', locked)
        bound = re.search(rf"""(?m)(?:^|["'\s]){tool}(?:\[\w+\])? ?([<>=~]=[\d.,<>=* ]+)""", text)
        wanted.append(tool + (f"=={pin[1]}" if pin else bound[1].strip(", ") if bound else ""))
    wanted += sorted(set(re.findall(r"""(?m)(?:^|["'])(types-[\w-]+)""", text))) * ("mypy" in tools)
    return f"{_VENV} && {_PIP} {shlex.join(wanted)}"


def _pip_install(tree: Tree, project: dict[str, object], wanted: list[str]) -> str:
    """An application with no `build-system` may not build, and only needs what it lists."""
    line = f"{_PIP} {shlex.join(wanted)}"
    says_how = table(project, "build-system") or "setup.py" in tree.files
    if says_how or wanted[0] != "-e" or not table(project, "project"):
        return line
    extras = _for_tests(table(project, "project", "optional-dependencies"))
    lists = ["*p.get('dependencies', [])", *(f"*p['optional-dependencies']['{x}']" for x in extras)]
    read = "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']"
    show = f"{read}; print({', '.join(lists)}, sep=chr(10))"
    rest = shlex.join(["-r", ".venv/listed.txt", *wanted[2:]])
    listed = f'.venv/bin/python -c "{show}" >.venv/listed.txt && {_PIP} {rest}'
    return f"{{ {line} || {{ {listed}; }}; }}"


async def _from_lock(tree: Tree, project: dict[str, object], uses_pytest: bool) -> str | None:
    """The project's own tool installs the versions that it locked, which pip would not."""
    extras = _for_tests(table(project, "project", "optional-dependencies"))
    groups = _for_tests(table(project, "dependency-groups"))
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
        if lock and (not uses_pytest or 'name = "pytest"' in lock):
            return line
    return None


async def _requirements(tree: Tree, project: dict[str, object]) -> list[str]:
    """The arguments for `pip install`."""
    legacy = await tree.text("setup.cfg") + await tree.text("setup.py")
    poetry = table(project, "tool", "poetry")
    wanted = []
    if poetry.get("package-mode") is not False and (
        table(project, "project") or poetry or "setup.py" in tree.files or "[metadata]" in legacy
    ):
        extras = [*table(project, "project", "optional-dependencies")]
        extras += re.findall(r"""(\w+)["']?\s*[:=]""", legacy.partition("extras_require")[2])
        chosen = _for_tests(extras)
        wanted += ["-e", f".[{','.join(chosen)}]" if chosen else "."]
    for group in _for_tests(table(project, "dependency-groups")):
        wanted += ["--group", group]
    for group in _for_tests(table(poetry, "group")):
        wanted += table(poetry, "group", group, "dependencies")
    wanted += table(poetry, "dev-dependencies")
    for path in sorted(filter(_REQUIREMENTS.fullmatch, tree.files)):
        wanted += ["-r", path]
    return wanted


def _for_tests(groups: Container[str]) -> list[str]:
    return [name for name in _TEST_GROUPS if name in groups] or (["dev"] if "dev" in groups else [])


async def _plain_unittest(tree: Tree, tests: list[str]) -> bool:
    """Whether unittest alone would find these tests."""
    texts = [await tree.text(path) for path in tests[:_SAMPLED_TESTS]]
    return (
        any("unittest" in text for text in texts)
        and not any(map(_NEEDS_PYTEST.search, texts))
        and not any(path.endswith("_test.py") for path in tests)
    )


def _discovery(tree: Tree, tests: list[str]) -> str:
    """Unittest looks only into packages, unless it is told where to start."""
    folder = min(tests, key=lambda path: path.count("/")).split("/")[:-1]
    while folder and "/".join([*folder, "__init__.py"]) in tree.files:
        folder.pop()
    return "-m unittest discover" + (f" -s {shlex.quote('/'.join(folder))}" if folder else "")


PYTHON = Stack(
    _detect,
    r"\b(?:python[\d.]*|pytest)\b",
    _needs_setup,
    priority=10,
    markers=r"pyproject\.toml|setup\.(?:py|cfg)|requirements\.txt|manage\.py",
)

_ON_PATH = 'export PYTHONPATH="$_hooks/python${PYTHONPATH:+:$PYTHONPATH}"'
PYTHON_HOOK = Hook(
    before=f"has_default PYTHONPATH || {_ON_PATH}",
    files=("python/sitecustomize.py",),
    shims=dict.fromkeys(
        ("python", "python3", "pytest", "coverage", "tox", "nox"), f'{_ON_PATH}; exec "$_name" "$@"'
    ),
    # A script's own PYTHONPATH loses the hook, and a path to the program loses the shim.
    misses=lambda program, command, scripts: "PYTHONPATH" in scripts and "/" in command,
)
