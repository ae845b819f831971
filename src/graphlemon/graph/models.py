"""A manifest as typed data. Each description is shown by editors."""

import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from graphlemon.graph.data import MAX_ITEMS, Json, either
from graphlemon.graph.kinds import AGENT_KEYS, Kind
from graphlemon.graph.static_types import BOOLEAN, NUMBER, TEXT, list_of, record
from graphlemon.graph.tally import INCONCLUSIVE
from graphlemon.settings.models import Effort, Role
from graphlemon.text import seconds_in

MAX_SEATS = 1000
SCEPTIC = (
    "Be a sceptic. Try to refute the claim in the question, look at the evidence yourself, and "
    "accept only what you could not refute."
)

_YEAR_SECONDS = 365 * 86400
# Persian and the Indic scripts spell words with the two zero-width joiners.
_ID_PUNCTUATION = "_-\u200c\u200d"


def _identifier(text: str) -> str:
    if not 0 < len(text) <= 200:
        raise ValueError("must be 1 to 200 characters long")
    for character in text:
        if character not in _ID_PUNCTUATION and unicodedata.category(character)[0] not in "LMN":
            raise ValueError(f"holds {character!r}. Use only letters, digits, '_' and '-'")
    return text


def _function(text: str) -> str:
    module, _, function = text.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *function.split("."))):
        raise ValueError(f"is {text!r}. Write module:function, such as helpers:count_words")
    return text


def _variable(text: str) -> str:
    if not text or "=" in text or "\0" in text:
        raise ValueError("cannot be the name of an environment variable")
    return text


