"""Results go to stdout and all else to stderr. No text reaches a terminal as control codes."""

import json
import os
import signal
import sys
from contextlib import suppress
from typing import Any, TextIO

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


def results() -> TextIO:
    return _reserved or sys.stdout


def show(text: str, end: str = "\n") -> None:
    show_painted(printable(text) + end)


def show_painted(text: str) -> None:
    """Only for what `printable` or `styles.painted` has made."""
    if not _write(results(), text):
        sys.exit(128 + signal.SIGPIPE)


def show_json(value: Any) -> None:
    show(json.dumps(value, indent=1))


def tell(text: str, end: str = "\n") -> None:
    with suppress(OSError):  # A run goes on when nobody can read its progress any more.
        _write(sys.stderr, printable(text) + end)


def _write(stream: TextIO | None, text: str) -> bool:
    """Whether anyone is still reading."""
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
    """Columns padded to one width each."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)
