"""A runner names an inherited test by the class that inherits it, and not where it is written."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from graphlemon.project.guard.python_definitions import Scope, parse


class _Class(NamedTuple):
    path: str
    name: str
    bases: tuple[str, ...]
    members: frozenset[str]


class Classes:
    """The classes of all the test files. A base is found by its name alone."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._named: dict[str, list[_Class]] = defaultdict(list)
        self._heirs: dict[str, list[_Class]] = defaultdict(list)
        for path, text in sources.items():
            for node in (one for one in parse(text) or () if isinstance(one, ast.ClassDef)):
                bases = tuple(
                    ast.unparse(x).partition("[")[0].rpartition(".")[2] for x in node.bases
                )
                found = _Class(path, node.name, bases, frozenset(Scope(node.body).names))
                self._named[node.name].append(found)
                for base in bases:
                    self._heirs[base].append(found)

    def running(self, path: str, owner: str, test: str) -> list[tuple[str, str]]:
        """The path and the name of each collected class that runs this method of `owner`."""
        found = [one for one in self._named[owner] if one.path == path]
        for one in found:
            found += [x for x in self._heirs[one.name] if test not in x.members and x not in found]
        return [(one.path, one.name) for one in found if self._is_collected(one)]

    def _is_collected(self, one: _Class) -> bool:
        return one.name.startswith("Test") or any("TestCase" in x for x in self._ancestors(one))

    def _ancestors(self, one: _Class) -> Iterator[str]:
        names = list(one.bases)
        for name in names:
            yield name
            names += [x for base in self._named[name] for x in base.bases if x not in names]
