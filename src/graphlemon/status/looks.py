"""A run's view with its outcome, for the callers that give one run to a person or a program."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from graphlemon.journal import Journal
from graphlemon.status.views import RunView, view_run


async def look_at(journal: Journal, run_id: str, *, ask_forge: bool = False) -> RunView:
    if (view := view_run(journal, run_id)).branch is None:
        return view
    from graphlemon.status.outcomes import with_outcome  # A graph need not import the factory.

    return await with_outcome(journal, view, ask_forge=ask_forge)


def look_now(journal: Journal, run_id: str) -> RunView:
    """It asks the forge too, and may be called with or without an event loop."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(asyncio.run, look_at(journal, run_id, ask_forge=True)).result()
