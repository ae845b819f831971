"""Lines of output with their styles. A style travels beside its text, so no text can be markup.

Nothing here imports rich, which only a terminal needs.
"""

from graphlemon.text import head, printable

Span = str | tuple[str, str]
"""A text, or a text and the name of its style in rich."""

MARKS = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "waiting": ("?", "yellow"),
    "interrupted": ("■", "yellow"),
    "cancelled": ("■", "yellow"),
    "blocked": ("–", "yellow"),
    "skipped": ("–", "dim"),
}
"""The mark and the style of each state in which nothing moves."""

_LONGEST_LINE = 500


class Line:
    """A terminal wraps a line that has a `prefix` between words, and indents it by that much."""

    def __init__(self, *spans: Span, prefix: Span | None = None) -> None:
        self.spans, self.prefix = spans, prefix

    def __str__(self) -> str:
        spans = self.prefix or "", *self.spans
        return "".join(span if isinstance(span, str) else span[0] for span in spans)


def one_line(text: str) -> str:
    """Gives anyone's text in a form whose width can be measured."""
    return printable(" ".join(text[:_LONGEST_LINE].split()))


def short_error(error: str) -> str:
    """Gives an error's first line, and its last if the first only introduces a program's output."""
    first, _, rest = error.strip().partition("\n")
    last = rest.rpartition("\n")[2] if first.endswith(":") else ""
    return head(one_line(f"{first} {last}"), 160)


def money(dollars: float) -> str:
    return "" if dollars <= 0 else "<$0.01" if dollars < 0.005 else f"${dollars:,.2f}"
