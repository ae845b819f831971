"""The API for programs that have no event loop."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from graphlemon.api import (
    backtests,
    graphs,
    merges,
    planning,
    queue,
    reports,
    root_cause,
    runs,
    tasks,
)
from graphlemon.api import lessons as _lessons
from graphlemon.runs.interruption import wait_for

P = ParamSpec("P")
R = TypeVar("R")


def _blocking(function: Callable[P, Coroutine[Any, Any, R]]) -> Callable[P, R]:
    @functools.wraps(function)
    def wait(*args: P.args, **kwargs: P.kwargs) -> R:
        return wait_for(lambda: function(*args, **kwargs))

    return wait


run_graph = _blocking(graphs.run_graph)
run_task = _blocking(tasks.run_task)
revise = _blocking(tasks.revise)
merge = _blocking(merges.merge)
backtest = _blocking(backtests.backtest)
resume = _blocking(runs.resume)
submit = _blocking(queue.submit)
cancel = _blocking(runs.cancel)
report = _blocking(reports.report)
add_lesson = _blocking(_lessons.add_lesson)
export_lessons = _blocking(_lessons.export_lessons)
forget_lesson = _blocking(_lessons.forget_lesson)
lessons = _blocking(_lessons.lessons)
plan_graph = _blocking(planning.plan_graph)
judge_root_cause = _blocking(root_cause.judge_root_cause)
judge_root_cause_via_work_graph = _blocking(root_cause.judge_root_cause_via_work_graph)
