"""Telling what the user wrote in a command from what a node's output put there.

The sandbox opens the paths and addresses that the user's text names. An agent must not name any.
"""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress

from graphlemon.engine.scope import Scope
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import ExpressionError, evaluate, render
from graphlemon.graph.models import Node
from graphlemon.jobs.protocol import UserText

_TAG = re.compile(r"\{\{.*?\}\}", re.DOTALL)
# It stands for an unknown value, so that `/data/{{ item }}` does not name all of `/data/`.
_UNKNOWN = "\ufffd"


def of_command(scope: Scope, node: Node) -> UserText:
    if (inputs := scope.user_inputs) is None:
        return UserText()
    env = {name: _rendered(text, inputs) for name, text in node.env.items()}
    if isinstance(node.run, str):
        # Each line is added, since an apostrophe in a comment keeps the whole from being split.
        lines, words = [node.run, *node.run.splitlines()], [*env.values()]
    else:
        lines, words = [], [*(_rendered(word, inputs) for word in node.run or ()), *env.values()]
    # A word may be a path with spaces in it, or a line for `sh -c`.
    lines += [*words, *map(shlex.quote, words)]
    # A value with spaces is a command line or prose, and hands in no address.
    entries = (f"{name}={value}" for name, value in env.items() if len(value.split()) == 1)
    return UserText(tuple(dict.fromkeys(lines)), tuple(entries))


def entering(scope: Scope, node: Node, inputs: Mapping[str, Json]) -> Scope:
    """The scope of a nested graph, whose defaults and some of whose `inputs` are the user's."""
    if (outer := scope.user_inputs) is None:
        return scope
    known = {name: value for name, value in {**outer, **inputs}.items() if name not in node.inputs}
    for name, source in node.inputs.items():
        with suppress(ExpressionError):
            known[name] = evaluate(source, {"inputs": outer})
    return scope.but(user_inputs=known)


def _rendered(template: str, inputs: Mapping[str, Json]) -> str:
    """Renders with the user's inputs alone: the whole if that can be, else tag by tag."""

    def attempt(text: str) -> str | None:
        with suppress(ExpressionError):
            return render(text, {"inputs": inputs})
        return None

    return attempt(template) or _TAG.sub(lambda tag: attempt(tag[0]) or _UNKNOWN, template)
