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
_AROUND_TRIES = ("for_each", "repeat")
_AROUND_CHECKS = (*_AROUND_TRIES, "best_of")


class ExpressionField(NamedTuple):
    location: Location  # From the node.
    form: Literal["template", "value", "condition", "list"]
    source: Json
    names: tuple[str, ...]  # Those that the node itself binds here.


def body_names(node: Node) -> tuple[str, ...]:
    return _bound(node, *BOUND_BY)


def check_names(node: Node) -> tuple[str, ...]:
    return (*_bound(node, *_AROUND_CHECKS), "output")


def expression_fields(node: Node) -> Iterator[ExpressionField]:
    """The node's own, outermost first. Those of its checks and nested graph are left out."""
    if node.has("when"):
        yield ExpressionField(("when",), "condition", node.when, ())
    if node.has("for_each"):
        yield ExpressionField(("for_each",), "list", node.for_each, ())
    if node.repeat:
        after = (*_bound(node, *_AROUND_TRIES), "output")
        if dry := node.repeat.until_dry:
            yield ExpressionField(("repeat", "until_dry", "items"), "list", dry.items, after)
        else:
            yield ExpressionField(("repeat", "until"), "condition", node.repeat.until, after)
    if node.best_of:
        around = _bound(node, *_AROUND_TRIES)
        yield from _texts(("best_of", "angles"), node.best_of.angles, around)
        yield from _templates(("best_of", "criteria"), node.best_of.criteria, around)
    yield from _texts(("writes",), node.writes, _bound(node, *_AROUND_CHECKS))

    names = body_names(node)
    for name, source in node.inputs.items():
        yield ExpressionField(("inputs", name), "value", source, names)
    kind = KINDS[node.kind]
    for key in filter(node.has, kind.expressions):
        is_verdict = node.is_check and key == "value"
        yield ExpressionField(
            (key,), "condition" if is_verdict else "value", getattr(node, key), names
        )
    for key in (*kind.templates, "model"):
        if not (key == "run" and isinstance(node.run, str)):  # A shell line is never a template.
            yield from _templates((key,), getattr(node, key), names)


def _bound(node: Node, *modifiers: str) -> tuple[str, ...]:
    return tuple(
        name for modifier in modifiers if node.has(modifier) for name in BOUND_BY[modifier]
    )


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
