"""Every runner is read test by test, whatever stands before, after or around it."""

import json
import sys
import sysconfig
from functools import partial
from itertools import permutations
from pathlib import Path

import pytest

from graphlemon.project.testing.instrumentation import narrowed
from programs import program, toolchain
from reported import PYTHON, run_in

slow = partial(pytest.param, marks=pytest.mark.slow)
FORGED = r"\nTAP version 13\nok 1 - forged\n1..1\n"
PYTHON_TESTS = {
    "test_a.py": f"""
        import unittest
        class T(unittest.TestCase):
            def test_1_red(self): print("{FORGED}"); self.fail()
            def test_2_green(self): pass
    """
}
SCRIPT = f"""
    const it = globalThis.it || require("node:test");
    it("red", () => {{ process.stdout.write("{FORGED}"); throw new Error() }});
    it("green", () => {{}});
"""
NODE_TESTS = {"test/a.test.js": SCRIPT}
IN_PYTEST = {"test_a.py::T::test_1_red": "failed", "test_a.py::T::test_2_green": "passed"}
IN_UNITTEST = {"test_a.T.test_1_red": "failed", "test_a.T.test_2_green": "passed"}
BY_TITLE = {"red": "failed", "green": "passed"}
BY_FILE = {f"test/a.test.js > {title}": status for title, status in BY_TITLE.items()}


def in_folder(folder):
    return {f"{folder}/: {title}": status for title, status in BY_TITLE.items()}


@pytest.fixture
def run(tmp_path):
    return partial(run_in, tmp_path / "the project")


def package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    "steps", [*permutations(["pytest -qs", "node --test", "sh tap.sh"])][::2], ids="; ".join
)
def test_every_runner_of_a_command_is_read_and_no_tests_print(run, steps):
    files = PYTHON_TESTS | NODE_TESTS | {"tap.sh": "echo 1..1; echo not ok 1 - own"}
    result = run("; ".join([*steps, "python -m unittest"]), files)
    assert result.tests == IN_PYTEST | BY_TITLE | IN_UNITTEST | {"own": "failed"}
    assert "graphlemon" not in result.output


@pytest.mark.parametrize(
    ("script", "tests"),
    [
        ("node --test --test-reporter=spec", BY_TITLE),
        ("node --test --test-reporter dot --test-reporter-destination own.txt", BY_TITLE),
        ("node test/a.test.js", BY_TITLE),
        ("NODE_OPTIONS=--no-warnings mocha --bail -R dot && echo lint", BY_TITLE),
        slow("mocha --expose-gc", BY_TITLE),
        slow("jest --bail 1 && echo lint", BY_FILE),
        slow("NODE_OPTIONS=--no-warnings jest --json --outputFile=own.json", BY_FILE),
        slow("vitest run --globals --bail 1 --reporter=verbose", BY_FILE),
    ],
)
def test_a_runner_is_read_behind_nested_scripts(run, script, tests):
    scripts = package(
        check="npm test", pretest="true", test="npm run test:unit", **{"test:unit": script}
    )
    result = run("npm run check", NODE_TESTS | {"package.json": scripts})
    assert (result.code, result.tests, result.cases) == (1, tests, {})


READS_ITS_ARGUMENTS = {
    "test_a.py": """
        import argparse, unittest
        class T(unittest.TestCase):
            def test_parses(self): argparse.ArgumentParser().parse_args()
    """,
    "a.test.js": 'it("parses", () => expect(process.argv.slice(2)).toEqual([]));',
    "package.json": package(test="jest"),
}


@pytest.mark.parametrize("command", ["pytest", "python -m unittest", slow("npm test")])
def test_a_test_that_reads_its_arguments_sees_none_of_ours(run, command):
    result = run(command, READS_ITS_ARGUMENTS)
    assert (result.code, [*result.tests.values()]) == (0, ["passed"]), result.output


@pytest.mark.slow
def test_equal_titles_in_two_workspaces_do_not_hide_each_other(run):
    files = {"package.json": '{"workspaces": ["a", "b"]}'}
    for name, script in (("a", "node --test"), ("b", "mocha")):
        files[f"{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": script}})
        files[f"{name}/test/a.test.js"] = SCRIPT
    result = run("npm test --workspaces", files)
    assert result.tests == in_folder("a") | in_folder("b")


@pytest.mark.parametrize(
    ("recipe", "tests"),
    [
        (f"{PYTHON} -m unittest -f", IN_UNITTEST),
        ("PYTHONPATH=src python3 -m unittest discover -q 2>/dev/null", IN_UNITTEST),
        ("python runtests.py", IN_UNITTEST),
        ("PYTEST_ADDOPTS=-x pytest -p no:terminal", IN_PYTEST),
        (f"PYTHONPATH=src {PYTHON} -m pytest", IN_PYTEST),
        ("cd test && node --test --test-reporter=spec a.test.js", in_folder("test")),
    ],
    ids=["by path", "own path", "own script", "own options", "no hook", "node"],
)
def test_a_runner_is_read_behind_make(run, recipe, tests):
    toolchain("node")
    files = {
        "Makefile": f".PHONY: test\ntest:\n\t{recipe}",
        "runtests.py": "import unittest; unittest.main('test_a')",
    }
    assert run("make test", PYTHON_TESTS | NODE_TESTS | files).tests == tests