def whole(number: Json) -> Json:
    """JSON does not tell 2.0 from 2."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _seconds(timeout: float | str) -> float:
    if not isinstance(timeout, str):
        return timeout
    return float(timeout) if timeout.isdecimal() else seconds_in(timeout) or 0


def _duration(timeout: float | str) -> float | str:
    if not 0 < _seconds(timeout) <= _YEAR_SECONDS:
        raise ValueError(
            f"is {timeout!r}. Write seconds or a duration (90s, 10m, 2h), up to a year"
        )
    return timeout


def _optional(description: str, default: Json = None, **limits: Json) -> Json:
    """The field of a key that an author may leave out."""
    if default in ([], {}):  # Pydantic's deep copy of these would slow a large resume.
        return Field(default_factory=type(default), description=description, **limits)
    return Field(default=default, description=description, **limits)


Id = Annotated[str, AfterValidator(_identifier)]
Text = Annotated[str, Field(pattern=r"\S")]
Count = Annotated[int, Field(ge=0, le=MAX_ITEMS), BeforeValidator(whole)]
Positive = Annotated[int, Field(ge=1, le=MAX_ITEMS), BeforeValidator(whole)]
Seats = Annotated[int, Field(ge=1, le=MAX_SEATS), BeforeValidator(whole)]
Schema = dict[str, Json] | bool
Whole = Annotated[int, BeforeValidator(whole)]
Function = Annotated[str, AfterValidator(_function)]
Variable = Annotated[str, AfterValidator(_variable)]
Duration = Annotated[int | float | str, AfterValidator(_duration)]
T = TypeVar("T")


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)
    templates: ClassVar[tuple[str, ...]] = ()
    """The keys in which each text is a template, if this model is the value of a kind."""

    def has(self, field: str) -> bool:
        """Whether the field was given. Null counts as given only where it is a literal."""
        return field in self.__pydantic_fields_set__ and (
            getattr(self, field) is not None or field in ("value", "result")
        )

    def cached(self, key: str, compute: Callable[[], T]) -> T:
        """Keeps what another module derives from this model, which never changes."""
        values: dict[str, T] = self.__dict__.setdefault("_derived", {})
        if key not in values:
            values[key] = compute()
        return values[key]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        # Pydantic copies cached properties too, and they would describe the original.
        for cached in copy.__dict__.keys() - type(self).model_fields.keys():
            del copy.__dict__[cached]
        return copy


class Perspective(Model):
    templates = ("brief", "model")

    brief: Text = Field(description="What this juror looks for. A template.")
    model: Text | None = _optional("This juror's model. A template.")
    profile: Text | None = _optional("This juror's agent profile.")


class Jury(Model):
    templates = ("question", "brief", "perspectives")

    question: Text = Field(description="What the jurors decide. A template.")
    categories: list[Text] = _optional("The answers.", default=["pass", "fail"], min_length=2)
    perspectives: dict[Id, Text | Perspective] = _optional(
        "A brief for each juror, by name.", default={}, min_length=1, max_length=MAX_SEATS
    )
    jurors: Seats | None = _optional("Seats this many sceptics with one brief.")
    brief: Text | None = _optional("The brief of all `jurors`. A template.")
    juror_schema: dict[str, Json] | None = _optional("A JSON Schema for more fields in each vote.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.has("perspectives") == self.has("jurors"):
            raise ValueError("needs exactly one of 'perspectives' and 'jurors', such as jurors: 3")
        if self.has("perspectives") and self.has("brief"):
            raise ValueError("has 'brief', which goes with 'jurors'. Each perspective is a brief")
        if len(set(self.categories)) < len(self.categories):
            raise ValueError("names a category twice. Remove one")
        if INCONCLUSIVE in self.categories:
            raise ValueError(f"cannot offer '{INCONCLUSIVE}', the name of a split vote. Rename it")
        return self

    @cached_property
    def seats(self) -> dict[str, Perspective]:
        briefs = self.perspectives or {
            f"juror{number + 1}": self.brief or SCEPTIC for number in range(self.jurors or 0)
        }
        return {
            name: Perspective(brief=seat) if isinstance(seat, str) else seat
            for name, seat in briefs.items()
        }


class UntilDry(Model):
    items: Json = _optional("The list that a round found. An expression.", default="output")
    key: list[Text] = _optional("The fields that identify an item; by default, all.", default=[])
    rounds: Positive = _optional("How many rounds in a row must find nothing new.", default=2)


class Repeat(Model):
    until: Json = _optional("Stops when this expression is true. Sees `output`.")
    until_dry: UntilDry | None = _optional("Stops when nothing new turns up.")
    max_rounds: Positive = Field(description="The most rounds to run.")
    on_limit: Literal["fail", "continue"] | None = _optional(
        "What reaching `max_rounds` does. By default only `until` fails."
    )

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if self.has("until") == self.has("until_dry"):
            raise ValueError("needs exactly one of 'until' and 'until_dry'")
        return self


class BestOf(Model):
    angles: Annotated[list[Text], Field(min_length=1, max_length=MAX_SEATS)] | Text = Field(
        description="One try for each: a list of templates, or an expression."
    )
    criteria: Text = Field(description="What the judges score by. A template.")
    judges: Seats = _optional("How many judges score the tries.", default=1)


class Node(Model):
    is_check: ClassVar[bool] = False

    node_id: Id = Field(description="Letters of any script, digits, `_` and `-`.")
    description: str = _optional("A note for readers.", default="")
    depends_on: list[str] = _optional("Nodes to wait for without reading them.", default=[])

    agent: Annotated[
        Text | None,
        Kind(
            templates=("agent",),
            output=TEXT,
            uses_agents=True,
            edits_files=True,
            can_check=True,
            brackets=("(", ")"),
        ),
    ] = _optional("The prompt of one agent call. A template.")
    run: Annotated[
        Text | Annotated[list[str], Field(min_length=1)] | None,
        Kind(
            templates=("env", "run"),
            own_keys=("env", "ok_codes", "sandbox"),
            output=record(code=NUMBER, stdout=TEXT, stderr=TEXT, lines=list_of(TEXT)),
            edits_files=True,
            can_check=True,
        ),
    ] = _optional("A shell line, which is never a template, or an argv of templates.")
    value: Annotated[Json, Kind(expressions=("value",), can_check=True, brackets=("([", "])"))] = (
        _optional("An expression.")
    )
    text: Annotated[Text | None, Kind(templates=("text",), output=TEXT, brackets=("([", "])"))] = (
        _optional("A template, whose text is the output.")
    )
    call: Annotated[Function | None, Kind(can_check=True)] = _optional(
        "A Python function, as module:function."
    )
    graph: Annotated["Manifest | None", Kind()] = _optional("A nested graph, inline or a file.")
    plan: Annotated[
        Text | None, Kind(templates=("plan",), uses_agents=True, brackets=("[[", "]]"))
    ] = _optional("A goal to draw and run a graph for. A template.")
    jury: Annotated[
        Jury | None,
        Kind(templates=("jury",), uses_agents=True, can_check=True, brackets=("{{", "}}")),
    ] = _optional("Independent jurors, tallied by code.")
    ask: Annotated[
        Text | None,
        Kind(templates=("ask",), output=record(approved=BOOLEAN, note=TEXT), brackets=("[/", "/]")),
    ] = _optional("A question for a person. A template.")

    model: Text | None = _optional("The agents' model. A template.")
    effort: Effort | None = _optional("How hard the agents think.")
    role: Role | None = _optional("The role in [models] of all agents here. If set there, it wins.")
    profile: Text | None = _optional("The agents' profile.")
    skills: list[Text] = _optional("The skills that the agents are given.", default=[])
    tools: list[Text] | None = _optional("The tools that the agents may use.")
    env: dict[Variable, str] = _optional(
        "The command's extra environment variables. Templates.", default={}
    )
    ok_codes: list[Whole] = _optional("Exit codes that mean success.", default=[0], min_length=1)
    sandbox: bool | None = _optional(
        "Whether the command is confined. By default it is on an agent's commit."
    )

    inputs: dict[str, Json] = _optional("What the node is handed. Expressions.", default={})
    input_schema: Schema | None = _optional("A JSON Schema, inline or a file.")
    output_schema: Schema | None = _optional("A JSON Schema, inline or a file.")
    writes: list[Text] | Text | None = _optional(
        "The paths that it may change: a list of globs, or an expression."
    )
    strays: Literal["reject", "drop"] = _optional(
        "What becomes of new files outside `writes`.", default="reject"
    )
    when: Json = _optional("Skips the node if this expression is false.")
    for_each: Json = _optional("Runs once for each `item` of this expression.")
    concurrency: Positive | None = _optional("The most items to run at once.")
    repeat: Repeat | None = _optional("Runs in rounds.")
    best_of: BestOf | None = _optional("Tries several angles and keeps the best.")
    verify: "list[Check]" = _optional("Checks that the output must pass.", default=[])
    regenerate: Count = _optional("How often it may go on after a rejection.", default=1)
    retries: Count | None = _optional("Retries after a fault: 2 for agents, else 0.")
    timeout: Duration | None = _optional("Seconds, or a duration such as 10m.")
    on_error: Literal["fail", "continue"] = _optional(
        "With `continue`, a failure becomes null.", default="fail"
    )

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        given = sorted(key for key in self.model_fields_set if self.has(key))
        for _, complaint in self.misplaced(given):
            raise ValueError(complaint)
        if not any(kind in given for kind in KINDS):
            raise ValueError(f"has no kind. Give it one of {either(self.kinds())}")
        return self

    @classmethod
    def kinds(cls) -> Collection[str]:
        return CHECK_KINDS if cls.is_check else KINDS

    @classmethod
    def misplaced(cls, given: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each key that does not belong with the others, and what to say of the node."""
        allowed = cls.kinds()
        kinds = [key for key in given if key in allowed]
        for kind in kinds[1:]:
            both = f"has both '{kinds[0]}' and '{kind}'"
            yield kind, f"{both}, but can be only one kind. Split it in two"
        for key in given:
            if cls.is_check and key in NOT_FOR_CHECKS:
                yield key, f"has '{key}', which a check cannot have. Remove it, or make this a node"
            elif kinds and key in NEEDS and not any(other in given for other in NEEDS[key]):
                yield key, f"has '{key}', which applies only beside {either(NEEDS[key])}. Remove it"
            elif key == "writes" and "call" in given:
                yield key, "has 'writes', but a call runs in the engine's process. Use a 'run' node"

    @cached_property
    def kind(self) -> str:
        return next(kind for kind in KINDS if self.has(kind))

    @property
    def has_writing_agent(self) -> bool:
        return self.has("writes") and KINDS[self.kind].uses_agents and not self.jury

    @property
    def timeout_seconds(self) -> float | None:
        return None if self.timeout is None else _seconds(self.timeout)

    @property
    def writes_anywhere(self) -> bool:
        return self.writes is not None or (self.graph is not None and self.graph.writes_anywhere)


