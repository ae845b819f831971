"""A forge's Markdown: what it hides in an issue, and what it would act on in a pull request."""

import re

from graphlemon.text import head, printable

MOST_CHARACTERS = 65_536
"""GitHub's limit on a body."""

_CUT = "\n\n(Cut to fit.)"
_STATUS_MARK = " <!-- graphlemon readiness -->"
_STATUS = re.compile(rf"^.*{_STATUS_MARK}\s*", re.MULTILINE)
_LONGEST_STATUS = 400
# Where a mention, a reference, a tag, an entity, an escape, a link or a fence would begin.
_LIVE = re.compile(
    r"[@<&\\](?=\S)|[#!](?=[^\s#])|\](?=[(\[:])|:(?=//)|\bwww(?=\.)|\bGH(?=-)|`(?=``)|~(?=~~)",
    re.IGNORECASE,
)
# Code, which a page shows as it is, or else a comment, which it does not show.
_UNSEEN = re.compile(
    r"(^ {0,3}(`{3,}|~{3,})[^`\n]*\n.*?(?:^ {0,3}\2|\Z)|(?<![`\\])`[^`\n]+`)"
    r"|^ {0,3}<!--.*?(?:-->|\Z)|<!--.*?(-->|\Z)",
    re.DOTALL | re.MULTILINE,
)
_TAGS = re.compile("[\U000e0000-\U000e007f]")


def as_shown(text: str) -> str:
    """Removes the commonest ways to say something to an agent that a reader would not see."""

    def shown(found: re.Match[str]) -> str:
        is_unclosed_within_a_line = found[3] == ""
        return found[0] if found[1] or is_unclosed_within_a_line else ""

    return _UNSEEN.sub(shown, _TAGS.sub("", text.replace("\r\n", "\n")))


def inert(text: str) -> str:
    """Looks the same, but pings nobody, closes nothing, and holds no HTML, link or image.

    An invisible word joiner breaks each of them up. Unlike a backslash it also stays unseen in a
    code span, so nothing depends on parsing the text just as the forge does.
    """
    return _LIVE.sub("\\g<0>\u2060", printable(text))


def start_of_report(run_id: str) -> str:
    return f"<!-- graphlemon {run_id} -->"


def with_report(body: str, run_id: str, report: str, closes: int | None) -> str:
    """`body` with this run's report added or renewed. What people and other runs wrote stays."""
    start, end = start_of_report(run_id), f"<!-- /graphlemon {run_id} -->"
    before, _, rest = body.partition(start)
    after = rest.partition(end)[2].strip()
    before = before.strip() if body else f"Closes #{closes}" if closes else ""
    before, after = _fitted(before, MOST_CHARACTERS * 5 // 8), _fitted(after, MOST_CHARACTERS // 8)
    taken = len(before + start + end + after + _STATUS_MARK) + _LONGEST_STATUS
    length = MOST_CHARACTERS - taken - len("\n\n") * 5
    return "\n\n".join(filter(None, (before, start, _fitted(inert(report), length), end, after)))


def with_status(body: str, line: str) -> str:
    """Opens `body` with the line, in place of an earlier one, which may no longer be true."""
    return f"{head(inert(line), _LONGEST_STATUS)}{_STATUS_MARK}\n\n{_STATUS.sub('', body)}"


def _fitted(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - len(_CUT)] + _CUT
