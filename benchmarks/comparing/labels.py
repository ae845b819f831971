"""What each repository's own CI does, as benchmarks/repositories.toml records it."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, JsonValue


class Label(BaseModel, frozen=True, extra="forbid"):
    pass


class Plant(Label):
    path: str
    put: str
    find: str = ""
    """The words that `put` replaces. Without them it ends the file, which may be a new one."""
    kind: Literal["check", "format", "compiler"] = "check"
    """What rejects a lint plant. A formatter may mend its own, and a compiler's stops the tests."""

    def apply(self, root: Path) -> None:
        file = root / self.path
        text = file.read_bytes().decode() if file.exists() else ""
        if self.find and text.count(self.find) != 1:
            raise ValueError(f"{self.path} does not hold {self.find!r} exactly once")
        text = text.replace(self.find, self.put) if self.find else text + self.put
        file.write_bytes(text.encode())


class Entry(Label):
    address: str
    commit: str = Field(pattern="^[0-9a-f]{40}$")
    held_out: bool = False
    shape: str
    runners: str
    passed: tuple[int, int] | None = None
    """The fewest and the most tests that pass. A plain script has only its exit code."""
    checks: dict[str, re.Pattern[str]] = {}
    red: list[str] = []
    """The checks that fail at this commit by hand too, since their tools have moved on."""
    test_plant: Plant
    lint_plant: Plant | None = None
    learner: dict[str, JsonValue] | None = None
    """A model's answer as `learning/learner`, for a repository where the rules fall short."""

    @property
    def name(self) -> str:
        return "/".join(self.address.split("/")[-2:])

    @property
    def folder_name(self) -> str:
        return self.name.replace("/", "+")

    def is_called(self, name: str) -> bool:
        return name in (self.name, self.folder_name, self.name.partition("/")[2])


def load(files: Iterable[Path]) -> list[Entry]:
    tables = (tomllib.loads(file.read_text(encoding="utf-8"))["repository"] for file in files)
    return [Entry.model_validate(one) for entries in tables for one in entries]
