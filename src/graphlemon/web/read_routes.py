"""The routes that only read."""

from collections.abc import Callable
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from graphlemon.graph.data import Json
from graphlemon.journal import Journal
from graphlemon.status import board, changes, details, listing, tree
from graphlemon.status.obstacles import is_paused
from graphlemon.web.replies import reply
from graphlemon.web.requests import AnyNode, Listing, OneNode, Query, Since, parsed

Q = TypeVar("Q", bound=Query)


def require_run(journal: Journal, run_id: str | None) -> None:
    if run_id is not None and not journal.has(run_id):
        raise details.NotFound(f"There is no run {run_id!r:.100}.")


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


def _runs(journal: Journal, _: str, query: Listing) -> Response:
    runs, total = listing.listed(journal, query.status, query.search, query.limit, query.offset)
    return reply(runs, headers={"X-Total-Count": str(total)})


def _brief_runs(journal: Journal, _: str, query: Listing) -> Json:
    runs, total = listing.listed(journal, query.status, query.search, query.limit, query.offset)
    brief = [listing.without(run, ["result", "failures", "waiting"]) for run in runs]
    return {"runs": brief, "total": total}


def _events(journal: Journal, id: str, query: Since) -> Json:
    return listing.shown_events(journal, journal.events(id, query.after))


ROUTES = [
    _get("runs", Listing, _runs),
    _get("runs/{id}", Query, lambda journal, id, _: listing.shown(journal, id).as_json()),
    _get("runs/{id}/events", Since, _events),
    _get(
        "runs/{id}/node",
        OneNode,
        lambda journal, id, q: details.node(journal, id, q.path, q.attempt),
    ),
    _get("runs/{id}/diff", AnyNode, lambda journal, id, q: changes.changes(journal, id, q.path)),
    _get("service", Query, lambda journal, *_: {"paused": is_paused(journal)}),
    # These are shaped for the dashboard's own pages, and change with them.
    _get("board", Query, lambda journal, *_: board.board(journal)),
    _get("listing", Listing, _brief_runs),
    _get("repositories", Query, lambda journal, *_: journal.browsing.repositories(latest=500)),
    _get("runs/{id}/tree", Query, lambda journal, id, _: tree.tree(journal, id)),
    _get("runs/{id}/documents", Query, lambda journal, id, _: details.documents(journal, id)),
]
