"""Runs one node: its modifiers, outermost first, around its kind."""

from functools import partial

from graphlemon.engine.authorship import tracking
from graphlemon.engine.kinds import agent, ask, call, command, graph, jury, plan, text, value
from graphlemon.engine.modifiers import best_of, for_each, on_error, repeat, retries, verify, when
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Run, Scope
from graphlemon.engine.steps import Body, retire_unreached
from graphlemon.graph.models import Node

KINDS = {
    "agent": agent.run,
    "run": command.run,
    "value": value.run,
    "text": text.run,
    "call": call.run,
    "graph": graph.run,
    "plan": plan.run,
    "jury": jury.run,
    "ask": ask.run,
}
MODIFIERS = (when, for_each, on_error, repeat, best_of, verify, retries)


async def run_node(scope: Scope, node: Node, *, retries_only: bool = False) -> Result:
    body: Body = partial(KINDS[node.kind], node=node)
    for modifier in (retries,) if retries_only else reversed(MODIFIERS):
        if modifier.applies(node):
            body = partial(modifier.run, node=node, body=partial(tracking, node=node, body=body))
    return await tracking(scope, node, body)


def supersede_unreached(run: Run) -> None:
    """After a whole pass, retires the top-level nodes that an edit has cut out of the run."""
    retire_unreached(run, run.journal.inherited(""))