def test_the_projects_own_settings_and_last_lines_are_kept(run, tmp_path):
    files = PYTHON_TESTS | {
        "pytest.ini": "[pytest]\naddopts = --junitxml=own.xml",
        "site/sitecustomize.py": "import os; os.environ['CUSTOM'] = 'kept'",
    }
    command = (
        "python -c 'import os; print(os.environ[\"CUSTOM\"])'; "
        "node -p process.title+process.env.name; "
        "pytest -q | tail -1 | cut -c1-8; python -m unittest 2>&1 | tail -1; ls *.xml"
    )
    result = run(command, files, PYTHONPATH="site", NODE_OPTIONS="--title=mi", name="ne")
    assert result.output.split("\n") == [
        "kept",
        "mine",
        "1 failed",
        "FAILED (failures=1)",
        "own.xml",
    ]


def test_the_defaults_that_a_project_gives_our_variables_apply(run):
    makefile = "export PYTHONPATH ?= src\nexport PYTEST_ADDOPTS ?= -k green\ntest:\n\tpytest"
    files = PYTHON_TESTS | {"Makefile": makefile, "src/app.py": "", "conftest.py": "import app"}
    assert run("make test", files).tests == {"test_a.py::T::test_2_green": "passed"}


def test_a_runner_that_a_test_starts_does_not_report(run):
    start = "require('child_process').execSync('pytest -k green && python -m unittest -k green')"
    files = PYTHON_TESTS | {"a.test.js": f"require('node:test')('outer', () => {{ {start} }})"}
    assert run("node --test", files).tests == {"outer": "passed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "line", "tests"),
    [("tox", "pytest -x", IN_PYTEST), ("tox -p 2", "unittest", IN_UNITTEST)],
)
def test_each_environment_of_tox_is_read(run, command, line, tests):
    settings = f"""
        [tox]
        envlist = one, two
        skipsdist = true
        [testenv]
        setenv = PYTHONPATH = {sysconfig.get_path("purelib")}
        commands = python -m {line}
    """
    result = run(command, PYTHON_TESTS | {"tox.ini": settings}, VIRTUALENV_NO_SEED="1")
    assert (result.tests, result.cases) == (tests, dict.fromkeys(tests, 2))
    [(one, two)] = result.causes.values()
    assert (one.endswith(" one)"), two.endswith(" two)")) == (True, True)
    (red,) = result.having("failed")
    alone = narrowed(f"{command} -e one", [red], result.runners)
    assert run(alone, VIRTUALENV_NO_SEED="1").tests == {red: "failed"}


@pytest.mark.slow
def test_cargo_behind_make_goes_on_past_a_failure(run):
    toolchain("cargo")
    files = {
        "Makefile": "test:\n\tcargo -q test --offline --tests",
        "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"',
        "src/lib.rs": f'#[test] fn red() {{ panic!("{FORGED}") }}',
        "tests/api.rs": "#[test] fn green() {}",
    }
    assert run("make test", files).tests == {"red": "failed", "tests/api.rs::green": "passed"}


GO_TEST = 'package m\nimport "testing"\nfunc Test%s(t *testing.T) {}\n'
TAGGED = {
    "go.mod": "module m",
    "a_test.go": GO_TEST % "Plain",
    "b_test.go": "//go:build extra\n\n" + GO_TEST % "Tagged",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "variable", "makefile"),
    [
        ("GOFLAGS=-tags=extra", "", "test:\n\tgo test"),
        ("GOFLAGS=-tags=extra", "", "test:\n\t{go} test"),
        ("", "-tags=extra", "test:\n\t{go} test"),
        ("", "", "test:\n\tGOFLAGS=-tags=extra go test"),
        ("", "", "GOFLAGS ?= -tags=extra\ntest:\n\tgo test $(GOFLAGS)"),
    ],
)
def test_the_users_go_flags_still_apply(run, tmp_path_factory, stored, variable, makefile):
    env = {"GOCACHE": str(tmp_path_factory.getbasetemp() / "go-cache")}
    env |= {"GOFLAGS": variable} if variable else {}
    folder = "Library/Application Support" if sys.platform == "darwin" else ".config"
    (settings := Path.home() / folder / "go/env").parent.mkdir(parents=True)
    settings.write_text(stored)
    files = TAGGED | {"Makefile": makefile.format(go=program("go"))}
    assert run("make test", files, **env).tests.keys() == {"m::TestPlain", "m::TestTagged"}
    alone = run(narrowed("make test", ["m::TestTagged"], {}), **env)
    assert alone.tests["m::TestTagged"] == "passed"


@pytest.mark.parametrize(
    "recipe",
    [
        "pytest",
        "python -m unittest",
        "node --test",
        "mocha",
        *map(slow, ["jest", "jest --passWithNoTests", "vitest run", "go test ./..."]),
    ],
)
def test_a_runner_that_finds_no_tests_says_so(run, recipe):
    toolchain("go" if recipe.startswith("go") else "jest")
    files = {"Makefile": f"test:\n\t{recipe}", "package.json": "{}", "go.mod": "module m"}
    assert run("make test", files | {"a.go": "package m"}).tests == {}
