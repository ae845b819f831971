"""Which tests were under way when their command was stopped."""

import re
from collections.abc import Sequence

from graphlemon.project.testing.results import cleaned

_NOTE = "graphlemon was running these tests:\n"  # The hooks keep such a file up to date.
_GO_STARTS = re.compile(r"=== RUN +(\S+)$", re.M)
_GO_ENDS = re.compile(r"--- (?:PASS|FAIL|SKIP): (\S+)")
_CARGO_STARTS = re.compile(r"^test (\S+) (?:has been running for over|\.\.\. \Z)", re.M)
_CARGO_ENDS = re.compile(r"^test (\S+) \.\.\. (?:ok|FAILED)$", re.M)


def unfinished_tests(stdout: str, reports: Sequence[str]) -> list[str]:
    notes = [cleaned(text, reports) for text in reports if text.startswith(_NOTE)]
    names = [name for note in notes for name in note.split("\n")[1:] if name]
    for starts, ends in ((_GO_STARTS, _GO_ENDS), (_CARGO_STARTS, _CARGO_ENDS)):
        ended = set(ends.findall(stdout))
        names += [name for name in starts.findall(stdout) if name not in ended]
    return list(dict.fromkeys(names))
