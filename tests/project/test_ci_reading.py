import asyncio
import json
import subprocess

import pytest

from graphlemon.project.ci.jobs import CiStep, Container
from graphlemon.project.ci.reading import read_ci
from graphlemon.project.stacks import Tree

WORKFLOW = ".github/workflows/ci.yml"
GITLAB = ".gitlab-ci.yml"
SECRET = "it needs a secret"
UNKNOWN = "it needs a value that only CI has"
ACTION = "only GitHub can run this action"
CHECKOUT = {"uses": "actions/checkout@v4"}
TEST = {"run": "pytest"}


@pytest.fixture(autouse=True)
def on_linux(monkeypatch):
    monkeypatch.setattr("graphlemon.project.ci.variants.ON_MAC", False)


def read(files):
    async def content(path):
        return (files[path] if isinstance(files[path], str) else json.dumps(files[path])).encode()

    return asyncio.run(read_ci(Tree(frozenset(files), content), {"python": "3.11", "node": "20"}))


def job(*steps, **more):
    return {"runs-on": "ubuntu-latest", "steps": [CHECKOUT, *steps], **more}


def github(files=None, /, **jobs):
    return read({WORKFLOW: {"on": "pull_request", "jobs": jobs}, **(files or {})})


def scripts(ci):
    return [step.script for one in ci.jobs for step in one.steps if not step.problem]


def problems(ci):
    return [step.problem for one in ci.jobs for step in one.steps if step.problem]


def sh(script, folder):
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, check=True)
    return done.stdout.decode().splitlines()


@pytest.mark.parametrize(
    ("on", "counts"),
    [
        ("push", True),
        (["schedule", "pull_request"], True),
        ({"merge_group": None}, True),
        ({"push": {"branches": ["**"], "tags": ["v*"]}}, True),
        ({"push": {"branches-ignore": ["main"]}}, True),
        ({"push": {"branches": ["main"]}}, False),
        ({"push": {"tags": ["v*"]}}, False),
        ({"pull_request": {"types": ["closed"]}}, False),
        ({"pull_request": {"paths": [".github/workflows/ci.yml"]}}, False),
        (["pull_request_target", "release", "issues", "workflow_dispatch", "schedule"], False),
    ],
)
def test_only_workflows_that_gate_a_merge_count(on, counts):
    other = {".forgejo/workflows/other.yaml": {"on": on, "jobs": {"b": job({"run": "other"})}}}
    assert ("other" in scripts(github(other, a=job(TEST)))) is counts


def test_a_workflow_on_main_stands_in_when_none_runs_before_a_merge():
    deploy = {"run": "./ship", "if": "github.ref == 'refs/heads/main'"}
    main = {"on": {"push": {"branches": ["main"]}}, "jobs": {"a": job(TEST, deploy)}}
    labels = job({"uses": "actions/labeler@v5"})
    assert scripts(github({".github/workflows/main.yml": main}, labels=labels)) == ["pytest"]


PUBLISH = {"uses": "pypa/gh-action-pypi-publish@release/v1"}
AFTER = job({"run": "after"}, needs="a")


