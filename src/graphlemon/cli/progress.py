"""A run's progress on stderr: a live tree on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import NamedTuple

from graphlemon.cli.event_lines import EventLines
from graphlemon.cli.live_details import LiveDetails
from graphlemon.cli.output import is_terminal, tell
from graphlemon.journal import Event


class Progress(NamedTuple):
    show: Callable[[Event], None]
    paused: Callable[[], AbstractContextManager[None]]


@contextmanager
def showing_progress(*, plain: bool = False) -> Iterator[Progress]:
    with closing(LiveDetails()) as details:
        if is_terminal(sys.stderr) and not plain:
            from graphlemon.cli.live_view import LiveView  # Importing rich takes 20 ms.

            with closing(LiveView(sys.stderr, details)) as view:
                view.start()
                yield Progress(view.inbox.append, view.paused)
            return
        lines = EventLines(routine=True)

        def show(event: Event) -> None:
            for line in lines.of(event, details.take(event)):
                tell(str(line))

        yield Progress(show, nullcontext)
