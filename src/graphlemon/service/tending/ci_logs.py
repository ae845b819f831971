"""The part of a job's log that shows its failure."""

import re

from graphlemon.redaction import Secrets, secrets_in
from graphlemon.text import head, printable

_MOST_READ = 1_000_000
_LONGEST_LINE = 400
_BEFORE, _AFTER, _LAST = 2, 6, 25
_TERMINAL_CODE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\(B)")
_TIME = re.compile(
    r"^\ufeff?\[?(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?\]? ?",
    re.MULTILINE,
)
_GROUP = re.compile(r"^(##\[(end)?group\]|::(end)?group::)")
# After such a line a runner only cleans up.
_STEP_FAILED = re.compile(r"##\[error\]Process completed|❌ +Failure - ")
_TROUBLE = re.compile(
    r"(?i:\b(error|fail(ed|ure|s)?|fatal|panic(ked)?|traceback|not ok)\b)|\w(Error|Exception)\b"
    r"|^E  |^\S+\.\w+:\d+:"
)


def excerpt(log: str, limit: int, known: Secrets) -> str:
    """At most `limit` characters: the failing step's end, and around its first signs of trouble."""
    if len(log) > _MOST_READ:
        log = log[-_MOST_READ:].partition("\n")[2]
    # Colours may split a secret, and the line that gives one away may be left out.
    text = known.hide(_TIME.sub("", _TERMINAL_CODE.sub("", log)))
    # Each "…" is searched for the stump of a secret, so only our own cuts may have one.
    return secrets_in(text).hide(_chosen(_lines(text.replace("…", "...")), limit))


def _chosen(lines: list[str], limit: int) -> str:
    end = next((at + 1 for at, line in enumerate(lines) if _STEP_FAILED.search(line)), len(lines))
    lines = lines[:end]
    last = [*range(end)][::-1]
    signs = (at for at, line in enumerate(lines) if _TROUBLE.search(line))
    around = [one for at in signs for one in range(max(at - _BEFORE, 0), min(at + _AFTER, end))]
    kept: set[int] = set()
    # Each of these fills its share of the limit, with whatever the ones before it have left.
    for wanted, share in ((last[:_LAST], 0.4), (around, 0.8), (last, 1)):
        used = sum(len(lines[at]) + 3 for at in kept)
        for at in (at for at in wanted if at not in kept):
            if (used := used + len(lines[at]) + 3) > limit * share:
                break
            kept.add(at)
    return "\n".join("…\n" * (at > 0 and at - 1 not in kept) + lines[at] for at in sorted(kept))


def _lines(text: str) -> list[str]:
    # A progress bar draws itself again after each carriage return.
    lines = (line.rstrip().rpartition("\r")[2] for line in text.split("\n"))
    shown = (printable(_GROUP.sub("", line[: 2 * _LONGEST_LINE])) for line in lines)
    return [head(line, _LONGEST_LINE) for line in shown if line.strip()]
