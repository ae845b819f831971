"""Finding the function that `call: module:function` names."""

import importlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from graphlemon.engine.call_modules import is_beside_manifest
from graphlemon.engine.results import digest
from graphlemon.errors import BadInput, did_you_mean

F = TypeVar("F", bound=Callable[..., Any])


def nesting(function: F) -> F:
    """Marks an async function of ours that takes its node's scope first, to run children there."""
    function.nests = True  # type: ignore[attr-defined]
    return function


@cache
def find_function(target: str, folder: Path | None) -> Callable[..., Any]:
    name, _, attribute = target.partition(":")
    try:
        if is_beside_manifest(target, folder):
            with _importing_from(str(folder)) as package:
                module = importlib.import_module(f"{package}.{name}")
        else:
            module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise BadInput(
            f"`call: {target}`: importing '{name}' failed ({type(error).__name__}: {error}). "
            "The module must lie beside the manifest or be installed with graphlemon."
        ) from error
    function: Any = module
    for part in attribute.split("."):
        function = getattr(function, part, None)
    if not callable(function):
        hint = did_you_mean(attribute, dir(module))
        raise BadInput(f"`call: {target}`: '{name}' has no function '{attribute}'.{hint}")
    return cast("Callable[..., Any]", function)


@contextmanager
def _importing_from(folder: str) -> Iterator[str]:
    """Makes the folder a package of its own, so that two manifests' `tools.py` stay apart."""
    package = f"_graphlemon_{digest(folder)}"
    if package not in sys.modules:
        spec = importlib.machinery.ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [folder]
        sys.modules[package] = importlib.util.module_from_spec(spec)
        sys.path.append(folder)  # For the module's own imports of its neighbours.
    # The folder is the user's, so it gets no __pycache__ from us.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield package
    finally:
        sys.dont_write_bytecode = before
