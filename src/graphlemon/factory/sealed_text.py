"""Finding a Benchmark's pieces in other words, and cutting them out."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from pathlib import PurePosixPath

WITHHELD = "[withheld]"

_SHORTEST = 8
_LITERAL = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n])*)\1""")
_NAME = re.compile(r"\w*(?:_|\d|[a-z][A-Z])\w*")
# What a quotation may have changed: spacing, line breaks and the kind of quotes.
_LOOSE = r"""[\s"'`]"""


async def redact(
    text: str, benchmark: Mapping[str, str], is_public: Callable[[str], Awaitable[bool]]
) -> str:
    """Cuts the Benchmark, given as each path's text, out of words on their way to the Coder.

    Jurors are asked not to quote it. This is for when they do: its file names, lines, string
    literals and distinctive names are withheld, unless the Coder can read them elsewhere anyway.
    """
    pieces = {piece for piece in _pieces(benchmark) if len(_squeezed(piece)) >= _SHORTEST}
    squeezed = _squeezed(text)
    for piece in sorted(pieces, key=lambda piece: (-len(piece), piece)):
        if _squeezed(piece) in squeezed and not await is_public(piece):
            text = re.sub(f"{_LOOSE}*".join(map(re.escape, _squeezed(piece))), WITHHELD, text)
            squeezed = _squeezed(text)
    return text


def _pieces(benchmark: Mapping[str, str]) -> Iterator[str]:
    for path, source in benchmark.items():
        yield from (path, PurePosixPath(path).stem)
        for line in map(str.strip, source.splitlines()):
            yield from (line, line.removeprefix("assert "), line.lstrip("#/* "))
            yield from (found[2] for found in _LITERAL.finditer(line))
            yield from (word for word in re.findall(r"\w+", line) if _NAME.fullmatch(word))


def _squeezed(text: str) -> str:
    return re.sub(_LOOSE, "", text)
