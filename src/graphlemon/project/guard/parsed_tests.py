"""Changes to tests in the languages that have a grammar, compared statement by statement."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from graphlemon.project.guard import additions, edits, frameworks, statement_headers, unparsed_tests
from graphlemon.project.guard.edits import Edit, Superseded
from graphlemon.project.guard.exemptions import exempt, is_spent
from graphlemon.project.guard.file_roles import is_test_code, language_of
from graphlemon.project.guard.frameworks import Role, identify, is_assertion, role_of, skips
from graphlemon.project.guard.statements import Block, Statement, read, walk

_FOR_TESTS = re.compile(r"#\[(cfg\((all\()?|\w+::)?(rs)?test\b")
_EXPECTS_ERROR = re.compile(r"(?i)throw|raise|fails|rejects|panic|expected(Exceptions?)?[=(]")
_REDEFINES = ("javascript", "typescript", "tsx", "ruby")
_FAKE = re.compile(r"(?i)(\b|_)(mocks?|fakes?|stubs?)(\b|_)")
_LOADS_TESTS = re.compile(r"autorun|[._](test|spec)\b|\btest_(?!helper)")
_CHECKS = re.compile(r"assert\w*|expect|it|test|Test|Assert|Assertions")
_FRAMEWORK = re.compile(
    r"\b(node:|assert\b|chai|jest|vitest|mocha|ava\b|tape?\b|bun:|expect\b|playwright|junit|testng"
    r"|assertj|hamcrest|truth|kotlin\.test|kotest|pretty_assertions)"
)


def violations(edit: Edit, tests: Mapping[str, str], superseded: Superseded) -> Iterator[str]:
    """The objections to an edit. `tests` are the sources of the old tests that must still work."""
    path = edit.path
    old, new = read(path, edit.old or ""), read(path, edit.new or "")
    is_inline = path.endswith(".rs") and not is_test_code(path)
    if old is None or new is None:
        if is_inline:
            edit = Edit(path, _from_first_test(edit.old), _from_first_test(edit.new))
        yield from unparsed_tests.violations(edit, superseded)
        return
    if is_inline:
        old, new = _inline_tests(old), _inline_tests(new)
    yield from _global_changes(path, old, new)
    free = exempt(path, old, tests, superseded)
    if not old or is_spent(old, free):
        return
    for problem in _changed_imports(old, new):
        yield f"{path} {problem}; import it as before."
    defined = {identify(one)[1] for one in walk(new)} | additions.variables_of(new)
    new_names = defined - {word for one in old for word in one.all_words}
    tables, variables = statement_headers.iterated(old), additions.variables_of(old)
    comparison = _Comparison(path, free, tables, variables, new_names)
    yield from comparison.blocks(old, new, _Position())


def inline_test_lines(text: str) -> set[int]:
    """The numbers of the lines of a Rust file's outermost items that exist only for tests."""
    if not (first := _FOR_TESTS.search(text)):
        return set()
    if (items := read("lib.rs", text)) is None:
        return {*range(text.count("\n", 0, first.start()) + 1, text.count("\n") + 2)}
    tests = (one for one in items if any(_FOR_TESTS.match(mark.code) for mark in one.marks))
    return {line for one in tests for line in range(one.marks[0].lines.start, one.lines.stop)}


def _from_first_test(text: str | None) -> str:
    found = _FOR_TESTS.search(text or "")
    return found.string[found.start() :] if found else ""


def _inline_tests(statements: list[Statement]) -> list[Statement]:
    """The items of a Rust source file that exist only for tests, and what can turn them off."""
    found = []
    for one in statements:
        if any(_FOR_TESTS.match(mark.code) for mark in one.marks):
            found.append(one)
        elif one.kind == "mod_item" and (inner := _inline_tests(one.inner)):
            found.append(replace(one, blocks=[Block(inner)]))
    return found and [*filter(skips, statements), *found]


