"""Enough of the shell's grammar to see which programs a line runs.

tree-sitter-bash 0.25 cannot do this. After `a | b | c`, it reads a next line that has a
redirection as more arguments of `c`, with no error, so the program on that line would go unseen.
"""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

_PLAIN = r"""(?:[^\s;&|()<>`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")"""
# Deep enough for `$(($(nproc) + 1))`. Deeper parentheses end a command, as a subshell's do.
_SUBSTITUTION = r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|`[^`]*+`"
_WORD = rf"(?:{_SUBSTITUTION}|{_PLAIN})++"
_PIECE = re.compile(rf"(?P<substitution>{_SUBSTITUTION})|{_PLAIN}", re.S)
TOKEN = re.compile(
    rf"\\\n|#[^\n]*|(?P<redirection>\d*[<>][<>&|]?[ \t]*(?:{_WORD})?)|(?P<word>{_WORD})"
    r"|(?P<end>&&|\|\||[;&|()`\n]|\Z)",
    re.S,
)
_PRELUDE = re.compile(r"\w+=.*|[!{]|if|then|elif|else|do|while|until", re.S)
_LAUNCHER = re.compile(
    r"env|exec|time|timeout|nice|xvfb-run|cross-env|coverage|c8|nyc|npx|bunx|pnpm|yarn"
    r"|bundle|php"
    r"|uvx?|poetry|pdm|hatch|pipenv|pixi|(python|pypy)[\d.]*|\$[{(]?\w+[})]?"
    rf"|{_SUBSTITUTION}"
)
_LAUNCHER_ARGUMENT = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|run|exec|dlx", re.S)
_TAKES_VALUE = {
    *("--with", "--with-requirements", "--from", "--extra", "--group", "--only-group", "--python"),
    *("--project", "--directory", "--package", "--source", "-W", "-X", "-d"),
}


class Word(NamedTuple):
    """A word without its quotes, and where it stands in the line."""

    text: str
    start: int
    end: int

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]


def invocations(line: str, start: int = 0, end: int = sys.maxsize) -> Iterator[list[Word]]:
    """Each command's program and arguments, without launchers such as `uv run` or `python -m`."""
    words: list[Word] = []
    for token in TOKEN.finditer(line, start, end):
        if token["word"] or token["redirection"]:
            for piece in _PIECE.finditer(line, *token.span()):
                if piece["substitution"]:
                    opening = 1 if piece[0].startswith("`") else 2
                    yield from invocations(line, piece.start() + opening, piece.end() - 1)
        if token["word"]:
            words.append(Word(re.sub("['\"]", "", token["word"]), *token.span()))
        elif token["end"] is not None and words:
            yield words[program_at(words) :]
            words = []


def tokens(line: str) -> Iterator[list[Word] | str]:
    """Each command's words, launchers included, and the operators and brackets between them."""
    words: list[Word] = []
    for token in TOKEN.finditer(line):
        if token["word"] in ("{", "}") and not words:
            yield token["word"]
        elif token["word"]:
            words.append(Word(re.sub("['\"]", "", token["word"]), *token.span()))
        elif token["end"] is not None:
            yield from filter(None, [words, token["end"]])
            words = []


def program_at(words: list[Word]) -> int:
    """The index of the word that names the program, past assignments and launchers."""
    launcher = None
    for at, word in enumerate(words):
        if _LAUNCHER.fullmatch(word.name):
            launcher = at
        elif not _PRELUDE.fullmatch(word.text) and (
            launcher is None
            or not (_LAUNCHER_ARGUMENT.fullmatch(word.text) or words[at - 1].text in _TAKES_VALUE)
        ):
            return at
    return launcher or 0
