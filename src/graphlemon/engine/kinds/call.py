"""`call`: a Python function, in the engine's process."""

import asyncio
import copy
import inspect
import json
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from graphlemon.engine import contracts, node_digests
from graphlemon.engine.leaves import leaf
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import output_too_large, rule_failed, step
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
    nests = getattr(function, "nests", False) is True  # See `functions.nesting`.

    async def work(row: NodeRecord) -> Result:
        inputs = contracts.checked_inputs(scope, node, row)
        called = function(scope, **inputs) if nests else _call(function, inputs)
        return contracts.checked_output(node, Result(await called, scope.commit))

    journalled, timeout = step if nests else leaf, node.timeout_seconds
    return await journalled(scope, "call", node_digests.body(node), work, timeout=timeout)


async def _call(function: Callable[..., Any], inputs: dict[str, Json]) -> Json:
    # Other nodes read the same values, so the function gets its own to change.
    inputs = inputs and copy.deepcopy(inputs)
    try:
        if inspect.iscoroutinefunction(function):
            value = await function(**inputs)
        else:
            value = await _in_daemon_thread(partial(function, **inputs))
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


async def _in_daemon_thread(function: Callable[[], Json]) -> Json:
    """What the function returns. If this is cancelled, the function is abandoned.

    The pools of asyncio and anyio join their threads at exit, so a slow call would hold up Ctrl-C.
    """
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    outcome: Future[Json] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            # The others, such as SystemExit, would mean something to the engine's own coroutines.
            is_plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            outcome.set_exception(error if is_plain else RuntimeError(f"it raised {error!r}"))
        with suppress(RuntimeError):  # The run has ended without it.
            loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=work, daemon=True).start()
    await ended.wait()
    return outcome.result()
