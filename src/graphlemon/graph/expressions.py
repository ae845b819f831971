"""Evaluating expressions and templates.

Jinja only parses. Walking its tree here, rather than running the Python that it would generate,
means that no attribute or method of a value can be reached and that all work can be counted.
"""

import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

from jinja2 import nodes

from graphlemon.graph import globs, values
from graphlemon.graph.data import Json, describe, shorten
from graphlemon.graph.filters import DEFAULTS, FUNCTIONS, apply
from graphlemon.graph.predicates import DEFINED_TESTS, TESTS
from graphlemon.graph.syntax import is_plain, parse_expression, parse_template, spell
from graphlemon.graph.values import STEP, ExpressionError, Missing, expect, spend, suggest, to_text

__all__ = ["ExpressionError", "evaluate", "holds", "render", "render_each", "render_glob"]

Names: TypeAlias = Mapping[str, Json]
T = TypeVar("T")

CONDITION_HINT = "Compare it with something, as in 'x | length > 0' or 'x is not none'."
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}


def evaluate(expr: Json, names: Names) -> Json:
    """The value of an expression. Anything but a string is a literal."""
    if not isinstance(expr, str):
        return expr
    if values.is_too_large(value := _metered(expr, lambda: _value(parse_expression(expr), names))):
        raise ExpressionError(f"`{shorten(expr)}` gives too much data. Pass on a file's name.")
    return value


def holds(expr: Json, names: Names) -> bool:
    """A condition's truth. It, and each side of its `and`, `or` and `not`, must be a boolean."""
    if isinstance(expr, str):
        return _metered(expr, lambda: _decide(parse_expression(expr), names))
    if not isinstance(expr, bool):
        raise ExpressionError(f"A condition must be true or false, not {describe(expr)}.")
    return expr


def render(template: str, names: Names, quote: Callable[[str], str] = str) -> str:
    """The template's text. Values go through `quote`, and those other than text appear as JSON."""
    if is_plain(template):
        return template
    return _metered(template, lambda: "".join(_write(parse_template(template).body, names, quote)))


def render_each(source: list[str] | str, names: Names, *, most: int) -> list[str]:
    """The texts of a list of templates, or those that one expression gives."""
    if not isinstance(source, str):
        return [render(template, names) for template in source]
    found = evaluate(source, names)
    texts = isinstance(found, list) and all(isinstance(each, str) for each in found)
    if not (texts and 0 < len(found) <= most):
        raise ExpressionError(
            f"`{shorten(source)}` must give a list of 1 to {most:,} texts, "
            f"but gave {shorten(repr(found))}."
        )
    return list(found)


def render_glob(template: str, names: Names) -> str:
    """A glob in which the values match literally."""
    glob = render(template, names, globs.escape)
    # `find .` prints ./name, which as a glob would match nothing.
    return glob[1:] if glob.startswith("./") else glob


def _metered(source: str, compute: Callable[[], T]) -> T:
    try:
        with values.metered():
            return compute()
    except (ExpressionError, ArithmeticError, RecursionError, TypeError, ValueError) as error:
        cause = str(error) if isinstance(error, ExpressionError) else f"{error}."
        raise ExpressionError(f"In `{shorten(source)}`: {cause}") from None


def _write(body: list[nodes.Node], names: Names, quote: Callable[[str], str]) -> Iterator[str]:
    for node in body:
        match node:
            case nodes.Output():
                yield from _write(list(node.nodes), names, quote)
            case nodes.TemplateData():
                spend(STEP)
                yield to_text(node.data)
            case nodes.If():
                taken = (each.body for each in (node, *node.elif_) if _value(each.test, names))
                yield from _write(next(taken, node.else_), names, quote)
            case nodes.For():
                passes = _passes(node, names)
                for inner in passes:
                    yield from _write(node.body, inner, quote)
                yield from _write([] if passes else node.else_, names, quote)
            case _:
                yield quote(to_text(_value(node, names)))


def _passes(loop: nodes.For, names: Json) -> list[Names]:
    """The names that each pass of a `{% for %}` sees."""
    items = expect(_value(loop.iter, names), "'for'", "array", "object")
    spend(len(items) * STEP * 8)
    bound = [_bind(loop.target, item) for item in items]
    if loop.test:
        bound = [own for own in bound if _value(loop.test, ChainMap(own, names))]
    for index, own in enumerate(bound):
        ends = {"first": index == 0, "last": index == len(bound) - 1}
        own["loop"] = {"index": index + 1, "index0": index, "length": len(bound), **ends}
    return [ChainMap(own, names) for own in bound]


