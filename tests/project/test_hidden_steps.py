"""What an old failure keeps a test command from running or showing."""

import asyncio
import json

import pytest

from graphlemon.project.testing.hidden_steps import hidden_by_failure


def package(path="package.json", **scripts):
    return {path: json.dumps({"scripts": scripts})}


def make(text):
    return {"Makefile": text}


def script(text):
    return {"run_tests.sh": f"#!/bin/sh\n{text}\n"}


def tox(text):
    return {"tox.ini": text}


def nox(*lines):
    body = "".join(f"    session.{line}\n" for line in lines)
    return {"noxfile.py": f"import nox\n@nox.session\ndef tests(session):\n{body}"}


def hidden(command, files, **facts):
    async def read(path):
        return files[path].encode() if path in files else None

    return asyncio.run(hidden_by_failure(command, read, **facts))


WORKSPACES = {
    "package.json": '{"workspaces": ["packages/*"]}',
    "package-lock.json": '{"packages": {"": {}, "node_modules/a": {}, "packages/a": {}, "packages/b": {}}}',  # noqa: E501
    **package("packages/a/package.json", test="jest"),
}
PNPM = {
    "pnpm-lock.yaml": "importers:\n\n  .: {}\n\n  a: {}\n\n  b:\n    version: link:../a\n",
    "package.json": '{"packageManager": "pnpm@9.12.3"}',
    **package("a/package.json", test="jest", check="jest"),
    **package("b/package.json", test="vitest run", check="jest"),
}
RAKE = {
    "Rakefile": "Rake::TestTask.new do |t|\nend\nRSpec::Core::RakeTask.new(:spec)\n"
    "task :default => [:test, :rubocop]\ntask all: %i[rubocop spec]\ntask :own do\nend"
}
COMPOSER = package(
    "composer.json", test=["phpcs", "@unit"], unit="@php vendor/bin/phpunit", all=["@unit", "phpcs"]
)
LINT_AND_TESTS = "[tox]\nenvlist = lint, py3{10,11}\n[testenv]\ncommands = pytest {posargs}\n"
LINT_AND_TESTS += "[testenv:lint]\ncommands = ruff check ."
TOML = '[tool.tox]\nenv_list = ["a", "b"]\n[tool.tox.env_run_base]\ncommands = [{}]'.format


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytest -x", {}),
        ("cd x && PYTHONPATH=src uv run python -m pytest 2>&1 | tee log", {}),
        ("ruff check . && python lint.py && pytest", {}),
        ("eslint .; jest", {}),
        ("pytest; node --test", {}),
        ("(cd a && pytest); (cd b && npm ci && npm test)", package("b/package.json", test="jest")),
        ("pytest; a=$?; node --test; exit $((a | $?))", {}),
        ("pytest; a=$?; go test ./... && [ $a -eq 0 ]", {}),
        ("pytest && echo done", {}),
        (
            "(cd a && pytest); a=$?; (cd b && npm test); b=$?; exit $((a || b))",
            package("b/package.json", test="jest"),
        ),
        ("code=0; (cd a && yarn test) || code=1; (cd b && yarn test) || code=1; exit $code", PNPM),
        ("pnpm run --recursive test", PNPM),
        ("pnpm --filter './*' --no-bail check", PNPM),
        ("bundle install && bundle exec rake test", RAKE),
        ("rake all", RAKE),
        ("bin/rails test", {}),
        ("composer test", COMPOSER),
        ('cmake -B out && cmake --build out -j "$(nproc)" && ctest --test-dir out', {}),
        ("set -e; cd build; cmake ..; make; make test", {"CMakeLists.txt": "project(a)"}),
        ("sh -c 'pytest; cargo test'", {}),
        ("npm test", package(pretest="tsc", test="npm run unit --", unit="jest --bail")),
        ("pnpm run check", package(check="pnpm lint && vitest run", lint="eslint .")),
        ("yarn test", package(test="run-s lint unit", lint="eslint .", unit="mocha")),
        ("yarn jest", package()),
        ("npm --prefix web test", package("web/package.json", test="node --test")),
        ("npm test --workspaces", WORKSPACES | package("packages/b/package.json", test="mocha")),
        ("make test", make("PY ?= python3\ntest: lint\n\t@$(PY) -m pytest\nlint:\n\truff check")),
        ("make", make("\ufeffall:\r\n\t-pytest\r\n\tnode --test\r\n")),
        ("make test", make("test: .venv\n\t.venv/bin/pytest -x\n.venv:\n\tpython3 -m venv .venv")),
        ("make -k a b", make("a:\n\tpytest\nb:\n\tgo test ./...")),
        ("./run_tests.sh", script('set -eu\ncd "$(dirname "$0")"\nmypy\nexec pytest "$@"')),
        ("sh run_tests.sh", script("set -e\npytest || rc=1\njest || rc=1\nexit $rc")),
        ("tox -e py310,py311", tox(LINT_AND_TESTS)),
        ("tox -q", tox("[testenv]\ncommands =\n  lint: flake8\n  {envpython} -m unittest")),
        ("tox", {"pyproject.toml": TOML('["mypy"], ["pytest", {replace = "posargs"}]')}),
        ("nox -s tests", nox('install("pytest")', 'run("pytest", *session.posargs)')),
    ],
)
def test_nothing_is_hidden_if_every_runner_runs_and_nothing_else_is_lost(command, files):
    assert hidden(command, files) is None