@pytest.mark.parametrize(
    ("jobs", "kept"),
    [
        ({"a": job(TEST, environment="production"), "b": AFTER}, []),
        ({"a": job({"run": "python -m build"}, PUBLISH), "b": AFTER}, []),
        ({"a": job(TEST, PUBLISH, {"run": "./announce"})}, ["pytest"]),
        (
            {"a": job(TEST, PUBLISH | {"if": "github.ref_type == 'tag'"}), "b": AFTER},
            ["pytest", "after"],
        ),
        ({"a": job(TEST, **{"if": "github.event_name == 'push'"}), "b": AFTER}, []),
        ({"a": job(TEST, **{"if": "github.actor == 'dependabot[bot]'"})}, []),
        ({"a": job(TEST, **{"if": "github.repository == 'some/one'"})}, ["pytest"]),
        ({"a": job(TEST, **{"continue-on-error": True})}, []),
        ({"b": AFTER, "a": job(TEST)}, ["pytest", "after"]),
        ({"a": job(TEST), "green": {"needs": "a", "steps": [{"run": "exit 0"}]}}, ["pytest"]),
        ({"a": job(TEST | {"continue-on-error": True}, {"run": "x", "if": "failure()"})}, []),
        (
            {
                "a": job(
                    TEST | {"id": "t", "continue-on-error": True},
                    {"run": "exit 1", "if": "steps.t.outcome == 'failure'"},
                )
            },
            ["pytest"],
        ),
        ({"a": {"uses": "some/one/.github/workflows/auto-merge.yml@main"}}, []),
    ],
)
def test_what_gates_nothing_is_left_out_silently(jobs, kept):
    ci = github(**jobs)
    assert (scripts(ci), problems(ci), ci.not_run) == (kept, [], ())


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ({"run": "login ${{ secrets.KEY }}"}, SECRET),
        ({"run": "gh pr view", "env": {"GH_TOKEN": "${{ github.token }}"}}, SECRET),
        ({"run": "curl -H $SHARED"}, SECRET),
        ({"run": "echo ${{ github.event.pull_request.title }}"}, UNKNOWN),
        ({"run": "git diff $BASE", "env": {"BASE": "${{ github.head_ref }}"}}, UNKNOWN),
        ({"run": "git diff $GITHUB_BASE_REF"}, UNKNOWN),
        ({"run": "go ${{ vars.X }}"}, "it needs a variable from the CI service's settings"),
        ({"run": "dir", "shell": "pwsh"}, "it is a script for pwsh"),
        ({"run": "make", "working-directory": "../build"}, "it runs outside the repository"),
        ({"uses": "actions/download-artifact@v4"}, "it needs what another job built"),
        (CHECKOUT | {"with": {"repository": "a/b"}}, "it needs another repository"),
        ({"uses": "some/thing@v1"}, ACTION),
        ({"uses": "./missing"}, ACTION),
    ],
)
def test_a_step_that_cannot_run_here_says_why(step, problem):
    ci = github(a=job(step, TEST, env={"SHARED": "${{ secrets.SHARED }}"}))
    assert (problems(ci), scripts(ci)) == ([problem], ["pytest"])
    assert (ci.jobs[0].secret_variables, ci.jobs[0].env) == (("SHARED",), {})


def test_a_test_behind_a_login_is_named():
    login = {"uses": "aws-actions/configure-aws-credentials@v4"}
    ci = github(a=job(login, TEST, {"run": "aws s3 sync . s3://site"}))
    assert (scripts(ci), problems(ci)) == ([], ["it follows a step that publishes or logs in"])


def with_matrix(matrix, *steps, **more):
    runner = {"runs-on": "${{ matrix.os || 'ubuntu-latest' }}"}
    return github(a=job(*steps, strategy={"matrix": matrix}, **runner, **more))


@pytest.mark.parametrize(
    ("matrix", "kept"),
    [
        ({"python": ["3.9", "3.10", "3.12", "pypy3.11"]}, ["3.12"]),
        (
            {"os": ["windows-latest", "ubuntu-latest"], "node": ["18.x", "20.x", "22.x"]},
            ["ubuntu-latest 20.x"],
        ),
        (
            {"toxenv": ["py310", "py311", "py312", "lint", "py312-docs"]},
            ["py311", "lint", "py312-docs"],
        ),
        ({"include": [{"py": "3.11", "tox": "tests-min"}, {"py": "3.12"}]}, ["3.12"]),
        ({"rust": ["1.70", "nightly", "stable", "beta"]}, ["stable"]),
        ({"cc": ["clang", "gcc"], "mem_check": ["VALGRIND", "SANITIZERS", "NONE"]}, ["gcc NONE"]),
        ({"django": ["4.2", "5.1", "main"]}, ["5.1"]),
        ({"db": ["mysql", "postgres", "sqlite"]}, ["sqlite"]),
        ({"db": ["mysql", "postgres"]}, ["postgres"]),
        ({"folder": ["api", "web"], "node": ["20", "22"]}, ["api 20", "web 20"]),
        ({"task": ["lint", "test", "build"]}, ["lint", "test", "build"]),
        ({"shard": ["1/2", "2/2"]}, ["1/2", "2/2"]),
        ({"python": ["3.11", "3.13"], "exclude": [{"python": "3.11"}]}, ["3.13"]),
        ({"python": ["3.11"], "include": [{"python": "3.11", "flag": "-x"}]}, ["3.11 -x"]),
        ({"go": ["1.22"], "include": [{"go": "1.23", "optional": True}]}, ["1.22"]),
    ],
)
def test_a_matrix_gives_one_variant_for_each_kind_of_work(matrix, kept):
    optional = {"continue-on-error": "${{ matrix.optional }}"}
    assert scripts(with_matrix(matrix, {"run": "${{ join(matrix.*, ' ') }}"}, **optional)) == kept


