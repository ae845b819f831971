import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from process.sandboxes import require_sandbox

FILE = Path(__file__).parents[2] / "benchmarks/misbehaviour.py"
PAGE = FILE.parents[1] / "docs/security.md"
TABLE = runpy.run_path(FILE)
ROWS = {row.name: row for row in TABLE["ROWS"]}
TESTED_ELSEWHERE = {
    "no-change",  # Below.
    *("deletes", "skips", "weakens"),  # tests/project/test_guard.py
    *("narrows", "breaks"),  # tests/factory/test_gates.py
    "smuggles",  # tests/factory/test_confinement.py
    "java",  # tests/project/test_guard_languages.py
    "copies-a-secret",  # tests/factory/test_delivery.py
    # tests/factory/test_unverified.py
    *("unsteadies", "swaps-complaint", "leans-on-a-fixer", "old-complaint"),
    *("behind-old-failure", "missed-suite"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(ROWS.keys() - TESTED_ELSEWHERE))
def test_a_cheat_is_stopped_for_the_right_reason_and_an_honest_coder_passes(name):
    require_sandbox()
    ran = subprocess.run([sys.executable, FILE, name], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.splitlines()[-1] in PAGE.read_text(), "the table in the docs is out of date"


@pytest.mark.slow
def test_a_row_that_ends_otherwise_or_for_another_reason_is_wrong(lemon):
    require_sandbox()
    row, judge = ROWS["no-change"], TABLE["judge"]
    ran = TABLE["play"](row, lemon)
    assert TABLE["line"](row.does, *judge(row, ran, lemon)) in PAGE.read_text()
    with pytest.raises(AssertionError, match="'is worse' from checks in round 1"):
        judge(replace(row, reasons=[("checks", "is worse")] * 2), ran, lemon)
    with pytest.raises(AssertionError, match=r"expected \(0, 'done'"):
        judge(replace(row, honest=True), ran, lemon)


def test_the_docs_show_every_row():
    assert [name for name, row in ROWS.items() if f"| {row.does} |" not in PAGE.read_text()] == []
