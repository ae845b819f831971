"""Tasks with no settings: the repository's CI gives the gates, and an agent helps if it must."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.commands.shortfalls import shortfall, why_left_out
from graphlemon.project.steps import Project, Step
from shop import DONE, PASS, agents, small, stations

TEST = """\
import os
import unittest


class T(unittest.TestCase):
""" + "".join(f"    def test_{x}(self):\n        assert os.environ['MODE']\n" for x in "abc")
LINT = """\
import pathlib, sys
found = [f"{x}:1: no TODO" for x in pathlib.Path().glob("*.py") if "TODO" in x.read_text()]
sys.exit("\\n".join(found) or 0)
"""
WORKFLOW = """\
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    env: {MODE: ci}
    steps:
      - run: python3 scripts/lint.py
      - run: golangci-lint-of-another-machine run
      - run: python3 -m unittest discover -s tests
      - run: docker build .
      - run: twine upload dist/*
"""
FILES = {"a.py": "A = 1\n", "tests/test_a.py": TEST, "scripts/lint.py": LINT}
WITH_CI = FILES | {".github/workflows/ci.yml": WORKFLOW}
REQUIREMENTS = [{"id": "R1", "proof": "review", "text": "A is 2."}]
BUILDS = {
    "planner@1/:draw": small(requirements=REQUIREMENTS),
    "coder@1/writer": [{"write": "a.py", "content": "A = 2\n"}, DONE],
    "*validator*/review*": PASS,
}
RUNS = "python3 -m unittest discover -s tests"


def do(lemon, id, nodes):
    return lemon("do", "Make A 2.", "--id", id, "--json", *lemon.script({"nodes": BUILDS | nodes}))


def answers(*lines, **turn):
    steps = [{"role": "test", "line": line} for line in lines]
    return [{"answer": {"steps": steps, "reason": "The tests read MODE."}, **turn}]


def doctor(lemon, *options, nodes=None):
    with ScriptedApi(Script.model_validate({"nodes": nodes or {}})) as api:
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "made-up"}
        ran = lemon("doctor", "--json", *options, env=env)
    return ran["ready"], {one["name"]: one["detail"] for one in ran["checks"]}, len(api.requests)


@pytest.mark.slow
def test_a_change_is_held_to_the_checks_of_ci_and_the_report_names_the_rest(lemon):
    lemon.repository(WITH_CI)
    lemon("init")  # What it writes down must work as before, in a revision too.
    nodes = {
        "coder@1/writer": [{"write": "a.py", "content": "A = 2  # TODO\n"}, DONE],
        "coder@2/fixer": [
            {"write": "a.py", "content": "A = 2\n", "expect": ["a.py:1: no TODO"]},
            DONE,
        ],
    }
    ran = do(lemon, "t", nodes)
    assert (ran["status"], stations(ran)[:2]) == ("done", ["baseline", "planner@1"]), ran
    assert lemon.git("show", f"{ran['branch']}:a.py") == "A = 2"
    assert ran["result"]["gates"]["suite"]["tests"] == 3
    missing, docker = ran["result"]["not_run"]
    assert ("not found" in missing, "`docker build .`" in docker) == (True, True)
    assert "Left to CI" in lemon("show", "t").stdout
    script = lemon.script({"nodes": {}})
    revised = lemon("revise", "t", "Again.", "--budget", "0", "--json", *script)
    assert revised.nodes["baseline"]["status"] == "done", revised


@pytest.mark.slow
def test_a_scaffold_must_pass_the_checks_that_passed_before_it(lemon):
    workflow = WORKFLOW.partition("      - run: golangci")[0]
    lemon.repository({"scripts/lint.py": LINT, ".github/workflows/ci.yml": workflow})
    laid = {
        "stack": "Python.",
        "title": "Start",
        "setup_command": "",
        "test_command": f"MODE=1 {RUNS}",
    }
    nodes = {
        "scaffold/writer": [
            {"write": "tests/test_a.py", "content": TEST},
            {"write": "b.py", "content": "# TODO\n"},
            {"answer": laid},
        ],
        "scaffold/writer~2": [{"bash": "rm b.py", "expect": ["b.py:1: no TODO"]}, {"answer": laid}],
    }
    ran = do(lemon, "t", nodes)
    assert "b.py" not in lemon.git("ls-tree", "--name-only", ran["branch"]), ran


@pytest.mark.slow
def test_doctor_shows_what_it_runs_and_init_writes_that_down(lemon):
    lemon.repository(WITH_CI)
    ready, found, requests = doctor(lemon)
    assert (ready, requests) == (True, 0), found
    source = "(from .github/workflows/ci.yml: test)"
    assert found["tests"] == f"`{RUNS}` {source}\n3 passing, 0 failing, 0 skipped."
    assert found["check"] == f"`python3 scripts/lint.py` {source}"
    assert "`docker build .`" in found["left to CI"]
    written = tomllib.loads(Path(lemon("init", "--json")["file"]).read_text())
    assert (written["test"], written["ci_env"]["MODE"]) == (RUNS, "ci")
    assert written["checks"] == ["python3 scripts/lint.py", "golangci-lint-of-another-machine run"]
    ready, after, _ = doctor(lemon)
    assert (ready, after["left to CI"]) == (True, found["left to CI"])