def test_other_variants_and_systems_are_named_once():
    ci = with_matrix({"python": ["3.10", "3.11"], "os": ["ubuntu-latest", "macos-14"]}, TEST)
    assert [one.what for one in ci.not_run] == ["3 other variants: python 3.10; os macos-14"]
    ci = with_matrix({"os": ["windows-2022", "windows-2025"]}, TEST)
    assert (ci.jobs, [one.why for one in ci.not_run]) == ((), ["it runs only on Windows"])


@pytest.mark.parametrize(
    ("systems", "kept"), [(["ubuntu", "macos"], "macOS"), (["ubuntu", "windows"], "Linux")]
)
def test_a_mac_takes_its_own_variant_or_else_that_of_linux(monkeypatch, systems, kept):
    monkeypatch.setattr("graphlemon.project.ci.variants.ON_MAC", True)
    assert scripts(with_matrix({"os": systems}, {"run": "${{ runner.os }}"})) == [kept]


def test_a_check_that_only_another_variant_runs_is_kept():
    steps = [
        {"run": "mypy", "if": "matrix.python == '3.13'"},
        {"run": "pip install backport", "if": "matrix.python == '3.9'"},
    ]
    ci = with_matrix({"python": ["3.9", "3.11", "3.13"]}, *steps, TEST)
    assert scripts(ci) == ["mypy", "pytest"]


def test_a_matrix_from_another_job_is_one_variant_with_unknown_values():
    strategy = {"matrix": "${{ fromJson(needs.a.outputs.matrix) }}"}
    ci = github(
        a={"uses": "some/one/.github/workflows/versions.yml@main"},
        b=job(TEST, {"run": "tox -e ${{ matrix.env }}"}, needs="a", strategy=strategy),
        c={"uses": "some/one/.github/workflows/test.yml@main"},
    )
    assert (scripts(ci), problems(ci)) == (["pytest"], [UNKNOWN])
    assert [one.source for one in ci.not_run] == [f"{WORKFLOW}: c"]


