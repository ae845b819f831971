"""What must be known of a worktree after a kill. This is a stored format."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from graphlemon.workspace.git_rules import GitRules
from graphlemon.workspace.layout import safe_name
from graphlemon.workspace.rewrites import Rewrite
from graphlemon.workspace.store import Store


@dataclass
class State:
    commit: str = ""
    # The pin for edits that nobody has saved. Set only while the files are a node's work.
    salvage: str | None = None
    # A digest of the command and dependency files of the last set-up that finished.
    setup: str | None = None
    made: dict[str, str] = field(default_factory=dict)
    provided: list[str] = field(default_factory=list)
    # What that set-up did to tracked files. None if it is not known.
    rewritten: dict[str, Rewrite] | None = None
    rules: GitRules = field(default_factory=GitRules)
    # Whether no agent had a hand in that set-up, and when it ended, by the clock of files' dates.
    is_trusted: bool = False
    set_up_at: int = 0
    # Who last had what it made.
    user: str = ""
    # Whether a user has ever had to drop another's set-up.
    is_contested: bool = False
    # What a set-up made here and a later job altered. The next set-up keeps a spare copy of each.
    altered: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, content: bytes) -> Self:
        stored = json.loads(content)
        return cls(**stored | {"rules": GitRules(**stored.get("rules", {}))})


def unsaved_pin(slot_folder: Path) -> str | None:
    """The pin for the edits in a slot, if it has any that nobody has saved."""
    state = slot_folder / "state.json"
    return State.parse(state.read_bytes()).salvage if state.exists() else None


def unsaved_mark(store: Store, pin: str) -> Path:
    """This file says that a pin's edits are not saved yet. It outlasts their worktree."""
    return store.path / "unsaved" / safe_name(pin)
