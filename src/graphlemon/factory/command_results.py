"""What a gate's command reported, and what it did to the files and the machine around it."""

from contextlib import suppress

from pydantic import BaseModel, ConfigDict, field_validator

from graphlemon.addresses import Address
from graphlemon.project.testing.results import TestRun


class Effects(BaseModel):
    model_config = ConfigDict(frozen=True)

    rewritten: dict[str, str] = {}
    """The tracked files that the command changed, each with its diff."""
    set_up_rewritten: dict[str, str] = {}
    """The tracked files that set-up changed before it, each with its diff."""
    made: list[str] = []
    """The new files that it left, and that nothing ignores."""
    blocked: list[str] = []
    """The addresses that the sandbox kept it from."""
    unanswered: list[str] = []
    """The addresses at which nothing listened."""
    limit: str = ""
    """Which cap it was stopped at, with the setting for that, if it was."""
    set_up_output: str = ""
    """What a set-up that failed has printed, without our advice about it."""
    timed_out: bool = False
    seconds: float = 0

    @field_validator("blocked", "unanswered")
    @classmethod
    def _could_be_named(cls, tried: list[str]) -> list[str]:
        """Code can look up any text, and these end up in a line that is offered to the user."""
        kept = []
        for text in tried:
            with suppress(ValueError):
                kept += [] if "*" in text else [str(Address.parse(text))]
        return kept


class SuiteRun(TestRun, Effects):
    pass


class CheckRun(Effects):
    code: int
    output: str
    printed: str = ""
    """Far more of the output, if it failed: enough to compare its complaints."""


CommandRun = SuiteRun | CheckRun
