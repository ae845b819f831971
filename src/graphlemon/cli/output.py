"""Results go to stdout and all else to stderr. No text reaches a terminal as control codes."""

import json
import os
import signal
import sys
from contextlib import suppress
from typing import TextIO

import click

from graphlemon.text import head, printable

INTERRUPTED = 128 + signal.SIGINT

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")

_reserved: TextIO | None = None
Span = str | tuple[str, str]
"""A text, or a text and its style in rich. The style is beside it, so no text can be markup."""

MARKS = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "waiting": ("?", "yellow"),
    "interrupted": ("■", "yellow"),
    "cancelled": ("■", "yellow"),
    "blocked": ("–", "yellow"),
    "skipped": ("–", "dim"),
}
"""The mark and the style of each state in which nothing moves."""

_LONGEST_LINE = 500


def reserve_stdout() -> None:
    """Keeps stdout for results. What a `call` node prints or spawns goes to stderr from now on."""
    global _reserved
    with suppress(OSError, AttributeError):  # One of the two is closed, or is not a file.
        stdout, stderr = sys.stdout.fileno(), sys.stderr.fileno()
        _reserved = os.fdopen(os.dup(stdout), "w", encoding=sys.stdout.encoding)
        os.dup2(stderr, stdout)
        sys.stdout = sys.stderr


def is_terminal(stream: TextIO | None) -> bool:
    """Says whether the stream shows on a terminal that can move its cursor."""
    return bool(stream and stream.isatty()) and os.environ.get("TERM", "") not in ("", "dumb")


def is_in_foreground(stream: TextIO) -> bool:
    """After `&` or `bg`, the terminal is the shell's."""
    with suppress(OSError):  # It is not our controlling terminal, so it has no such jobs.
        return os.tcgetpgrp(stream.fileno()) in (os.getpgrp(), 0)
    return True


def terminal_size(stream: TextIO) -> tuple[int, int]:
    """Gives columns and rows, or the usual ones for a terminal that has no size or has hung up."""
    columns = rows = 0
    with suppress(OSError):
        columns, rows = os.get_terminal_size(stream.fileno())
    return columns or 80, rows or 24


def results() -> TextIO:
    return _reserved or sys.stdout


def show(text: str, end: str = "\n") -> None:
    show_painted(printable(text) + end)


def show_painted(text: str) -> None:
    """The text must have come from `printable` or `screen.painted`."""
    if not _write(results(), text):
        sys.exit(128 + signal.SIGPIPE)


def show_json(value: object) -> None:
    show(json.dumps(value, indent=1))


def show_either(as_json: bool, value: object, text: str) -> None:
    """Prints a command's result: the value if `--json` was given, and else the text."""
    show(json.dumps(value, indent=1) if as_json else text)


def tell(text: str, end: str = "\n") -> None:
    with suppress(OSError):  # A run goes on when nobody can read its progress any more.
        _write(sys.stderr, printable(text) + end)


def _write(stream: TextIO | None, text: str) -> bool:
    """Returns whether anyone is still reading."""
    if stream is None:
        return True
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        # Python would try the unwritten rest again at exit, and complain.
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
        return False
    return True


def table(rows: list[tuple[str, ...]]) -> str:
    """Pads each column to one width. `rich.table` would take five seconds for 10,000 nodes."""
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)


class Line:
    """A terminal wraps a line that has a `prefix` between words, and indents it by that much."""

    def __init__(self, *spans: Span, prefix: Span | list[Span] | None = None) -> None:
        self.spans, self.prefix = spans, prefix
        self.margin = prefix if isinstance(prefix, list) else [prefix or ""]

    def __str__(self) -> str:
        spans = *self.margin, *self.spans
        return "".join(span if isinstance(span, str) else span[0] for span in spans)


def one_line(text: str) -> str:
    """Gives anyone's text in a form whose width can be measured."""
    return printable(" ".join(text[:_LONGEST_LINE].split()))


def short_error(error: str) -> str:
    """Gives an error's first line, and its last if the first only introduces a program's output."""
    first, _, rest = error.strip().partition("\n")
    last = rest.rpartition("\n")[2] if first.endswith(":") else ""
    return head(one_line(f"{first} {last}"), 160)


def money(dollars: float) -> str:
    return "" if dollars <= 0 else "<$0.01" if dollars < 0.005 else f"${dollars:,.2f}"
