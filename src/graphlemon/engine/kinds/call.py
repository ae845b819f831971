"""`call`: a Python function, in the engine's process."""

import asyncio
import copy
import inspect
import json
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from graphlemon.engine import contracts, definitions
from graphlemon.engine.functions import wants_scope
from graphlemon.engine.leaves import leaf
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import output_too_large, rule_failed, step
from graphlemon.engine.threads import in_thread
from graphlemon.errors import BadInput, Fault
from graphlemon.graph.data import Json
from graphlemon.graph.models import Node
from graphlemon.graph.values import is_too_large
from graphlemon.journal import NodeRecord


async def run(scope: Scope, node: Node) -> Result:
    assert node.call is not None
    try:
        function = scope.function(node.call)
    except BadInput as error:
        raise rule_failed(scope, "call", error) from None
    nests = wants_scope(function)

    async def work(row: NodeRecord) -> Result:
        inputs = contracts.checked_inputs(scope, node, row)
        # Other nodes read the same values, so the function gets its own to change.
        output = await (
            function(scope, **inputs)
            if nests
            else _call(function, inputs and copy.deepcopy(inputs))
        )
        return contracts.checked_output(node, Result(output, scope.commit))

    journalled = step if nests else leaf
    return await journalled(
        scope, "call", definitions.body(node), work, timeout=node.timeout_seconds
    )


async def _call(function: Callable[..., Any], inputs: dict[str, Json]) -> Json:
    try:
        if inspect.iscoroutinefunction(function):
            value = await function(**inputs)
        else:
            value = await in_thread(partial(function, **inputs))
            if inspect.isawaitable(value):  # A plain decorator hides that a function is async.
                value = await value
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None  # The function may have hidden our cancellation.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if frame.filename == __file__ else f" ({frame.filename}:{frame.lineno})"
        raise Fault(f"{type(error).__name__}: {error}{place}") from error
    if value is None:
        return None
    if is_too_large(value):
        raise output_too_large()
    try:
        # The round trip lets dependants see now what they would see after a resume.
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise BadInput(f"it must return JSON data, but: {error}.") from None
