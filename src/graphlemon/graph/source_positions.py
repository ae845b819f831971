"""Where each part of a document was written."""

from dataclasses import dataclass, field

from graphlemon.errors import BadInput
from graphlemon.graph.data import MAX_MANIFEST_BYTES

# Lists and mappings may nest enough for the deepest graph, with a schema at the bottom.
MAX_NESTING = 100
TOO_DEEP = f"lists and mappings nest more than {MAX_NESTING} deep here. Flatten them."
TOO_LARGE = (
    f"this is over the limit of {MAX_MANIFEST_BYTES >> 20} MB, with aliases and included files "
    "expanded. Use for_each in place of repeated nodes, and read large data in a 'run' node."
)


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
