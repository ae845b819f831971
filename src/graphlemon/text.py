"""Making other people's text fit into a message or a prompt, and durations as text."""

import re
from collections.abc import Sequence

from graphlemon.errors import BadInput

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?) *(ms|s|m|h|d|w) *"


def tail(text: str, limit: int = 3000) -> str:
    """The end of a program's output, where the cause usually is."""
    text = text.strip()
    return text if len(text) <= limit else "…" + text[-limit:]


def head(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def first_line(text: str, limit: int = 72) -> str:
    return head(next(iter(text.strip().splitlines()), ""), limit)


def gist(message: str) -> str:
    """What stays the same when an error recurs: its words, but for ids, counts and times."""
    return head(" ".join(word for word in message.split() if not re.search(r"\d", word)), 1000)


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
    """Refuses the surrogates that Python makes of undecodable bytes in arguments and file names."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        around = text[max(0, error.start - 40) : error.end + 20]
        raise BadInput(
            f"{what} '{printable(around)}' holds bytes that are not UTF-8. Convert it to UTF-8."
        ) from None


def seconds_in(span: str) -> float | None:
    """Gives None unless the span is written as in `90s`, `1w` or `1d 12h`, in either case."""
    span = span.strip().lower()
    if not re.fullmatch(f"(?:{_DURATION_PART})+", span):
        return None
    return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION_PART, span))


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