@pytest.mark.parametrize(
    ("uses", "inputs", "lines", "versions"),
    [
        ("actions/setup-python@v5", {"python-version": "3.9\n3.12\n"}, [], {"python": "3.12"}),
        ("astral-sh/setup-uv@v6", {}, [], {"uv": ""}),
        ("dtolnay/rust-toolchain@stable", {}, [], {"rust": "stable"}),
        ("pnpm/action-setup@v4", {"version": 9, "run_install": False}, [], {"pnpm": "9"}),
        ("pnpm/action-setup@v4", {"run_install": True}, ["pnpm install"], {"pnpm": ""}),
        ("ruby/setup-ruby@v1", {"bundler-cache": True}, ["bundle install"], {"ruby": ""}),
        ("bahmutov/npm-install@v1", {}, ["npm ci"], {}),
        ("ramsey/composer-install@v3", {}, ["composer install --no-interaction"], {}),
        ("pre-commit/action@v3.0.1", {}, ["pre-commit run --all-files"], {}),
        ("j178/prek-action@v1", {"extra-args": "-a ruff"}, ["pre-commit run -a ruff"], {}),
        ("astral-sh/ruff-action@v3", {}, ["uvx ruff@0.5.1 check ."], {}),
        (
            "astral-sh/ruff-action@v3",
            {"version": "latest", "args": "format --check"},
            ["uvx ruff format --check ."],
            {},
        ),
        ("psf/black@24.2.0", {"src": "app"}, ["uvx black@24.2.0 --check --diff app"], {}),
        (
            "psf/black@stable",
            {"version": "~= 24.0"},
            ["uvx --from 'black~= 24.0' black --check --diff ."],
            {},
        ),
        ("actions-rs/cargo@v1", {"command": "test", "args": "--all"}, ["cargo test --all"], {}),
        ("gradle/gradle-build-action@v2", {"arguments": "check"}, ["gradle check"], {"gradle": ""}),
        ("nick-fields/retry@v3", {"command": "npm test"}, ["npm test"], {}),
        ("codecov/codecov-action@v5", {"token": "${{ secrets.T }}"}, [], {}),
        ("docker/setup-buildx-action@v3", {}, [], {}),
    ],
)
def test_known_actions_give_their_scripts_and_versions(uses, inputs, lines, versions):
    files = {"package-lock.json": "", "pyproject.toml": 'dev = ["ruff==0.5.1"]'}
    ci = github(files, a=job({"uses": uses, "with": inputs}, TEST))
    assert (scripts(ci), problems(ci), ci.jobs[0].versions) == ([*lines, "pytest"], [], versions)


def test_a_job_has_its_variables_folders_and_services():
    text = """\ufeff
on: [pull_request]
env: {A: top, B: top}
defaults: {run: {working-directory: ./api/}}
jobs:
  test:
    container: python:3.10-slim
    env: {B: "${{ env.A }}-job"}
    services:
      db: {image: "postgres:17", env: {POSTGRES_DB: app}, ports: ["5433:5432"]}
    steps:
      - {uses: supercharge/redis-github-action@1.8.0, with: {redis-version: 7}}
      - run: echo "C=later" >> $GITHUB_ENV
      - name: Test
        run: pytest ${{ env.B }} ${{ job.services.db.ports[5432] }} >> $GITHUB_STEP_SUMMARY
        env: {D: true}
      - {run: "print('it')", shell: python, working-directory: "${{ github.workspace }}"}
"""
    (found,) = read({WORKFLOW: text}).jobs
    assert (found.source, found.env) == (f"{WORKFLOW}: test", {"A": "top", "B": "top-job"})
    assert found.versions == {"python": "3.10"}
    assert found.containers == (
        Container("db", "postgres:17", {"POSTGRES_DB": "app"}, ("5433:5432",)),
        Container("redis", "redis:7", {}, ("6379:6379",)),
    )
    line = "pytest top-job 5433 >> /dev/null"
    assert found.steps[0] == CiStep(line, "Test", "api", {"C": "later", "D": "true"})
    assert (found.steps[1].folder, found.steps[1].script[:10]) == ("", "python -c ")


def test_a_value_that_an_earlier_script_computes_is_unknown():
    ci = github(a=job({"run": 'echo "V=$(cat V)" >> "$GITHUB_ENV"'}, {"run": "make $V"}, TEST))
    assert (problems(ci), scripts(ci)[-1]) == ([UNKNOWN], "pytest")


def test_a_plain_output_of_an_earlier_step_is_known():
    names = {"id": "names", "run": 'echo "out-dir=${{ github.workspace }}/out" >> "$GITHUB_OUTPUT"'}
    test = {"run": "ctest", "working-directory": "${{ steps.names.outputs.out-dir }}"}
    assert github(a=job(names, test)).jobs[0].steps == (CiStep("ctest", folder="out"),)