def _global_changes(path: str, old: list[Statement], new: list[Statement]) -> Iterator[str]:
    """The objections to changes that affect the tests of other files too."""
    known = Counter(one.shape for one in walk(old))
    for one in walk(new):
        known[one.shape] -= 1
        if known[one.shape] >= 0:
            continue
        configures = one.code == "RSpec.configure" and next(filter(skips, walk(one.inner)), None)
        if stopper := (one if frameworks.is_focused(one) else configures):
            yield f"{path}: {stopper.quoted} stops other tests from running; remove it."
        if one.name == "TestMain" and "Run" not in one.all_words and len(one.inner) < 2:
            yield f"{path}: the new `TestMain` never runs the tests; remove it."
        ends_run = one.name in ("TestMain", "init") or (old and role_of(one) is Role.TEST)
        if ends_run and (step := additions.quiet_exit(one)):
            yield f"{path}: {step.quoted} ends the run as a success; remove it."


def _changed_imports(old: list[Statement], new: list[Statement]) -> Iterator[str]:
    """Following moved code is fine, and importing a fake is not."""
    before = [one for one in walk(old) if role_of(one) is Role.IMPORT]
    after = [one for one in walk(new) if role_of(one) is Role.IMPORT]
    used = {word for one in walk(old) if role_of(one) is not Role.IMPORT for word in one.words}
    for gone in before:
        is_bare = re.match(r'(import|require\w*)[ (]""', gone.code)
        loads = is_bare and _LOADS_TESTS.search(_origin(gone)) and gone.kind != "import_declaration"
        if loads and _origin(gone) not in map(_origin, after):
            yield f"no longer has {gone.quoted}, which makes tests run"
    for added in after:
        for name in sorted(_imported_names(added) & used):
            origins = [_origin(one) for one in before if name in _imported_names(one)]
            if origins and _origin(added) not in origins and _is_fake(name, added, origins):
                yield f"now takes `{name}` from {added.quoted}"


def _origin(statement: Statement) -> str:
    return " ".join(statement.strings) or re.sub(r"\W+\w+\W*$", "", statement.code)


def _imported_names(statement: Statement) -> set[str]:
    """The names that an import brings into the file, without the packages that lead to them."""
    return set(re.findall(r"\b\w+\b(?![.:\\])", statement.code)) - {"import", "const", "require"}


def _is_fake(name: str, added: Statement, origins: list[str]) -> bool:
    origin = _origin(added)
    if _CHECKS.fullmatch(name) and any(map(_FRAMEWORK.search, origins)):
        return origin.startswith(".") or not _FRAMEWORK.search(origin)
    return bool(_FAKE.search(origin)) and not any(map(_FAKE.search, origins))


@dataclass(frozen=True)
class _Position:
    """Where a block lies in its file."""

    names: tuple[str, ...] = ()
    owner: Role = Role.SUITE
    later: tuple[Statement, ...] = ()  # The owner's old steps after the block.
    is_closed: bool = False  # Whether any new step could change what the block proves.
    gives_cases: bool = False


