"""What a gate's command reported, and what it did to the files around it."""

from pydantic import BaseModel, ConfigDict

from graphlemon.factory.runners import TestRun


class Effects(BaseModel):
    model_config = ConfigDict(frozen=True)

    rewritten: dict[str, str] = {}
    """The tracked files that the command changed, each with its diff."""
    set_up_rewritten: dict[str, str] = {}
    """The same for the set-up that came before it."""
    made: list[str] = []
    """The new files that it left, and that nothing ignores."""


class SuiteRun(TestRun, Effects):
    pass


class CheckRun(Effects):
    code: int
    output: str
    printed: str = ""
    """Far more of the output, if it failed: enough to compare its complaints."""
