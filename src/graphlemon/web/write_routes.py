"""The routes that act. None runs anything itself: work goes to the service's queue."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TypeVar

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from graphlemon.api import answers, queue, runs
from graphlemon.api.revisions import revise
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.journal import Ticket
from graphlemon.service.pausing import pause
from graphlemon.status.run_secrets import hidden
from graphlemon.status.views import RunView
from graphlemon.web.read_routes import require_run
from graphlemon.web.replies import reply
from graphlemon.web.requests import Answer, Body, Pause, Resumption, Revision, Submission, parsed

B = TypeVar("B", bound=Body)

_FOR_TASKS = {"issue", "base", "setup", "test", "land", "approve_plan"}


def _post(path: str, model: type[B], act: Callable[[str, B], Json], status: int = 200) -> Route:
    async def endpoint(request: Request) -> Response:
        body, run_id = parsed(model, await request.body()), request.path_params.get("id")
        await request.app.state.readers.run(lambda journal: require_run(journal, run_id))
        return await to_thread.run_sync(
            lambda: reply(act(run_id or "", body), status), abandon_on_cancel=True
        )

    return Route(f"/api/{path}", endpoint, methods=["POST"])


def _shown(action: Coroutine[None, None, RunView]) -> Json:
    return hidden(asyncio.run(action)).as_json()


def _submit(_: str, body: Submission) -> Json:
    options = body.model_dump(exclude_unset=True)
    if misplaced := options.keys() & ({"inputs"} if body.graph is None else _FOR_TASKS):
        other = "a graph" if body.graph is None else "a task"
        raise BadInput(f"'{min(misplaced)}' is for {other}. Leave it out.")
    for name in ("graph", "script"):  # The service's own folder means nothing to a client.
        if options.get(name) and (file := Path(body.repo, options[name])).is_file():
            options[name] = str(file)
    return _shown(queue.submit(**options))


def _revise(id: str, body: Revision) -> Json:
    return _shown(revise(id, ticket=Ticket(), **body.model_dump(exclude_unset=True)))


def _resume(id: str, body: Resumption) -> Json:
    return _shown(runs.resume(id, queued=True, **body.model_dump(exclude_unset=True)))


def _pause(_: str, body: Pause) -> Json:
    pause(body.paused)
    return {"paused": body.paused}


ROUTES = [
    _post("runs", Submission, _submit, 201),
    _post("runs/{id}/revise", Revision, _revise, 201),
    _post("runs/{id}/resume", Resumption, _resume),
    _post("runs/{id}/cancel", Body, lambda id, _: _shown(runs.cancel(id))),
    _post(
        "runs/{id}/answer",
        Answer,
        lambda id, body: {"path": answers.answer(id, body.value, body.path)},
    ),
    _post("pause", Pause, _pause),
]
