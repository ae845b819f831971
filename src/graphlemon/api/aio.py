"""The API's long-running functions for programs that have an event loop."""

from graphlemon.api.backtests import backtest
from graphlemon.api.graphs import run_graph
from graphlemon.api.lessons import add_lesson, export_lessons, forget_lesson, lessons
from graphlemon.api.merges import merge
from graphlemon.api.planning import plan_graph
from graphlemon.api.queue import submit
from graphlemon.api.reports import report
from graphlemon.api.root_cause import judge_root_cause, judge_root_cause_via_work_graph
from graphlemon.api.runs import cancel, resume
from graphlemon.api.tasks import revise, run_task

__all__ = [
    "add_lesson",
    "backtest",
    "cancel",
    "export_lessons",
    "forget_lesson",
    "judge_root_cause",
    "judge_root_cause_via_work_graph",
    "lessons",
    "merge",
    "plan_graph",
    "report",
    "resume",
    "revise",
    "run_graph",
    "run_task",
    "submit",
]
