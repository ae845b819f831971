"""What the stations' agents answer. Each description is read by a model."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, Self

import pydantic
from pydantic import BaseModel, ConfigDict, Field, model_serializer, model_validator

Skill = Literal[
    "requirements", "design", "acceptance-tests", "implementation", "qa-task-validation"
]
_MOST_DEMONSTRATIONS = 3
_PAGE = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?([/?#]\S*)?|(?!/)[^:]*")


class Sparse(BaseModel):
    """Dumps the fields that it was given, in their order, as prompts and fingerprints need."""

    model_config = ConfigDict(frozen=True)
    __slots__ = ("_order",)  # Unlike a private attribute, a slot is not compared.

    @model_validator(mode="wrap")
    @classmethod
    def _keep_order(cls, given: object, validate: pydantic.ModelWrapValidatorHandler[Self]) -> Self:
        model = validate(given)
        if isinstance(given, dict):
            object.__setattr__(model, "_order", list(given))
        return model

    @model_serializer(mode="wrap")
    def _as_given(self, dump: pydantic.SerializerFunctionWrapHandler) -> dict[str, object]:
        values = dump(self)
        given = self.model_fields_set & values.keys()
        return {key: values[key] for key in getattr(self, "_order", values) if key in given}


class Artifact(Sparse):
    model_config = ConfigDict(extra="forbid")


class Scaffold(Artifact):
    stack: str = Field(description="The language, layout and test runner, in a sentence.")
    title: str = Field(min_length=1, description="The subject of the scaffold's commit.")
    setup_command: str
    test_command: str


class LearntStep(Artifact):
    role: Literal["setup", "test", "check"]
    line: str = Field(min_length=1, description="A line for sh.")
    folder: str = Field(default="", description="Where it runs, from the root. The root is empty.")


class LearntCommands(Artifact):
    steps: list[LearntStep]
    reason: str = Field(description="What was wrong, and what you ran, in two or three sentences.")


class PickedJob(Artifact):
    job: str = Field(description="The failed job's name, as it was given.")
    file: str = Field(description="The file that holds the commands, or the script, from the root.")
    folder: str = Field(default="", description="Where they run, from the root. The root is empty.")
    commands: list[str] = Field(min_length=1, max_length=20)


class PickedJobs(Artifact):
    jobs: list[PickedJob]


class Brd(Artifact):
    why: str
    for_whom: str
    out_of_scope: list[str]


class Requirement(Artifact):
    id: str = Field(description="R1, R2 and so on.")
    text: str
    proof: Literal["test", "command", "existing_suite", "review"]
    command: str = Field(default="", description="The shell line, for the proof `command`.")
    unchanged: bool = Field(default=False, description="It holds already. Not for `review`.")
    tests: list[str] = Field(
        default=[], description="For an `existing_suite` proof: the ids or files of its tests."
    )


class Demonstration(Artifact):
    title: str = Field(description="What it shows, in a few words.")
    command: str = Field(description="A shell line, run in the root before and after the change.")
    page: str = Field(
        default="",
        description="For a web page: the address at which `command` serves it, or the path of the "
        "file that `command` builds.",
    )
    bug_example: bool = Field(default=False, description="It is the task's own example of its bug.")

    def objections(self) -> Iterator[str]:
        if not self.command.strip():
            yield f"The demonstration {self.title!r} has no `command`. Give the shell line."
        if not _PAGE.fullmatch(self.page):
            yield (
                f"{self.page!r} cannot be a `page`. Give an address such as "
                "http://localhost:8123/cart, or a file's path from the root or from $TMPDIR/."
            )


class Prd(Artifact):
    title: str = Field(min_length=1, description="One line of up to 72 characters.")
    summary: str
    interface: str
    requirements: list[Requirement] = Field(min_length=1)
    assumptions: list[str] = []
    superseded_tests: list[str] = []
    may_change: list[str] = []
    risk: Literal["low", "high"]
    pointers: list[str] = Field(
        default=[], description="Where to work: files, functions, tests to extend, conventions."
    )
    files: list[str] = Field(
        default=[], description="Always give the paths that the change will edit, add or delete."
    )
    demonstrations: list[Demonstration] = []
    bug_has_example: bool = Field(
        default=False, description="The task reports a bug, and gives an example of it."
    )

    def proved_by(self, proof: str) -> list[Requirement]:
        return [one for one in self.requirements if one.proof == proof]

    def objections(self) -> Iterator[str]:
        yield from repeats((one.id for one in self.requirements), "requirement")
        for one in self.proved_by("command"):
            if not one.command.strip():
                yield f"{one.id} has the proof `command` and no `command`. Give the shell line."
        for glob in self.may_change:
            if not glob.strip("*/. "):
                yield f"`may_change` holds {glob!r}, which unlocks everything. Name the files."
        if len(self.demonstrations) > _MOST_DEMONSTRATIONS:
            yield f"Keep the {_MOST_DEMONSTRATIONS} `demonstrations` that show the most."
        for demonstration in self.demonstrations:
            yield from demonstration.objections()
        if self.bug_has_example and not any(one.bug_example for one in self.demonstrations):
            yield "Make the task's example of its bug a demonstration, and set its `bug_example`."


class Module(Artifact):
    name: str = Field(description="Letters, digits and underscores.")
    purpose: str
    interface: str
    writes: list[str] = Field(min_length=1)
    test_command: str


class Sdd(Artifact):
    overview: str
    modules: list[Module] = Field(min_length=1)


class Coverage(Artifact):
    requirement: str = Field(description="Its id.")
    ids: list[str] = Field(min_length=1)


class Benchmark(Artifact):
    files: list[str] = Field(description="Paths from the repository's root.")
    command: str
    tests: list[Coverage]
    status: Literal["done", "prd_wrong"] = "done"
    objection: str = Field(default="", description="With `prd_wrong`: which requirement, and why.")

    @property
    def ids(self) -> list[str]:
        return [id for one in self.tests for id in one.ids]

    def ids_for(self, requirement: Requirement) -> list[str]:
        return [id for one in self.tests if one.requirement == requirement.id for id in one.ids]


class Account(Artifact):
    summary: str = Field(description="What you changed and what you ran, in a few sentences.")
    status: Literal["done", "blocked", "requirement_wrong"]
    caveats: list[str] = Field(
        default=[], description="Each fault or limit that you know of, starting with `path:line`."
    )


class Mend(Account):
    command: str = Field(default="", description="Only if the one given no longer runs its tests.")


class Fold(Artifact):
    summary: str = Field(description="What you moved, dropped and added, in a few sentences.")
    command: str = Field(
        default="", description="It runs the tests of this change, and few others."
    )


class PlannedCommit(Artifact):
    title: str = Field(
        min_length=1, description="Its subject, up to 72 characters, in the repository's style."
    )
    body: str = Field(default="", description="Why, in a few sentences. Do not wrap the lines.")
    changes: list[str] = Field(
        default=[],
        description="Its code, tests and docs. Each is a path, or where commits share a file, "
        "lines as the finished file numbers them: `a.py:12-30`. For lines that were only removed, "
        "name the two around the gap. The last commit also gets all that no commit names.",
    )


class Finding(Artifact):
    path: str = Field(description="From the repository's root.")
    line: int | None = Field(default=None, ge=1)
    reason: str = Field(min_length=1, description="What is wrong there, in a sentence or two.")


class Settled(Artifact):
    id: str = Field(description="The id of one of the `open_doubts`.")
    reason: str = Field(min_length=1, description="What shows it to be harmless, in a sentence.")


class Review(Artifact):
    detail: str
    mends: list[Finding] = Field(default=[], description="Small faults, which a coder will mend.")
    doubts: list[Finding] = Field(default=[], description="What only the owner can decide.")
    settled: list[Settled] = []
    commits: list[PlannedCommit] = []
    category: Literal["pass", "fail"]


class Amendment(Artifact):
    skill: Skill
    addition: str = Field(min_length=1, description="Markdown.")


def as_check(objections: Iterable[str]) -> bool | str:
    """What a `call` check returns: true, or its reasons."""
    return "\n".join(objections) or True


def check_prd(output: Prd) -> bool | str:
    return as_check(output.objections())


def check_sdd(output: Sdd) -> bool | str:
    names = [module.name for module in output.modules]
    taken = [f"The name '{name}' is taken." for name in names if name in ("together", "integrator")]
    return as_check([*repeats(names, "module"), *bad_names(names), *taken])


def repeats(names: Iterable[str], what: str) -> Iterator[str]:
    for name, count in Counter(names).items():
        if count > 1:
            yield f"More than one {what} is called '{name}'. Give each its own name."


def bad_names(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        if not re.fullmatch(r"[\w-]{1,60}", name):
            yield f"{name!r} cannot be a name. Use up to 60 letters, digits, '_' and '-'."
