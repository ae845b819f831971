"""Problems with a manifest, and the places that they point to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from graphlemon.errors import BadInput
from graphlemon.graph.data import Json, Location

Severity = Literal["error", "warning"]

MAX_ERRORS = 200


@dataclass(frozen=True)
class Problem:
    """A mistake in a manifest.

    Args:
        severity: An "error" stops the graph from running, and a "warning" does not.
        file: The manifest's file.
        line: The line, counted from 1.
        message: The cause and the fix.
    """

    severity: Severity
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class DocumentError(BadInput):
    def __init__(self, file: str, line: int, message: str) -> None:
        super().__init__(f"{file}:{line}: {message}")
        self.file, self.line, self.message = file, line, message


@dataclass(slots=True)
class Mark:
    line: int
    inner: dict[str | int, "Mark"] = field(default_factory=dict)
    # An unquoted YAML scalar as it was typed: 3.10, where the data has 3.1.
    spelling: str | None = None

    def add(self, step: str | int, mark: "Mark", file: str) -> "Mark":
        if first := self.inner.get(step):
            message = f"the key {step!r} is already on line {first.line}. Remove one of them."
            raise DocumentError(file, mark.line, message)
        self.inner[step] = mark
        return mark


@dataclass(frozen=True)
class Document:
    file: str
    data: Json
    marks: Mark = field(default_factory=lambda: Mark(1))
    # The lines where a # that looks like part of the text began a YAML comment.
    cut_lines: Sequence[int] = ()

    def mark(self, location: Location) -> Mark:
        """The mark of a place, or of the nearest place around it."""
        mark = self.marks
        for step in location:
            if step not in mark.inner:
                return Mark(mark.line)
            mark = mark.inner[step]
        return mark


class SourcePosition(NamedTuple):
    """A part of a document, and what messages call the node or graph that it belongs to."""

    report: "Report"
    document: Document
    subject: str = "The graph"
    location: Location = ()

    def at(self, *steps: str | int) -> "SourcePosition":
        return SourcePosition(self.report, self.document, self.subject, (*self.location, *steps))

    @property
    def mark(self) -> Mark:
        return self.document.mark(self.location)

    def error(self, predicate: str, severity: Severity = "error") -> None:
        """Reports a sentence about the subject, such as "has no kind"."""
        sentence = f"{self.subject} {predicate}{'' if predicate.endswith(('.', '?')) else '.'}"
        self.report.note(severity, self.document.file, self.mark.line, sentence)

    def warn(self, predicate: str) -> None:
        self.error(predicate, "warning")


@dataclass
class Report:
    """The problems so far, and where each node and graph came from."""

    problems: list[Problem] = field(default_factory=list)
    # By id(), because equal models come from different places. Holding them keeps ids unique.
    _origins: dict[int, tuple[object, SourcePosition, bool]] = field(default_factory=dict)
    _errors: int = 0

    def register(self, model: object, place: SourcePosition, *, damaged: bool) -> None:
        self._origins[id(model)] = (model, place, damaged)

    def forget_places(self) -> None:
        """Each place refers back to the report, which would keep them all in memory for long."""
        self._origins.clear()

    def place(self, model: object) -> SourcePosition:
        return self._origins[id(model)][1]

    def is_damaged(self, model: object) -> bool:
        """Whether the loader had to leave part of it out, so that little follows from the rest."""
        return self._origins[id(model)][2]

    def note(self, severity: Severity, file: str, line: int, message: str) -> None:
        # Messages quote the manifest, which must not reach a terminal as control codes.
        shown = "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c < "\xa0" else c for c in message)
        self.problems.append(Problem(severity, file, line, shown))
        self._errors += severity == "error"
        if self._errors == MAX_ERRORS:
            raise DocumentError(
                file, line, f"the check stops at {MAX_ERRORS} errors. Mend them first."
            )
