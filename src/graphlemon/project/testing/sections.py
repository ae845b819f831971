"""Which runner printed what, by the marks that the hooks put around each run."""

import re
from dataclasses import dataclass, field

# A test may have left its last line open, and a tool such as pnpm puts a name before each line.
MARK = re.compile(r"# graphlemon: (\d+) (?:starts (\w+) ?(.*)|ends)\n?")


@dataclass
class Section:
    runner: str = ""  # It is empty for what no known runner printed.
    place: str = ""  # Its folder, and its tox environment or nox session.
    stdout: str = ""
    stderr: str = ""


@dataclass
class _Stream:
    parts: dict[tuple[str, int], list[str]] = field(default_factory=dict)
    titles: dict[tuple[str, int], tuple[str, str]] = field(default_factory=dict)


_UNMARKED = ("", 0)


def sections(stdout: str, stderr: str) -> list[Section]:
    out, errors = _split(stdout), _split(stderr)
    return [
        Section(runner, place, "".join(out.parts.get(key, [])), "".join(errors.parts.get(key, [])))
        for key, (runner, place) in (out.titles | errors.titles).items()
    ]


def _split(text: str) -> _Stream:
    """Runs may overlap, as under `make -j`, and then each is given all that was printed."""
    stream = _Stream({_UNMARKED: []}, {_UNMARKED: ("", "")})
    running: dict[str, tuple[str, int]] = {}
    runs: dict[str, int] = {}
    at = 0
    for mark in [*MARK.finditer(text), None]:
        for key in running.values() or [_UNMARKED]:
            stream.parts[key].append(text[at : mark.start() if mark else None])
        if mark is None:
            break
        at, pid = mark.end(), mark[1]
        if not mark[2]:
            running.pop(pid, None)
        elif pid not in running:  # With `2>&1` each mark comes twice.
            runs[pid] = runs.get(pid, 0) + 1
            running[pid] = key = (pid, runs[pid])
            stream.parts[key], stream.titles[key] = [], (mark[2], mark[3].strip())
    return stream
