"""Reading a YAML 1.2 or JSON file as plain JSON data that remembers its lines."""

import json
import math
import re
from pathlib import Path

from graphlemon.bounded_reads import TooLarge, read_bytes
from graphlemon.graph.data import MAX_MANIFEST_BYTES, MAX_NESTING, TOO_DEEP, TOO_LARGE, Json
from graphlemon.graph.problems import Document, DocumentError, Mark

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}\n]|[^\s,:\[\]{}"]+')


def read_data(path: Path, *, piped: bool = True) -> Json:
    return read_document(path, piped=piped).data


def read_document(path: Path, *, piped: bool = True) -> Document:
    file = str(path)
    try:
        content = read_bytes(path, MAX_MANIFEST_BYTES, piped=piped)
    except TooLarge:
        raise DocumentError(file, 1, TOO_LARGE) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DocumentError(file, 1, f"cannot be read: {cause}. Check the path.") from None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DocumentError(file, line, "this is not UTF-8 text. Save it as UTF-8.") from None
    return parse_document(text, file)


def parse_document(text: str, file: str) -> Document:
    """Text is JSON if the file's name says so or if it parses as JSON, and otherwise YAML."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        return Document(file, None)
    if text.lstrip().startswith("```"):
        raise DocumentError(file, 1, "this is wrapped in a Markdown fence. Remove the ``` lines.")
    try:
        return _parse_json(text, file)
    except json.JSONDecodeError as error:
        if file.lower().endswith(".json"):
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            fix = "JSON needs double quotes, and allows no comments or trailing commas."
            raise DocumentError(file, error.lineno, f"bad JSON: {cause}. {fix}") from None

    from graphlemon.graph.yaml_reader import parse_yaml

    return parse_yaml(text, file)


def measure(data: Json, file: str) -> int:
    """About how many bytes the data is as JSON. Refuses what is too much, or is not JSON."""
    size, level = 0, [data]
    for _ in range(MAX_NESTING + 1):
        inner: list[Json] = []
        for value in level:
            if isinstance(value, dict) and all(isinstance(key, str) for key in value):
                inner += (*value, *value.values())
            elif isinstance(value, list):
                inner += value
            elif isinstance(value, str) and not re.search("[\ud800-\udfff]", value):
                size += len(value.encode())
            elif not (value is None or isinstance(value, int) or _is_finite(value)):
                raise DocumentError(file, 1, f"{value!a:.60} is not a JSON value. Replace it.")
            size += 1
            limit_size(size + len(inner), file)
        if not (level := inner):
            return size
    raise DocumentError(file, 1, TOO_DEEP)


def limit_size(size: int, file: str) -> None:
    if size > MAX_MANIFEST_BYTES:
        raise DocumentError(file, 1, TOO_LARGE)


def _is_finite(value: object) -> bool:
    return isinstance(value, float) and math.isfinite(value)


def _parse_json(text: str, file: str) -> Document:
    try:
        data = json.loads(text)
    except RecursionError:
        raise DocumentError(file, 1, TOO_DEEP) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise DocumentError(file, 1, "a number is too long. Put it in quotes.") from None
    marks = _json_marks(text, file)
    measure(data, file)
    return Document(file, data, marks)


def _json_marks(text: str, file: str) -> Mark:
    """The marks of text that `json` accepts. Refuses NaN and repeated keys, which that does not."""
    top, line = Mark(1), 1
    stack = [(top, "[")]
    keyed: Mark | None = None
    for token in _JSON_TOKEN.findall(text):
        parent, bracket = stack[-1]
        if token == "\n":
            line += 1
        elif token in ("NaN", "Infinity", "-Infinity"):
            raise DocumentError(file, line, f"{token} is not a JSON value. Replace it.")
        elif token in ("]", "}"):
            stack.pop()
        elif bracket == "{" and keyed is None:
            keyed = parent.add(json.loads(token), Mark(line), file)
        else:
            mark, keyed = keyed or parent.add(len(parent.inner), Mark(line), file), None
            if token in ("[", "{"):
                stack.append((mark, token))
    return top.inner[0]
