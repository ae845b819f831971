"""A run's progress on stderr: a live tree on a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Self

from graphlemon.cli.event_lines import Lines
from graphlemon.cli.frames import Frame
from graphlemon.cli.live_details import LiveDetails
from graphlemon.cli.output import tell
from graphlemon.cli.screen import Screen, diverted_prints
from graphlemon.cli.styles import Line, Span, is_terminal, size_of, wrapped
from graphlemon.journal import Event

_FRAME_SECONDS = 0.125
_CPU_SHARE = 0.03
"""The most of one core that drawing may take. A dear picture is drawn less often."""
_LAST_ROWS = 40


class Progress:
    """Call it with each event, inside its `with` block."""

    def __init__(self, *, plain: bool = False) -> None:
        self._screen = Screen(sys.stderr) if is_terminal(sys.stderr) and not plain else None
        self._glances, self._lines = LiveDetails(), Lines(routine=self._screen is None)
        self._inbox: deque[Event | str] = deque()
        self._painting = ExitStack()
        self._over = False

    def __enter__(self) -> Self:
        if self._screen:
            # A thread, so that neither a slow terminal nor Ctrl-S holds up the run.
            stop = threading.Event()
            painter = threading.Thread(target=self._paint, args=(self._screen, stop), daemon=True)
            self._painting.enter_context(self._screen.wiped_on_suspension())
            painter.start()
            self._painting.callback(painter.join)
            self._painting.callback(stop.set)
            self._painting.enter_context(diverted_prints(self._inbox.append))
        return self

    def __exit__(self, *_: object) -> None:
        self._over = True
        self._painting.close()
        self._glances.close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Frees the terminal for a question. What happens meanwhile is shown afterwards."""
        self._painting.close()
        try:
            yield
        finally:
            self.__enter__()

    def __call__(self, event: Event) -> None:
        if self._screen:
            self._inbox.append(event)
            return
        for line in self._lines.of(event, self._glances.take(event)):
            tell("".join(span.text for span in line))

    def _paint(self, screen: Screen, stop: threading.Event) -> None:
        rest = _FRAME_SECONDS
        with closing(self._glances):
            while not stop.wait(rest):
                columns, rows = size_of(screen.stream)
                lasting, began = list(self._news(columns)), time.thread_time()
                self._glances.refresh()
                # One row is the cursor's, and one keeps the latest line above it in sight.
                screen.draw(lasting, self._picture(columns, max(rows - 2, 1)))
                rest = min(max(_FRAME_SECONDS, (time.thread_time() - began) / _CPU_SHARE), 2)
            columns, _ = size_of(screen.stream)
            lasting = list(self._news(columns))
            if self._over and self._glances.outline.root.groups:
                self._glances.outline.abandon()
                lasting += [[], *self._picture(columns, _LAST_ROWS), []]
            screen.draw(lasting, [])

    def _news(self, columns: int) -> Iterator[Line]:
        for _ in range(len(self._inbox)):
            if isinstance(news := self._inbox.popleft(), str):
                yield [Span(news)]
                continue
            branch = self._glances.take(news)
            if news.type == "node_fanned_out":
                self._glances.hide_secrets(branch)
            for *lead, text in self._lines.of(news, branch):
                yield from wrapped(lead, text, columns)

    def _picture(self, columns: int, rows: int) -> list[Line]:
        # In the last column, terminals differ on where the cursor is and what erasing takes.
        frame = Frame(self._glances.outline, columns - 1, time.time(), self._glances.activity)
        return frame.lines(rows)
