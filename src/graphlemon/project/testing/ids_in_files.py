"""Which reported tests a file holds, for the runners that put no file in an id."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from graphlemon.project.testing.ids import apart

_DEFINITION = re.compile(
    r"\b(?:def|class|module|struct|function|func(?: \(.*?\))?|fn|fun|void|Task)\s+(?:self\.)?(\w+)"
    r"|^(?:export )?(?:const|let|var) (\w+)|^(\w+) = |^(?:\w[\w *]* \*?)?(\w+) ?\(.*[){]\s*$",
    re.M,
)
_TITLE = re.compile(r"""\b(?:it|test|describe|specify)[\s(]+(["'`])(.+?)\1""")
_HAS_A_FILE = re.compile(r"\S+\.(py|rb|php|[cm]?[jt]sx?)(::| > )")


def defined(text: str) -> list[str]:
    """The names of functions, classes and constants, in any language."""
    return ["".join(groups) for groups in _DEFINITION.findall(text)]


def ids_in(path: str, text: str, reported: Iterable[str], *, whole_groups: bool) -> list[str]:
    """With `whole_groups`, also those under one of its `describe`s, which other files may share."""
    names = {*defined(text), PurePosixPath(path).stem}
    titles = tuple(title for _, title in _TITLE.findall(text))

    def is_there(id: str) -> bool:
        is_titled = id.endswith(titles) or (whole_groups and id.startswith(titles))
        return is_titled or not names.isdisjoint(re.split(r"[:./#]", id))

    own = {id: apart(id)[1] for id in reported}
    return [id for id in own if not _HAS_A_FILE.match(own[id]) and is_there(own[id])]
