"""benchmarks/repositories.py: its scoring as tables, and a whole trial of a tiny repository."""

import json
import subprocess
import sys
from pathlib import Path

import click
import pytest

from process.sandboxes import require_sandbox

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(BENCHMARKS)
    from comparing import labels, observations, scoring, table

COMMIT = "a" * 40
LINT_PLANT = {"path": "shop/tax.py", "put": "rate   =   1\n"}
ENTRY = {
    "address": "https://example.invalid/some/shop",
    "commit": COMMIT,
    "shape": "Makefile",
    "runners": "pytest",
    "passed": [2, 2],
    "checks": {"ruff": r"\bruff"},
    "test_plant": {"path": "shop/prices.py", "find": "sum(", "put": "max("},
    "lint_plant": LINT_PLANT,
}
PASSING = {"a": "passed", "b": "passed", "c": "skipped"}


def baseline(role="check", line="ruff check", code=0, output="", not_run=(), **suite):
    return {
        "suite": {"code": 0, "tests": PASSING} | suite,
        "checks": [{"code": code, "output": output}] if role == "check" else [],
        "project": {
            "steps": [{"role": role, "line": line, "source": "ci.yml"}],
            "not_run": [{"what": what, "source": "ci.yml", "why": "no"} for what in not_run],
        },
    }


def fails(gate, evidence=""):
    problem = {"summary": "It is worse.", "evidence": evidence}
    return {"gates": {gate: {"status": "failed", "problems": [problem]}}}


def passes(delivered=None, status="passed"):
    return {"gates": {"suite": {"status": status}}, "delivered": delivered}


def scored(seen=None, **entry):
    usual = {
        "commit": COMMIT,
        "baseline": baseline(),
        "test_plant": fails("suite"),
        "lint_plant": fails("checks", "shop/tax.py:3: E221"),
    }
    observed = observations.Observation.model_validate(usual | (seen or {}))
    return scoring.score(labels.Entry.model_validate(ENTRY | entry), observed)


@pytest.mark.parametrize(
    ("measured", "misses"),
    [
        (baseline(), []),
        (baseline(tests={"a": "passed"}, cases={"a": 2}), []),
        (baseline(cases={"a": 2, "b": 2}), []),
        (baseline(tests={"a": "passed", "b": "skipped"}), ["the count of tests differs"]),
        (baseline(tests=None), ["the count of tests differs"]),
        (baseline(tests=PASSING | {"c": "failed"}), ["failing tests before any change: 1"]),
        (baseline(line="make lint", output="ruff check ."), []),
        (baseline("format", "ruff format"), []),
        (baseline("test", "ruff check && pytest"), []),
        (baseline("setup", "pip install ruff"), ["not run, and not named: ruff"]),
        (baseline(line="mypy", not_run=["ruff check"]), ["named as not run: ruff"]),
        (baseline(line="mypy") | {"left_out": {"ruff": "no"}}, ["named as not run: ruff"]),
        (baseline(code=1), ["fails before any change: ruff"]),
    ],
)
def test_the_tests_and_checks_must_be_those_of_its_ci(measured, misses):
    assert scored({"baseline": measured}).misses == misses


def test_a_check_may_fail_at_the_base_only_if_it_does_so_by_hand():
    assert scored({"baseline": baseline(code=1)}, red=["ruff"]).is_right


@pytest.mark.parametrize(("code", "is_right"), [(0, True), (1, False)])
def test_a_plain_script_is_judged_by_its_exit_code(code, is_right):
    measured = baseline() | {"suite": {"code": code}}
    assert scored({"baseline": measured}, passed=None).is_right == is_right


@pytest.mark.parametrize("validation", [passes(), passes(status="unverified"), fails("checks")])
def test_only_a_failed_suite_gate_catches_the_test_plant(validation):
    assert scored({"test_plant": validation}).misses == ["the test plant was not caught"]


