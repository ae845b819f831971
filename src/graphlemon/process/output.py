"""Holding what a program prints, in bounded memory."""

import re

_LONGEST_LINE = 4000


class Shortened:
    """A stream's two ends, and from between them only the lines that match `wanted`."""

    def __init__(self, head: int, tail: int, wanted: re.Pattern[bytes] | None = None) -> None:
        self.middle = bytearray()
        self._sizes, self._wanted = (head, tail), wanted
        self._head, self._tail, self._left_out = bytearray(), bytearray(), 0

    def add(self, chunk: bytes) -> bytes:
        """Gives the part of the chunk that belongs to the head."""
        head, tail = self._sizes
        first = b""
        if len(self._head) < head:
            # To the end of a line if one is near, so that the line can still be read.
            room = head - len(self._head)
            first = chunk[: chunk.find(b"\n", room - 1, room + _LONGEST_LINE) + 1 or room]
        elif not (self._tail or self._left_out or self._head.endswith(b"\n")):
            first = chunk[: chunk.find(b"\n", 0, _LONGEST_LINE) + 1]
        self._head += first
        self._tail += chunk[len(first) :]
        if len(self._tail) > 2 * tail:
            cut = len(self._tail) - tail
            cut = self._tail.rfind(b"\n", max(cut - _LONGEST_LINE, 0), cut) + 1 or cut
            self._drop(bytes(self._tail[:cut]))
            del self._tail[:cut]
        return first

    def _drop(self, text: bytes) -> None:
        self._left_out += len(text)
        for line in text.split(b"\n") if self._wanted else ():
            if self._wanted and self._wanted.search(line := line[-_LONGEST_LINE:]):
                self.middle += line + b"\n"
                self._left_out -= len(line) + 1

    @property
    def rest(self) -> bytes:
        """All that follows the head."""
        if not (self._left_out or self.middle):
            return bytes(self._tail)
        note = f"\n[graphlemon left out {self._left_out:,} bytes here]\n"
        return note.encode() + self.middle + self._tail

    def __bytes__(self) -> bytes:
        return bytes(self._head) + self.rest
