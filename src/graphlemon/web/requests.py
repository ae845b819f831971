"""What a request may say, in its query or in its body."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.journal import Journal
from graphlemon.limits import LIMITS, Limits
from graphlemon.settings import Land
from graphlemon.status.details import NotFound

_LARGEST = 2**62
_LONGEST_PATH, _LONGEST_NAME = 1000, 255


def _full_path(text: str) -> str:
    if not text.startswith(("/", "~/")):
        raise ValueError("it must be a path on the service's machine, starting with / or ~/")
    return str(Path(text).expanduser())


def _fit_for_a_path(text: str) -> str:
    path = text.encode()
    if len(path) > _LONGEST_PATH or max(map(len, path.split(b"/"))) > _LONGEST_NAME:
        raise ValueError(
            f"it is too long for a path. Give one of up to {_LONGEST_PATH:,} bytes, "
            f"with up to {_LONGEST_NAME} for each name in it"
        )
    return text


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it must not hold a NUL character")
    return text


def _finite(data: Any) -> Any:
    json.dumps(data, allow_nan=False)
    return data


Data = Annotated[Any, AfterValidator(_finite)]
Text = Annotated[str, Field(max_length=4096), AfterValidator(_without_nul)]
AnyPath = Annotated[str, AfterValidator(_without_nul), AfterValidator(_fit_for_a_path)]
FullPath = Annotated[AnyPath, AfterValidator(_full_path)]
RunStatus = Literal["queued", "running", "interrupted", "waiting", "done", "failed", "cancelled"]
Count = Annotated[int, Field(ge=0, le=_LARGEST)]


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    token: str = ""


class Listing(Query):
    status: RunStatus | None = None
    search: str = Field(default="", max_length=200)
    limit: int = Field(default=100, ge=1, le=1000)
    offset: Count = 0


class Since(Query):
    after: Count = 0


class Period(Query):
    since: str = "24h"


class Following(Query):
    run: str | None = None
    after: Count | None = None


class OneNode(Query):
    path: str
    attempt: Count | None = None


class Screenshot(Query):
    name: str


class AnyNode(Query):
    path: str | None = None


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _RunOptions(Body, Limits):
    """Only the limits that a request sets count, so dump it with `exclude_unset`."""

    script: AnyPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_null_limits(cls, body: object) -> object:
        if not isinstance(body, dict):
            return body
        return {name: one for name, one in body.items() if one is not None or name not in LIMITS}


class Submission(_RunOptions):
    repo: FullPath
    id: Text | None = None
    priority: int = 0
    after: list[Text] = []
    task: str = ""
    issue: int | None = Field(default=None, ge=1)
    base: Text = "HEAD"
    setup: Text | None = None
    test: Text | None = None
    land: Land = "branch"
    approve_plan: bool = False
    backlog: str | dict[str, Data] | None = None
    """Its text, or a plan. It is never a path, which would let a client read this machine."""
    backlog_label: Text | None = None
    dry_run: bool = False
    graph: AnyPath | None = None
    inputs: dict[str, Data] = {}


class Revision(_RunOptions):
    text: str
    approve_plan: bool = False


class Merging(_RunOptions):
    ids: list[Text] = []
    ready: bool = False
    repo: FullPath | None = None
    id: Text | None = None
    setup: Text | None = None
    test: Text | None = None


class Resumption(_RunOptions):
    from_path: Text | list[Text] = []


class Answer(Body):
    path: Text | None = None
    value: Data


class Pause(Body):
    paused: bool = True


M = TypeVar("M", bound=BaseModel)


def parsed(model: type[M], given: bytes | dict[str, str]) -> M:
    try:
        if isinstance(given, dict):
            return model.model_validate(given)
        return model.model_validate_json(given.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
    except ValidationError as error:
        raise BadInput(" ".join(_said(model, one) for one in error.errors()[:5])) from None


def _said(model: type[BaseModel], problem: Any) -> str:
    if not problem["loc"]:
        return f"The body must be a JSON object. {problem['msg']}."
    name = str(problem["loc"][0])[:80]
    if problem["type"] == "extra_forbidden":
        return f"There is no field '{name}'.{did_you_mean(name, model.model_fields)}"
    return f"'{name}': {problem['msg'].removeprefix('Value error, ')}."


def require_run(journal: Journal, run_id: str | None) -> None:
    if run_id is not None and not journal.has(run_id):
        raise NotFound(f"There is no run {run_id!r:.100}.")
