"""Runs that exist already: resuming or cancelling one."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Unpack

from graphlemon.journal import (
    Journal,
    Status,
)
from graphlemon.limits import LimitKeywords, given_limits
from graphlemon.notices.notifiers import notifying
from graphlemon.process import supervising
from graphlemon.runs.driver import Watcher
from graphlemon.runs.manifests import Graph
from graphlemon.runs.resuming import edited_spec, go_on, hand_over, rows_to_redo
from graphlemon.runs.stopping import cancel_run, in_foreground
from graphlemon.settings import home_folder
from graphlemon.status.views import RunView, view_run


async def resume(
    id: str,
    *,
    from_path: str | Sequence[str] = (),
    graph: Graph | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    queued: bool = False,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """Continues a run, with the sandbox's settings as they are now.

    Args:
        id: The run's id.
        from_path: The paths of nodes to redo, with all that follows from them.
        graph: An edited manifest. Only what the edit changed is redone.
        script: A new script, for a run whose model is scripted.
        watcher: Hears the run's events, and may answer its questions.
        queued: Whether to return at once, and leave the run to the service.
        **limits: Limits such as `budget` and `jobs`, in place of the run's.
    """
    flags, redone = given_limits(limits), [from_path] if isinstance(from_path, str) else from_path
    with Journal(home := home_folder()) as journal, supervising(home):
        async with nullcontext() if queued else notifying(journal):
            with journal.claim(id) as owned:
                if owned.run.status != Status.DONE or redone or graph is not None:
                    spec, notices = await edited_spec(journal, owned.run, flags, script, graph)
                    stale = [row for path in redone for row in rows_to_redo(owned, path)]
                    if queued:
                        await hand_over(journal, owned, spec, stale)
                    else:
                        work = go_on(journal, owned, spec, watcher or Watcher(), stale, notices)
                        await in_foreground(journal, owned.run, work)
        return view_run(journal, id)


async def cancel(id: str) -> RunView:
    """Ends a run, whoever has it. Its work is kept, and `resume` can still take it up.

    Args:
        id: The run's id.
    """
    with Journal(home_folder()) as journal:
        await cancel_run(journal, id)
        return view_run(journal, id)


def show(id: str) -> RunView:
    """A run as it stands now.

    Args:
        id: The run's id.
    """
    with Journal(home_folder()) as journal:
        return view_run(journal, id)
