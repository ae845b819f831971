"""A Python test file as definitions, and which of them its tests depend on."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Runners call or read these without any test naming them.
_IMPLICIT = re.compile(
    r"(async)?(set|tear)_?(up|down)_?(class|module|method|function|testdata)?"
    r"|pytestmark|pytest_\w+|collect_ignore(_glob)?|load_tests|__test__|__unittest_\w+",
    re.I,
)


class _Essence(ast.NodeTransformer):
    """Drops what cannot affect a result: docstrings, annotations and `pass`. Doctests stay."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_inert = isinstance(node.value, ast.Constant) and ">>>" not in str(node.value.value)
        return None if is_inert else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        node.kind = None
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        if node.value is None:
            return None
        return ast.copy_location(ast.Assign([node.target], self.visit(node.value)), node)


def parse(text: str) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_Essence().visit(ast.parse(text)).body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@dataclass(frozen=True)
class Binding:
    node: ast.stmt
    condition: str  # The `if` and `try` around it.


class Scope:
    """A module's or a class's statements: those that define a name, and those that act."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self.names: dict[str, list[Binding]] = defaultdict(list)
        self.effects: list[Binding] = []
        for binding in _flattened(body, ""):
            names = _defined(binding.node)
            for name in names:
                self.names[name].append(binding)
            if not names:
                self.effects.append(binding)


def _flattened(body: list[ast.stmt], condition: str) -> Iterator[Binding]:
    for node in body:
        if isinstance(node, ast.If):
            test = ast.unparse(node.test)
            if test != "__name__ == '__main__'":
                yield from _flattened(node.body, f"{condition} if {test}")
            yield from _flattened(node.orelse, f"{condition} unless {test}")
        elif isinstance(node, ast.Try):
            yield from _flattened(node.body + node.orelse + node.finalbody, f"{condition} try")
            for handler in node.handlers:
                yield from _flattened(handler.body, f"{condition} except")
        else:
            yield Binding(node, condition)


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, Function | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign):
        targets = [part for target in node.targets for part in getattr(target, "elts", [target])]
        if all(isinstance(target, ast.Name) for target in targets):
            return [ast.unparse(target) for target in targets]
    return []


def _options(node: ast.AST, name: str) -> list[ast.expr]:
    """The values that a definition's decorators are given for one keyword."""
    marks = getattr(node, "decorator_list", [])
    keywords = (keyword for mark in marks for keyword in getattr(mark, "keywords", []))
    return [keyword.value for keyword in keywords if keyword.arg == name]


def is_fixture(node: ast.AST) -> bool:
    marks = node.decorator_list if isinstance(node, Function) else []
    return any(called(mark).endswith("fixture") for mark in marks)


def is_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.startswith("test") and not is_fixture(node)


def holds_tests(node: ast.AST) -> bool:
    """Whether this is a test or a class of tests."""
    if not isinstance(node, ast.ClassDef):
        return is_test(node)
    return bool(re.search(r"^Test|Tests?(Case)?$", node.name)) or any(map(is_test, ast.walk(node)))


def is_implicit(name: str, node: ast.stmt) -> bool:
    """Whether this applies to tests that do not ask for it."""
    autouse = any(ast.unparse(value) != "False" for value in _options(node, "autouse"))
    is_module = isinstance(node, ast.Import)  # Such as pytest_asyncio.
    return autouse or (bool(_IMPLICIT.fullmatch(name)) and not is_module)


def called(node: ast.expr) -> str:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node)


def calls(node: ast.AST) -> list[str]:
    return [called(inner) for inner in ast.walk(node) if isinstance(inner, ast.Call)]


def same(old: Iterable[ast.AST], new: Iterable[ast.AST]) -> bool:
    return list(map(ast.dump, old)) == list(map(ast.dump, new))


def uses(scope: Scope, is_kept: Callable[..., bool], outside: set[str]) -> set[str]:
    """All that the kept tests reach, and that other files reach through `outside`.

    A global is given as `name`, an attribute as `.name` (and `self.name`), a fixture as `@name`.
    """
    pending = [*outside, *(use for one in scope.effects for use in _reads(one.node, is_kept))]
    provided: dict[str, list[str]] = defaultdict(list)
    for name, bindings in scope.names.items():
        for node in (binding.node for binding in bindings):
            if isinstance(node, ast.ImportFrom):
                aliases = (one for one in node.names if name in (one.asname, one.name))
                provided[name] += (f".{alias.name}" for alias in aliases)
            else:
                provided[name] += _reads(node, is_kept)
            if is_fixture(node) or isinstance(node, ast.ImportFrom):
                provided[fixture_use(name, node)] = [name]
            if is_implicit(name, node) or _has_kept_test(node, is_kept):
                pending.append(name)
    reached: set[str] = set()
    while pending:
        if (use := pending.pop()) not in reached:
            reached.add(use)
            pending += provided[use]
    return reached


def fixture_use(name: str, node: ast.stmt) -> str:
    given = (one.value for one in _options(node, "name") if isinstance(one, ast.Constant))
    return f"@{next(given, name)!s}"


def _has_kept_test(node: ast.stmt, is_kept: Callable[..., bool]) -> bool:
    if isinstance(node, ast.ClassDef) and holds_tests(node):
        names = [getattr(member, "name", "") for member in node.body if holds_tests(member)]
        return any(is_kept(node.name, name) for name in names) if names else is_kept(node.name)
    return isinstance(node, Function) and is_test(node) and is_kept(node.name)


def _reads(node: ast.stmt, is_kept: Callable[..., bool]) -> Iterator[str]:
    if isinstance(node, ast.ClassDef):
        is_kept = partial(is_kept, node.name)
        for part in [*node.bases, *node.keywords, *node.decorator_list]:
            yield from _names(part)
        for member in node.body:
            if not is_test(member) or _has_kept_test(member, is_kept):
                yield from _reads(member, is_kept)
        return
    yield from _names(node)
    if isinstance(node, Function) and (is_test(node) or is_fixture(node)):
        given = " ".join(
            ast.unparse(mark.args[0])
            for mark in node.decorator_list
            if isinstance(mark, ast.Call) and mark.args and called(mark).endswith("parametrize")
            if all(keyword.arg != "indirect" for keyword in mark.keywords)
        )
        arguments = {argument.arg for argument in node.args.args + node.args.kwonlyargs}
        yield from (f"@{name}" for name in arguments - set(re.findall(r"\w+", given)))


def _names(node: ast.AST) -> set[str]:
    found: set[str] = set()
    local: set[str] = set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Name):
            (found if isinstance(inner.ctx, ast.Load) else local).add(inner.id)
        elif isinstance(inner, ast.arg):
            local.add(inner.arg)
        elif isinstance(inner, ast.alias):
            local.add(inner.asname or inner.name.partition(".")[0])
            found.add(f".{inner.name}")
        elif isinstance(inner, Function | ast.ClassDef) and inner is not node:
            local.add(inner.name)
        elif isinstance(inner, ast.Attribute):
            found.add(f".{inner.attr}")
            if isinstance(inner.value, ast.Name) and inner.value.id == "self":
                found.add(f"self.{inner.attr}")
        elif isinstance(inner, ast.Call) and called(inner).endswith(("fixtures", "fixturevalue")):
            found |= {f"@{name.value!s}" for name in inner.args if isinstance(name, ast.Constant)}
    # Decorators are evaluated outside the function, where its locals hide nothing.
    marks = [_names(mark) for mark in getattr(node, "decorator_list", [])]
    return (found - local if isinstance(node, Function) else found).union(*marks)
