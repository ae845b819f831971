"""Changes to Python tests, their helpers and conftest.py, compared as syntax trees."""

import ast
import builtins
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from graphlemon.project.guard import edits, unparsed_tests
from graphlemon.project.guard import python_definitions as definitions
from graphlemon.project.guard import python_functions as functions
from graphlemon.project.guard.edits import Edit, Superseded
from graphlemon.project.guard.file_roles import folder_of, in_test_folder, name_of
from graphlemon.project.guard.python_definitions import Binding, Function, Scope, is_test, same
from graphlemon.project.guard.python_functions import interferes, quoted
from graphlemon.project.guard.python_inheritance import Classes

_HOOK = re.compile(r"pytest_\w+|collect_ignore(_glob)?")
_TESTCASE_METHOD = re.compile(r"run|debug|fail\w*|subTest|_call\w+|__(call|getattribute|init)__")
_PATCHES_RUNNER = re.compile(r"(setattr\()?(_?pytest|unittest|TestCase|builtins)\b")
_EXTENDS_PATH = ("sys.path.insert(", "sys.path.append(")
_FAKES = re.compile(r"^\.|(^|\.)(tests?|conftest|mocks?|fakes?|stubs?)(\.|$)")


class PythonTests:
    """The Python tests of the base commit."""

    def __init__(self, sources: Mapping[str, str], superseded: Superseded) -> None:
        self._sources = {path: text for path, text in sources.items() if path.endswith(".py")}
        self._superseded = superseded
        self._needs = cache(self._needs_of)

    def violations(self, edit: Edit) -> Iterator[str]:
        old, new = definitions.parse(edit.old or ""), definitions.parse(edit.new or "")
        if old is None or new is None:  # Perhaps it is written for a newer Python than ours.
            yield from unparsed_tests.violations(edit, self._superseded)
            return
        is_conftest = name_of(edit.path) == "conftest.py"
        has_tests = any(map(definitions.holds_tests, old))
        if edit.old and not (has_tests or is_conftest or in_test_folder(edit.path)):
            return  # Product code with a name like test_tools.py.
        before, after, users = Scope(old), Scope(new), self._users(edit)
        if not (has_tests or users):
            yield from _global_changes(edit.path, before, after)
            return
        outside = {use for path in users for use in self._needs(path) if use[0] in ".@"}
        is_kept = self._keeper(edit.path)
        exported = {
            name
            for name, bindings in before.names.items()
            if outside & {f".{name}", definitions.fixture_use(name, bindings[-1].node)}
        }
        used = definitions.uses(before, is_kept, exported) | outside
        comparison = _Comparison(edit.path, used, _iterated(old), is_kept)
        yield from comparison.scopes(before, after, ())

    def _keeper(self, path: str) -> Callable[..., bool]:
        return lambda *names: not self._is_superseded(path, *names)

    def _is_superseded(self, path: str, *names: str) -> bool:
        """A test that classes inherit is superseded once it is in all of them."""
        covers = self._superseded.covers
        if covers(path, *names):
            return True
        if len(names) != 2 or not self._superseded:
            return False
        running = self._classes.running(path, *names)
        return bool(running) and all(covers(*place, names[1]) for place in running)

    @cached_property
    def _classes(self) -> Classes:
        return Classes(self._sources)

    def _users(self, edit: Edit) -> list[str]:
        """The other test files that this one can affect."""
        others = [path for path in self._sources if path != edit.path]
        if name_of(edit.path) in ("conftest.py", "__init__.py"):
            return [path for path in others if path.startswith(folder_of(edit.path))]
        if edit.old is None:
            return []
        module = re.escape(name_of(edit.path).removesuffix(".py"))
        imported = re.compile(rf"^\s*(from|import|pytest_plugins)\b.*\b{module}\b", re.M)
        return [path for path in others if imported.search(self._sources[path])]

    def _needs_of(self, path: str) -> set[str]:
        """What a file takes from other files."""
        body = definitions.parse(self._sources[path]) or []
        scope = Scope(body)
        has_tests = any(map(definitions.holds_tests, body))
        used = definitions.uses(scope, self._keeper(path), set() if has_tests else set(scope.names))
        fixtures = filter(definitions.is_fixture, body)
        own = {f"@{node.name}" for node in fixtures if isinstance(node, Function)}
        starred = {f".{use}" for use in used if use.isidentifier()} if "*" in scope.names else set()
        return (used - own) | starred


