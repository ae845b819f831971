"""Where a node holds expressions and templates, and which names each can see."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from graphlemon.graph.data import Json, Location
from graphlemon.graph.models import KINDS, Model, Node

# The names that a modifier brings into scope.
BOUND_BY = {
    "for_each": ("item", "index"),
    "repeat": ("round", "previous", "seen"),
    "best_of": ("angle",),
    "verify": ("rejection",),
    "writes": ("rejection",),
}
# The modifiers around each part of a node.
_AROUND = {
    "tries": ("for_each", "repeat"),
    "checks": ("for_each", "repeat", "best_of"),
    "body": tuple(BOUND_BY),
}


class ExpressionField(NamedTuple):
    location: Location  # From the node.
    form: Literal["template", "value", "condition", "list"]
    source: Json
    names: tuple[str, ...]  # Those that the node itself binds here.


def bound_names(node: Node, part: Literal["tries", "checks", "body"]) -> tuple[str, ...]:
    """The names that the node's modifiers bring into scope for this part of it."""
    return tuple(name for key in _AROUND[part] if node.has(key) for name in BOUND_BY[key])


def expression_fields(node: Node) -> Iterator[ExpressionField]:
    """The node's own, outermost first. Those of its checks and nested graph are left out."""
    if node.has("when"):
        yield ExpressionField(("when",), "condition", node.when, ())
    if node.has("for_each"):
        yield ExpressionField(("for_each",), "list", node.for_each, ())
    if node.repeat:
        after = (*bound_names(node, "tries"), "output")
        if dry := node.repeat.until_dry:
            yield ExpressionField(("repeat", "until_dry", "items"), "list", dry.items, after)
        else:
            yield ExpressionField(("repeat", "until"), "condition", node.repeat.until, after)
    if node.best_of:
        around = bound_names(node, "tries")
        yield from _texts(("best_of", "angles"), node.best_of.angles, around)
        yield from _templates(("best_of", "criteria"), node.best_of.criteria, around)
    yield from _texts(("writes",), node.writes, bound_names(node, "checks"))

    names = bound_names(node, "body")
    for name, source in node.inputs.items():
        yield ExpressionField(("inputs", name), "value", source, names)
    kind = KINDS[node.kind]
    for key in filter(node.has, kind.expressions):
        is_verdict, source = node.is_check and key == "value", getattr(node, key)
        yield ExpressionField((key,), "condition" if is_verdict else "value", source, names)
    for key in (*kind.templates, "model"):
        if not (key == "run" and isinstance(node.run, str)):  # A shell line is never a template.
            yield from _templates((key,), getattr(node, key), names)


def _texts(location: Location, source: Json, names: tuple[str, ...]) -> Iterator[ExpressionField]:
    """A list of templates, or one expression for the whole list."""
    if isinstance(source, str):
        yield ExpressionField(location, "list", source, names)
    else:
        yield from _templates(location, source, names)


def _templates(
    location: Location, texts: Json, names: tuple[str, ...]
) -> Iterator[ExpressionField]:
    if isinstance(texts, str):
        yield ExpressionField(location, "template", texts, names)
    elif isinstance(texts, Model):
        for key in texts.templates:
            yield from _templates((*location, key), getattr(texts, key), names)
    elif texts:
        for step, inner in texts.items() if isinstance(texts, dict) else enumerate(texts):
            yield from _templates((*location, step), inner, names)
