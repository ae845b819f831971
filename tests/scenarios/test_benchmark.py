"""The benchmark's rows still run, at a size where their times mean nothing."""

import importlib
import re
import runpy
from pathlib import Path

import pytest

from process.sandboxes import require_sandbox

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# These start too many agents, at any size.
COSTLY = {"factory", "jury", "native", "waiting"}


@pytest.fixture
def rows_and_bench(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from timing.bench import Bench, environment, scratch

    class InThisProcess(Bench):
        def ask(self, contender, function, **arguments):
            with scratch() as folder, monkeypatch.context() as patch:
                patch.chdir(folder)
                for name, value in environment(folder).items():
                    patch.setenv(name, value)
                module = importlib.import_module(f"timing.{contender}")
                return getattr(module, function)(**arguments)

    rows = runpy.run_path(str(BENCHMARKS / "engine.py"))["ROWS"]
    return rows, InThisProcess(peers=None, rounds=1, shrink=500)


@pytest.mark.slow
def test_the_rows_do_their_work_and_the_page_has_each(rows_and_bench):
    rows, bench = rows_and_bench
    figures = {name: list(row(bench)) for name, row in rows.items() if name not in COSTLY}
    assert all(figures.values())
    # The one target that is not about time.
    assert [figure.met for figure in figures["request"]] == [True], figures["request"]
    page = (BENCHMARKS.parent / "docs/performance.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([\w-]+)` \|", page, re.MULTILINE)) == rows.keys()


@pytest.mark.slow
@pytest.mark.parametrize("row", ["small", "failing", "merging"])
def test_no_tree_is_measured_twice_and_a_task_waits_for_one_set_up(rows_and_bench, row):
    from timing import waiting_rows

    require_sandbox()
    *counts, _ = getattr(waiting_rows, row)(rows_and_bench[1])
    assert {one.met for one in counts} == {True}, counts


def test_a_measurement_of_work_that_was_not_done_is_refused(rows_and_bench):
    from timing.shapes import Work

    work = Work()
    with pytest.raises(RuntimeError, match="1 nodes ran, of 2"):
        work.timed(work.noop, 2)
