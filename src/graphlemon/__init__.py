"""A lights-out software factory, and the durable graph engine under it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphlemon.api import aio as aio
    from graphlemon.api.blocking import add_lesson as add_lesson
    from graphlemon.api.blocking import backtest as backtest
    from graphlemon.api.blocking import cancel as cancel
    from graphlemon.api.blocking import export_lessons as export_lessons
    from graphlemon.api.blocking import forget_lesson as forget_lesson
    from graphlemon.api.blocking import judge_root_cause as judge_root_cause
    from graphlemon.api.blocking import (
        judge_root_cause_via_work_graph as judge_root_cause_via_work_graph,
    )
    from graphlemon.api.blocking import lessons as lessons
    from graphlemon.api.blocking import merge as merge
    from graphlemon.api.blocking import plan_graph as plan_graph
    from graphlemon.api.blocking import report as report
    from graphlemon.api.blocking import resume as resume
    from graphlemon.api.blocking import revise as revise
    from graphlemon.api.blocking import run_graph as run_graph
    from graphlemon.api.blocking import run_task as run_task
    from graphlemon.api.blocking import submit as submit
    from graphlemon.api.manifests import check_graph as check_graph
    from graphlemon.api.manifests import load_graph as load_graph
    from graphlemon.api.manifests import topological_layers as topological_layers
    from graphlemon.api.runs import answer as answer
    from graphlemon.api.runs import show as show
    from graphlemon.errors import BadInput as BadInput
    from graphlemon.errors import Fault as Fault
    from graphlemon.errors import GraphlemonError as GraphlemonError
    from graphlemon.factory.lessons.lesson import Lesson as Lesson
    from graphlemon.graph.loader import InvalidGraph as InvalidGraph
    from graphlemon.graph.loader import Problem as Problem
    from graphlemon.graph.models import Manifest as Manifest
    from graphlemon.graph.tally import Undecided as Undecided
    from graphlemon.graph.tally import tally as tally
    from graphlemon.runs.driver import Watcher as Watcher
    from graphlemon.runs.interruption import Interrupted as Interrupted
    from graphlemon.status.views import NodeView as NodeView
    from graphlemon.status.views import RunView as RunView
else:
    # These are imported on demand, because every command imports this package.
    _EXPORTS = {
        "api.blocking": (
            *("cancel", "plan_graph", "resume", "revise", "run_graph", "run_task", "submit"),
            *("judge_root_cause", "judge_root_cause_via_work_graph", "merge", "report"),
            *("lessons", "add_lesson", "forget_lesson", "export_lessons", "backtest"),
        ),
        "api.manifests": ("check_graph", "load_graph", "topological_layers"),
        "api.runs": ("answer", "show"),
        "errors": ("BadInput", "Fault", "GraphlemonError"),
        "factory.lessons.lesson": ("Lesson",),
        "graph.loader": ("InvalidGraph", "Problem"),
        "graph.models": ("Manifest",),
        "graph.tally": ("Undecided", "tally"),
        "runs.driver": ("Watcher",),
        "runs.interruption": ("Interrupted",),
        "status.views": ("NodeView", "RunView"),
    }
    __all__ = ["aio", *(name for names in _EXPORTS.values() for name in names)]

    def __getattr__(name: str) -> object:
        if name == "aio":
            return import_module("graphlemon.api.aio")
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"graphlemon.{module}"), name)
        raise AttributeError(f"module 'graphlemon' has no attribute '{name}'")
