"""What every reader of a report returns."""

from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped"]


class Outcome(NamedTuple):
    """One case. Several may have the same id."""

    id: str
    status: Status
    message: str = ""
    causes: tuple[str, ...] = ()  # One for each time that it failed, as in subtests or teardown.
    unloaded: bool = False  # It stands for other tests, which never ran.
    place: str = ""  # What tells it from a case of the same id, such as its file.
    runner: str = ""  # Empty unless a hook or the shim met it.


# None: the text holds no report in the reader's format. Empty: it reports that there are no tests.
Report = list[Outcome] | None


def failure(id: str, message: str, cause: str | None = None, *, unloaded: bool = False) -> Outcome:
    return Outcome(id, "failed", message, (message if cause is None else cause,), unloaded)


def joined(*reports: Report) -> Report:
    if all(report is None for report in reports):
        return None
    return [outcome for report in reports for outcome in report or []]
