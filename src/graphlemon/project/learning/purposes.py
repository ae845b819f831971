"""What a command is for, as far as its own words say."""

import re
import tomllib
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import cache
from pathlib import Path

from graphlemon.project.runners import runner_of
from graphlemon.project.shell import Word, program_at


class Purpose(IntEnum):
    """A script that has several purposes counts as the first of them."""

    PUBLISH = auto()
    CONTAINER = auto()
    BROWSER = auto()
    SYSTEM = auto()
    """It installs a package or starts a service of the whole machine."""
    HOOKS = auto()
    """It runs pre-commit, which would fetch its hooks from hosts that the sandbox blocks."""
    AUDIT = auto()
    """Its verdict changes with the day's advisories, and not with the code."""
    COVERAGE = auto()
    """It holds what the tests have measured to a threshold."""
    BOUND = auto()
    """It does not stand alone, and its script does something that is barred."""
    TEST = auto()
    BUILD = auto()
    """What it makes depends on the source, and later steps may need that."""
    CHECK = auto()
    UNKNOWN = auto()
    INSTALL = auto()
    VARY = auto()
    """It edits tracked files or swaps a dependency, to try the project in another form."""
    PREPARE = auto()
    """Later steps may need what it does, but it proves nothing by itself."""
    CONTEXT = auto()
    """It changes the shell for the rest of its script."""
    NOTHING = auto()


BARRED = (
    Purpose.PUBLISH,
    Purpose.CONTAINER,
    Purpose.BROWSER,
    Purpose.SYSTEM,
    Purpose.HOOKS,
    Purpose.AUDIT,
)
"""No command that does any of these is run as it stands."""


_NO_PROGRAM = re.compile(r"-.*|.*=.*|[!{]|if|then|elif|else|do|while|until", re.S)
_SAYS_IT_PUBLISHES = re.compile(r" (publish|deploy|upload)( |$)")
_OUTRANK_A_RUNNER = (*BARRED, Purpose.NOTHING)


@cache
def _patterns(table: str) -> dict[str, re.Pattern[str]]:
    rules = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[table]
    if table == "names":
        return {x: re.compile(rf"(?<![a-z])({rules[x]})(?![a-z])", re.I) for x in rules}
    texts = {name: "|".join(rules[name]).replace("NODE", "(npm|pnpm|yarn|bun)") for name in rules}
    flags = r"( -\S+( [^-\s]\S*)??)*?"
    return {x: re.compile(rf"({texts[x].replace('FLAGS', flags)})(?= |$)", re.S) for x in texts}


def reads_source_alone(said: str) -> bool:
    return bool(_patterns("programs")["LINT"].match(said))


def changes_a_database(said: str, *, is_known: bool) -> bool:
    is_named = not is_known and re.search(r"(?<![a-z])(db|database|migrate|seed)(?![a-z])", said)
    return bool(is_named or _patterns("programs")["DATABASE"].match(said))


def said(command: Sequence[Word]) -> str:
    """The command from its program on, with no folder or version on that program."""
    program, *arguments = command[program_at(list(command)) :]
    name = program.text if re.match(r"\w+=", program.text) else program.name
    return " ".join([re.sub(r"(?<=\w)(@|==)[\w.]+$", "", name), *(one.text for one in arguments)])


def purpose_of(command: Sequence[Word]) -> Purpose:
    """The purpose of one program's invocation, launchers included."""
    at = program_at(list(command))
    # A launcher may be the program that matters, as in `uv sync` and `yarn install`.
    starts = [n for n, word in enumerate(command[:at]) if not _NO_PROGRAM.fullmatch(word.text)]
    texts = [" ".join([command[n].name, *(x.text for x in command[n + 1 :])]) for n in starts]
    texts.append(said(command))
    found = (name for name, rule in _patterns("programs").items() if any(map(rule.match, texts)))
    name = next(found, "UNKNOWN")
    purpose = Purpose[{"LINT": "CHECK", "DATABASE": "PREPARE"}.get(name, name)]
    if purpose not in _OUTRANK_A_RUNNER and runner_of(list(command[at:])):
        return Purpose.TEST
    is_open = purpose in (Purpose.UNKNOWN, Purpose.BUILD)
    return Purpose.PUBLISH if is_open and _SAYS_IT_PUBLISHES.search(texts[0]) else purpose


def purpose_by_name(name: str) -> Purpose:
    """What the name of a script, a target or a step suggests."""
    for purpose, words in _patterns("names").items():
        if words.search(name):
            return Purpose[purpose]
    return Purpose.CHECK if re.search(r"check|verify|validate", name, re.I) else Purpose.UNKNOWN
