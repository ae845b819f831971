"""The user's mistake and the world's fault. Any other exception is a bug of ours."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraphlemonError(Exception):
    """An expected error, whose message names the place, the cause and the fix."""


class BadInput(GraphlemonError):
    """The user's mistake. Trying again unchanged will not help."""


class Fault(GraphlemonError):
    """The world's fault: a program, the disk or the network failed. Trying again may help."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, with its leading space; empty if nothing is close."""
    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""
