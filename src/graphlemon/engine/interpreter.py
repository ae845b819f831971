"""Runs one node: its modifiers, outermost first, around its kind."""

from functools import partial
from importlib import import_module

from graphlemon.engine.authorship import tracking
from graphlemon.engine.modifiers import best_of, for_each, on_error, repeat, retries, verify, when
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Run, Scope
from graphlemon.engine.steps import Body, retire_unreached
from graphlemon.graph.models import KINDS, Node

_RUN = {key: import_module(f"graphlemon.engine.kinds.{key}").run for key in KINDS}
MODIFIERS = (when, for_each, on_error, repeat, best_of, verify, retries)


async def run_node(scope: Scope, node: Node, *, retries_only: bool = False) -> Result:
    scope = scope.but(role=node.role) if node.role else scope
    body: Body = partial(_RUN[node.kind], node=node)
    for modifier in (retries,) if retries_only else reversed(MODIFIERS):
        if modifier.applies(node):
            body = partial(modifier.run, node=node, body=partial(tracking, node=node, body=body))
    return await tracking(scope, node, body)


def supersede_unreached(run: Run) -> None:
    """After a whole pass, retires the top-level nodes that an edit has cut out of the run."""
    retire_unreached(run, run.journal.inherited(""))