@pytest.mark.parametrize(
    ("command", "files", "phrase"),
    [
        ("pytest && node --test", {}, "`node --test`"),
        ("pytest &&\n  { cd web; jest; }", {}, "`jest`"),
        ("git ls-files | grep py | tee list\npytest 2>&1 && jest", {}, "`jest`"),
        ("pytest || exit 1; jest", {}, "`jest`"),
        ("if pytest; then jest; fi", {}, "`then jest`"),
        ("jest; eslint .", {}, "`eslint .`"),
        ("eslint . || rc=1; jest || rc=1; exit $rc", {}, "`eslint .`"),
        ("bash -ec 'pytest; jest'", {}, "`jest`"),
        ("pytest --stepwise", {}, "the rest of `pytest --stepwise`"),
        ("unheard test && pytest", {}, "the rest of `unheard test`"),
        ("python run_all.py", {}, "the rest of `python run_all.py`"),
        ("npm test", package(test="jest && eslint ."), "`eslint .`"),
        ("yarn test && pytest", package(test="ava"), "the rest of `ava`"),
        ("python setup.py test && jest", {}, "the rest of `python setup.py test`"),
        ("npm t", package(test="jest", posttest="tsc"), "`tsc`"),
        ("npm run build && jest", package(build="tsc && mocha"), "`jest`"),
        ("npm test", package(test="run-s t:*", **{"t:a": "jest", "t:b": "mocha"}), "`mocha`"),
        ("npm test", package(test="run-p a b", a="eslint .", b="jest"), "`eslint .`"),
        ("npm test", package(test="npm test"), "the rest of `npm test`"),
        ("npm test", {"package.json": "{"}, "the rest of `npm test`"),
        ("npm test -ws", WORKSPACES | package("packages/b/package.json", test="tsc"), "`tsc`"),
        ("npm test -ws", {"package.json": "[]"}, "the rest of `npm test -ws`"),
        ("pnpm -r test", package(test="jest"), "the rest of `pnpm -r test`"),
        ("pnpm -r check", PNPM, "the rest of `pnpm -r check`"),
        ("pnpm -r test", PNPM | {"package.json": "{}"}, "the rest of `pnpm -r test`"),
        ("bundle exec rake", RAKE, "`rake rubocop`"),
        ("rake test spec", RAKE, "`rake spec`"),
        ("rake own", RAKE, "the rest of `rake own`"),
        ("composer run-script all", COMPOSER, "`phpcs`"),
        ("make test", make("test:\n\tpytest\n\tmypy"), "`mypy`"),
        ("make test", make("test: a b\na:\n\tpytest\nb:\n\tjest"), "`jest`"),
        ("make -k b a", make("a:\n\tpytest\nb:\n\tmypy"), "`mypy`"),
        ("make test", make("include rules.mk"), "the rest of `make test`"),
        (
            "make test",
            make("export PYTHONPATH = src\ntest:\n\t.venv/bin/pytest -x"),
            "the rest of `.venv/bin/pytest -x`",
        ),
        (
            "make test; jest",
            make("test:\n\tPYTHONPATH=src .venv/bin/python -m unittest"),
            "the rest of `PYTHONPATH=src .venv/bin/python -m unittest`",
        ),
        ("./run_tests.sh", script("set -e\npytest\nnode --test"), "`node --test`"),
        (
            "sh run_tests.sh",
            script("for t in a b; do pytest $t; done"),
            "the rest of `run_tests.sh`",
        ),
        ("./run_tests.sh && jest", script("echo 'not ok 1'"), "the rest of `echo 'not ok 1'`"),
        ("tox", tox(LINT_AND_TESTS), "`ruff check .`"),
        ("tox", tox("[testenv]\ncommands =\n  pytest a\n  pytest b"), "`pytest b`"),
        ("tox --fail-fast -e py310,py311", tox(LINT_AND_TESTS), "`pytest`"),
        ("tox -c other.ini", tox(LINT_AND_TESTS), "the rest of `tox -c other.ini`"),
        ("tox", {"pyproject.toml": TOML('["pytest"], ["mypy"]')}, "`mypy`"),
        ("nox", nox('run("pytest")', 'run("mypy")'), "`mypy`"),
    ],
)
def test_what_a_failure_may_hide_is_named(command, files, phrase):
    assert hidden(command, files) == phrase


@pytest.mark.parametrize(
    ("command", "phrase"),
    [
        ("pytest a && pytest b; node --test", "`pytest b`"),
        ("(jest && mocha) | tee log", "`mocha`"),
        ("pytest --stepwise || true", "the rest of `pytest --stepwise`"),
        ("pytest; ruff check .", None),
        ("pytest; python runtests.py", None),
        ("pytest 2>&1 | tail -20", None),
        ("python run_all.py", None),
    ],
)
def test_a_command_that_exits_with_0_hides_only_what_did_not_run(command, phrase):
    assert hidden(command, {}, green=True) == phrase
