"""The thread that draws a run's tree, so that neither a slow terminal nor Ctrl-S holds it up."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

from rich.text import Text

from graphlemon.cli.live_details import LiveDetails
from graphlemon.cli.output import Line, terminal_size
from graphlemon.cli.screen import Screen, diverted_prints, wrapped
from graphlemon.cli.tree_frames import Frame
from graphlemon.journal import Event

LinesOf = Callable[[Event], Iterator[Line]]

_FRAME_SECONDS = 0.125
_CPU_SHARE = 0.03
"""The most of one core that drawing may take. A costly frame is drawn less often."""
_LAST_ROWS = 40


class LiveView:
    def __init__(self, stream: TextIO, details: LiveDetails, lines_of: LinesOf) -> None:
        self.inbox: deque[Event | str] = deque()
        """The events, and the lines that Python code has printed, that are yet to be shown."""
        self._screen, self._details, self._lines_of = Screen(stream), details, lines_of
        self._running, self._closed = ExitStack(), False

    def start(self) -> None:
        stop = threading.Event()
        thread = threading.Thread(target=self._draw_until, args=(stop,), daemon=True)
        self._running.enter_context(self._screen.wiped_on_suspension())
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(stop.set)
        self._running.enter_context(diverted_prints(self.inbox.append))

    def close(self) -> None:
        """Leaves the tree's last state in the scrollback."""
        self._closed = True
        self._running.close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Frees the terminal for a question. What happens meanwhile is shown afterwards."""
        self._running.close()
        try:
            yield
        finally:
            self.start()

    def _draw_until(self, stop: threading.Event) -> None:
        screen, tree, rest = self._screen, self._details.tree, _FRAME_SECONDS
        while not stop.wait(rest):
            columns, rows = terminal_size(screen.stream)
            lasting, began = list(wrapped(self._new_lines(), columns)), time.thread_time()
            self._details.refresh()
            # One row is the cursor's, and one keeps the latest line above it in sight.
            screen.draw(lasting, self._frame(columns, max(rows - 2, 1)))
            rest = min(max(_FRAME_SECONDS, (time.thread_time() - began) / _CPU_SHARE), 2)
        columns, _ = terminal_size(screen.stream)
        lasting = list(wrapped(self._new_lines(), columns))
        if self._closed and tree.root.groups:
            tree.abandon()
            lasting += [Text(), *self._frame(columns, _LAST_ROWS), Text()]
        screen.draw(lasting, [])

    def _new_lines(self) -> Iterator[Line]:
        for _ in range(len(self.inbox)):
            if isinstance(message := self.inbox.popleft(), str):
                yield Line(message)
            else:
                yield from self._lines_of(message)

    def _frame(self, columns: int, rows: int) -> list[Text]:
        # In the last column, terminals differ on where the cursor is and what erasing takes.
        frame = Frame(self._details.tree, columns - 1, time.time(), self._details.activity)
        return frame.lines(rows)
