"""A short soak, and then real damage of each kind, which its checks must see."""

import runpy
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from harness import git

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_short_soak_passes_and_each_of_its_checks_can_fail(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(BENCHMARKS)
    program = runpy.run_path(f"{BENCHMARKS}/soak.py")
    soak = program["Soak"](tmp_path, tasks=4, kills=4, seed=0, timeout=12)
    soak.play()
    assert program["report"](soak) == 0, soak.service.log.read_text()

    twice, lost = soak.tasks[:2]
    git(twice.repository, "commit", "--allow-empty", "-m", f"Again\n\nGraphlemon-Run: {twice.id}")
    git(lost.repository, "branch", "-D", lost.branch)
    with closing(sqlite3.connect(soak.home / "journal.db")) as journal, journal:
        journal.execute(
            "UPDATE work_node_run SET cost_usd = cost_usd * IIF(run_id = 't0', 16, -16) "
            "WHERE run_id IN ('t0', 't1')"
        )
        journal.execute("UPDATE work_node_run SET status = 'failed' WHERE run_id = 't3'")
        journal.execute(
            "UPDATE work_node_run SET output = NULL WHERE run_id = 't2' AND path = 'validator@1'"
        )
        journal.execute(
            "INSERT INTO execution_event (run_id, at, type, path) "
            "VALUES ('t2', 0, 'node_start', 'baseline')"
        )
    for call in (soak.calls[0], soak.calls[-1]):  # The first is that of the run that was stopped.
        soak.calls.append(replace(call, at=soak.calls[-1].at + 600, usd=0))
    memory, files = soak.readings[0]
    soak.readings[1] = memory + 3 * 2**20, files + 1
    soak.wanted_kills += 1
    capsys.readouterr()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=soak.home) as stray:
        assert program["report"](soak) == 1
    said = capsys.readouterr().out
    assert said.count("**Failed.**") == len(program["CHECKS"])
    for problem in (
        *("t0 is in 2 commits", "t1 is in 0 commits"),
        *("t2 baseline started again", "reached the API when it was done"),
        f"{stray.pid} is left: cat",
        *("t0 coder@1/writer has $", "t1 coder@1/writer has $-"),
        *("Memory grew", "Open files grew", "Ask for more tasks"),
        *("t3 coder@1/writer failed", "t2 validator@1 did not pass", "went on after Ctrl-C"),
    ):
        assert problem in said
