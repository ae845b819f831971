"""The mutants of one changed file: each hunk undone, and a few for each changed line."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from graphlemon.project.guard import file_roles
from graphlemon.project.mutation import parsed_source, plain_source, python_source
from graphlemon.project.mutation.reading import INDENT, Edit, Kind, Reading
from graphlemon.project.runners import any_runners
from graphlemon.workspace.file_kinds import is_dependency_file, is_generated
from graphlemon.workspace.hunks import Hunk

_MOST_FOR_A_LINE = 3
_LARGEST_PARSED = 2**20
_PROSE_FOLDER = re.compile(
    r"^(docs?|documentation|man)/|(^|/)(\.changes(et)?|change(log|s)\.d|newsfragments|LICENSES)/"
    r"|^(news|changes|changelogs?|releasenotes)/[^/]*$|/ISSUE_TEMPLATE/"
)
_UNTESTABLE = re.compile(
    r"^(docs?|documentation)/(.*/)?conf\.py$|(^|/)(license|readme|README|CHANGE(LOG|S)|HISTORY|NEWS"
    r"|LICEN[CS]E|COPYING|BSDL|NOTICE|AUTHORS|CONTRIBUT|CODEOWNERS)"
    r"[A-Z0-9_-]*(\.txt)?$|(^|/)(\.gitignore|\.editorconfig|\.mailmap|py\.typed|phpunit\.xml.*|mkdocs\.yml)$"
    r"|\.(mdx?|markdown|rst|a?doc|rdoc|pod|[1-8]|svg|pyi|rb[si]|d\.[cm]?ts|lock|map)$"
    r"|\.(test|spec)-d\.ts$"
)
# No test is expected for each of their lines.
_ONLY_HUNKS = re.compile(
    r"^(examples?|bench(es|marks?)?|dist|vendor)/|\.(min|config)\.\w+$|(^|/)(\.\w+rc\.|migrations/)"
)


@dataclass(frozen=True)
class Mutant:
    key: str
    path: str
    line: int
    last_line: int
    hunk: int
    rank: int
    """How many mutants of its line come before it."""
    edit: Edit
    source: bytes
    removes_file: bool = False

    @property
    def content(self) -> bytes:
        return self.source[: self.edit.start] + self.edit.text + self.source[self.edit.end :]

    @property
    def place(self) -> tuple[str, int]:
        return self.path, self.line

    @property
    def is_spare(self) -> bool:
        """Whether it is needed only if no other mutant of its line compiles."""
        return self.edit.kind is Kind.CRASH and self.rank > 0

    def parses(self) -> bool:
        """This reads the whole file again, so ask only about a mutant whose turn has come."""
        if language := file_roles.language_of(self.path):
            before, after = (
                parsed_source.errors_in(language, x) for x in (self.source, self.content)
            )
            return after <= before
        if self.path.endswith(".py") and not python_source.parse(self.content):
            return not python_source.parse(self.source)
        return True


def is_tried(path: str, data: bytes = b"", files: Collection[str] = ()) -> bool:
    """Whether tests could be expected to notice a change of this one of the `files`."""
    if b"\0" in data[:8000] or data.startswith(b"version https://git-lfs"):
        return False
    if any_runners(lambda one: one.guarded.files).fullmatch(file_roles.name_of(path)):
        return False
    if file_roles.is_test_code(path) and not _is_product_all_the_same(path, files):
        return file_roles.is_namesake(path, data.decode(errors="replace"))
    is_prose = path.endswith(".txt") and not re.search(r"CMakeLists|templates?/|data/", path)
    is_prose |= bool(_PROSE_FOLDER.search(path)) and not file_roles.is_code(path)
    is_installed = is_dependency_file(path) or is_generated(path)
    return not (
        is_prose or is_installed or file_roles.is_test_data(path) or _UNTESTABLE.search(path)
    )


def _is_product_all_the_same(path: str, files: Collection[str]) -> bool:
    """Go knows tests by name alone. A package's `test` with none is a library, as in Django."""
    if path.endswith(".go"):
        return not re.search(r"_test\.go$|(^|/)testdata/", path)
    found = re.fullmatch(r"((.+)/test/).*\.py", path)
    if (
        not found
        or f"{found[2]}/__init__.py" not in files
        or file_roles.in_test_folder(f"{found[2]}/")
    ):
        return False
    inside = (one.removeprefix(found[1]) for one in files if one.startswith(found[1]))
    return not any(re.search(r"(\b|_|conf)tests?(\b|_)", one) for one in inside)


