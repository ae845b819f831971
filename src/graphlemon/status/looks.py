"""Runs' views with their outcomes, which take a look at git."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from graphlemon.journal import Journal
from graphlemon.status.views import RunView, view_run


async def look_at(journal: Journal, run_id: str) -> RunView:
    """It asks only git."""
    return (await _with_outcomes(journal, [view_run(journal, run_id)], ask_forge=False))[0]


def looked_at(journal: Journal, views: Sequence[RunView], *, ask_forge: bool) -> list[RunView]:
    """It may be called with or without an event loop."""
    if not any(view.branch for view in views):
        return list(views)
    with ThreadPoolExecutor() as thread:
        return thread.submit(asyncio.run, _with_outcomes(journal, views, ask_forge)).result()


def look_now(journal: Journal, run_id: str) -> RunView:
    """It asks the forge too."""
    return looked_at(journal, [view_run(journal, run_id)], ask_forge=True)[0]


async def _with_outcomes(
    journal: Journal, views: Sequence[RunView], ask_forge: bool
) -> list[RunView]:
    found = {view.id: view for view in views}
    for repo in {view.repo for view in views if view.branch and view.repo}:
        from graphlemon.status.outcomes import with_outcomes  # A graph need not import the factory.

        some = [view for view in views if view.branch and view.repo == repo]
        found |= {one.id: one for one in await with_outcomes(journal, some, ask_forge=ask_forge)}
    return list(found.values())
