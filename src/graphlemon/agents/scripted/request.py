"""A request to the scripted API, and the ways in which the hosted API would refuse it."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

from jsonschema import Draft202012Validator

from graphlemon.agents.claude_code.answer_tool import PROPERTY_NAME

Block = dict[str, Any]

_MODEL = re.compile(r"claude-(haiku|sonnet|opus|fable)(-\d+){1,3}")
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)


class ApiError(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


@dataclass
class Request:
    path: str
    """The node's path."""
    headers: dict[str, str]
    """Their names are in lower case."""
    body: dict[str, Any]
    started_at: float
    ended_at: float | None = None

    @cached_property
    def text(self) -> str:
        """Every string in the body, decoded."""
        return "\n".join(_strings(self.body))

    @cached_property
    def tools(self) -> dict[str, Any]:
        """The input schema of each tool on offer."""
        return {tool["name"]: tool.get("input_schema") for tool in self.body.get("tools", ())}

    def blocks(self, role: str) -> Iterator[Block]:
        for message in self.body["messages"]:
            if message["role"] == role:
                yield from _as_blocks(message["content"])


def check(request: Request, models: Collection[str] = ()) -> None:
    """Raises what the hosted API is known to, so that a script cannot pass where it would fail."""
    if not (request.headers.get("x-api-key") or request.headers.get("authorization")):
        raise ApiError(401, "x-api-key header is required")
    for key in ("model", "max_tokens", "messages"):
        if not request.body.get(key):
            raise ApiError(400, f"{key}: Field required")
    # Claude Code sends this suffix, which asks for a long context, as a header.
    served = {re.sub(r"(?i)\[1m]", "", one) for one in models}
    if not (_MODEL.fullmatch(model := request.body["model"]) or model in served):
        raise ApiError(400, f"model: there is none named '{model}'. Try haiku, sonnet or opus.")
    if _SURROGATE.search(request.text):
        raise ApiError(400, "The request body is not valid JSON: lone surrogate in string")
    for problem in chain(_tool_problems(request), _message_problems(request)):
        raise ApiError(400, problem)


def _tool_problems(request: Request) -> Iterator[str]:
    tools = request.body.get("tools", ())
    if len(request.tools) < len(tools):
        yield "tools: Tool names must be unique"
    for index, tool in enumerate(tools):
        if not _TOOL_NAME.fullmatch(tool["name"]):
            yield f"tools.{index}.name: String should match pattern '{_TOOL_NAME.pattern}'"
        if tool.get("type", "custom") != "custom":
            continue
        place, schema = f"tools.{index}.input_schema", tool.get("input_schema", {})
        if schema.get("type") != "object":
            yield f"{place}.type: Input should be 'object'"
        if schema.keys() & {"oneOf", "anyOf", "allOf"}:
            yield f"{place}: does not support oneOf, allOf, or anyOf at the top level"
        if not all(PROPERTY_NAME.fullmatch(name) for name in schema.get("properties", ())):
            yield f"{place}: Property keys should match pattern '{PROPERTY_NAME.pattern}'"
        if not _is_schema(json.dumps(schema)):
            yield f"{place}: JSON schema is invalid. It must match JSON Schema draft 2020-12"


@lru_cache(maxsize=256)  # Every request brings the same tools again.
def _is_schema(text: str) -> bool:
    return _METASCHEMA.is_valid(json.loads(text))


def _message_problems(request: Request) -> Iterator[str]:
    messages = request.body["messages"]
    contents = [_as_blocks(message["content"]) for message in messages]
    blocks = [block for content in contents for block in content]
    blocks += _as_blocks(request.body.get("system") or [])
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        yield "text content blocks must contain non-whitespace text"
    if sum("cache_control" in block for block in [*blocks, *request.body.get("tools", ())]) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"
    unanswered: set[str] = set()
    for index, content in enumerate([*contents, []]):
        results = {block["tool_use_id"] for block in content if block["type"] == "tool_result"}
        if unanswered - results:
            yield f"messages.{index - 1}: `tool_use` ids were found without `tool_result` blocks"
        if results - unanswered:
            yield f"messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks"
        unanswered = {block["id"] for block in content if block["type"] == "tool_use"}


def _as_blocks(content: str | list[Block]) -> list[Block]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(part)
