"""What is read from a source file, in the same form for all languages."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["function", "type", "value", "import", "export"]
"""An export passes on a name that another file defines."""
Reach = Literal["public", "private", "none"]
"""A test may use a private name, and has no way to use one of the last kind."""

ANY_NUMBER = 1000
SAYS_SOMETHING = re.compile(
    r"(?i)err(or|$|_)|exception|warn|panic|bail|fail|fatal|abort|deprecat|print|echo|usage|help"
    r"|message|msg|reason|description|epilog|(\b|_)log(ger|ging|f|ln)?(\b|_)|console|^(raise|throw)$"
)
"""Matches the name of a function, a variable or a keyword whose text is meant for people."""
LOOKS_UP = re.compile(r"(?i)get\w*|pop|setdefault|set|enabled|fetch|var|lookupenv|has\w*")
"""Matches the name of a function whose first argument is a key."""


class Definition(NamedTuple):
    name: str
    kind: Kind
    owner: str = ""
    """Its class or object. One at the top of a file has none."""
    parameters: tuple[str, ...] = ()
    """Those that a caller gives. A class has its constructor's."""
    reach: Reach = "public"


class Use(NamedTuple):
    name: str
    line: int
    how: Literal["bare", "member", "key", "lookup"]
    """A key is given a value, as a keyword or in a map. A lookup reads one by a string."""
    of: str = ""
    """The last name of the module or object that it is taken from, or the function given it."""


class Call(NamedTuple):
    name: str
    lines: range
    positional: int
    """With a list spread among them, it is `ANY_NUMBER`."""
    keywords: tuple[str, ...] = ()


class Text(NamedTuple):
    """A string or a pattern. One with values put into it is given as its fixed pieces."""

    value: str
    lines: range
    is_message: bool = False
    """Whether it is an error's, a log's or a help text, going by where it stands."""


@dataclass
class Symbols:
    definitions: list[Definition] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    bound: set[str] = field(default_factory=set)
    """The names that it gives a meaning of its own at any depth, other than by importing them."""


def reach_by_name(name: str) -> Reach:
    is_special = name.startswith("__") and name.endswith("__")
    return "private" if name.startswith("_") and not is_special else "public"
