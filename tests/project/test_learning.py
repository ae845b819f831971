"""The steps that rules learn from a repository's files. No command of theirs is run here."""

import json
import subprocess

import pytest

from graphlemon.project.learning.agent_steps import with_agents
from graphlemon.project.steps import AGENT, Project, Step
from harness import git, write_files
from reported import learnt

PYTHON = {
    "pyproject.toml": "[build-system]\n[project]\nname='a'",
    "tests/test_a.py": "def test_a(): 0",
}
VENV, ACTIVE = "python3 -m venv .venv", ". .venv/bin/activate && "
TOX = """\
[tox]
envlist = py{310-313}-django{4,5}, lint, style
[testenv]
commands = pytest --doctest-modules
[testenv:lint]
commands = black --check .
[testenv:style]
commands = pre-commit run -a
"""
HOOKS = """\
repos:
  - repo: https://github.com/astral-sh/ruff-pre-commit
    rev: v0.12.0
    hooks: [{id: ruff}]
"""


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """Python 3.11 and 3.12, Node 20, and the usual package managers."""
    versions = {
        "python3": "3.11.4",
        "python3.12": "3.12.1",
        "node": "v20.1.0",
        "yarn": "1.22.0",
        "pnpm": "8.1.0",
    }
    for name in (*versions, "uv", "tox", "nox", "just", "cmake"):
        write_files(tmp_path, {f"bin/{name}": f"#!/bin/sh\necho {versions.get(name)}\n"})
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


def workflow(**jobs):
    """Each job is a list of steps, of which a text is a script."""
    made = {
        name: {
            "runs-on": "ubuntu-latest",
            "steps": [{"run": x} if isinstance(x, str) else x for x in steps],
        }
        for name, steps in jobs.items()
    }
    return {".github/workflows/ci.yml": json.dumps({"on": ["pull_request"], "jobs": made})}


def package(folder=".", **scripts):
    path = f"{folder}/package.json".removeprefix("./")
    return {path: json.dumps({"scripts": scripts, "devDependencies": {"a": "1"}})}


def python(version):
    return {"uses": "actions/setup-python@v5", "with": {"python-version": version}}


