"""What every reader of a report returns."""

from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped"]


class Outcome(NamedTuple):
    id: str
    status: Status
    message: str = ""
    unloaded: bool = False  # It stands for other tests, which never ran.


# None: the text holds no report in the reader's format. Empty: it reports that there are no tests.
Report = list[Outcome] | None
