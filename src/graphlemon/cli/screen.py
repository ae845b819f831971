"""Drawing on a terminal with rich: wrapped and coloured lines, and a frame redrawn under them."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

from rich.color import ColorSystem
from rich.console import Console
from rich.text import Text

from graphlemon.cli.output import Line, Span, is_in_foreground, is_terminal, tell, terminal_size
from graphlemon.text import printable

_CONSOLE = Console()
_ASCII = str.maketrans("✓✗○■–•…·›→━─│├└⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "+xo#-*~->>=-||`*****.....")
_ERASE_RIGHT, _ERASE_BELOW = "\x1b[K", "\x1b[J"
# Without the space, tmux takes an erasure from its top corner for `clear`, and saves the screen.
_WIPE = f"\r {_ERASE_BELOW}\r"
# A frame is drawn at once, with no cursor, and unwrapped even if the terminal measures it wider.
_BEGIN, _END = "\x1b[?2026h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?2026l"


def wrapped(lines: Iterable[Line], width: int) -> Iterator[Text]:
    for line in lines:
        prefix, body = _text(*line.margin), _text(*line.spans)
        indent = prefix.cell_len
        for row in [body] if line.prefix is None else body.wrap(_CONSOLE, max(width - indent, 2)):
            yield prefix + row
            prefix = Text(" " * indent)


def tell_wrapped(lines: Iterable[Line]) -> None:
    """For a person who is reading stderr."""
    if is_terminal(sys.stderr):
        Screen(sys.stderr).draw(list(wrapped(lines, terminal_size(sys.stderr)[0])), [])
    else:
        tell("\n".join(map(str, lines)))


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


class Screen:
    """Between frames the cursor rests on an empty line above the frame, and is visible.

    So no count of lines can go wrong when a resize rewraps them, or when a key or another
    program writes to the terminal, and `kill -9` leaves no mode switched on. `rich.live` counts
    lines and hides the cursor, so a narrowed tmux window keeps pieces of its old frames.
    """

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self._drawn = False

    def draw(self, lasting: Sequence[Text], frame: Sequence[Text]) -> None:
        """Adds `lasting` to the scrollback, and replaces the last frame with `frame`."""
        encoding, ours = self.stream.encoding, is_in_foreground(self.stream)
        text = "".join(painted(line, encoding) + "\n" for line in lasting)
        if self._drawn and ours and (text or not frame):
            text = _WIPE + text
        self._drawn = ours and bool(frame)
        if self._drawn:
            rows = "".join(f"\n\r{painted(line, encoding)}{_ERASE_RIGHT}" for line in frame)
            text += f"{_BEGIN}\r{_ERASE_RIGHT}{rows}{_ERASE_BELOW}\r\x1b[{len(frame)}A{_END}"
        data = text.encode(encoding, "replace")
        with suppress(OSError):  # The terminal has hung up.
            while data:  # The stream's buffer would try again at exit, and complain.
                data = data[os.write(self.stream.fileno(), data) :]

    @contextmanager
    def wiped_on_suspension(self) -> Iterator[None]:
        """After Ctrl-Z, the shell's prompt would land in the middle of the frame."""

        def suspend(*_: object) -> None:
            self.draw([], [])
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, suspend)

        before = signal.getsignal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, suspend if before is signal.SIG_DFL else before)
        try:
            yield
        finally:
            signal.signal(signal.SIGTSTP, before)


@contextmanager
def diverted_prints(take: Callable[[str], None]) -> Iterator[None]:
    """Hands over each line that Python code writes to stderr, or to a stdout that is stderr."""
    stdout, stderr = sys.stdout, sys.stderr
    diverted = _Diverted(stderr, take)
    sys.stdout, sys.stderr = diverted if stdout is stderr else stdout, diverted
    try:
        yield
    finally:
        sys.stdout, sys.stderr = stdout, stderr
        diverted.end()


class _Diverted:
    """Unlike rich's `FileProxy`, this reads neither control codes nor markup in the text."""

    def __init__(self, stream: TextIO, take: Callable[[str], None]) -> None:
        self._stream, self._take, self._rest = stream, take, ""
        self._ended = False

    def write(self, text: str) -> int:
        if self._ended:  # A logging handler may keep this object for good.
            return self._stream.write(text)
        *lines, self._rest = (self._rest + text).split("\n")
        for line in lines:
            self._take(line)
        return len(text)

    def end(self) -> None:
        if self._rest:
            self.write("\n")
        self._ended = True

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)
