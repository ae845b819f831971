"""The names that a source file defines and uses, and the texts that it holds."""

from graphlemon.project.guard.file_roles import language_of
from graphlemon.project.symbols import parsed_source, python_source
from graphlemon.project.symbols.records import Symbols


def symbols_of(path: str, text: str | None) -> Symbols | None:
    """None if the file is in no language that can be read, or is broken."""
    try:
        if path.endswith(".py"):
            return python_source.read(text or "")
        language = language_of(path)
        return parsed_source.read(language, text or "") if language else None
    except (SyntaxError, ValueError, RecursionError):
        return None
