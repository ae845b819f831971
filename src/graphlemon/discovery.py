"""Finding what the modules of a package define, so that a new one needs no entry in a list."""

import pkgutil
from importlib import import_module
from typing import TypeVar

T = TypeVar("T")


def definitions_in(package: str, name: str, kind: type[T]) -> list[T]:
    """The constant `name` of each of the package's modules that has one, by module name."""
    found = []
    for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if (definition := getattr(import_module(module.name), name, None)) is not None:
            assert isinstance(definition, kind), f"{module.name}.{name} is no {kind.__name__}"
            found.append(definition)
    return found