@pytest.mark.parametrize(
    ("files", "setup", "tests", "checks"),
    [
        pytest.param(
            PYTHON | workflow(a=["pip install '.[test]'\nruff check src\npytest -W error"]),
            [VENV, f"{ACTIVE}pip install -e '.[test]'"],
            ["pytest -W error"],
            ["ruff check src"],
            id="the project is installed in place",
        ),
        pytest.param(
            PYTHON | workflow(a=["python -m build", "pip install dist/*.whl", "pytest"]),
            [VENV, f"{ACTIVE}pip install -e ."],
            ["pytest"],
            ["python -m build"],
            id="and not from a wheel",
        ),
        pytest.param(
            PYTHON
            | {"Makefile": "install:\n\tpip install .\ntest:\n\tpytest\n"}
            | workflow(a=["make install", "make test"]),
            [VENV, f"{ACTIVE}make install && pip install -q --no-deps -e ."],
            ["make test"],
            [],
            id="nor copied by a Makefile",
        ),
        pytest.param(
            package(build="tsc", test="jest", lint="prettier -c .")
            | workflow(a=["npm ci", "npm run build", "npm run lint", "npm test"]),
            ["npm ci"],
            ["npm run build && npm test"],
            ["npm run build", "npm run lint"],
            id="what is built belongs to the tests, not to set-up",
        ),
        pytest.param(
            package(test="eslint . && mocha") | workflow(a=["npm ci && npm test"]),
            ["npm ci"],
            ["npm test"],
            ["npx --no-install eslint ."],
            id="a linter inside the test script is a check too",
        ),
        pytest.param(
            package(test="jest")
            | workflow(a=["npm ci", "npm test"], b=["npm ci --ignore-scripts", "npx eslint ."]),
            ["npm ci"],
            ["npm test"],
            ["npx eslint ."],
            id="a check's install does not undo that of the tests",
        ),
        pytest.param(
            {"Cargo.toml": ""}
            | workflow(
                nightly=["cargo test --all-features"],
                a=["cargo test"],
                cov=["cargo test --verbose"],
            ),
            ["cargo fetch"],
            ["cargo test"],
            ["cargo test --all-features"],
            id="another way to run the same tests is a check",
        ),
        pytest.param(
            {"CMakeLists.txt": ""}
            | workflow(a=["X=-DA=1\nmkdir build\ncd build\ncmake .. $X\nmake\nctest"]),
            [],
            ["X=-DA=1 && mkdir -p build && cd build && cmake .. $X && make && ctest"],
            ["X=-DA=1 && mkdir -p build && cd build && cmake .. $X && make"],
            id="a script keeps its variables and its folder",
        ),
        pytest.param(
            PYTHON | {"tox.ini": TOX, ".pre-commit-config.yaml": HOOKS} | workflow(a=["tox"]),
            ["tox -e py311-django5 --notest"],
            ["tox -e py311-django5"],
            ["tox -e lint", "pre-commit-hook ruff"],
            id="tox runs this machine's Python, and its hooks need no clone",
        ),
        pytest.param(
            PYTHON | workflow(a=[python("3.14"), "uv run --python 3.14 pytest"]),
            ["uv run --python 3.12 true"],
            ["uv run --python 3.12 pytest"],
            [],
            id="the nearest Python stands in for one that is missing",
        ),
        pytest.param(
            {f"api/{path}": text for path, text in PYTHON.items()}
            | package("web", test="vitest run", types="tsc")
            | workflow(
                api=["cd api\npip install -e .\npytest\nmypy ."],
                web=[{"run": "npm ci && npm test && npm run types", "working-directory": "web"}],
            ),
            [f"cd api && {VENV}", f"cd api && {ACTIVE}pip install -e .", "cd web && npm ci"],
            [f"cd api && {ACTIVE}pytest", "cd web && npm test"],
            [f"cd api && {ACTIVE}mypy .", "cd web && npm run types"],
            id="each part has its own commands",
        ),
        pytest.param(
            package(test="jest", lint="eslint .", build="tsup", format="prettier -w .", dev="vite"),
            ["npm install --no-package-lock"],
            ["npm test"],
            ["npm run lint", "npm run build"],
            id="with no CI, package scripts",
        ),
        pytest.param(
            {"go.mod": "", "justfile": "lint: vet\n  @golangci-lint run\nvet:\n  go vet ./...\n"},
            ["go mod download"],
            ["go test ./..."],
            ["just lint"],
            id="a justfile",
        ),
        pytest.param(
            {"go.mod": "", "Makefile": "vet:\n\tgo vet ./...\nrelease: vet\n\tgoreleaser\n"},
            ["go mod download"],
            ["go test ./..."],
            ["make vet"],
            id="a Makefile",
        ),
        pytest.param(
            PYTHON
            | {"noxfile.py": "@nox.session\ndef tests(session):\n    session.run('pytest')\n"},
            [],
            ["nox --force-python 3.11 -s tests"],
            [],
            id="nox",
        ),
        pytest.param(
            {
                "go.mod": "",
                "AGENTS.md": "\ufeffOne test: `go test -run X ./a`. Never `git push -f`. All:\r\n"
                "```sh \r\n$ go\xa0test -race ./...  # all\r\ngo vet ./...\r\n```\r\n`check it`",
            },
            ["go mod download"],
            ["go test -race ./..."],
            ["go vet ./..."],
            id="the notes for agents",
        ),
        pytest.param(
            {"server/go.mod": "", "server/a_test.go": "", "examples/a/go.mod": ""}
            | package("ui", test="jest")
            | {"ui/a.test.js": ""},
            ["cd server && go mod download", "cd ui && npm install --no-package-lock"],
            ["cd server && go test ./...", "cd ui && npm test"],
            [],
            id="nested projects, but no examples",
        ),
    ],
)
def test_steps_are_those_that_the_project_names(files, setup, tests, checks):
    project = learnt(files)
    needed = [step.from_root for step in project.having("setup") if step.serves == "tests"]
    assert (needed, project.lines("test"), project.lines("check")) == (setup, tests, checks)


@pytest.mark.parametrize(
    "step",
    [
        "npm publish --access public",
        "pnpm dlx pkg-pr-new publish ./dist",
        "twine upload dist/*",
        "mvn -B verify deploy",
        "if true; then git push origin HEAD; fi",
        "npm run release",
        "npm run ship",
        "make site",
        "./scripts/finish.sh",
        "python scripts/deploy_docs.py",
        "bash <(curl -s https://codecov.io/bash)",
        {"name": "Deploy the docs", "run": "node scripts/docs.js"},
        {"run": "npm run lint", "env": {"KEY": "${{ secrets.KEY }}"}},
    ],
)
def test_no_step_publishes_deploys_or_needs_a_secret(step):
    scripts = {"test": "jest", "release": "node x.js", "ship": "npm run up", "up": "vercel --prod"}
    files = package(**scripts) | {"Makefile": "site: up\nup:\n\taws s3 sync . s3://a\n"}
    files |= {"scripts/finish.sh": "cargo publish\n", "scripts/docs.js": ""}
    for steps in (["npm ci", "npm test", step], ["npm ci", step, "npm test"]):
        assert {one.line for one in learnt(files | workflow(a=steps)).steps} == {
            "npm ci",
            "npm test",
        }


