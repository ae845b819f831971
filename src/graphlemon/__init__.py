"""A lights-out software factory, and the durable graph engine under it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphlemon.api import aio
    from graphlemon.api.answers import answer
    from graphlemon.api.blocking import (
        cancel,
        judge_root_cause,
        judge_root_cause_via_work_graph,
        plan_graph,
        resume,
        revise,
        run_graph,
        run_task,
        submit,
    )
    from graphlemon.api.manifests import check_graph, load_graph, topological_layers
    from graphlemon.api.runs import show
    from graphlemon.errors import BadInput, Fault, GraphlemonError
    from graphlemon.graph.loader import InvalidGraph, Problem
    from graphlemon.graph.models import Manifest
    from graphlemon.graph.tally import Undecided, tally
    from graphlemon.runs.driver import Watcher
    from graphlemon.runs.interruption import Interrupted
    from graphlemon.status.views import NodeView, RunView

__all__ = [
    "BadInput",
    "Fault",
    "GraphlemonError",
    "Interrupted",
    "InvalidGraph",
    "Manifest",
    "NodeView",
    "Problem",
    "RunView",
    "Undecided",
    "Watcher",
    "aio",
    "answer",
    "cancel",
    "check_graph",
    "judge_root_cause",
    "judge_root_cause_via_work_graph",
    "load_graph",
    "plan_graph",
    "resume",
    "revise",
    "run_graph",
    "run_task",
    "show",
    "submit",
    "tally",
    "topological_layers",
]

# Lightest first. They are imported on demand because every command imports this package.
_MODULES = (
    *("errors", "graph.tally", "graph.loader", "api.manifests"),
    *("runs.interruption", "status.views", "api.blocking", "api.runs", "api.answers"),
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "aio":
            return import_module("graphlemon.api.aio")
        if name in __all__:
            for module in (import_module(f"graphlemon.{one}") for one in _MODULES):
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module 'graphlemon' has no attribute '{name}'")