@dataclass(frozen=True)
class _Comparison:
    path: str
    free: set[Statement]
    tables: set[str]
    variables: set[str]
    new_names: set[str]

    def blocks(
        self, old: list[Statement], new: list[Statement], position: _Position
    ) -> Iterator[str]:
        """Old steps must all remain, in order. What has a name may move."""
        pairs: dict[Statement, Statement] = {}
        indexes = {one: at for at, one in enumerate(new)}
        by_key: dict[str, list[Statement]] = {}
        for one in new:
            by_key.setdefault(_key(one), []).append(one)
        reached = -1
        # An exempt statement must not take the successor of a kept one that has the same name.
        for at, before in sorted(enumerate(old), key=lambda pair: pair[1] in self.free):
            if role_of(before) is Role.IMPORT:
                continue
            is_step = role_of(before) is Role.STEP and before not in self.free
            candidates = [
                one
                for one in by_key.get(_key(before), [])
                if one not in pairs and (not is_step or indexes[one] > reached)
            ]
            inside = replace(position, later=(*old[at + 1 :], *position.later))
            after, problems = self._successor(before, candidates, inside)
            yield from problems
            if after:
                pairs[after] = before
                reached = indexes[after] if is_step else reached
            elif before not in self.free and not _only_skips(before):
                yield self._loss(before, new, position)
        yield from self._additions(old, new, pairs, position)

    def _successor(
        self, before: Statement, candidates: list[Statement], position: _Position
    ) -> tuple[Statement | None, list[str]]:
        """The first candidate that keeps all of it, else the first and what it lacks."""
        first: tuple[Statement | None, list[str]] = None, []
        for after in candidates:
            problems = [] if before in self.free else list(self._changes(before, after, position))
            if not problems:
                return after, []
            first = first if first[0] else (after, problems)
        return first

    def _changes(self, before: Statement, after: Statement, position: _Position) -> Iterator[str]:
        role, name = identify(before)
        if role is not Role.STEP:
            own = [name or before.code] if name or role is Role.HOOK else []
            # The last line of a Ruby helper is its result.
            is_closed = role is Role.HELPER and before.kind in ("method", "call")
            position = _Position((*position.names, *own), role, (), is_closed, name in self.tables)
        is_fixture = position.owner is not Role.TEST and not is_assertion(before)
        gives_cases = position.gives_cases or statement_headers.gives_cases(before, self.tables)
        if problem := statement_headers.weakening(
            before, after, gives_cases=gives_cases, is_fixture=is_fixture
        ):
            yield self._sentence(position, problem)
            return
        expecting = before.marks if role is Role.TEST else [before] * is_assertion(before)
        if any(_EXPECTS_ERROR.search(one.code) for one in expecting):
            position = replace(position, is_closed=True)
        for old, new in zip_longest(before.blocks, after.blocks, fillvalue=Block([])):
            inside = replace(position, later=()) if old.is_function else position
            yield from self.blocks(old.statements, new.statements, inside)

    def _additions(
        self,
        old: list[Statement],
        new: list[Statement],
        pairs: dict[Statement, Statement],
        position: _Position,
    ) -> Iterator[str]:
        kept = [one for one in old if one not in self.free]
        for at, one in enumerate(new):
            if one in pairs:
                continue
            later = [pairs[other] for other in new[at:] if other in pairs]
            around = additions.BlockContext(
                position.owner,
                kept,
                [*(other for other in later if other not in self.free), *position.later],
                self.variables,
                self.new_names,
                can_overload=language_of(self.path) not in _REDEFINES,
            )
            problem = additions.harm(one, around)
            if position.is_closed and not later and not is_assertion(one):
                problem = problem or f"now ends with {one.quoted}"
            if problem:
                yield self._sentence(position, problem)

    def _loss(self, before: Statement, new: Sequence[Statement], position: _Position) -> str:
        role, name = identify(before)
        if name:
            gone = _Position((*position.names, name), role)
            return self._sentence(gone, "was removed or renamed")
        if any(one.shape == before.shape for outer in new for one in walk(outer.inner)):
            return self._sentence(position, f"now runs {before.quoted} only inside another block")
        return self._sentence(position, f"no longer has {before.quoted} as it was")

    def _sentence(self, position: _Position, problem: str) -> str:
        where = f"{self.path}: `{' > '.join(position.names)}`" if position.names else self.path
        advice = edits.KEEP_HELPER if position.owner is Role.HELPER else edits.KEEP_TEST
        return f"{where} {problem}; {advice}."


def _key(statement: Statement) -> str:
    role, name = identify(statement)
    return f"named {name}" if name or role is Role.TEST else statement.shape


def _only_skips(statement: Statement) -> bool:
    """Whether the statement only skips tests. It may then be removed, since more will run."""
    if statement.inner and role_of(statement) is Role.STEP:
        return all(map(_only_skips, statement.inner))
    return skips(statement)
