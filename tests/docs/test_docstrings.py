"""What `help()` and an editor say about the public functions and classes."""

import inspect
import re

import pytest

import graphlemon
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.api.retention import gc

PUBLIC = {name: getattr(graphlemon, name) for name in graphlemon.__all__ if name != "aio"}
PUBLIC |= {f"aio.{name}": one for name, one in inspect.getmembers(graphlemon.aio, callable)}
PUBLIC |= {"gc": gc, "Script": Script, "ScriptedApi": ScriptedApi}


def parameters(public):
    if inspect.isclass(public) and public.__init__ is Exception.__init__:
        return set()  # It takes only its message.
    return set(inspect.signature(public).parameters)


def documented(public):
    """A pydantic model may describe its fields where it defines them."""
    section = (inspect.getdoc(public) or "").partition("\nArgs:\n")[2]
    fields = getattr(public, "model_fields", {})
    described = {name for name, field in fields.items() if field.description}
    return described.union(re.findall(r"^    \**(\w+): \S", section, re.MULTILINE))


@pytest.mark.parametrize("name", PUBLIC)
def test_each_parameter_is_documented_and_nothing_else_is(name):
    assert documented(PUBLIC[name]) == parameters(PUBLIC[name])
