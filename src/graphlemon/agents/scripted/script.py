"""The script file: which turns the model takes for which node."""

import glob
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveInt, Tag

from graphlemon.agents.protocol import ACCOUNT_CHECK
from graphlemon.errors import BadInput, did_you_mean
from graphlemon.graph.documents import read_data


class _Model(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")


class Usage(_Model):
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cache_read_tokens: NonNegativeInt = 0
    cache_write_tokens: NonNegativeInt = 0


class _Turn(_Model):
    delay: NonNegativeFloat = 0
    expect: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    may_fail: bool = False
    usage: Usage | None = None


class Tool(_Turn):
    tool: str
    input: dict[str, JsonValue] = {}


class Bash(_Turn):
    bash: str


class Write(_Turn):
    write: str
    content: str


class Say(_Turn):
    say: str = Field(pattern=r"\S")


class Answer(_Turn):
    answer: JsonValue


class Error(_Turn):
    error: int = Field(ge=400, le=599)
    times: PositiveInt | None = None
    message: str | None = None
    resets_in: NonNegativeFloat | None = None
    """Makes a 429 a subscription's usage limit, which ends after this many seconds."""
    limit: Literal[
        "five_hour", "seven_day", "seven_day_opus", "seven_day_sonnet", "seven_day_overage_included"
    ] = "five_hour"
    """Which usage limit that is, by the API's name for it."""


_KINDS = {kind.__name__.lower(): kind for kind in (Tool, Bash, Write, Say, Answer, Error)}


def _kind(turn: Any) -> str | None:
    keys = vars(turn) if isinstance(turn, _Turn) else turn if isinstance(turn, dict) else ()
    kinds = [kind for kind in _KINDS if kind in keys]
    return kinds[0] if len(kinds) == 1 else None


Turn = Annotated[
    Annotated[Tool, Tag("tool")]
    | Annotated[Bash, Tag("bash")]
    | Annotated[Write, Tag("write")]
    | Annotated[Say, Tag("say")]
    | Annotated[Answer, Tag("answer")]
    | Annotated[Error, Tag("error")],
    pydantic.Discriminator(
        _kind,
        custom_error_type="turn",
        custom_error_message=f"A turn needs exactly one of the keys {', '.join(_KINDS)}",
    ),
]


class Script(_Model):
    """What the scripted model answers.

    Args:
        nodes: Turns by path pattern. The order matters: the first match wins.
        runs: Further `nodes`, by a pattern of the run's id. They come before the others.
        expect: Texts that a node's requests must hold, by path pattern.
        forbid: Texts that a node's requests must not hold, by path pattern.
        auto: Whether a node with no turns gets an answer made up from its schema.
        record: A file to which each request is added.
        files: Where its turns can be read. They hold a task's Benchmark, so agents must not.
    """

    nodes: dict[str, tuple[Turn, ...]] = {}
    runs: dict[str, dict[str, tuple[Turn, ...]]] = {}
    expect: dict[str, tuple[str, ...]] = {}
    forbid: dict[str, tuple[str, ...]] = {}
    auto: bool = False
    record: Path | None = None
    files: tuple[Path, ...] = ()

    def of_run(self, run_id: str) -> "Script":
        """The script as one run sees it. A backlog's tasks share theirs."""
        own = next((nodes for name, nodes in self.runs.items() if matches(name, run_id)), {})
        rest = {pattern: turns for pattern, turns in self.nodes.items() if pattern not in own}
        return self.model_copy(update={"nodes": own | rest})

    def texts_for(self, path: str) -> tuple[list[str], list[str]]:
        """What this node's requests must hold, and what they must not."""
        return _texts(self.expect, path), _texts(self.forbid, path)

    def pattern_for(self, path: str) -> str | None:
        if path == ACCOUNT_CHECK:  # It is no node, so `*` does not stand for it.
            return path if path in self.nodes else None
        return next((pattern for pattern in self.nodes if matches(pattern, path)), None)


def matches(pattern: str, path: str) -> bool:
    """Only `*` is special, because paths are full of brackets."""
    return fnmatchcase(path, "*".join(map(glob.escape, pattern.split("*"))))


def _texts(table: Mapping[str, tuple[str, ...]], path: str) -> list[str]:
    return [text for pattern, texts in table.items() if matches(pattern, path) for text in texts]


def load_script(path: Path) -> Script:
    try:
        script = Script.model_validate(read_data(path))
    except pydantic.ValidationError as invalid:
        problems = (f"{path}: {_explain(error)}" for error in invalid.errors())
        raise BadInput("\n".join(problems)) from None
    files = (*script.files, *[path.resolve()] * path.is_file())
    if script.record is None:
        return script.model_copy(update={"files": files})
    record = (path.parent / script.record).absolute()
    if not record.parent.is_dir():
        raise BadInput(f"{path}: record: there is no folder {record.parent}. Create it first.")
    return script.model_copy(update={"record": record, "files": (*files, record)})


def _explain(error: Mapping[str, Any]) -> str:
    place = list(error["loc"])
    model: type[_Model] = Script
    if place[:1] == ["nodes"] and len(place) > 2:
        model = _KINDS[place.pop(3)] if len(place) > 3 else model
        place[:3] = [f"turn {place[2] + 1} of '{place[1]}'"]
    match error["type"]:
        case "extra_forbidden":
            key = str(place.pop())
            known = (Usage if place[-1:] == ["usage"] else model).model_fields
            problem = f"Unknown key '{key}'.{did_you_mean(key, known)}"
        case "model_type" | "dict_type":
            problem = "This must be a mapping."
        case "tuple_type":
            problem = "This must be a list."
        case _:
            problem = f"{error['msg']}."
    return ": ".join([*map(str, place), problem])
