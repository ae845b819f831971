"""Making other people's text fit into a message or a prompt."""

import re
from collections.abc import Sequence

from graphlemon.errors import BadInput

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def tail(text: str, limit: int = 3000) -> str:
    """The end of a program's output, where the cause usually is."""
    text = text.strip()
    return text if len(text) <= limit else "…" + text[-limit:]


def head(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def first_line(text: str, limit: int = 72) -> str:
    return head(next(iter(text.strip().splitlines()), ""), limit)


def brief(text: str, most: int) -> str:
    """A text's first and last lines, which tend to hold the cause and the fix."""
    lines = [head(line, 300) for line in text.splitlines() if line.strip()]
    if len(lines) > most:
        lines[most // 2 : -(most // 2)] = ["…"]
    return "\n".join(lines)


def listed(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def printable(text: str) -> str:
    """Text with its control codes spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def require_text(text: str, what: str) -> None:
    """Refuses the stand-ins that Python makes of undecodable bytes in arguments and file names."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        around = text[max(0, error.start - 40) : error.end + 20]
        raise BadInput(
            f"{what} '{printable(around)}' holds bytes that are not UTF-8. Convert it to UTF-8."
        ) from None


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
