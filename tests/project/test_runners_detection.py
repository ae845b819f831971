import json
import subprocess
import sys

import pytest

from graphlemon.project.stacks import Commands
from harness import write_files
from reported import detected as commands
from reported import learnt

PLAIN = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
FIRST_PIP = (
    "if [ -f requirements.txt ]; then python3 -m venv .venv && "
    ".venv/bin/python -m pip install -q -r requirements.txt; fi"
)
NPM = "npm install --no-package-lock"
FIRST_NPM = f"if grep -qi dependencies package.json; then {NPM}; fi"
BUILT = "build-system.requires = []\n"
PYTEST = {"tests/test_a.py": "def test_a(): pass"}
BUNDLE = "{ bundle install --local --no-cache >/dev/null 2>&1 || bundle install; }"
COMPOSER = "composer install --no-interaction --no-progress"
MEMBERS = {f"p/{name}/package.json": '{"scripts": {"test": "jest"}}' for name in ("a", "b c", "x")}


def package(script, **more):
    return {"package.json": json.dumps({"scripts": {"test": script}, **more})}


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        ({"README.md": ""}, None, None),
        ({"test_a.py": PLAIN}, FIRST_PIP, "python3 -m unittest discover"),
        ({"tests/test_a.py": PLAIN}, FIRST_PIP, "python3 -m unittest discover -s tests"),
        (
            {"tests/test_a.py": PLAIN, "tests/__init__.py": ""},
            FIRST_PIP,
            "python3 -m unittest discover",
        ),
        (package("node --test") | {"tool/test_a.py": PLAIN}, FIRST_NPM, "npm test"),
        (package("jest") | {"package-lock.json": ""}, "npm ci", "npm test"),
        (package("tap") | {"yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
        (
            package("tsc && vitest run") | {"pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm test",
        ),
        (package('echo "Error: no test specified" && exit 1'), FIRST_NPM, None),
        ({"package.json": "[broken"}, None, None),
        ({"go.mod": "", "Makefile": "test:"}, "go mod download", "go test ./..."),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace"),
        ({"Cargo.toml": "", "Cargo.lock": ""}, "cargo fetch --locked", "cargo test --workspace"),
        (package("", dependencies={"a": "1"}) | {"Makefile": "test:"}, NPM, "make test"),
        ({"Makefile": "all:\r\ntest: all\r\n"}, None, "make test"),
        ({"Makefile": "test := 1\nunit-test:"}, None, None),
        (package("jest", packageManager="yarn@4.1.0"), "yarn install", "yarn test"),
        (
            package("jest", packageManager="npm@10.0.0")
            | {"yarn.lock": "", "package-lock.json": ""},
            "npm ci",
            "npm test",
        ),
        (package("", workspaces=["p/*"]) | MEMBERS, NPM, "npm test --workspaces --if-present"),
        (package("", workspaces=["q/*"]) | MEMBERS, NPM, None),
        (
            {"pnpm-workspace.yaml": "packages: ['./p/**']", "pnpm-lock.yaml": ""} | MEMBERS,
            "pnpm install --frozen-lockfile",
            "pnpm -r test",
        ),
        (
            package("", workspaces={"packages": ["p/*", "!**/x"]}) | MEMBERS | {"yarn.lock": ""},
            "yarn install --frozen-lockfile",
            "code=0; (cd p/a && yarn test) || code=1; (cd 'p/b c' && yarn test) || code=1; "
            "exit $code",
        ),
        (
            {"pnpm-workspace.yaml": "packages:\r\n- q/*\r\n- p/a # One.\r\nb: 1"} | MEMBERS,
            "pnpm install --no-frozen-lockfile",
            "pnpm -r test",
        ),
        ({"CMakeLists.txt": "add_test(NAME a COMMAND a)"}, None, None),
        ({"CMakeLists.txt": "project(a)", "Makefile": "test:"}, None, "make test"),
        ({"Gemfile": "gem 'jekyll'", "Makefile": "test:"}, None, "make test"),
        ({"Gemfile": "gemspec", "spec/a_spec.rb": ""}, BUNDLE, "bundle exec rspec"),
        (
            {"Gemfile": "gem 'rake'", "Rakefile": "Rake::TestTask.new(:test)", "t/a.rb": ""},
            BUNDLE,
            "bundle exec rake test",
        ),
        (
            package("") | {"Gemfile": "#", "bin/rails": "", "config/application.rb": ""},
            BUNDLE,
            "bundle exec ruby bin/rails test",
        ),
        ({"composer.json": '{"require-dev": {"pestphp/pest": "*"}}'}, COMPOSER, "vendor/bin/pest"),
        (
            {"composer.json": '{"require-dev": {"phpunit/phpunit": "*"}}', "phpunit.xml": ""},
            COMPOSER,
            "vendor/bin/phpunit",
        ),
        ({"composer.json": "[broken"}, None, None),
    ],
)
def test_commands_follow_the_usual_files(files, setup, test):
    assert commands(files) == Commands(setup, test)


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({}, "-r requirements.txt; fi"),
        ({"setup.py": "", "constraints.txt": ""}, "-e . -c constraints.txt pytest"),
        (
            {
                "pyproject.toml": "\ufeff"
                + BUILT
                + "[project.optional-dependencies]\ntest=[]\ndev=[]\ndocs=[]"
            },
            "-e '.[test]' pytest",
        ),
        (
            {"pyproject.toml": BUILT + "[project]\nname='a'\n[dependency-groups]\ndev=[]"},
            "-e . --group dev pytest",
        ),
        ({"setup.py": "setup(extras_require={'tests': []})"}, "-e '.[tests]' pytest"),
        (
            {"requirements.txt": "", "requirements-dev.txt": "", "docs/requirements.txt": ""},
            "-r requirements-dev.txt -r requirements.txt pytest",
        ),
    ],
)
def test_a_pytest_project_gets_a_venv_with_its_test_dependencies(files, installs):
    found = commands(files | PYTEST)
    assert found.setup.startswith("python3 -m venv .venv && ")
    assert found.setup.endswith(f"pip install -q {installs}")
    assert found.test == ".venv/bin/python -m pytest"