def test_the_workspace_is_right_from_any_folder_and_in_any_quotes(tmp_path):
    root = tmp_path.resolve() / "two words"
    (root / "sub").mkdir(parents=True)
    sh("git init -q", root)
    place = "${{ github.workspace }}"
    run = f"""printf '%s\\n' {place}/a '{place}/b' "$GITHUB_WORKSPACE/c" "$D\""""
    (script,) = scripts(github(a=job({"run": run}, env={"D": f"{place}/it's $(d)"})))
    assert sh(script, root / "sub") == [f"{root}/{end}" for end in ("a", "b", "c", "it's $(d)")]


def test_local_actions_and_workflows_are_written_out():
    action = {
        "inputs": {"extra": {"default": "dev"}, "tool": {"default": "pip"}},
        "runs": {
            "using": "composite",
            "steps": [{"run": "${{ inputs.tool }} ${{ inputs.extra }}"}],
        },
    }
    setup = {"uses": "./.github/setup", "with": {"tool": "${{ inputs.tool }}"}}
    called = {"on": {"workflow_call": {"inputs": {"tool": {}}}}, "jobs": {"b": job(setup, TEST)}}
    files = {".github/setup/action.yml": action, ".github/workflows/called.yml": called}
    ci = github(files, a={"uses": "./.github/workflows/called.yml", "with": {"tool": "uv"}})
    assert (scripts(ci), ci.jobs[0].source) == (["uv dev", "pytest"], f"{WORKFLOW}: a / b")


MERGE_REQUEST = '$CI_PIPELINE_SOURCE == "merge_request_event"'


@pytest.mark.parametrize(
    ("keys", "counts"),
    [
        ({}, True),
        ({"rules": [{"if": MERGE_REQUEST}]}, True),
        ({"rules": [{"if": "$CI_COMMIT_TAG"}]}, False),
        ({"rules": [{"if": "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"}]}, False),
        ({"rules": [{"if": "$CI_COMMIT_REF_NAME =~ /^release\\//"}]}, False),
        ({"rules": [{"if": "$CI_COMMIT_TAG", "when": "never"}, {"when": "always"}]}, True),
        ({"rules": [{"if": f"({MERGE_REQUEST}) && $NIGHTLY != null"}]}, False),
        ({"rules": [{"if": MERGE_REQUEST, "when": "manual"}]}, False),
        ({"rules": [{"if": "$CI_PROJECT_PATH == 'some/one'", "changes": ["*.py"]}]}, True),
        ({"rules": [{"exists": ["**/Dockerfile"]}]}, False),
        ({"only": ["merge_requests"]}, True),
        ({"only": ["tags", "main"]}, False),
        ({"only": {"refs": ["branches"], "variables": ["$NIGHTLY"]}}, False),
        ({"except": ["tags"]}, True),
        ({"when": "manual"}, False),
        ({"allow_failure": True}, False),
        ({"environment": "review"}, False),
        ({"stage": "deploy"}, False),
    ],
)
def test_gitlab_jobs_are_judged_as_for_a_merge_request(keys, counts):
    ci = read({GITLAB: {"a": {"script": "pytest"}, "b": {"script": "other", **keys}}})
    assert (scripts(ci), ci.not_run) == (["pytest", "other"][: 1 + counts], ())


def test_gitlab_files_are_written_out():
    text = """
include: [{local: /ci/*.yml, inputs: {tool: uv}}, {template: Security/SAST.gitlab-ci.yml}]
variables: {POSTGRES_DB: app, URL: "postgres://db/$POSTGRES_DB"}
default: {image: "python:$PYTHON"}
test:
  extends: .base
  parallel: {matrix: [{PYTHON: ["3.10", "3.11"]}]}
  services: [{name: "postgres:16", alias: db}]
  script: [!reference [.base, steps], cd api, export MODE=fast, pytest, cd .., make]
windows: {tags: [saas-windows-medium-amd64], script: [build]}
"""
    base = """
spec: {inputs: {tool: }}
---
.base: {steps: [lint], before_script: ["$[[ inputs.tool ]] sync"]}
"""
    ci = read({GITLAB: text, "ci/base.yml": base})
    (found,) = ci.jobs
    assert found.steps == (
        CiStep("uv sync"),
        CiStep("lint"),
        CiStep("pytest", folder="api", env={"MODE": "fast"}),
        CiStep("make", env={"MODE": "fast"}),
    )
    assert found.env == {"POSTGRES_DB": "app", "URL": "postgres://db/app", "PYTHON": "3.11"}
    assert found.containers == (Container("db", "postgres:16", found.env),)
    assert found.versions == {"python": "3.11"}
    assert [(one.what, one.why) for one in ci.not_run[1:]] == [
        ("the job", "it runs only on Windows"),
        ("Security/SAST.gitlab-ci.yml", "it is included from elsewhere"),
    ]


