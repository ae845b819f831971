"""Holding what a program prints, in bounded memory."""

import re

_LONGEST_LINE = 4000


class Shortened:
    """A stream's two ends, and from between them only the lines that match `wanted`."""

    def __init__(self, head: int, tail: int, wanted: re.Pattern[bytes] | None = None) -> None:
        self.middle = bytearray()
        self._sizes, self._wanted = (head, tail), wanted
        self._head, self._tail, self._left_out = bytearray(), bytearray(), 0
        self._is_in_head = True

    def add(self, chunk: bytes) -> bytes:
        """Gives the part of the chunk that belongs to the head."""
        head, tail = self._sizes
        first = b""
        if self._is_in_head:  # Which goes on to the end of its line, if that is near.
            unfilled = head - len(self._head)
            end = chunk.find(b"\n", max(unfilled - 1, 0), unfilled + _LONGEST_LINE) + 1
            first = chunk[: end or unfilled + _LONGEST_LINE]
            self._is_in_head = not end and len(first) == len(chunk)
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
            if self._wanted and self._wanted.match(line := line[-_LONGEST_LINE:]):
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