@pytest.mark.parametrize(
    ("first", "line"), [("", "bash ./ci/a.sh x"), ("#!/bin/sh\n", "./ci/a.sh x")]
)
def test_a_script_with_no_first_line_is_run_by_bash_as_in_ci(first, line):
    files = {"ci/a.sh": f"{first}go test ./{{a,b}}\n"} | workflow(a=["./ci/a.sh x"])
    assert learnt(files).lines("test") == [line]


@pytest.mark.parametrize(
    ("folders", "parts"),
    [({"web"}, ["web"]), ({"web/a", "api"}, ["api", "web"]), ({""}, "all"), ({"other"}, "all")],
)
def test_a_failure_is_tried_again_in_its_own_part_alone(folders, parts):
    def project(names):
        return Project(steps=tuple(Step(role="test", line="t", folder=x, source="") for x in names))

    every = ["api", "cli", "web"]
    assert project(every).test_in(folders) == project(every if parts == "all" else parts).test


def test_a_script_that_also_uploads_gives_its_other_commands():
    files = package(test="jest --coverage", posttest="codecov") | workflow(a=["npm test"])
    assert learnt(files).lines("test") == ["npx --no-install jest --coverage"]


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        (
            ["docker compose run web make e2e"],
            "`docker compose run web make e2e`: it needs containers",
        ),
        (["npx playwright test"], "`npx playwright test`: it needs a browser"),
        (["sudo apt-get update", "sudo apt-get install x"], "`sudo apt-get install x`: it changes"),
        (["coverage report --fail-under=90"], "`coverage report --fail-under=90`: the acceptance"),
        (["pre-commit run -c other.yaml"], "`pre-commit run -c other.yaml`: only the hooks of"),
        ([{"uses": "actions/download-artifact@v4"}, "npx tsc"], "`npx tsc`: it follows a step"),
        (["npm audit"], "`npm audit`: its verdict does not depend on the change"),
        (["frobnicate --all"], "`frobnicate --all`: graphlemon cannot tell what it does"),
        (["npx tsc $(git describe)"], "`npx tsc $(git describe)`: it needs what only CI has"),
        (["npm i react@17", "npx tsc"], "`npx tsc`: it follows a step that cannot be run"),
        ([{"uses": "a/b@v1"}], "`uses: a/b`: only GitHub can run this action"),
    ],
)
def test_what_ci_runs_and_we_cannot_is_named(steps, named):
    project = learnt(package(test="jest") | workflow(a=["npm ci", "npm test"], b=steps))
    assert any(f"{x.what}: {x.why}".startswith(named) for x in project.not_run), project.not_run
    assert {x.source for x in project.not_run} == {".github/workflows/ci.yml: b"}
    assert {step.line for step in project.steps} == {"npm ci", "npm test"}


def test_the_formatter_is_found_behind_scripts_and_environments():
    files = PYTHON | {"tox.ini": TOX} | package(lint="eslint . && prettier --check src")
    project = learnt(files | workflow(a=["tox -e lint", "npm ci", "npm run lint"]))
    assert project.lines("format") == [
        ".tox/lint/bin/black .",
        "npx --no-install prettier --write src",
    ]