def mutants_of(
    path: str, old: bytes | None, new: bytes | None, hunks: Sequence[Hunk]
) -> list[Mutant]:
    """They are in the order of their lines. A file that is not there is None."""
    before, after = _read(path, old or b""), _read(path, new or b"")
    was, now = before.by_line, after.by_line
    # Comments and inline tests are left out, so that folding tests into a file keeps its keys.
    content = _digest(path, _tokens(now, sorted(now)), [one[1:] for one in after.imports])
    is_same = _tokens(was, sorted(was)) == _tokens(now, sorted(now))
    added = "\0".join(["", *_flat(_tokens(now, (line for one in hunks for line in one.new))), ""])
    edits: dict[int, list[Edit]] = defaultdict(list)
    for edit in () if _ONLY_HUNKS.search(path) else after.edits:
        edits[after.line_at(edit.start)].append(edit)
    found: list[Mutant] = []
    seen: Counter[str] = Counter()

    def add(edit: Edit, lines: tuple[int, int], hunk: int, rank: int, *identity: object) -> None:
        seen[name := _digest(content, edit.kind.name, *identity)] += 1
        removes_file = old is None and edit.kind is Kind.HUNK
        key = _digest(name, seen[name])
        found.append(Mutant(key, path, *lines, hunk, rank, edit, after.data, removes_file))

    for number, hunk in enumerate(hunks):
        gone, come = _tokens(was, hunk.old), _tokens(now, hunk.new)
        has_moved = not come and "\0".join(["", *_flat(gone), ""]) in added
        differs = not (is_same or gone == come or has_moved)
        if differs or _imports_otherwise(before, after, hunk):
            code = [line for line in hunk.new if line in now] or hunk.new
            place = after.line_at(after.starts[hunk.new.start - 1])
            lines = (code[0], code[-1]) if code else (place, place)
            add(_undoing(before, after, hunk, old, new), lines, number, 0, gone, come)
        known = {tuple(_flat(was[line])) for line in hunk.old if line in was}
        for line in hunk.new if differs else ():
            if tuple(_flat(now.get(line, []))) not in known:
                for rank, edit in enumerate(_chosen(edits[line])):
                    lines = line, after.line_at(max(edit.start, edit.end - 1))
                    add(edit, lines, number, rank, edit.change)
    return found


def _read(path: str, data: bytes) -> Reading:
    try:
        if len(data) <= _LARGEST_PARSED:
            if language := file_roles.language_of(path):
                return parsed_source.read(language, data)
            if path.endswith(".py") and (found := python_source.read(data)):
                return found
    except RecursionError:
        pass
    return plain_source.read(path, data)


def _tokens(by_line: dict[int, list[str]], lines: Iterable[int]) -> list[str]:
    return [token for line in lines for token in by_line.get(line, ())]


def _flat(tokens: list[str]) -> Iterator[str]:
    return (token for token in tokens if not token.startswith(INDENT))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _imports_otherwise(before: Reading, after: Reading, hunk: Hunk) -> bool:
    """A new name is tried where it is used. An old name with a new source is tried here."""
    fresh = {one[1:] for one in after.imports if one.line in hunk.new}
    fresh -= {one[1:] for one in before.imports}
    return any(not name or any(name == one.name for one in before.imports) for name, _ in fresh)


def _undoing(
    before: Reading, after: Reading, hunk: Hunk, old: bytes | None, new: bytes | None
) -> Edit:
    def span(reading: Reading, lines: range) -> tuple[int, int]:
        return reading.starts[lines.start - 1], reading.starts[lines.stop - 1]

    def quoted(reading: Reading, lines: range) -> str:
        """It starts after any comment."""
        first = next((line for line in lines if line in reading.by_line), lines.start)
        return reading.quoted(*span(reading, range(first, lines.stop)))

    gone, come = span(before, hunk.old), span(after, hunk.new)
    if old is None or new is None:
        change = "this new file is left out" if old is None else "this deleted file is kept"
    elif not hunk.new:
        change = f"the removed {quoted(before, hunk.old)} is put back"
    else:
        change = f"{quoted(after, hunk.new)} is {'changed back' if hunk.old else 'left out'}"
    return Edit(Kind.HUNK, *come, before.data[slice(*gone)], change)


def _chosen(edits: list[Edit]) -> list[Edit]:
    """One of each kind comes before a second of any. A text or an item is a last resort."""
    taken: Counter[Kind] = Counter()
    ranked = []
    for edit in edits:
        ranked.append((taken[edit.kind] * (edit.kind is not Kind.CONDITION), edit))
        taken[edit.kind] += 1
    ordered = [edit for _, edit in sorted(ranked)]
    usual = [one for one in ordered if one.kind < Kind.OPERAND][:_MOST_FOR_A_LINE]
    usual += [one for one in ordered if one.kind is Kind.OPERAND]
    others = [one for one in ordered if Kind.ELEMENT <= one.kind < Kind.CRASH]
    return (usual or others[:1]) + [one for one in ordered if one.kind is Kind.CRASH][:1]
