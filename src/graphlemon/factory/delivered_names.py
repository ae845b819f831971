"""The names that a Benchmark's files get when they are delivered as they are.

While it is held back, the word `acceptance` keeps its files apart from the Coder's.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from graphlemon.project.guard.file_roles import is_test_code, name_of

_WORD = re.compile("acceptance", re.IGNORECASE)
_WITH_SEPARATOR = re.compile(r"(?i)[_.-]acceptance(?=[_.-])|acceptance[_.-]?")


def is_named_for_us(path: str, subject: str) -> bool:
    """`subject` says what the task is about, which may be an acceptance of something."""
    return bool(_WORD.search(name_of(path))) and not _WORD.search(subject)


def delivered_names(files: Iterable[str], existing: Iterable[str], subject: str) -> dict[str, str]:
    """The new path of each file that needs one."""
    # Many runners tell modules and classes apart by their names alone.
    taken, found = {_stem(path).lower() for path in existing}, {}
    for path in (one for one in files if is_named_for_us(one, subject)):
        old = name_of(path)
        word = "More" if "Acceptance" in old else "more"
        more = (_WORD.sub(f"{word}{number}", old) for number in ("", *range(2, 100)))
        for name in (_WITH_SEPARATOR.sub("", old), *more):
            new = str(PurePosixPath(path).with_name(name))
            if _keeps_its_role(old, name) and _stem(new).lower() not in taken:
                found[path] = new
                taken.add(_stem(new).lower())
                break
    return found


def _keeps_its_role(old: str, new: str) -> bool:
    says_something = re.sub(r"(?i)tests?|specs?|[\W_]", "", _stem(new))
    is_alike = PurePosixPath(new).suffix == PurePosixPath(old).suffix and not new.startswith(".")
    return bool(says_something) and is_alike and is_test_code(new) == is_test_code(old)


def _stem(path: str) -> str:
    return PurePosixPath(path).stem


def renamed_in(text: str, names: Mapping[str, str]) -> str:
    """Follows the new names in a command, a test's id, an import or the name of a class."""
    stems = {_stem(old): _stem(new) for old, new in names.items()}
    pattern = "|".join(map(re.escape, sorted(stems, key=len, reverse=True)))
    return re.sub(rf"\b({pattern})\b", lambda found: stems[found[0]], text) if stems else text
