"""The symbols of a Python file."""

import ast
import warnings
from collections.abc import Iterator, Sequence

from graphlemon.project.symbols.records import (
    ANY_NUMBER,
    LOOKS_UP,
    SAYS_SOMETHING,
    Call,
    Definition,
    Kind,
    Symbols,
    Text,
    Use,
    reach_by_name,
)

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def read(text: str) -> Symbols:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    found = Symbols(definitions=list(_definitions(tree.body, "")))
    _visit(tree, found, is_message=False)
    return found


def _definitions(body: Sequence[ast.AST], owner: str) -> Iterator[Definition]:
    def defined(name: str, kind: Kind, parameters: tuple[str, ...] = ()) -> Definition:
        return Definition(name, kind, owner, parameters, reach_by_name(name))

    for node in body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                is_property = any("property" in _last_name(x) for x in node.decorator_list)
                kind: Kind = "value" if is_property else "function"
                yield defined(node.name, kind, _parameters(node, owner))
                if owner:
                    yield from (defined(name, "value") for name in _stored_on(node, "self"))
                else:  # A decorator gives its wrapper attributes so.
                    for name in _stored_on(node, None):
                        yield Definition(name, "value", node.name, (), reach_by_name(name))
            case ast.ClassDef():
                members = list(_definitions(node.body, node.name))
                makers = [x.parameters for x in members if x.name in ("__init__", "__new__")]
                fields = [_last_name(x.target) for x in node.body if isinstance(x, ast.AnnAssign)]
                yield defined(node.name, "type", next(iter(makers), tuple(fields)))
                yield from (one for one in members if one.name not in ("__init__", "__new__"))
            case ast.Import() | ast.ImportFrom():
                yield from (defined(x.asname or x.name, "import") for x in node.names)
            case ast.Name(ctx=ast.Store()):
                yield defined(node.id, "value")
            case ast.Attribute(ctx=ast.Store()):
                name = node.attr
                yield Definition(name, "value", _last_name(node.value), (), reach_by_name(name))
            case ast.stmt() | ast.ExceptHandler() | ast.Tuple():
                yield from _definitions(list(ast.iter_child_nodes(node)), owner)


def _parameters(function: _Function, owner: str) -> tuple[str, ...]:
    given = function.args
    names = [one.arg for one in (*given.posonlyargs, *given.args)]
    if owner and "staticmethod" not in map(_last_name, function.decorator_list):
        names = names[1:]
    rest = [f"*{given.vararg.arg}"] if given.vararg else ["*"] * bool(given.kwonlyargs)
    return (*names, *rest, *(one.arg for one in given.kwonlyargs))


def _stored_on(function: _Function, holder: str | None) -> Iterator[str]:
    """The attributes that it sets on `holder`, or with None on the functions that it defines."""
    nodes = list(ast.walk(function))
    holders = {holder} if holder else {x.name for x in nodes if isinstance(x, _Function)}
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(name), attribute, ast.Store()) if name in holders:
                yield attribute


def _last_name(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Call(function):
            return _last_name(function)
    return ""


def _visit(node: ast.AST, found: Symbols, *, is_message: bool) -> None:
    line = getattr(node, "lineno", 0)
    lines = range(line, (getattr(node, "end_lineno", None) or line) + 1)
    match node:
        case ast.Expr(ast.Constant()):  # A docstring.
            return
        case ast.Constant(str(value)):
            found.texts.append(Text(value, lines, is_message))
        case ast.Name(name, ast.Store()) | ast.arg(name):
            found.bound.add(name)
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            found.bound.add(name)
        case ast.Name(name):
            found.uses.append(Use(name, line, "bare"))
        case ast.Attribute(holder, name):
            found.uses.append(Use(name, lines[-1], "member", _last_name(holder)))
        case ast.Import() | ast.ImportFrom():
            module = (getattr(node, "module", None) or "").split(".")
            for one in node.names:
                parts = [*module, *one.name.split(".")]
                pairs = zip(["", *parts], parts, strict=False)
                found.uses += [Use(name, one.lineno, "bare", of) for of, name in pairs if name]
        case ast.Dict(keys):
            found.uses += [Use(name, line, "key") for name, line in _strings(keys)]
        case ast.Subscript(_, key) | ast.Compare(key, [ast.In() | ast.NotIn()]):
            found.uses += [Use(name, line, "lookup") for name, line in _strings([key])]
        case ast.Call(function, arguments, keywords):
            name, named = _last_name(function), {x.arg: x.lineno for x in keywords if x.arg}
            spreads = any(isinstance(one, ast.Starred) for one in arguments)
            count = ANY_NUMBER if spreads else len(arguments)
            found.calls.append(Call(name, lines, count, tuple(named)))
            found.uses += [Use(key, at, "key", name) for key, at in named.items()]
            if LOOKS_UP.fullmatch(name):
                found.uses += [Use(key, at, "lookup") for key, at in _strings(arguments[:1])]
    is_message = is_message and not isinstance(node, ast.stmt)
    is_message = is_message or bool(SAYS_SOMETHING.search(_receiver(node)))
    for child in ast.iter_child_nodes(node):
        _visit(child, found, is_message=is_message)


def _strings(nodes: Sequence[ast.expr | None]) -> Iterator[tuple[str, int]]:
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value, node.lineno


def _receiver(node: ast.AST) -> str:
    """The name of what takes the texts within this node."""
    match node:
        case ast.Raise():
            return "raise"
        case ast.Call(ast.Attribute(holder, name)):
            return f"{_last_name(holder)}.{name}"
        case ast.Call(target) | ast.Assign([target]) | ast.AnnAssign(target):
            return _last_name(target)
        case ast.AugAssign(target):
            return _last_name(target)
        case ast.keyword(str(name)):
            return name
    return ""
