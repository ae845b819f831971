"""Results go to stdout and all else to stderr. No text reaches a terminal as control codes."""

import json
import os
import signal
import sys
from contextlib import suppress
from typing import TextIO

import click

from graphlemon.text import printable

INTERRUPTED = 128 + signal.SIGINT

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")

_reserved: TextIO | None = None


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
