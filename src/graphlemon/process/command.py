"""What to run, and the ways in which running it can fail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from graphlemon.errors import Fault
from graphlemon.process.confinement import Confinement

GIT_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""Inherited from a git hook, these would point a child's git at the user's checkout."""


@dataclass(frozen=True)
class Command:
    """`env` is the whole environment: only the owner's tag is added.

    `locks` are locked file descriptors. The supervisor, not the child, holds copies of them until
    the child's whole tree is gone, even if the engine dies first. Release yours by closing it:
    `LOCK_UN` would release the supervisor's too.
    """

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(repr=False)  # It may hold credentials.
    locks: tuple[int, ...] = ()
    confinement: Confinement | None = None
    stdin: int | None = None
    """A descriptor that is its standard input in place of a pipe, such as a listening socket."""
    endless_stdin: bool = False
    """The supervisor keeps it open, so that the child does not see it end if the engine dies."""
    seconds_to_finish: float = 0
    """How long it may go on after a stop or the engine's death, if half of its work does harm."""
    busy_mark: Path | None = None
    """If given, it goes on only while this exists and was touched within `seconds_to_finish`."""
    stops_first: bool = False
    """At a stop it ends before its children, so that it does not take their end for a failure."""

    @property
    def program(self) -> str:
        return str(self.argv[0]) if self.argv else ""


class CannotStart(Fault):
    """The program never ran."""

    cause = ""

    @classmethod
    def because(cls, command: Command, cause: str) -> "CannotStart":
        error = cls(f"Cannot start {command.program!r} in {command.cwd}: {cause.rstrip('.')}.")
        error.cause = cause
        return error


class NoSuchFolder(CannotStart):
    """The folder that the program was to run in is gone."""

    cause = "no such folder"

    def __init__(self, command: Command) -> None:
        super().__init__(str(CannotStart.because(command, self.cause)))
        self.folder = command.cwd


class Disturbed(Fault):
    """Something outside of the program spoilt its run, so how it ended means nothing."""


class TooMuchOutput(Fault):
    """The program wrote more than its limit, and was stopped."""
