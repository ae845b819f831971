"""YAML 1.2 to JSON data.

Built from the parser's events, so that an alias bomb or a bottomless list is refused as it is
read, and so that only JSON's types come out: a date stays text, and so does every key.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from graphlemon.graph.data import MAX_MANIFEST_BYTES, MAX_NESTING, TOO_DEEP, TOO_LARGE, Json
from graphlemon.graph.problems import Document, DocumentError, Mark

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,300}|(0o[0-7]{1,300}|0x[0-9a-fA-F]{1,200})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|merge)")
_HASH_IN_TEXT = re.compile(r" #[^\s#]")
_QUOTE = "Put the whole value in quotes."
_FIXES = {
    "'\\t'": "Indent with spaces, not tabs.",
    "mapping values are not allowed": "Check the indentation, and quote text that holds ': '.",
    "cannot start any token": _QUOTE,
    "escape": "Inside double quotes a backslash is written twice; single quotes take it as it is.",
    "alphabetic or numeric": "Text that starts with * or & needs quotes.",
    "end of stream": "Close the quote or bracket.",
    "expected ',' or": "Close the bracket, and quote any item that holds { } [ ] , or ': '.",
}


class _Part(NamedTuple):
    data: Json
    mark: Mark
    size: int
    height: int = 0


def parse_yaml(text: str, file: str) -> Document:
    try:
        return _Reader(text, file).document()
    except MarkedYAMLError as error:
        line, cause = error.problem_mark.line + 1, error.problem
        said = f"{cause} {error.context}"
        fix = next(
            (fix for sign, fix in _FIXES.items() if sign in said),
            "Check the indentation, and quote a value that starts with a quote, { or [.",
        )
        if "\xa0" in "".join(text.split("\n")[max(0, line - 2) : line]):
            fix = "There is a no-break space here or on the line above: retype it as a space."
        if error.context_mark and error.context_mark.line + 1 != line:
            cause += f", in what starts on line {error.context_mark.line + 1}"
        raise DocumentError(file, line, f"bad YAML: {cause}. {fix}") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = f"the control character U+{error.character:04X} is not allowed. Remove it."
        raise DocumentError(file, line, message) from None
    except (AssertionError, ValueError, OverflowError) as error:
        # How the parser refuses a %YAML version, or an escape that is no character.
        raise DocumentError(file, 1, f"bad YAML: {error}. Check escapes and directives.") from None


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self.stream: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self.text, self.file = text, file
        self.cut_lines: list[int] = []
        self.anchors: dict[str, _Part] = {}

    def document(self) -> Document:
        found = None
        for event in self.stream:
            if isinstance(event, events.NodeEvent):
                part = self.part(event, 0)
                if part.mark.spelling == "":
                    continue
                if found:
                    raise self.error(part.mark, "a second document starts here. Remove the '---'.")
                found = part
        data, mark = (found.data, found.mark) if found else (None, Mark(1))
        return Document(self.file, data, mark, self.cut_lines)

    def part(self, event: Any, depth: int) -> _Part:
        mark = Mark(event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(mark, f"*{event.anchor} names no finished anchor. {_QUOTE}")
            return self.anchors[event.anchor]
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise self.error(mark, f"YAML reads '{event.tag}' as a tag. {_QUOTE}")
        if depth > MAX_NESTING:
            raise self.error(mark, TOO_DEEP)
        if isinstance(event, events.ScalarEvent):
            part = self.scalar(event, mark)
        else:
            part = self.collection(isinstance(event, events.MappingStartEvent), mark, depth)
        if event.anchor:
            self.anchors[event.anchor] = part
        return part

    def scalar(self, event: Any, mark: Mark) -> _Part:
        try:
            # "\ud83c\udf4b" is one character, as it is in JSON.
            text = event.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self.error(mark, "a \\u escape here is half a character. Remove it.") from None
        data: Json = text
        if not (event.tag.endswith(":str") if event.tag else event.style):
            mark.spelling = text
            if text in _WORDS:
                data = _WORDS[text]
            elif integer := _INTEGER.fullmatch(text):
                data = int(text, 0 if integer[1] else 10)
            elif _FLOAT.fullmatch(text) and math.isfinite(float(text)):
                data = float(text)
            elif _HASH_IN_TEXT.match(self.text, event.end_mark.index):
                self.cut_lines.append(event.end_mark.line + 1)
        return _Part(data, mark, len(text.encode()) + 1)

    def collection(self, is_mapping: bool, mark: Mark, depth: int) -> _Part:
        parts, size, height = [], 1, 1
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            parts.append(part := self.part(event, depth + 1))
            size, height = size + part.size, max(height, part.height + 1)
            if size > MAX_MANIFEST_BYTES or height > MAX_NESTING:
                reason = TOO_DEEP if height > MAX_NESTING else TOO_LARGE
                raise self.error(Mark(event.start_mark.line + 1), reason)
        if is_mapping:
            return _Part(self.mapping(parts, mark), mark, size, height)
        mark.inner = {index: part.mark for index, part in enumerate(parts)}
        return _Part([part.data for part in parts], mark, size, height)

    def mapping(self, parts: list[_Part], mark: Mark) -> dict[str, Json]:
        data: dict[str, Json] = {}
        merged: list[tuple[Json, Mark]] = []
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            if isinstance(key.data, dict | list):
                message = f"YAML reads an unquoted {{{{ or [ here as a mapping or list. {_QUOTE}"
                raise self.error(key.mark, message)
            name = key.data if key.mark.spelling is None else key.mark.spelling
            mark.add(name, replace(value.mark, line=key.mark.line), self.file)
            if key.mark.spelling != "<<":
                data[name] = value.data
            elif isinstance(value.data, list):
                merged += zip(value.data, value.mark.inner.values(), strict=True)
            else:
                merged.append((value.data, value.mark))
        for source, marks in merged:
            if not isinstance(source, dict):
                raise self.error(mark.inner["<<"], "'<<' merges only mappings, as in <<: *name.")
            for name in source:
                if name not in data:
                    data[name], mark.inner[name] = source[name], marks.inner[name]
        return data

    def error(self, mark: Mark, message: str) -> DocumentError:
        return DocumentError(self.file, mark.line, message)