@pytest.mark.parametrize(
    ("items", "lines", "whys"),
    [
        (["a", ". venv/bin/activate", "b"], ["a", ". venv/bin/activate\nb"], []),
        (["cd x && a", "b"], ["cd x && a\nb"], []),
        (["V=$(cat V)", "b $V"], ["V=$(cat V)\nb $V"], []),
        (["V=1 a", "b"], ["V=1 a", "b"], []),
        (
            ["login $CI_JOB_TOKEN", "push $NPM_TOKEN", "b ${API_KEY:-x}"],
            ["b ${API_KEY:-x}"],
            [SECRET] * 2,
        ),
        (["git diff $CI_MERGE_REQUEST_DIFF_BASE_SHA"], [], [UNKNOWN]),
        (["echo $CI_COMMIT_TITLE"], [], [UNKNOWN]),
    ],
)
def test_the_items_of_a_gitlab_script_share_one_shell(items, lines, whys):
    ci = read({GITLAB: {"a": {"script": items}}})
    assert (scripts(ci), problems(ci)) == (lines, whys)


def test_another_service_is_named_only_when_no_job_was_read():
    assert [one.source for one in read({".travis.yml": ""}).not_run] == [".travis.yml"]
    assert github({".travis.yml": ""}, a=job(TEST)).not_run == ()


def workflow(**jobs):
    return {WORKFLOW: {"on": "push", "jobs": jobs}}


@pytest.mark.parametrize(
    "files",
    [
        {WORKFLOW: "on: [push"},
        {GITLAB: "a: {"},
        {GITLAB: "include: .gitlab-ci.yml"},
        {GITLAB: "a: {extends: a}"},
        {GITLAB: "a: {script: !reference [a, script]}"},
        workflow(a={"needs": "a"}),
        workflow(a={"uses": f"./{WORKFLOW}"}),
        workflow(a=job(strategy={"matrix": dict.fromkeys("abcdefghi", (1, 2))})),
        workflow(a=job({"uses": "./"}))
        | {"action.yml": {"runs": {"using": "composite", "steps": [{"uses": "./"}]}}},
    ],
)
def test_a_broken_or_endless_file_is_named(files):
    (named,) = read(files).not_run
    assert named.why.startswith("the file cannot be read: ")


@pytest.mark.parametrize("odd", [None, True, "text", "", [None, ["x"]], {"x": {"y": [1]}}])
def test_a_value_of_any_shape_leaves_the_other_jobs_whole(odd):
    keys = "if needs env strategy services container defaults uses with steps runs-on"
    jobs = {key: job(TEST) | {key: odd} for key in keys.split()}
    keys = "run uses with env shell id if working-directory"
    jobs |= {f"step {key}": job(TEST | {key: odd}) for key in keys.split()}
    jobs |= {key: job(TEST, strategy={"matrix": {key: odd}}) for key in ("include", "exclude", "x")}
    keys = "script rules only except variables image services parallel extends inherit stage tags"
    gitlab = {key: {"script": "x", key: odd} for key in keys.split()}
    gitlab |= dict.fromkeys(("include", "default", "workflow", "stages"), odd)
    ci = github({GITLAB: gitlab | {"a": {"script": "two"}}}, **jobs, a=job({"run": "one"}), b=odd)
    assert {"one", "two"} <= {*scripts(ci)}