@pytest.mark.parametrize(
    ("files", "lacks", "installs"),
    [
        (package(test="jest") | {"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm", "pnpm@8"),
        (package(test="jest") | {"yarn.lock": "", ".yarnrc.yml": ""}, None, "@yarnpkg/cli-dist@4"),
        ({"package.json": '{"packageManager": "pnpm@9.1.0-0+sha1.a"}'}, None, "pnpm@9.1.0-0"),
        (PYTHON | workflow(a=["uvx tox -e py"]), "uv", "pip install -q uv"),
        (PYTHON | {"tox.ini": "[testenv]\ncommands = pytest"}, "tox", "pip install -q tox"),
    ],
)
def test_set_up_installs_a_package_manager_only_if_it_is_missing(machine, files, lacks, installs):
    if lacks:
        assert installs not in learnt(files).setup
        (machine / lacks).unlink()
    assert installs in learnt(files).having("setup")[0].line


FILES = package(test="jest", lint="eslint .") | {".pre-commit-config.yaml": HOOKS}
FILES |= workflow(a=["npm ci", "npm test", "npm run lint"])
LEARNT = ["npm run lint", "pre-commit-hook ruff"]


@pytest.mark.parametrize(
    ("settings", "setup", "tests", "checks", "installs_hooks"),
    [
        ({}, "npm ci", ["npm test"], LEARNT, True),
        ({"setup": "make"}, "make", ["npm test"], LEARNT, True),
        ({"setup": ""}, "", ["npm test"], LEARNT, False),
        ({"checks": [], "format": []}, "npm ci", ["npm test"], [], False),
        ({"test": "npx jest a"}, "npm install --no-package-lock", ["npx jest a"], LEARNT, True),
        (
            {
                "parts": [{"folder": "a b/", "setup": "x", "test": "y; z", "checks": ["w"]}],
                "format": [],
            },
            "cd 'a b' && x",
            ["cd 'a b' && { y; z; }"],
            ["cd 'a b' && w"],
            False,
        ),
    ],
)
def test_the_users_settings_win(settings, setup, tests, checks, installs_hooks):
    project = learnt(FILES, **settings)
    assert (project.setup_of_tests, project.lines("test")) == (setup, tests)
    assert (project.lines("check"), "ruff==0.12.0" in project.setup) == (checks, installs_hooks)


@pytest.mark.parametrize(
    "text", ["", "\0", "[", "[]", '{"scripts": 3}', '{"scripts": {"test": "npm test", "lint": 1}}']
)
def test_broken_and_circular_files_give_no_crash_and_hide_no_other_tests(text):
    names = ("package.json", "tox.ini", "noxfile.py", "justfile", "composer.json", "AGENTS.md")
    files = dict.fromkeys(names, text) | {"go.mod": "", "Makefile": "lint: lint\n\tmake lint\n"}
    steps = [
        "npm run lint",
        "tox -e lint",
        "nox -s lint",
        "just lint",
        "make lint",
        "go test ./...",
    ]
    assert learnt(files | workflow(a=steps)).lines("test") == ["go test ./..."]


@pytest.mark.parametrize(
    ("changed", "tested"),
    [({}, []), ({"api/a": "2"}, ["api"]), ({"web/new": ""}, ["web"]), ({"a": "2"}, ["root"])],
)
def test_a_coders_quick_tests_are_those_of_the_parts_that_it_touched(
    tmp_path, monkeypatch, changed, tested
):
    monkeypatch.undo()
    write_files(root := tmp_path / "repo", {"a": "1", "api/a": "1", "web/a": "1"})
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    write_files(root, changed | {"api/.venv/x": ""})
    steps = [
        Step(role="test", line=f"echo {x or 'root'}", folder=x, source="")
        for x in ("", "api", "web")
    ]
    line = Project(steps=tuple(steps)).test_of_changes("HEAD")
    assert subprocess.check_output(line, shell=True, cwd=root, text=True).split() == tested


PIP = "pip install -e ."


@pytest.mark.parametrize(
    ("steps", "role", "lines"),
    [
        (
            [PIP, "cat > .env <<E\nA=1; b\nE\nmypy .\npytest\ntwine upload x"],
            "test",
            ["{ cat > .env <<E\nA=1; b\nE\n } && pytest"],
        ),
        (
            ["set -euo pipefail\nruff check . | tee log"],
            "check",
            ["bash -ec 'set -o pipefail && ruff check . | tee log'"],
        ),
        (
            [{"run": "ruff check . | tee log", "shell": "bash"}],
            "check",
            ["bash -ec 'set -o pipefail && ruff check . | tee log'"],
        ),
        (
            ["for d in a b; do mypy $d; done"],
            "check",
            ["bash -ec 'for d in a b; do mypy $d; done'"],
        ),
        (
            ['x=$(gofmt -l .)\nif [ -n "$x" ]; then exit 1; fi'],
            "check",
            ['x=$(gofmt -l .) && if [ -n "$x" ]; then exit 1; fi'],
        ),
        (
            ["go generate", "git diff --exit-code"],
            "check",
            ["go generate", "go generate && git diff --exit-code"],
        ),
        (
            ["find . -name '*.py' | xargs -n 9 pylint"],
            "check",
            ["find . -name '*.py' | xargs -n 9 pylint"],
        ),
        (
            ["mypy a || bad=1\n[ -z $bad ]"],
            "check",
            ["mypy a || bad=1", "{ mypy a || bad=1; } && [ -z $bad ]"],
        ),
        (["! grep -rn breakpoint ."], "check", ["! grep -rn breakpoint ."]),
        (
            ["ruff check src deploy", "mypy upload"],
            "check",
            ["ruff check src deploy", "mypy upload"],
        ),
        (
            ["cmake -B out", {"run": "ctest -C Release", "working-directory": "out"}],
            "test",
            ["cmake -B out && cd out && ctest -C Release"],
        ),
        (
            ["pushd tests\nmypy .\npopd\nruff check ."],
            "check",
            ["cd tests && mypy .", "ruff check ."],
        ),
        (
            ["python -m venv env\nenv/bin/pip install -e .\nenv/bin/pytest"],
            "test",
            [".venv/bin/pytest"],
        ),
        (
            ["pip install dist/*.whl pytest", "pytest"],
            "setup",
            [VENV, f"{ACTIVE}pip install -e . pytest"],
        ),
        (
            ["pip install -r own.txt", "pytest"],
            "setup",
            [VENV, f"{ACTIVE}pip install -r own.txt && pip install -q --no-deps -e ."],
        ),
    ],
)
def test_a_script_means_what_it_does_in_ci(steps, role, lines):
    assert learnt(PYTHON | {"own.txt": "six\n.[a]\n"} | workflow(a=steps)).lines(role) == lines


@pytest.mark.parametrize(
    "script", ["node scripts/deploy.js", "node scripts/go.js", "npx surge dist"]
)
def test_a_job_that_deploys_gives_no_check(script):
    files = package(test="jest") | {"scripts/deploy.js": "", "scripts/go.js": ""}
    assert learnt(files | workflow(a=["npm test"], deploy=[script])).lines("check") == []


@pytest.mark.parametrize(
    ("notes", "tests", "others"),
    [
        (
            "Do NOT run `go test -tags live ./...`. Run `go test -race ./...`.",
            ["go test -race ./..."],
            [],
        ),
        ("Run `make test-prod` last. Never use `gofmt -l .`.", ["go test ./..."], []),
        ("- `format(sql, encoding=None, **options)`: formats SQL.", ["go test ./..."], []),
        ("```\ncd api\ngo vet ./...\n```", ["go test ./..."], ["cd api && go vet ./..."]),
    ],
)
def test_notes_for_agents_are_read_as_they_are_meant(notes, tests, others):
    files = {"go.mod": "", "api/a.go": "", "Makefile": "test-prod:\n\tgo test -tags prod\n"}
    project = learnt(files | {"AGENTS.md": notes})
    assert (project.lines("test"), project.lines("check") + project.lines("format")) == (
        tests,
        others,
    )


@pytest.mark.parametrize("step", ["psql -c 'DROP SCHEMA public'", "npm run db:reset"])
def test_a_database_of_the_users_is_left_alone(tmp_path, step):
    files = package(test="jest", **{"db:reset": "node reset.js"}) | workflow(a=[step, "npm test"])
    for name in ("psql", "npm"):
        write_files(tmp_path, {f"bin/{name}": '#!/bin/sh\necho "$1"\n'})
        (tmp_path / "bin" / name).chmod(0o755)

    def steps_run(shares):
        line = f"GRAPHLEMON_SHARES_SERVICES={shares}; {learnt(files).test}"
        return len(subprocess.check_output(line, shell=True, text=True).split())

    assert (steps_run(""), steps_run("1")) == (2, 1)


def test_an_agent_takes_no_check_and_no_other_parts_tests_away():
    def step(role, line, folder="", source="ci.yml"):
        return Step(role=role, line=line, folder=folder, source=source, in_ci=source != AGENT)

    rules = Project(steps=(step("test", "a", "api"), step("test", "w", "web"), step("check", "c")))
    project = with_agents(
        rules, [step("test", "b", "api", AGENT), step("check", "d", "", AGENT)], ""
    )
    assert (project.lines("test"), project.lines("check")) == (
        ["cd web && w", "cd api && b"],
        ["c", "d"],
    )
    assert [one.what for one in project.not_run] == ["`cd api && a`"]


def test_every_hook_is_a_check_whether_or_not_ci_names_it():
    files = {
        ".pre-commit-config.yaml": HOOKS.replace("{id: ruff}", "{id: ruff}, {id: ruff-format}")
    }
    assert learnt(files).lines("check") == ["pre-commit-hook ruff", "pre-commit-hook ruff-format"]


@pytest.mark.parametrize(("locks", "tests"), [({}, []), ({"api/go.mod": ""}, ["go test ./..."])])
def test_a_part_whose_job_cannot_run_gets_its_usual_tests(locks, tests):
    jobs = workflow(a=["cd api && go test"], test=["docker compose run test"])
    files = {"go.mod": "", "api/a_test.go": ""} | locks | jobs
    assert learnt(files).lines("test") == ["cd api && go test", *tests]
