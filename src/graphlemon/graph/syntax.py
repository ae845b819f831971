"""Parsing expressions and templates into the allowed subset of Jinja's syntax tree.

In the trees that come out, `a.b` is a Getitem like `a['b']`, a tuple is a List, `null` is a
constant, and a call names one of a few functions in a Const.
"""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from graphlemon.graph.filters import FILTERS, FUNCTIONS, find
from graphlemon.graph.predicates import TESTS
from graphlemon.graph.values import ExpressionError, finite

# There are no comments, so that ${#name} in a prompt or an argv stays text.
_JINJA = Environment(keep_trailing_newline=True, comment_start_string="\0{#")

_ALLOWED = (
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.If, nodes.For),
    *(nodes.Const, nodes.List, nodes.Dict, nodes.Pair, nodes.Keyword, nodes.Name),
    *(nodes.Getitem, nodes.Slice, nodes.Filter, nodes.Test, nodes.Call, nodes.CondExpr),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Compare, nodes.Operand, nodes.Concat),
    *(nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod, nodes.Neg, nodes.Pos),
)
# Where these filters name a test among their arguments.
TEST_ARGUMENT = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
_LITERAL_BRACES = "For literal braces, write {% raw %}…{% endraw %}."


@lru_cache(maxsize=65536)
def parse_expression(source: str) -> nodes.Expr:
    def parse() -> nodes.Node:
        parser = Parser(_JINJA, source, state="variable")
        tree = parser.parse_expression()
        if not parser.stream.eos:
            parser.fail(f"unexpected '{parser.stream.current.value}'")
        return tree

    if source.lstrip().startswith("{{"):
        raise ExpressionError("an expression is written bare. Remove the {{ and }}.")
    hint = "Text inside an expression needs quotes of its own: \"'like this'\"."
    if "&&" in source or "||" in source or source.lstrip().startswith("!"):
        hint = "Write 'and', 'or' and 'not'."
    elif "{{" in source:
        hint = "An expression takes no {{ }}: join text with ~, as in \"'a ' ~ item\"."
    return cast(nodes.Expr, _restricted(parse, hint))


@lru_cache(maxsize=65536)
def parse_template(source: str) -> nodes.Template:
    return cast(nodes.Template, _restricted(lambda: _JINJA.parse(source), _LITERAL_BRACES))


def is_plain(template: str) -> bool:
    return "{{" not in template and "{%" not in template


def spell(node: nodes.Node) -> str:
    """A reference as its author would write it."""
    match node:
        case nodes.Name(name=name):
            return name
        case nodes.Getitem(node=owner, arg=nodes.Const(value=key)):
            step = f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{key!r}]"
            return spell(owner) + step
        case nodes.Getitem(node=owner):
            return f"{spell(owner)}[…]"
        case nodes.Filter(node=nodes.Expr() as value, name=name):
            return f"({spell(value)} | {name})"
    return "the value"


class BadSyntax(ExpressionError):
    """The text cannot be parsed at all."""


def _restricted(parse: Callable[[], nodes.Node], hint: str) -> nodes.Node:
    try:
        return cast(nodes.Node, _Restrict().visit(parse()))
    except TemplateSyntaxError as error:
        cause = str(error.message).rstrip(".").replace("end of print statement", "}}")
        raise BadSyntax(f"bad syntax: {cause}. {hint}") from None
    except (RecursionError, ValueError):
        raise ExpressionError("it is too long or too deeply nested. Split it up.") from None


def _check_arguments(name: str, function: Callable[..., Any], count: int, *keys: Any) -> None:
    try:
        inspect.signature(function).bind(*[None] * count, **dict.fromkeys(keys))
    except TypeError as error:
        raise ExpressionError(f"'{name}' has the wrong arguments: {error}.") from None


class _Restrict(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if not isinstance(node, _ALLOWED) or getattr(node, "recursive", False):
            what = "'**'" if isinstance(node, nodes.Pow) else "this {% tag %}"
            raise ExpressionError(f"{what} is not allowed. The tags are if, for and raw.")
        if getattr(node, "dyn_args", None) or getattr(node, "dyn_kwargs", None):
            raise ExpressionError("* and ** are not allowed before an argument.")
        return super().generic_visit(node)

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        return nodes.Const(None) if node.name == "null" and node.ctx == "load" else node

    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        if isinstance(node.value, int | float):
            finite(node.value)
        return node

    def visit_Tuple(self, node: nodes.Tuple) -> nodes.Node:
        return self.generic_visit(nodes.List(node.items))

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Node:
        return self.generic_visit(nodes.Getitem(node.node, nodes.Const(node.attr), "load"))

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        if not isinstance(node.node, nodes.Name) or node.node.name not in FUNCTIONS:
            name = getattr(node.node, "attr", None) or getattr(node.node, "name", "…")
            name = {"len": "length", "strip": "trim", "splitlines": "lines"}.get(name, name)
            fix = f"Write 'x is {name}(…)'." if name in TESTS else "Use a filter: 'x | length'."
            fix = f"Write 'x | {name}'." if name in FILTERS else fix
            raise ExpressionError(f"only {', '.join(FUNCTIONS)} can be called. {fix}")
        if node.kwargs or not node.args:
            raise ExpressionError(f"'{node.node.name}' needs arguments, without names.")
        node.node = nodes.Const(node.node.name)
        return self.generic_visit(node)

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        test = find(TESTS, "test", node.name)
        _check_arguments(node.name, test, 1 + len(node.args), *(k.key for k in node.kwargs))
        return self.generic_visit(node)

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        function = find(FILTERS, "filter", node.name).function
        _check_arguments(node.name, function, 1 + len(node.args), *(k.key for k in node.kwargs))
        match node.name, node.args[TEST_ARGUMENT.get(node.name, 0) :]:
            case "map", [nodes.Const(value=name), *_]:
                if name not in FILTERS:
                    raise ExpressionError(
                        f"there is no filter {name!r}. For a field, use map(attribute={name!r})."
                    )
            case outer, [nodes.Const(value=name), *rest] if outer in TEST_ARGUMENT:
                _check_arguments(name, find(TESTS, "test", name), 1 + len(rest))
        return self.generic_visit(node)
