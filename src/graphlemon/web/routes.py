"""The JSON API's routes. None runs anything itself: work goes to the service's queue."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import TypeVar

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from graphlemon.api import queue, runs
from graphlemon.api.merges import merge
from graphlemon.api.tasks import revise
from graphlemon.errors import BadInput
from graphlemon.factory.backtest.records import BacktestResult
from graphlemon.graph.data import Json
from graphlemon.journal import Journal, Ticket
from graphlemon.status import board, changes, details, listing, screenshots, tree
from graphlemon.status.backtests.page import page_of
from graphlemon.status.morning_report import morning_report
from graphlemon.status.queue_waits import is_paused
from graphlemon.status.run_secrets import hidden, secrets_of
from graphlemon.status.views import RunView
from graphlemon.web import requests
from graphlemon.web.access_control import PAGE_POLICY
from graphlemon.web.event_stream import event_stream
from graphlemon.web.replies import reply
from graphlemon.web.requests import Body, Query, parsed, require_run

Q = TypeVar("Q", bound=Query)
B = TypeVar("B", bound=Body)

_FOR_TASKS = {"issue", "base", "setup", "test", "land", "approve_plan"}


def _get(path: str, model: type[Q], read: Callable[[Journal, str, Q], Json | Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        query, run_id = parsed(model, dict(request.query_params)), request.path_params.get("id")

        def answer(journal: Journal) -> Response:
            require_run(journal, run_id)
            found = read(journal, run_id or "", query)
            return found if isinstance(found, Response) else reply(found)

        response: Response = await request.app.state.readers.run(answer)
        return response

    return Route(f"/api/{path}", endpoint)


def _post(path: str, model: type[B], act: Callable[[str, B], Json], status: int = 200) -> Route:
    async def endpoint(request: Request) -> Response:
        body, run_id = parsed(model, await request.body()), request.path_params.get("id")
        await request.app.state.readers.run(lambda journal: require_run(journal, run_id))
        work = partial(act, run_id or "", body)
        return await to_thread.run_sync(lambda: reply(work(), status), abandon_on_cancel=True)

    return Route(f"/api/{path}", endpoint, methods=["POST"])


def _runs(journal: Journal, _: str, query: requests.Listing) -> Response:
    page = query.status, query.search, query.limit, query.offset
    runs, total = listing.listed(journal, *page, outcomes=True)
    return reply(runs, headers={"X-Total-Count": str(total)})


def _brief_runs(journal: Journal, _: str, query: requests.Listing) -> Json:
    runs, total = listing.listed(journal, query.status, query.search, query.limit, query.offset)
    return {"runs": list(map(listing.brief_row, runs)), "total": total}


def _events(journal: Journal, id: str, query: requests.Since) -> Json:
    return listing.shown_events(journal, journal.events(id, query.after))


def _node(journal: Journal, id: str, query: requests.OneNode) -> Json:
    return details.node(journal, id, query.path, query.attempt)


def _screenshot(journal: Journal, id: str, query: requests.Screenshot) -> Response:
    picture = screenshots.screenshot(journal, id, query.name)
    return Response(picture, headers={"Cache-Control": "no-store"}, media_type="image/png")


def _backtest_page(journal: Journal, id: str, _: Query) -> Response:
    if (run := journal.run(id)).kind != "backtest" or run.result is None:
        raise details.NotFound(f"Run {id} is no backtest with cases, so it has no page.")
    result = BacktestResult.model_validate(secrets_of(journal, id).hide_in(run.result))
    headers = {"Cache-Control": "no-store", "Content-Security-Policy": PAGE_POLICY}
    return Response(page_of(result, run.title), headers=headers, media_type="text/html")


def _shown(action: Coroutine[None, None, RunView]) -> Json:
    return hidden(asyncio.run(action)).as_json()


def _submit(_: str, body: requests.Submission) -> Json:
    options = body.model_dump(exclude_unset=True)
    if misplaced := options.keys() & ({"inputs"} if body.graph is None else _FOR_TASKS):
        other = "a graph" if body.graph is None else "a task"
        raise BadInput(f"'{min(misplaced)}' is for {other}. Leave it out.")
    for name in ("graph", "script"):  # The service's own folder means nothing to a client.
        if options.get(name) and (file := Path(body.repo, options[name])).is_file():
            options[name] = str(file)
    if isinstance(body.backlog, str):
        options["backlog_text"] = options.pop("backlog")
    return _shown(queue.submit(plan_now=False, **options))


def _revise(id: str, body: requests.Revision) -> Json:
    return _shown(revise(id, ticket=Ticket(), **body.model_dump(exclude_unset=True)))


def _merge(_: str, body: requests.Merging) -> Json:
    if not (body.ids or body.repo):  # The service's own folder means nothing to a client.
        raise BadInput("Give 'ids', or 'ready' with the 'repo' whose branches to merge.")
    options = body.model_dump(exclude_unset=True, exclude={"ids"})
    return _shown(merge(*body.ids, ticket=Ticket(), **options))


def _resume(id: str, body: requests.Resumption) -> Json:
    return _shown(runs.resume(id, queued=True, **body.model_dump(exclude_unset=True)))


def _answer(id: str, body: requests.Answer) -> Json:
    return {"path": runs.answer(id, body.value, body.path)}


def _pause(_: str, body: requests.Pause) -> Json:
    queue.pause(body.paused)
    return {"paused": body.paused}


ROUTES = [
    _get("runs", requests.Listing, _runs),
    _get("runs/{id}", Query, lambda journal, id, _: listing.shown(journal, id).as_json()),
    _get("runs/{id}/events", requests.Since, _events),
    _get("runs/{id}/node", requests.OneNode, _node),
    _get("runs/{id}/diff", requests.AnyNode, lambda j, id, q: changes.changes(j, id, q.path)),
    _get("runs/{id}/screenshot", requests.Screenshot, _screenshot),
    _get("runs/{id}/page", Query, _backtest_page),
    _get("report", requests.Period, lambda j, _, q: morning_report(j, q.since).as_json()),
    _get("service", Query, lambda journal, *_: {"paused": is_paused(journal)}),
    _post("runs", requests.Submission, _submit, 201),
    _post("runs/{id}/revise", requests.Revision, _revise, 201),
    _post("runs/{id}/resume", requests.Resumption, _resume),
    _post("runs/{id}/cancel", Body, lambda id, _: _shown(runs.cancel(id))),
    _post("runs/{id}/answer", requests.Answer, _answer),
    _post("merge", requests.Merging, _merge, 201),
    _post("pause", requests.Pause, _pause),
    Route("/api/events", event_stream),
    # These are shaped for the dashboard's own pages, and change with them.
    _get("board", Query, lambda journal, *_: board.board(journal)),
    _get("listing", requests.Listing, _brief_runs),
    _get("repositories", Query, lambda journal, *_: journal.browsing.repositories(latest=500)),
    _get("runs/{id}/tree", Query, lambda journal, id, _: tree.tree(journal, id)),
    _get("runs/{id}/documents", Query, lambda journal, id, _: details.documents(journal, id)),
]