class Check(Node):
    is_check: ClassVar[bool] = True

    node_id: Id = _optional("A name for readers.", default="check")


class Manifest(Model):
    name: str = _optional("What to call the graph.", default="")
    description: str = _optional("What the graph is for.", default="")
    inputs: dict[str, Schema] = _optional(
        "A JSON Schema for each input, which is required unless it has a default.", default={}
    )
    nodes: list[Node] = Field(min_length=1, description="The work.")
    result: Json = _optional("An expression; by default the final nodes' outputs.")
    isolate: bool = _optional("Runs in worktrees although nothing writes.", default=False)

    # The loader sets these two; authors cannot. A closed graph is a file's, and sees no outer name.
    closed: SkipJsonSchema[bool] = _optional("Whether it is a file's graph.", default=False)
    folder: SkipJsonSchema[Path | None] = _optional("Where its file lies.", strict=False)

    @cached_property
    def writes_anywhere(self) -> bool:
        return any(node.writes_anywhere for node in self.nodes)

    def walk(self) -> Iterator[Node]:
        """Every node and check, those of nested graphs too."""
        for node in self.nodes:
            yield node
            yield from node.verify
            if node.graph:
                yield from node.graph.walk()

    def calls(self) -> Iterator[tuple[Node, Path | None]]:
        """Every `call` node and check, with the folder of the manifest that holds it."""
        for node in self.nodes:
            yield from ((one, self.folder) for one in (node, *node.verify) if one.call)
            if node.graph:
                yield from node.graph.calls()

    @property
    def needs_worktrees(self) -> bool:
        nested = (node.graph for node in self.walk() if node.graph)
        return self.writes_anywhere or any(graph.isolate for graph in (self, *nested))

    @cached_property
    def by_id(self) -> dict[str, Node]:
        return {node.node_id: node for node in self.nodes}


for _model in (Node, Check, Manifest):
    _model.model_rebuild()

KINDS = {
    key: kind
    for key, field in Node.model_fields.items()
    for kind in field.metadata
    if isinstance(kind, Kind)
}
CHECK_KINDS = [key for key, kind in KINDS.items() if kind.can_check]
NOT_FOR_CHECKS = (
    *(key for key in KINDS if key not in CHECK_KINDS),
    *("writes", "strays", "for_each", "concurrency", "repeat", "best_of", "verify", "regenerate"),
    *("on_error", "output_schema"),
)
STARTS_AGENTS = [*(key for key, kind in KINDS.items() if kind.uses_agents), "best_of"]
NEEDS = {
    **dict.fromkeys(AGENT_KEYS, STARTS_AGENTS),
    **{
        own: [key for key in KINDS if own in KINDS[key].own_keys]
        for kind in KINDS.values()
        for own in kind.own_keys
    },
    "strays": ["writes"],
    "concurrency": ["for_each"],
    "regenerate": ["verify", "writes"],
}
"""A key on the left means nothing without one of the keys on the right."""