def _iterated(body: list[ast.stmt]) -> set[str]:
    """Names that stand for a table of cases."""
    tables: list[ast.AST] = []
    for node in (inner for statement in body for inner in ast.walk(statement)):
        tables += getattr(node, "decorator_list", [])
        tables += [node.iter] if isinstance(node, ast.For) else []
    return {node.id for table in tables for node in ast.walk(table) if isinstance(node, ast.Name)}


def _global_changes(path: str, old: Scope, new: Scope) -> Iterator[str]:
    """A file that no old test uses can still change the whole run."""
    for name in filter(_HOOK.fullmatch, sorted({*old.names, *new.names})):
        before, after = (
            [one.node for one in scope.names.get(name, []) if not isinstance(one.node, ast.Import)]
            for scope in (old, new)
        )
        is_global = name_of(path) == "conftest.py" or name == "pytest_plugins"
        if is_global and not same(before, after):
            verb = edits.verb(before or None, after or None)
            yield f"{path}: pytest's `{name}` was {verb}; {edits.KEEP_SETTING}."
    for effect in _unmatched(new.effects, old.effects):
        if _PATCHES_RUNNER.match(ast.unparse(effect.node)) and ".skip(" not in quoted(effect.node):
            yield f"{path}: {quoted(effect.node)} alters the test runner; remove it."


def _unmatched(these: list[Binding], those: list[Binding]) -> list[Binding]:
    present = {(one.condition, ast.dump(one.node)) for one in those}
    absent = (one for one in these if (one.condition, ast.dump(one.node)) not in present)
    return [one for one in absent if not ast.unparse(one.node).startswith(_EXTENDS_PATH)]


