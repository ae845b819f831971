"""Test ids, which agents and runners spell in different ways."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_CASE = re.compile(r"([^\[]*::\w+|[\w.]+)\[(.*)\]", re.S)
_UNITTEST_TITLE = re.compile(r"(\w+) \(([\w.]+?)(?:\.\1)?\)")
_FILE = re.compile(r".+\.(py|rs|go|rb|php|[cm]?[jt]sx?)")
_IN_FOLDER = re.compile(r"([^:\n]+)/: (.+)", re.S)
_RUBY_METHOD = re.compile(r"(?<=\w)#(?=test)")
_MODULE = re.compile(r"test_\w*|\w*_tests?")


class _Id(NamedTuple):
    parts: tuple[str, ...]
    case: str | None
    folders: int  # How many leading parts a runner may leave out.
    file_at: int | None = None  # Which part is spelled as a Python file.
    folder: tuple[str, ...] = ()  # Where its runner ran, if not in the repository's root.


def in_folder(folder: str, test_id: str) -> str:
    """The id of a test whose runner ran in `folder`. Another folder may have one of its name."""
    is_plain = not folder or folder.startswith("/") or test_id.startswith(f"{folder}/")
    return test_id if is_plain else f"{folder}/: {test_id}"


def apart(test_id: str) -> tuple[str, str]:
    """The folder that `in_folder` put before an id, which may be empty, and the runner's own id."""
    found = _IN_FOLDER.fullmatch(test_id)
    return (found[1], found[2]) if found else ("", test_id)


@lru_cache(maxsize=1 << 16)
def _parse(text: str) -> _Id:
    folder, own = apart(text.strip())
    return _parse_own(own)._replace(folder=tuple(re.findall(r"[^./]+", folder)))


def _parse_own(text: str) -> _Id:
    # PHP's namespace is left out, since a class is reported by its file.
    text, case = re.sub(r"^\\?(\w+\\)+(?=\w+(::|$))", "", _RUBY_METHOD.sub("::", text)), None
    if found := _UNITTEST_TITLE.fullmatch(text):
        text = f"{found[2]}.{found[1]}"
    if found := _CASE.fullmatch(text):
        text, case = found[1], found[2]
    first, *rest = re.split(r"::| > | › ", text)
    names = [part for name in rest for part in _split(name)]
    if not (file := _FILE.fullmatch(first)):
        parts = _split(first)
        return _Id((*parts, *names), case, _packages(parts))
    *folders, name = [part for part in first.split("/") if part not in ("", ".")]
    folders = [part for folder in folders for part in folder.split(".") if part]
    if file[1] == "py":
        path = (*folders, *name.split(".")[:-1])
        return _Id((*path, *names), case, len(folders), len(path) - 1)
    if file[1] == "go" and names:  # Go reports a test's package, and never its file.
        return _Id((*folders, *names), case, len(folders))
    # Node's runner and Rust's unit tests may leave out the file as well.
    return _Id(
        (*folders, re.sub(r"\.(rs|php)$", "", name), *names), case, len(folders) + bool(names)
    )


def _split(name: str) -> list[str]:
    """A sentence is one name, whatever punctuation it has."""
    return [name] if " " in name else [part for part in re.split(r"[./]", name) if part]


def _packages(parts: list[str]) -> int:
    """How many parts of a dotted name come before its module."""
    for at, part in enumerate(parts):
        if part[:1].isupper():
            return max(at - 1, 0)
    return next((at for at, part in enumerate(parts) if _MODULE.fullmatch(part)), 0)


def _distance(wanted: _Id, reported: _Id) -> int | None:
    """How many leading parts only one of the two has, or None if they mean different tests."""
    ours, theirs = wanted.parts, reported.parts
    if not ours or wanted.case not in (None, reported.case):
        return None
    if wanted.folder and reported.folder and wanted.folder != reported.folder:
        return None
    for extra in range(len(theirs) - len(ours) + 1):
        if theirs[extra : extra + len(ours)] == ours and _same_file(wanted, reported, extra):
            return extra
    for extra in range(1, wanted.folders + 1):
        if theirs[: len(ours) - extra] == ours[extra:] and _same_file(wanted, reported, -extra):
            return _beyond_folder(ours[:extra], reported)
    is_sentence = theirs == (_sentence(wanted),)
    return _beyond_folder(ours[: wanted.folders], reported) if is_sentence else None


def _beyond_folder(leading: tuple[str, ...], reported: _Id) -> int | None:
    """The distance of an id that has these further parts, which may name the runner's folder."""
    shared = min(len(leading), len(reported.folder))
    if shared and leading[:shared] == reported.folder[:shared]:
        return 0
    # Beside a reported file, they can only name another part of the repository.
    return None if shared and reported.file_at is not None else len(leading)


def _same_file(wanted: _Id, reported: _Id, shift: int) -> bool:
    """The file test_a.py is not the function test_a."""
    return wanted.file_at is None or reported.file_at in (None, wanted.file_at + shift)


def _sentence(wanted: _Id) -> str:
    """Mocha joins the titles of a test and its suites with spaces."""
    return " ".join(wanted.parts[wanted.folders :])


def matches(test_id: str, reported_id: str) -> bool:
    """Whether `test_id` means the reported test, or a file, class or function that holds it."""
    return _distance(_parse(test_id), _parse(reported_id)) is not None


class Index:
    """Reported ids, to be looked up by what an agent wrote."""

    def __init__(self, reported_ids: Iterable[str]) -> None:
        self._holding: dict[str, dict[str, _Id]] = defaultdict(dict)
        for text in reported_ids:
            reported = _parse(text)
            for part in reported.parts:
                self._holding[part][text] = reported

    def find(self, test_id: str) -> list[str]:
        """If some ids match from their first part, those under another prefix are not meant."""
        wanted = _parse(test_id)
        named = [self._holding.get(part, {}) for part in wanted.parts[wanted.folders :]]
        candidates = min(named, key=len, default={}) or self._holding.get(_sentence(wanted), {})
        distances = {text: _distance(wanted, reported) for text, reported in candidates.items()}
        exact = [text for text, distance in distances.items() if distance == 0]
        return exact or [text for text, distance in distances.items() if distance is not None]

    def around(self, test_id: str) -> list[str]:
        """The reported ids of the file, package or class that holds this test."""
        parts, _, folders, *_ = _parse(test_id)
        return [
            text
            for size in range(1, len(parts))
            for text, reported in self._holding.get(parts[size - 1], {}).items()
            if reported.case is None and reported.parts[-1] == parts[size - 1]
            if _distance(_Id(parts[:size], None, min(folders, size - 1)), reported) is not None
        ]