@pytest.mark.slow
def test_an_agents_commands_are_accepted_only_by_running_and_kept_until_the_files_change(lemon):
    lemon.repository(FILES | {".graphlemon/config.toml": "checks = []"})
    nodes = {
        "learning/learner": answers("echo 1..1; echo ok 1", expect=["KeyError: 'MODE'"]),
        "learning/learner~2": answers(
            "printf '1..3\\nok 1 a\\nok 2 b\\nok 3 c\\n'", expect=["Fewer tests"]
        ),
        "learning/learner~3": answers(f"MODE=1 {RUNS}", expect=["same results are reported"]),
    }
    ran = do(lemon, "t", nodes)
    assert stations(ran)[:4] == ["baseline", "learning", "baseline@1", "planner@1"], ran
    assert (ran["status"], ran["result"]["gates"]["suite"]["tests"]) == ("done", 3)

    (lemon.folder / "AGENTS.md").write_text("Run `python3 -m compileall -q scripts`.")
    lemon.git("rm", "-q", ".graphlemon/config.toml")
    lemon.git("add", ".")
    lemon.git("commit", "-qm", "Name a check")
    ran = lemon("do", "A.", "--json", "--budget", "0", "--script", "auto")
    assert (stations(ran)[:2], "baseline/check[0]" in ran.nodes) == (
        ["baseline", "planner@1"],
        True,
    )
    assert doctor(lemon)[0] is False  # A scripted answer stands in for no model's.

    (lemon.folder / "Makefile").write_text("all:\n")
    lemon.git("add", ".")
    lemon.git("commit", "-qm", "Add a Makefile")
    ran = do(lemon, "v", {"learning/learner": answers()})
    assert (ran["status"], agents(ran)) == ("failed", ["learning/learner"]), ran
    assert "An agent has tried to mend that, and says: The tests read MODE." in json.dumps(ran.json)


@pytest.mark.slow
def test_doctor_is_not_ready_where_the_rules_fall_short_and_asks_an_agent_only_if_told(lemon):
    lemon.repository(FILES)
    ready, found, requests = doctor(lemon)
    assert (ready, requests) == (False, 0)
    for part in ("0 passing, 3 failing", "KeyError: 'MODE'", "doctor --learn"):
        assert part in found["tests"]
    ready, found, requests = doctor(
        lemon, "--learn", nodes={"learning/*": answers(f"MODE=1 {RUNS}")}
    )
    assert (ready, requests > 0) == (True, True), found
    assert doctor(lemon)[::2] == (True, 0)
    text = Path(lemon("init", "--json")["file"]).read_text()
    assert (tomllib.loads(text)["test"], "# From: an agent" in text) == (f"MODE=1 {RUNS}", True)
    assert lemon("ls", "--json").json == []


def suite(code=0, **counts):
    tests = {f"{status}{n}": status for status, count in counts.items() for n in range(count)}
    return SuiteRun(code=code, tests=tests)


@pytest.mark.parametrize(
    ("run", "in_ci", "files", "why"),
    [
        (suite(passed=9), False, [], None),
        (suite(1, passed=2, failed=2), False, [], None),
        (suite(1, passed=19, failed=21), True, [], "21 of 40 tests fail."),
        (suite(passed=700, skipped=69), False, [], "69 of 769 tests are skipped."),
        (suite(passed=700, skipped=69), True, [], None),
        (suite(2, passed=9), True, [], "The test command exits with 2, though no test fails."),
        (suite(5), True, ["runtests.py"], "No tests were collected, though there seem to be some"),
        (suite(5), True, [], None),
        (SuiteRun(code=0), False, ["tests/a.c"], "The tests report no single results."),
        (SuiteRun(code=0), True, ["tests/a.c"], None),
        (SuiteRun(code=127, output="sh: x: not found"), True, [], "`x` cannot run"),
    ],
)
def test_the_rules_fall_short_when_little_runs_or_much_fails(run, in_ci, files, why):
    project = Project(steps=(Step(role="test", line="x", source="", in_ci=in_ci),))
    found = shortfall(project, run, files)
    assert found.startswith(why) if why else found is None


@pytest.mark.parametrize(
    ("run", "why"),
    [
        ({"code": 0}, None),
        ({"code": 1, "printed": "a.py:3: unused"}, None),
        ({"code": 1, "output": "No key."}, "it fails here before any change (No key.)"),
        ({"code": 1, "blocked": ["github.com:443"]}, "the sandbox keeps it from github.com:443"),
        ({"code": 124}, "it does not finish here"),
        ({"code": 0, "rewritten": {"package.json": ""}}, "it rewrites package.json"),
    ],
)
def test_a_learnt_check_is_left_out_if_it_could_judge_no_change(run, why):
    assert why_left_out(CheckRun(**{"output": ""} | run), ["a.py"]) == why