@dataclass(frozen=True)
class _Comparison:
    path: str
    used: set[str]
    tables: set[str]
    is_kept: Callable[..., bool]

    def scopes(self, old: Scope, new: Scope, owner: tuple[str, ...]) -> Iterator[str]:
        place = "::".join([self.path, *owner])
        for name, bindings in old.names.items():
            if self._matters(name, bindings[-1].node, owner):
                yield from self._definitions(name, bindings, new.names.get(name, []), owner)
        if not owner and not self.used:
            return  # Every test here is superseded.
        for name, bindings in new.names.items():
            if name not in old.names and (harm := self._harm(name, bindings[-1].node, owner)):
                yield f"{place}: the new `{name}` {harm}."
        for effect in _unmatched(new.effects, old.effects):
            if not self._is_about_new_names(effect.node, new.names.keys() - old.names.keys()):
                line = quoted(effect.node)
                yield f"{place}: {line} now runs before existing tests; {edits.MOVE_OUT}."
        for effect in _unmatched(old.effects, new.effects):
            if not interferes(effect.node):
                yield f"{place}: {quoted(effect.node)} was removed or changed; restore it."

    def _matters(self, name: str, node: ast.stmt, owner: tuple[str, ...]) -> bool:
        if is_test(node):
            return self.is_kept(*owner, name)
        if not owner:
            return name in self.used
        # A base class may read an attribute, and product code may call any method of a fake.
        is_helper = isinstance(node, Function) and name.startswith("_") and name[-1] != "_"
        return not is_helper or f".{name}" in self.used

    def _harm(self, name: str, node: ast.stmt, owner: tuple[str, ...]) -> str | None:
        """What a new definition does to the old tests."""
        if _HOOK.fullmatch(name) and definitions.is_implicit(name, node):
            return f"changes how pytest runs; {edits.KEEP_SETTING}"
        if definitions.is_implicit(name, node) or (
            isinstance(node, ast.Assign) and interferes(node)
        ):
            return f"also applies to existing tests; {edits.MOVE_OUT}"
        if is_test(node) and not owner:
            return None
        in_test_class = bool(owner) and "test" in owner[-1].lower()
        names_a_star = isinstance(node, ast.ImportFrom) and not hasattr(builtins, name)
        hides = (
            (definitions.is_fixture(node) and definitions.fixture_use(name, node) in self.used)
            or (not owner and name in self.used and not names_a_star)
            or (in_test_class and bool(_TESTCASE_METHOD.fullmatch(name)))
            or (in_test_class and f"self.{name}" in self.used)
        )
        return "hides one that existing tests use; give it another name" if hides else None

    def _is_about_new_names(self, node: ast.stmt, added: set[str]) -> bool:
        """Whether the statement touches only a new name, as `NEW_CASES.append(…)` does."""
        subject = re.match(r"(\w+)(\.|\[| \+=)", ast.unparse(node))
        is_library = subject and subject[1] in ("os", "sys", "pytest", "unittest", "mock")
        return bool(subject and subject[1] in added and not is_library and not interferes(node))

    def _definitions(
        self, name: str, old: list[Binding], new: list[Binding], owner: tuple[str, ...]
    ) -> Iterator[str]:
        place, node = "::".join([self.path, *owner, name]), old[-1].node
        if isinstance(node, ast.Import | ast.ImportFrom):
            if replacement := _replaced_import(name, old, new):
                yield f"{place} now comes from {quoted(replacement)}; import it as before."
            return
        if not new:
            lifted = name == "pytestmark" and ".skip" in ast.unparse(node)
            problems = [None if lifted else "was removed or renamed"]
        elif len(new) > len(old):
            problems = [f"is defined again on line {new[-1].node.lineno}, which hides the first"]
        else:
            problems = []
            for before, after in zip(reversed(old), reversed(new), strict=False):
                problems.append(self._difference(name, before, after))
                if isinstance(before.node, ast.ClassDef) and isinstance(after.node, ast.ClassDef):
                    inner = Scope(before.node.body), Scope(after.node.body)
                    yield from self.scopes(*inner, (*owner, name))
        if problem := next(filter(None, problems), None):
            if definitions.holds_tests(node):
                yield f"The existing test {place} {problem}; {edits.KEEP_TEST}."
            else:
                yield f"{place}, which existing tests use, {problem}; {edits.KEEP_HELPER}."

    def _difference(self, name: str, before: Binding, after: Binding) -> str | None:
        old, new = before.node, after.node
        if after.condition not in ("", before.condition):
            return f"is now defined only under `{after.condition.strip()}`"
        if isinstance(old, Function) and isinstance(new, Function):
            return functions.weakening(old, new)
        if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            if not same(_bases(old), _bases(new)):
                return "has other base classes"
            return functions.changed_marks(old.decorator_list, new.decorator_list)
        if isinstance(old, ast.Assign) and isinstance(new, ast.Assign) and name in self.tables:
            keeps_cases = functions.has_more_cases(old.value, new.value)
            return None if keeps_cases else "lost or changed a case"
        return None if same([old], [new]) else "was changed"


def _bases(node: ast.ClassDef) -> list[ast.AST]:
    return [*(base for base in node.bases if ast.unparse(base) != "object"), *node.keywords]


def _replaced_import(name: str, old: list[Binding], new: list[Binding]) -> ast.stmt | None:
    """Following code to another module is fine. Taking something else under its name is not."""
    known = {origin for binding in old for origin in _origins(name, binding.node)}
    for binding in new:
        if any(same([binding.node], [earlier.node]) for earlier in old):
            continue
        origins = _origins(name, binding.node)
        for module, original in origins - known:
            is_fake = _FAKES.search(module) and not any(_FAKES.search(one) for one, _ in known)
            if is_fake or original not in {one for _, one in known}:
                return binding.node
        if not origins:
            return binding.node
    return None


def _origins(name: str, node: ast.stmt) -> set[tuple[str, str]]:
    """The module and the original name of an import."""
    if isinstance(node, ast.ImportFrom):
        module = "." * (node.level == 1) + (node.module or "")
        return {(module, one.name) for one in node.names if (one.asname or one.name) == name}
    if isinstance(node, ast.Import):
        aliased = (one.name.rpartition(".") for one in node.names if one.asname == name)
        return {(module, original) for module, _, original in aliased} or {("", name)}
    return set()
