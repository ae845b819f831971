"""Enough of the shell's grammar to see which programs a line runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PLAIN = r"""(?:[^\s;&|()<>`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")"""
# Deep enough for `$(($(nproc) + 1))`. Deeper parentheses end a command, as a subshell's do.
_SUBSTITUTION = r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|`[^`]*+`"
_WORD = rf"(?:{_SUBSTITUTION}|{_PLAIN})++"
_PIECE = re.compile(rf"(?P<substitution>{_SUBSTITUTION})|{_PLAIN}", re.S)
_TOKEN = re.compile(
    rf"\\\n|#[^\n]*|(?P<redirection>\d*[<>][<>&|]?[ \t]*(?:{_WORD})?)|(?P<word>{_WORD})"
    r"|(?P<end>&&|\|\||[;&|()`\n]|\Z)",
    re.S,
)
_PRELUDE = re.compile(r"\w+=.*|[!{]|if|then|elif|else|do|while|until", re.S)
_LAUNCHER = re.compile(
    r"env|exec|time|timeout|nice|xvfb-run|cross-env|coverage|c8|nyc|npx|bunx|pnpm|yarn"
    r"|uvx?|poetry|pdm|hatch|pipenv|pixi|(python|pypy)[\d.]*|\$[{(]?\w+[})]?"
    rf"|{_SUBSTITUTION}"
)
_LAUNCHER_ARGUMENT = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|run|exec", re.S)
_TAKES_VALUE = {"--with", "--extra", "--group", "--python", "--project", "--source", "-W", "-X"}


class Word(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]


def invocations(line: str) -> Iterator[list[Word]]:
    """Each command's program and arguments, without launchers such as `uv run` or `python -m`."""
    return _commands(line, 0, len(line))


def _commands(line: str, start: int, end: int) -> Iterator[list[Word]]:
    words: list[Word] = []
    for token in _TOKEN.finditer(line, start, end):
        if token["word"] or token["redirection"]:
            for piece in _PIECE.finditer(line, *token.span()):
                if piece["substitution"]:
                    opening = 1 if piece[0].startswith("`") else 2
                    yield from _commands(line, piece.start() + opening, piece.end() - 1)
        if token["word"]:
            words.append(Word(re.sub("['\"]", "", token["word"]), *token.span()))
        elif token["end"] is not None and words:
            yield words[program_at(words) :]
            words = []


def tokens(line: str) -> Iterator[list[Word] | str]:
    """Each command's words, launchers included, and the operators and brackets between them."""
    words: list[Word] = []
    for token in _TOKEN.finditer(line):
        if token["word"] in ("{", "}") and not words:
            yield token["word"]
        elif token["word"]:
            words.append(Word(re.sub("['\"]", "", token["word"]), *token.span()))
        elif token["end"] is not None:
            yield from filter(None, [words, token["end"]])
            words = []


def program_at(words: list[Word]) -> int:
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


def runner(words: list[Word]) -> str | None:
    """The test runner that an invocation starts, if it is a known one."""
    program, arguments = words[0].name, [word.text for word in words[1:]]
    if program in ("pytest", "py.test", "pytest-3"):
        return "pytest"
    if program in ("unittest", "jest", "vitest", "mocha"):
        return program
    if program == "node" and "--test" in arguments:
        return "node"
    if program in ("go", "cargo", "manage.py") and "test" in arguments[:2]:
        return "django" if program == "manage.py" else program
    return None
