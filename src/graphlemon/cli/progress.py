"""A run's progress on stderr: a live tree on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from graphlemon.cli.event_lines import EventLines
from graphlemon.cli.live_details import LiveDetails
from graphlemon.cli.output import is_terminal, tell
from graphlemon.journal import Event


class Progress:
    """Call it with each event, inside its `with` block."""

    def __init__(self, *, plain: bool = False) -> None:
        self._details, self._lines, self._view = LiveDetails(), EventLines(routine=True), None
        if is_terminal(sys.stderr) and not plain:
            from graphlemon.cli.live_view import LiveView  # Importing rich takes 20 ms.

            self._view = LiveView(sys.stderr)

    def __enter__(self) -> Self:
        if self._view:
            self._view.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._view:
            self._view.stop(keep_tree=True)
        self._details.close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Frees the terminal for a question. What happens meanwhile is shown afterwards."""
        if self._view:
            self._view.stop(keep_tree=False)
        try:
            yield
        finally:
            self.__enter__()

    def __call__(self, event: Event) -> None:
        if self._view:
            self._view.inbox.append(event)
            return
        for line in self._lines.of(event, self._details.take(event)):
            tell(str(line))
