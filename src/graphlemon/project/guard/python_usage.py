"""Which definitions a file's tests depend on."""

import ast
import re
from collections.abc import Callable, Iterator

from graphlemon.project.guard.python_syntax import (
    Function,
    Scope,
    called,
    is_fixture,
    is_implicit,
    is_test,
    is_test_class,
)

# A use is a global as `name`, an attribute as `.name` (and `self.name`), or a fixture as `@name`.


def uses(body: list[ast.stmt], is_kept: Callable[..., bool], outside: set[str]) -> set[str]:
    """All that the kept tests reach, and that other files reach through `outside`."""
    scope = Scope.of(body)
    pending = [*outside]
    for effect in scope.effects:
        pending += _reads(effect.node, is_kept)
    provided: dict[str, list[str]] = {}
    for name, bindings in scope.names.items():
        nodes = [binding.node for binding in bindings]
        provided[name] = [use for node in nodes for use in _provides(name, node, is_kept)]
        for node in nodes:
            if is_fixture(node) or isinstance(node, ast.ImportFrom):
                provided["@" + fixture_name(name, node)] = [name]
            if is_implicit(name, node) or _has_kept_test(node, is_kept):
                pending.append(name)
    reached: set[str] = set()
    while pending:
        if (use := pending.pop()) not in reached:
            reached.add(use)
            pending += provided.get(use, [])
    return reached


def fixture_name(name: str, node: ast.stmt) -> str:
    for mark in getattr(node, "decorator_list", []):
        for keyword in getattr(mark, "keywords", []):
            if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                return str(keyword.value.value)
    return name


def _has_kept_test(node: ast.stmt, is_kept: Callable[..., bool]) -> bool:
    if isinstance(node, ast.ClassDef) and is_test_class(node):
        tests = [member for member in node.body if is_test(member) or is_test_class(member)]
        names = [getattr(test, "name", "") for test in tests]
        return any(is_kept(node.name, name) for name in names) if names else is_kept(node.name)
    return isinstance(node, Function) and is_test(node) and is_kept(node.name)


def _provides(name: str, node: ast.stmt, is_kept: Callable[..., bool]) -> Iterator[str]:
    if isinstance(node, ast.ImportFrom):
        yield from (f".{alias.name}" for alias in node.names if name in (alias.asname, alias.name))
    else:
        yield from _reads(node, is_kept)


def _reads(node: ast.stmt, is_kept: Callable[..., bool]) -> Iterator[str]:
    if isinstance(node, ast.ClassDef):
        for part in [*node.bases, *node.keywords, *node.decorator_list]:
            yield from _names(part)
        for member in node.body:
            if not (isinstance(member, Function) and is_test(member)):
                yield from _reads(member, lambda *names: is_kept(node.name, *names))
            elif is_kept(node.name, member.name):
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
