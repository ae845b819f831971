"""Each attempt's log: what a command printed, or what an agent said and did.

A long one keeps its two ends.
"""

import codecs
import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import Journal
from graphlemon.process.output import Shortened
from graphlemon.redaction import Secrets
from graphlemon.settings import run_folder

_HEAD_BYTES, _TAIL_BYTES = 8 * 2**20, 2**20


def log_file(home: Path, key: JobKey) -> Path:
    # A node's path can be longer than a file name may be.
    name = hashlib.sha256(key.path.encode()).hexdigest()[:24]
    return run_folder(home, key.run_id) / "logs" / f"{name}.{key.attempt}.log"


def fetched_log(journal: Journal, key: JobKey) -> Path:
    """The log's file, or for a job that a worker ran, an up-to-date copy of it."""
    file = log_file(journal.home, key)
    copy = file.with_suffix(".copy")
    size = copy.stat().st_size if copy.exists() else 0
    if rest := journal.fleet_jobs.read(key.run_id, file.name, size):
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.touch()
        with copy.open("r+b") as stream:  # At its place, since another reader may do the same.
            stream.seek(size)
            stream.write(rest)
    return copy if size or rest else file


class Log(AbstractContextManager["Log"]):
    def __init__(self, home: Path, key: JobKey, secrets: Secrets) -> None:
        file = log_file(home, key)
        file.parent.mkdir(parents=True, exist_ok=True)
        self._file, self._secrets = file.open("ab", buffering=0), secrets
        self._text = Shortened(_HEAD_BYTES, _TAIL_BYTES)

    def __exit__(self, *_: object) -> None:
        with self._file:
            self._file.write(self._text.rest)

    @contextmanager
    def stream(self) -> Iterator[Callable[[bytes], None]]:
        """Takes one of a command's streams in chunks, which may end in the middle of a secret."""
        decode, rest = codecs.getincrementaldecoder("utf-8")("replace").decode, ""

        def write(chunk: bytes) -> None:
            nonlocal rest
            shown, rest = self._secrets.hide_so_far(rest + decode(chunk))
            self._write(shown)

        try:
            yield write
        finally:
            self._write(self._secrets.hide_rest(rest) + decode(b"", True))

    def entry(self, label: str, text: str) -> None:
        self._write(f"[{label}] {self._secrets.hide(text)}\n")

    def _write(self, text: str) -> None:
        self._file.write(self._text.add(text.encode(errors="replace")))
