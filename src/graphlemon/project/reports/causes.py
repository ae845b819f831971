"""A failure's cause tells it from other failures, and stays the same from run to run."""

import hashlib
import re
from collections.abc import Iterable
from datetime import date

from graphlemon.text import head

TEMPORARY = "<tmp>"
_LIMIT = 400
_VARYING = {
    r"(?<= at )0x[0-9a-fA-F]+|\b0x[0-9a-f]{9,}\b": "0x…",
    r"\bid='\d+'": "id='…'",
    r"\b[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\b": "<uuid>",
    r"(\.[a-z]{1,4})(?::\d+(?::\d+)?|\(\d+,\d+\)|\"?,? line \d+)": r"\1",
    r"\b(localhost|127\.0\.0\.1|::1\]?)(:|', |', port=)[3-6]\d{4}\b": r"\1\2…",
    r"(?i)\b(pid|process|goroutine)([ =:]+)\d+": r"\1\2…",
    r"\b(took|after|in|elapsed:?) [\d.]+ ?([mµn]?s|seconds)\b": r"\1 …",
    r"\([\d.]+ ?m?s\)|(?<= )\(\d+:\d+\)": "(…)",
    r"\[\d+ chars\]": "…",
    r"\.? Did you mean:? .*": "",
    # Folders in there have random names, and so do some files.
    rf"(?:{TEMPORARY}|(?<![\w.])/tmp)/[^\s'\"`:,)]*?(/(?!tmp)[a-z_-]+\.\w+)?"
    r"(?=[\s'\"`:,)]|$)": rf"{TEMPORARY}\1",
}
_MOMENT = re.compile(r"\b(\d{4})[-/](\d\d)[-/](\d\d)[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?")
_SET = re.compile(r"\{([^{}:\n]*)\}")
_UNORDERED = re.compile(r"items in the \w+ set", re.I)
_PYTHON_FRAME = re.compile(r'^  File "(.*)", line \d+.*\n(?:    (.*)\n)?(?:    .*\n)*', re.M)
PYTHON_LIBRARY = re.compile(r"^<|/lib/python[\d.]*/|-packages/")
_JAVASCRIPT_NOISE = re.compile(
    r"\s+at .*|\s*>? *\d* \|.*|\s*Require stack:|- \S+\.[cm]?[jt]sx?|Node\.js v.*|\s*[\^~]+"
)


def steady(cause: str) -> str:
    """A short text without what differs between two runs of one failure."""
    for pattern, replacement in _VARYING.items():
        cause = re.sub(pattern, replacement, cause)
    cause = _MOMENT.sub(lambda found: "<now>" if _is_now(found) else found[0], cause)
    # Python orders a set of strings differently in each process.
    cause = _SET.sub(lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", cause)
    lines = [line.strip() for line in cause.split("\n") if line.strip()]
    text = "\n".join(lines[:1] + sorted(lines[1:]) if _UNORDERED.search(cause) else lines)
    if len(text) > _LIMIT:
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        text = f"{head(text, _LIMIT)} {digest[:12]}"
    return text


def _is_now(moment: re.Match[str]) -> bool:
    """Any other moment is a value that the test chose."""
    today = date.today().toordinal()
    days = (date.fromordinal(today + shift).isoformat() for shift in (-1, 0, 1))
    return "-".join(moment.groups()) in days


def of_traceback(text: str) -> str:
    """Python's last exception, and the statements of the test's own file that led to it."""
    last = text.rpartition("Traceback (most recent call last):\n")[2]
    frames = [*_PYTHON_FRAME.finditer(last)]
    own = [frame for frame in frames if not PYTHON_LIBRARY.search(frame[1])]
    error = last[frames[-1].end() :] if frames else last
    lines = [line for line in error.split("\n") if not line.startswith(("? ", "Diff is "))]
    return with_statements(lines, [frame[2] for frame in own if frame[1] == own[0][1] and frame[2]])


def of_javascript(text: str) -> str:
    """An error without its stack and the source around it. Node shows source before it too."""
    text = re.sub(r"(?s)Jest encountered an unexpected token.*?Details:", "", text)
    text = re.sub(r"(?s)\A.*?\n *\^+\n+(?=\w*Error)", "", text)
    return "\n".join(line for line in text.split("\n") if not _JAVASCRIPT_NOISE.fullmatch(line))


def with_statements(error: Iterable[str], statements: Iterable[str]) -> str:
    """A cause made of an error's lines and the statements that led to it."""
    return "\n".join([*error, *(f"> {statement.strip()}" for statement in statements)])
