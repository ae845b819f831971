"""An attempt's log, read back as its prompt and entries. Of a long one, only the ends are read."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NotRequired, TypedDict, get_args

from graphlemon.agents.protocol import ActivityKind, Ending
from graphlemon.jobs.logs import fetched_log
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import Journal
from graphlemon.text import first_line

_END_BYTES, _LATEST_BYTES = 2**17, 2**14
_MOST_ENTRIES = 400
_LABELS = "|".join((*get_args(ActivityKind), *Ending))
_ENTRY = re.compile(rf"^\[({_LABELS})\] ", re.MULTILINE)
# A prompt's inputs may quote a log, so its first entry is sought outside them.
_INPUT_OR_ENTRY = re.compile(
    rf"^<(input_*) name=.*?^</\1>|{_ENTRY.pattern}", re.MULTILINE | re.DOTALL
)
# `shlex.join` wrote the command, so a script of several lines ends where its quotes do.
_COMMAND = re.compile(r"""(?:"'"|'[^']*'|[^\n])*+""")
_SHELL_LINE = re.compile(r"""sh -c '((?:'"'"'|[^'])*+)'""")
_GAP = "\n[…] `graphlemon logs` prints all of it.\n"


class Entry(TypedDict):
    kind: str
    text: str
    tool: NotRequired[str]


def activity(journal: Journal, key: JobKey) -> tuple[str | None, list[Entry]]:
    """Gives an agent's prompt, and what it or a command did."""
    text = _ends(fetched_log(journal, key), _END_BYTES)
    if not text.startswith("[prompt] "):
        command, printed = _command_and_output(text)
        return None, _entries([("run", command), ("printed", printed)])
    starts = (found.start() for found in _INPUT_OR_ENTRY.finditer(text) if not found[1])
    end = next(starts, len(text))
    _, *parts = _ENTRY.split(text[end:])
    entries = _entries(list(zip(parts[::2], parts[1::2], strict=True)))
    return text[len("[prompt] ") : end].rstrip(), entries[-_MOST_ENTRIES:]


def latest_activity(journal: Journal, key: JobKey) -> str | None:
    text = _ends(fetched_log(journal, key), _LATEST_BYTES)
    if text.startswith("[run] "):
        command, printed = _command_and_output(text)
        return first_line([" ".join(command.split()), *printed.strip().splitlines()][-1])
    said = re.findall(r"^\[(?:say|tool|retry)\] (.+)", text, re.MULTILINE)
    return first_line(said[-1]) if said else None


def _command_and_output(log: str) -> tuple[str, str]:
    text = log.removeprefix("[run] ")
    command = next(_COMMAND.finditer(text))[0]
    printed = text[len(command) + 1 :]
    if quoted := _SHELL_LINE.fullmatch(command):  # It is shown as its author wrote it.
        command = quoted[1].replace("'\"'\"'", "'")
    return command, printed


def _entries(pairs: list[tuple[str, str]]) -> list[Entry]:
    entries = [Entry(kind=kind, text=text.rstrip()) for kind, text in pairs if text.strip()]
    for entry in entries:
        if entry["kind"] == "tool":  # The log has such an entry as `[tool] NAME: SUBJECT`.
            entry["tool"] = entry["text"].partition(":")[0]
    return entries


def _ends(file: Path, size: int) -> str:
    with suppress(FileNotFoundError), file.open("rb") as stream:
        data = stream.read(size)
        if (length := file.stat().st_size) > 2 * size:
            stream.seek(length - size)
            data += _GAP.encode()
        return (data + stream.read(size)).decode(errors="replace")
    return ""