def _bind(target: nodes.Node, item: Json) -> dict[str, Json]:
    if isinstance(target, nodes.Name):
        return {target.name: item}
    parts = list(target.iter_child_nodes())
    if not isinstance(item, list) or len(item) != len(parts):
        raise ExpressionError(f"'for' cannot unpack {describe(item)} into {len(parts)} names.")
    return {k: v for pair in zip(parts, item, strict=True) for k, v in _bind(*pair).items()}


def _decide(node: nodes.Node, names: Names) -> bool:
    match node:
        case nodes.And():
            return _decide(node.left, names) and _decide(node.right, names)
        case nodes.Or():
            return _decide(node.left, names) or _decide(node.right, names)
        case nodes.Not():
            return not _decide(node.node, names)
    value = _value(node, names)
    if not isinstance(value, bool):
        raise ExpressionError(
            f"a condition must be true or false, but {spell(node)} is {describe(value)}. "
            + CONDITION_HINT
        )
    return value


def _value(node: nodes.Node, names: Names) -> Json:
    value = _lookup(node, names)
    if not isinstance(value, Missing):
        return value
    # Blame the first step that was missing.
    while isinstance(node, nodes.Getitem) and isinstance(_lookup(node.node, names), Missing):
        node = node.node
    if isinstance(node, nodes.Name):
        raise ExpressionError(f"'{node.name}' is not a name here.{suggest(node.name, names)}")
    raise value.error(spell(getattr(node, "node", node)))


def _lookup(node: nodes.Node, names: Names) -> Json:
    """A node's value, which may be Missing."""
    spend(STEP)
    match node:
        case nodes.Const():
            return node.value
        case nodes.Name():
            return values.field(names, node.name)
        case nodes.Getitem(arg=nodes.Slice() as cut):
            whole = expect(_value(node.node, names), "a slice", "array", "string")
            bounds = (each and _value(each, names) for each in (cut.start, cut.stop, cut.step))
            return _paid(whole[slice(*bounds)])
        case nodes.Getitem():
            return values.field(_lookup(node.node, names), _value(node.arg, names))
        case nodes.Filter() | nodes.Test() | nodes.Call():
            return _call(node, names)
        case nodes.Compare():
            left = _value(node.expr, names)
            for operand in node.ops:
                right = _value(operand.expr, names)
                if not TESTS[operand.op](left, right):
                    return False
                left = right
            return True
        case nodes.And():
            return _value(node.left, names) and _value(node.right, names)
        case nodes.Or():
            return _value(node.left, names) or _value(node.right, names)
        case nodes.Not():
            return not _value(node.node, names)
        case nodes.CondExpr():
            if _value(node.test, names):
                return _value(node.expr1, names)
            return _value(node.expr2, names) if node.expr2 else ""
        case nodes.List():
            return [_value(item, names) for item in node.items]
        case nodes.Dict():
            return {
                expect(_value(pair.key, names), "a key", "string"): _value(pair.value, names)
                for pair in node.items
            }
        case nodes.Concat():
            return "".join(to_text(_value(part, names)) for part in node.nodes)
        case nodes.UnaryExpr():
            return _calculate(node.operator, 0, _value(node.node, names))
        case nodes.BinExpr():
            return _calculate(node.operator, _value(node.left, names), _value(node.right, names))
    raise ExpressionError("a slice belongs directly inside [ ].")


def _call(node: nodes.Filter | nodes.Test | nodes.Call, names: Names) -> Json:
    assert node.node is not None
    args = [_value(arg, names) for arg in node.args]
    kwargs = {str(keyword.key): _value(keyword.value, names) for keyword in node.kwargs}
    if isinstance(node, nodes.Call):
        return FUNCTIONS[_value(node.node, names)](*args)
    subject = (_lookup if node.name in (*DEFAULTS, *DEFINED_TESTS) else _value)(node.node, names)
    if isinstance(node, nodes.Test):
        return TESTS[node.name](subject, *args, **kwargs)
    return apply(node.name, subject, *args, **kwargs)


def _calculate(sign: str, left: Json, right: Json) -> Json:
    if sign == "+" and type(left) is type(right) and type(left) in (str, list):
        return _paid(left + right)
    if sign == "*" and isinstance(left, str) and type(right) is int:
        spend(len(left) * max(right, 0))
        return left * right
    if type(left) not in (int, float) or type(right) not in (int, float):
        hint = " Join text with ~." if sign == "+" and str in (type(left), type(right)) else ""
        raise ExpressionError(f"'{sign}' cannot take {describe(left)} and {describe(right)}.{hint}")
    return values.finite(_ARITHMETIC[sign](left, right))


def _paid(built: Json) -> Json:
    spend(len(built) * (1 if isinstance(built, str) else STEP // 4))
    return built
