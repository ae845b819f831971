"""A repository's YAML, read as leniently as CI services read it.

`graph/documents.py` is for our own manifests: it refuses tags and repeated keys, and reads the
version 3.10 as a number.
"""

import warnings

_WORDS: dict[str, object] = {"true": True, "false": False, "null": None, "~": None, "": None}
_MOST_CHARACTERS = 500_000
_MOST_VALUES = 200_000


class Reference(list[object]):
    """The path of keys after GitLab's `!reference`."""


def parse_yaml(text: str) -> object:
    """Gives dicts, lists, text, booleans and None, or raises ValueError. A number stays text.

    The keys of several documents are joined, since GitLab puts a file's inputs in a first one.
    """
    from ruamel.yaml import YAML, MappingNode, ScalarNode
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.nodes import Node

    left = _MOST_VALUES

    def plain(node: Node) -> object:
        nonlocal left
        # An alias counts each time that it is used, which stops a small file of endless data.
        left -= 1 + len(node.value) // 100
        if left < 0:
            raise ValueError("its aliases make it too large")
        if isinstance(node, ScalarNode):
            return node.value if node.style else _WORDS.get(node.value.lower(), node.value)
        if not isinstance(node, MappingNode):
            items = [plain(item) for item in node.value]
            return Reference(items) if node.tag == "!reference" else items
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        for key, value in node.value:
            data = plain(value)
            if key.value == "<<":
                for source in reversed(as_list(data)):
                    merged |= source if isinstance(source, dict) else {}
            elif isinstance(key, ScalarNode):
                own[key.value] = data
        return merged | own

    if len(text) > _MOST_CHARACTERS:
        raise ValueError("it is too large")
    try:
        with warnings.catch_warnings(action="ignore"):  # An anchor's name may be used again.
            documents = [plain(node) for node in YAML(typ="safe", pure=True).compose_all(text)]
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except (YAMLError, AssertionError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"bad YAML on line {mark.line + 1}" if mark else "bad YAML") from None
    if tables := [document for document in documents if isinstance(document, dict)]:
        return {key: value for one in tables for key, value in one.items()}
    return documents[0] if documents else None


def as_list(data: object) -> list[object]:
    """CI files may give one value in place of a list of one."""
    return data if isinstance(data, list) else [] if data is None else [data]


def as_text(data: object) -> str:
    """A single value as it was written. Anything else is empty."""
    if isinstance(data, bool):
        return str(data).lower()
    return str(data) if isinstance(data, str | int | float) else ""
