"""`retries`: tries again after a fault, with back-off."""

import asyncio
import random

from graphlemon.engine.results import NodeFailed, Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body
from graphlemon.graph.models import Node

AGENT_RETRIES = 2
_FIRST_DELAY_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 60.0


def applies(node: Node) -> bool:
    # A jury hands its retries to its jurors, so that only the missing are asked again.
    return node.kind != "jury" and _allowed(node) > 0


async def run(scope: Scope, node: Node, body: Body) -> Result:
    delay = _FIRST_DELAY_SECONDS
    for _ in range(_allowed(node)):
        try:
            return await body(scope)
        except NodeFailed as stop:
            if not stop.retry:
                raise
        await asyncio.sleep(delay * random.uniform(0.5, 1))
        delay = min(delay * 2, _LONGEST_DELAY_SECONDS)
    return await body(scope)


def _allowed(node: Node) -> int:
    usual = AGENT_RETRIES if node.kind == "agent" else 0
    return usual if node.retries is None else node.retries
