"""Wrapping and colouring text for a terminal, with rich."""

import os
from collections.abc import Iterable, Iterator

from rich.color import ColorSystem
from rich.console import Console
from rich.text import Text

from graphlemon.cli.lines import Line, Span
from graphlemon.text import printable

_CONSOLE = Console()
_ASCII = str.maketrans("✓✗○■–•…·›→━─│├└⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "+xo#-*~->>=-||`*****.....")


def wrapped(lines: Iterable[Line], width: int) -> Iterator[Text]:
    for line in lines:
        prefix, body = _text(line.prefix or ""), _text(*line.spans)
        indent = prefix.cell_len
        for row in [body] if line.prefix is None else body.wrap(_CONSOLE, max(width - indent, 2)):
            yield prefix + row
            prefix = Text(" " * indent)


def painted(text: Text, encoding: str) -> str:
    """This is the only place where control codes join a text, which first loses its own."""
    colours = None if os.environ.get("NO_COLOR") else ColorSystem.STANDARD
    coded = "".join(
        style.render(printable(piece), color_system=colours) if style else printable(piece)
        for piece, style, _ in text.render(_CONSOLE)
    )
    if encoding.lower().startswith("utf"):
        return coded
    return coded.translate(_ASCII).encode(encoding, "replace").decode(encoding)


def _text(*spans: Span) -> Text:
    """Spells control codes out, because rich would drop some of them and measure the rest wrong."""
    pairs = ((span, "") if isinstance(span, str) else span for span in spans)
    return Text.assemble(*((printable(text), style) for text, style in pairs))
