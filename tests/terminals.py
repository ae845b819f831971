"""A pseudo-terminal, and what a person would see on it."""

import os
import pty
import re
import select
import termios
from contextlib import contextmanager

import pyte

from watching import until


class Terminal:
    def __init__(self, columns=100, rows=30):
        self.ours, self.theirs = pty.openpty()
        self.screen = pyte.HistoryScreen(columns, rows, history=1000)
        self._stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.resize(columns, rows)

    def resize(self, columns, rows):
        termios.tcsetwinsize(self.ours, (rows, columns))
        self.screen.resize(rows, columns)

    def text(self):
        """The scrollback and the screen."""
        while select.select([self.ours], [], [], 0.02)[0]:
            self.raw += (data := os.read(self.ours, 65536))
            self._stream.feed(data)
        rows = [
            *self.screen.history.top,
            *(self.screen.buffer[y] for y in range(self.screen.lines)),
        ]
        lines = ("".join(row[x].data for x in range(self.screen.columns)) for row in rows)
        return "\n".join(line.rstrip() for line in lines).rstrip()

    def expect(self, *wanted):
        """Waits until these texts and patterns all show at once, and gives what shows."""
        patterns = [re.escape(one) if isinstance(one, str) else one for one in wanted]

        def shown():
            seen = self.text()
            return all(re.search(pattern, seen) for pattern in patterns) and seen

        try:
            return until(shown, seconds=60, every=0.1)
        except AssertionError:
            raise AssertionError(f"{wanted} did not appear in:\n{self.text()}") from None

    def type(self, typed):
        os.write(self.ours, typed)

    def reply(self, prompt, typed):
        self.expect(prompt)
        self.type(typed)

    @contextmanager
    def showing(self, start, *args, streams=("stdin", "stdout", "stderr"), **variables):
        """Runs what `start` starts on this terminal."""
        env = os.environ | {"TERM": "xterm", "LC_ALL": "C.UTF-8"} | variables
        with start(*args, env=env, **dict.fromkeys(streams, self.theirs)) as process:
            try:
                yield process
            finally:
                process.kill()
                os.close(self.ours)
                os.close(self.theirs)
