"""A runner is one module. This adds the manual's, for a program that graphlemon has never seen.

The test of a runner in project/runners/ needs no `runner_module` fixture, and is otherwise alike.
"""

import asyncio
import sys
from functools import partial

import pytest

from examples import example
from graphlemon.project import runners
from graphlemon.project.stacks import Commands
from graphlemon.project.testing.hidden_steps import hidden_by_failure
from graphlemon.project.testing.instrumentation import narrowed
from guarding import checker
from reported import detected, run_in

# It names its tests only with --tap, and the first of them fails.
TINY = """#!/bin/sh
only=. tap=: bail=false count=0
while [ $# -gt 0 ]; do
  case $1 in --tap) tap=echo ;; --bail) bail=true ;; --only) shift; only=$1 ;; esac
  shift
done
for result in "not ok - adds up" "ok - subtracts"; do
  echo "$result" | grep -qE "$only" || continue
  $tap "$result"
  count=$((count + 1))
  ! $bail || break
done
$tap "1..$count"
"""


@pytest.fixture(autouse=True)
def runner_module(tmp_path, monkeypatch):
    (folder := tmp_path / "runners").mkdir()
    (folder / "tiny.py").write_text(example("project/runners/tiny.py"))
    monkeypatch.setattr(runners, "__path__", [*runners.__path__, str(folder)])
    runners.all_runners.cache_clear()
    yield
    runners.all_runners.cache_clear()
    sys.modules.pop(f"{runners.__name__}.tiny", None)


def reader(files):
    async def read(path):
        return files[path].encode() if path in files else None

    return read


def test_it_reports_every_test_and_runs_a_failing_one_alone(tmp_path):
    (tmp_path / "tiny").write_text(TINY)
    (tmp_path / "tiny").chmod(0o755)
    run, command = partial(run_in, tmp_path / "project"), "../tiny test --bail"
    whole = run(command)
    assert whole.tests == {"adds up": "failed", "subtracts": "passed"}
    assert run(narrowed(command, ["adds up"], whole.runners)).tests == {"adds up": "failed"}


@pytest.mark.parametrize(
    ("files", "own", "found"),
    [
        (["tiny.ini"], None, Commands("tiny install", "tiny test")),
        (["tiny.ini", "go.mod"], "tiny test unit", Commands("tiny install", "tiny test unit")),
        (["README.md"], None, Commands()),
    ],
)
def test_a_repository_that_uses_it_is_detected(files, own, found):
    assert detected(dict.fromkeys(files, ""), own) == found


@pytest.mark.parametrize(
    ("command", "hidden"), [("tiny test --bail", None), ("make", "the rest of `tiny test`")]
)
def test_without_a_hook_it_is_trusted_only_where_its_flags_reach(command, hidden):
    read = reader({"Makefile": "all:\n\ttiny test"})
    assert asyncio.run(hidden_by_failure(command, read)) == hidden


def test_its_settings_are_guarded(tmp_path):
    (found,) = checker(tmp_path)({"tiny.ini": ""}, {"tiny.ini": "skip = all"})
    assert found.startswith("tiny.ini configures the test runner")
