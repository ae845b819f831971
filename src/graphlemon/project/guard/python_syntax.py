"""A Python test file as definitions, without what cannot affect a result."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Runners call or read these without any test naming them.
_IMPLICIT = re.compile(
    r"(async)?(set|tear)_?(up|down)_?(class|module|method|function|testdata)?"
    r"|pytestmark|pytest_\w+|collect_ignore(_glob)?|load_tests|__test__|__unittest_\w+",
    re.I,
)


class _Essence(ast.NodeTransformer):
    """Drops docstrings, annotations and `pass`."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_doctest = isinstance(node.value, ast.Constant) and ">>>" in str(node.value.value)
        is_inert = isinstance(node.value, ast.Constant) and not is_doctest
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
            module: ast.Module = _Essence().visit(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return module.body


@dataclass(frozen=True)
class Binding:
    node: ast.stmt
    condition: str  # The `if` and `try` around it.


@dataclass
class Scope:
    """A module's or a class's statements: those that define a name, and those that act."""

    names: dict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    effects: list[Binding] = field(default_factory=list)

    @classmethod
    def of(cls, body: list[ast.stmt]) -> "Scope":
        scope = cls()
        for binding in _flattened(body, ""):
            names = _defined(binding.node)
            for name in names:
                scope.names[name].append(binding)
            if not names:
                scope.effects.append(binding)
        return scope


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


def is_fixture(node: ast.AST) -> bool:
    return isinstance(node, Function) and any(
        called(mark).endswith("fixture") for mark in node.decorator_list
    )


def is_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.startswith("test") and not is_fixture(node)


def is_test_class(node: ast.AST) -> bool:
    return isinstance(node, ast.ClassDef) and (
        bool(re.search(r"^Test|Tests?(Case)?$", node.name)) or any(map(is_test, ast.walk(node)))
    )


def is_implicit(name: str, node: ast.stmt) -> bool:
    """Whether this applies to tests that do not ask for it."""
    autouse = (
        keyword.arg == "autouse" and ast.unparse(keyword.value) != "False"
        for mark in getattr(node, "decorator_list", [])
        for keyword in getattr(mark, "keywords", [])
    )
    is_module = isinstance(node, ast.Import)  # Such as pytest_asyncio.
    return any(autouse) or (bool(_IMPLICIT.fullmatch(name)) and not is_module)


def called(node: ast.expr) -> str:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node)


def calls(node: ast.AST) -> list[str]:
    return [called(inner) for inner in ast.walk(node) if isinstance(inner, ast.Call)]


def same(old: Iterable[ast.AST], new: Iterable[ast.AST]) -> bool:
    return list(map(ast.dump, old)) == list(map(ast.dump, new))
