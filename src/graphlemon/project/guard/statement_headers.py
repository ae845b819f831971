"""Changes to a statement outside its blocks: its own code, its marks and its tables of cases."""

import re
from collections import Counter
from collections.abc import Sequence

from graphlemon.project.guard import frameworks
from graphlemon.project.guard.edits import quoted
from graphlemon.project.guard.frameworks import Role, is_assertion, is_skip_mark, role_of
from graphlemon.project.guard.statements import Statement, Table, walk

_ITERATES = re.compile(
    r"^(for|foreach|forAll|withData|dataset|where|INSTANTIATE_\w+)\b|\b(GENERATE|forAll)\b"
    r"|(\.|->)(each\w*|for|[fF]or_?[eE]ach\w*|with)\b"
)
_NAMES_CASES = re.compile(r"(?i)cases|tests|test_?(list|data)|provider|scenarios")
_CASE_MARK = re.compile(
    r"(@|#\[)?(\w+\.)*(\w+Source|(Inline|Member|Class|Dynamic)Data|DataRow|TestCase\w*|TestWith\w*"
    r"|[dD]ataProvider|Parameters|(test_)?case|(Suite\.)?(Suite|Select)Classes)\b"
)
_INERT_MARK = re.compile(
    r"(@|#\[)?(DisplayName|Description|TestDox|Suppress\w*|Override|Deprecated|SafeVarargs|OptIn"
    r"|Throws|Nullable|NonNull|Covers\w+|allow|derive|inline|track_caller)\b"
)


def iterated(statements: Sequence[Statement]) -> set[str]:
    """Names that stand for a table of cases, or for the function that gives one."""
    names: set[str] = set()
    for one in walk(statements):
        if _ITERATES.search(one.code) and not is_assertion(one):
            names.update(re.findall(r"\w+", one.code))
        for mark in one.marks:
            if _CASE_MARK.match(mark.code):
                names |= {*mark.words, one.name}
    # A test is not its own table, though JUnit looks for a provider of the same name.
    providers = {one.name for one in walk(statements) if role_of(one) is Role.HELPER}
    names.update(filter(_NAMES_CASES.search, providers))
    return names - ({one.name for one in walk(statements)} - providers) - {""}


def gives_cases(statement: Statement, tables: set[str]) -> bool:
    names = [word for target in statement.binds for word in re.findall(r"\w+", target)[-1:]]
    return bool(_ITERATES.search(statement.code)) or any(
        name in tables or _NAMES_CASES.search(name) for name in names
    )


def weakening(old: Statement, new: Statement, *, gives_cases: bool, is_fixture: bool) -> str | None:
    """How the header got weaker, if it did, as the rest of a sentence about its owner.

    A table of cases may gain rows, and a map in a fixture may gain keys.
    """
    if problem := _changed_marks(old.marks, new.marks):
        return problem
    if role_of(old) in (Role.TEST, Role.SUITE):
        is_skipped = frameworks.has_skipped_head(new)
        if is_skipped != frameworks.has_skipped_head(old):
            return f"is now skipped by {new.quoted}" if is_skipped else None
        is_fixture = False
    elif is_assertion(old):
        gives_cases = False
    if _signature(old) != _signature(new) or len(old.tables) != len(new.tables):
        return f"no longer has {_head(old)} as it was"
    for before, after in zip(old.tables, new.tables, strict=True):
        if gives_cases or (is_fixture and before.is_keyed and after.is_keyed):
            if problem := _changed_rows(before, after):
                return problem
        elif before.shapes != after.shapes:
            return f"no longer has {_head(old)} as it was"
    return None


def _signature(statement: Statement) -> list[str]:
    """A test may become asynchronous, to wait for a new step."""
    if role_of(statement) is Role.TEST and not statement.name:
        return [word for word in re.findall(r"[^\s()]+", statement.shape) if word != "async"]
    return [statement.shape]


def _head(statement: Statement) -> str:
    """The statement's first line after its annotations, quoted."""
    source = statement.source
    for mark in statement.marks:
        source = source.replace(mark.source, "", 1)
    source = re.sub(r"^[]\[#,\s]+", "", source) if statement.marks else source
    return quoted(source)


def _changed_rows(old: Table, new: Table) -> str | None:
    for row in Counter(old.shapes) - Counter(new.shapes):
        if row:
            return f"no longer has the case {quoted(old.sources[old.shapes.index(row)])}"
    keys = {row.partition(" :")[0].strip("('") for row in old.shapes} if old.is_keyed else set()
    for row in Counter(new.shapes) - Counter(old.shapes):
        if row.partition(" :")[0].strip("('") in keys or re.match(r"#\[ignore|return\b|/\*", row):
            return (
                f"gained {quoted(new.sources[new.shapes.index(row)])}, which overrides an old case"
            )
    return None


def _changed_marks(old: Sequence[Statement], new: Sequence[Statement]) -> str | None:
    for mark in new:
        if any(_extends(other, mark) for other in old):
            continue
        if is_skip_mark(mark):
            return f"is now skipped by {mark.quoted}"
        lifts = any(is_skip_mark(other) and other.code.startswith(mark.code) for other in old)
        changes = any(_mark_name(other) == _mark_name(mark) for other in old)
        if not (lifts or _INERT_MARK.match(mark.code) or _CASE_MARK.match(mark.code)):
            return f"{'now has' if changes else 'gained'} the annotation {mark.quoted}"
    for mark in old:
        if _INERT_MARK.match(mark.code) or any(_extends(mark, other) for other in new):
            continue
        # `[Fact(Skip = "…")]` may lose its reason, but it is also what makes the method a test.
        is_lifted = is_skip_mark(mark) and (
            not re.search(r"Fact|Theory|Test", mark.code)
            or _mark_name(mark) in map(_mark_name, new)
        )
        if not is_lifted:
            return f"lost or changed its annotation {mark.quoted}"
    return None


def _mark_name(mark: Statement) -> str:
    return mark.code.partition("(")[0]


def _extends(old: Statement, new: Statement) -> bool:
    if old.shape != new.shape or len(old.tables) != len(new.tables):
        return False
    pairs = zip(old.tables, new.tables, strict=True)
    if _CASE_MARK.match(old.code):
        return not any(_changed_rows(before, after) for before, after in pairs)
    return all(before.shapes == after.shapes for before, after in pairs)