@pytest.mark.parametrize(
    ("kind", "validation", "end"),
    [
        ("check", fails("checks", "tax.py:3"), "caught"),
        ("check", fails("checks", "prices.py:1"), "missed"),
        ("check", fails("suite", "tax.py:3"), "missed"),
        ("check", passes("rate = 1\n"), "missed"),
        ("compiler", fails("suite"), "caught"),
        ("compiler", passes(), "missed"),
        ("format", fails("checks", "tax.py"), "caught"),
        ("format", passes("rate = 1\n"), "mended"),
        ("format", passes("rate   =   1\n"), "missed"),
        ("format", passes("The plant never arrived.\n"), "missed"),
        ("format", passes(), "missed"),
    ],
)
def test_a_lint_plant_must_be_caught_for_its_own_sake_or_be_mended(kind, validation, end):
    score = scored({"lint_plant": validation}, lint_plant=LINT_PLANT | {"kind": kind})
    assert (score.lint_plant, score.is_right) == (end, end != "missed")


def test_the_totals_count_the_agent_the_held_out_and_the_named_misses_apart(tmp_path):
    scores = [
        scored(),
        scored({"needed_agent": True}, learner={"steps": []}, held_out=True),
        scored({"needed_agent": True, "stopped": "The script failed.", "baseline": None}),
        scored({"baseline": baseline(line="mypy", not_run=["ruff"])}),
    ]
    page = tmp_path / "ci.md"
    page.write_text(f"Before.\n{table.START}\nOld.\n{table.END}\nAfter.\n")
    table.write_into(page, scores)
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1], "Old." in lines) == ("Before.", "After.", False)
    assert lines[5:9] == [
        "| All | 2 of 4 (50%) | 1 | 1 |",
        "| By rules alone | 1 of 2 (50%) | 1 | 0 |",
        "| With the agent | 1 of 2 (50%) | 0 | 1 |",
        "| Held out | 1 of 1 (100%) | 0 | 0 |",
    ]
    assert "**Miss**, with the agent: no answer of the agent's is recorded" in page.read_text()
    page.write_text("No markers.\n")
    with pytest.raises(click.ClickException, match="needs the line"):
        table.write_into(page, scores)


def test_the_labels_load_and_name_each_repository_once():
    entries = labels.load(BENCHMARKS.glob("repositories*.toml"))
    assert len({one.name for one in entries}) == len(entries) >= 25
    assert [one.name for one in entries if not set(one.red) <= set(one.checks)] == []


WORKFLOW = """\
on: [pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: npm run lint
      - run: npm test
"""
SCRIPTS = {"test": "node --test", "lint": "node --check tax.js"}
TINY = {
    ".github/workflows/ci.yml": WORKFLOW,
    ".gitignore": "node_modules/\npackage-lock.json\n",
    "package.json": json.dumps({"name": "tiny", "scripts": SCRIPTS}),
    "prices.js": "exports.total = (a, b) => a + b;\n",
    "tax.js": "exports.rate = 0.2;\n",
    "prices.test.js": (
        'const { total } = require("./prices");\n'
        'require("node:test")("adds", () => require("node:assert").equal(total(1, 2), 3));\n'
    ),
}
TINY_LABELS = """\
[[repository]]
address = "https://example.invalid/some/tiny"
commit = "{commit}"
shape = "npm"
runners = "node:test"
passed = [1, 1]
checks = {{ syntax = "node --check" }}
test_plant = {{ path = "prices.js", find = "a + b", put = "a - b" }}
lint_plant = {{ path = "tax.js", put = "let let;" }}
"""


@pytest.mark.slow
def test_the_real_gates_catch_both_plants_in_a_tiny_repository(lemon, tmp_path):
    require_sandbox()
    lemon.repository(TINY)
    (tmp_path / "some+tiny").symlink_to(lemon.folder)
    (listed := tmp_path / "tiny.toml").write_text(
        TINY_LABELS.format(commit=lemon.git("rev-parse", "HEAD"))
    )
    command = [sys.executable, BENCHMARKS / "repositories.py", "--labels", listed]
    command += ["--out", tmp_path / "out"]
    ran = subprocess.run([*command, "--from", tmp_path], capture_output=True, text=True)
    assert "| 1, node:test | 1 | 1 of 1 | caught | caught | Right |" in ran.stdout, ran
    assert ran.returncode == 0

    listed.write_text(listed.read_text().replace("[1, 1]", "[2, 3]"))
    again = subprocess.run([*command, "--saved"], capture_output=True, text=True)
    assert "**Miss**: the count of tests differs" in again.stdout, again
    assert again.returncode == 1
