"""A repository's committed `.env` files, and the references in their values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from posixpath import basename, dirname

from graphlemon.project.stacks import Tree

_EXAMPLE = re.compile(
    r"(\.?env[._-](test(ing)?|ci|example|sample|template|dist|defaults)([._-]\w+)?"
    r"|\.?(test|ci|example|sample)\.env|\.env)"
)
_NOT_THE_PROJECT = re.compile(r"(^|/)(examples?|samples?|docs?|fixtures|vendor|node_modules)/")
_REFERENCE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{(\w+)(?:(:?[-+?])((?:[^{}]|\{[^{}]*\})*))?\})")
_DEEPEST, _MOST_FILES, _LONGEST = 3, 20, 10_000


def own_files(tree: Tree, name: re.Pattern[str]) -> list[str]:
    """The project's files with such a name, the shallowest first."""
    found = (path for path in tree.files if name.fullmatch(basename(path)))
    own = (one for one in found if one.count("/") <= _DEEPEST and not _NOT_THE_PROJECT.search(one))
    return sorted(own, key=lambda path: (path.count("/"), len(path), path))[:_MOST_FILES]


async def examples(tree: Tree, folders: Sequence[str]) -> dict[str, str]:
    """The values in all example files. Those in `folders` win, and then those meant for tests."""

    def rank(path: str) -> tuple[bool, bool]:
        return dirname(path) not in folders, not re.search(r"test|\bci\b", basename(path))

    return await values_in(tree, sorted(own_files(tree, _EXAMPLE), key=rank)[::-1])


async def values_in(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    """A later file wins."""
    # The library's own expansion would fill in this process's variables.
    from dotenv.parser import parse_stream

    values: dict[str, str] = {}
    for path in paths:
        for line in parse_stream(StringIO(await tree.text(path), newline=None)):
            if line.key and line.value is not None:
                is_literal = re.search(r"=\s*'", line.original.string)
                values[line.key] = line.value if is_literal else expanded(line.value, values)
    return values


def expanded(text: str, values: Mapping[str, str]) -> str:
    """Fills in `$NAME`, `${NAME:-default}` and their like, as Compose does."""

    def fill(found: re.Match[str]) -> str:
        name, operator = found[1] or found[2], found[3] or ""
        if not name:
            return "$"
        is_set = bool(values.get(name)) if operator.startswith(":") else name in values
        if operator.endswith("+" if is_set else "-"):
            return expanded(found[4], values)
        return values.get(name, "")

    return _REFERENCE.sub(fill, text[:_LONGEST])[:_LONGEST]