def test_an_application_that_pip_cannot_build_gets_what_it_lists(tmp_path):
    project = "[project]\ndependencies=['a>=1']\noptional-dependencies={test=['b'], docs=['c']}"
    # Stands in for the environment's Python, to see what its pip is asked for.
    python = f"""#!/bin/sh
case "$*" in
  *" -e "*) exit 1 ;;
  "-m pip install -q -r "*) cat "$6"; echo "$7" ;;
  *) exec {sys.executable} "$@" ;;
esac"""
    write_files(tmp_path, {"pyproject.toml": project, ".venv/bin/python": python})
    (tmp_path / ".venv/bin/python").chmod(0o755)
    _, _, install = commands(PYTEST | {"pyproject.toml": project}).setup.partition(" && ")
    asked = subprocess.check_output(install, shell=True, cwd=tmp_path, text=True)
    assert asked.split() == ["a>=1", "b", "pytest"]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Leaves on PATH only the programs named."""
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda *names: [(tmp_path / name).touch(mode=0o755) for name in names]


@pytest.mark.parametrize(("tool", "line"), [("uv", "uv sync"), ("poetry", "poetry install")])
def test_a_lock_file_is_installed_by_its_own_tool_where_that_can_run_the_tests(
    installed, tool, line
):
    files = PYTEST | {"pyproject.toml": "[project]\nname='a'", f"{tool}.lock": 'name = "pytest"'}
    assert f"pip install -q {tool}" in learnt(files).setup
    installed(tool)
    assert (line in learnt(files).setup, "pip install" in learnt(files).setup) == (True, False)
    assert "pip install" in commands(files | {f"{tool}.lock": 'name = "six"'}).setup


@pytest.mark.parametrize(
    ("test", "tools"),
    [
        ("python3 -m pytest tests/unit", []),
        ("/opt/env/bin/pytest -c pytest.ini", []),
        ("uv run pytest", []),
        ("pytest -q", ["pip"]),
        ("DEBUG=1 .venv/bin/pytest", ["pip"]),
        ("npx jest src", ["npm"]),
        ("make check", ["npm"]),
        ("pytest && npm test", ["pip", "npm"]),
    ],
)
def test_a_test_command_of_my_own_gets_the_set_up_that_it_needs(installed, test, tools):
    installed("python3")
    found = commands(PYTEST | package("jest", dependencies={"a": "1"}), test)
    assert [tool for tool in ("pip", "npm") if f"{tool} install" in (found.setup or "")] == tools
    assert found.test == test
