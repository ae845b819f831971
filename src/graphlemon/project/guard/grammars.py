"""The parser of each language but Python, loaded when a file first needs it."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from graphlemon.project.guard.file_kinds import language_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# The package and the function that give a grammar, where they are not named after the language.
_GRAMMARS = {
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "php": ("php", "language_php"),
}


def parse(path: str, text: str) -> "Node | None":
    """The syntax tree, or None if the language has no grammar or the text does not follow it."""
    from tree_sitter import Parser

    if (language := language_of(path)) is None:
        return None
    root = Parser(_grammar(language)).parse(text.encode() + b"\n").root_node
    return None if _is_broken(root) else root


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    package, function = _GRAMMARS.get(language, (language, "language"))
    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def _is_broken(root: "Node") -> bool:
    pending = [root]
    while pending:
        node = pending.pop()
        # A macro such as Catch2's `TEST_CASE("…") { … }` reads as a call that lacks its semicolon.
        if node.is_error or (node.is_missing and node.type != ";"):
            return True
        pending += [child for child in node.children if child.has_error]
    return False
