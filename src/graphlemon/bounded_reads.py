"""Reading a file that someone else made: it may be endless, or no file at all."""

import os
import re
import selectors
import stat
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

MB = 2**20
MAX_FILE_BYTES = 2 * MB
_WRITER_SECONDS = 2
# tomllib takes time and memory by the square of a key's parts, and a kilobyte for each part.
_MOST_DOTS, _MOST_LEVELS = 20_000, 100
_DEEP_KEY = re.compile(r"(?:\.[ \t]*+[\w-]++[ \t]*+){32}")
# A string needs no end here, so that the text is read only once.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+",
    re.DOTALL,
)


class TooLarge(OSError):
    def __init__(self, most: int) -> None:
        super().__init__(f"it is over the limit of {most / MB:g} MB")


class TooDeep(ValueError):
    pass


def parse_toml(text: str) -> dict[str, object]:
    """Raises ValueError."""
    bare = _STRING_OR_COMMENT.sub("_", text)
    with suppress(RecursionError):
        if not _DEEP_KEY.search(bare):
            if bare.count(".") > _MOST_DOTS:
                raise TooDeep(f"its keys and numbers are over the limit of {_MOST_DOTS:,} dots")
            if _is_shallow(data := tomllib.loads(text), _MOST_LEVELS):
                return data
    raise TooDeep("its lists or tables nest too deeply")


def _is_shallow(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(one, levels - 1) for one in inner)


def read_text(file: Path, most: int = MAX_FILE_BYTES, *, errors: str = "strict") -> str:
    return decoded(read_bytes(file, most), errors)


def decoded(content: bytes, errors: str = "strict") -> str:
    return content.decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(file: Path, most: int = MAX_FILE_BYTES, *, piped: bool = False) -> bytes:
    """Raises OSError. Only a file that a person named may be `piped`, since a pipe can stall."""
    with open(file, "rb", opener=lambda name, how: os.open(name, how | os.O_NONBLOCK)) as stream:
        is_pipe = stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
        if not piped and (is_pipe or stream.isatty()):
            raise OSError("it is a pipe or a terminal, not a file")
        start = _start_of_pipe(stream.fileno()) if is_pipe else b""
        os.set_blocking(stream.fileno(), piped)
        return read_stream(stream, most, start)


def read_stream(stream: BinaryIO, most: int, start: bytes = b"") -> bytes:
    # A device with nothing to say yet gives None.
    if len(content := start + (stream.read(most + 1) or b"")) > most:
        raise TooLarge(most)
    return content


def _start_of_pipe(descriptor: int) -> bytes:
    """A writer may take its time, but there must be one."""
    with selectors.DefaultSelector() as watcher:
        watcher.register(descriptor, selectors.EVENT_READ)
        is_ready = watcher.select(_WRITER_SECONDS)
    try:
        if not ((start := os.read(descriptor, 1)) or is_ready):
            raise OSError("it is a pipe that nothing writes to")
    except BlockingIOError:
        return b""
    return start
