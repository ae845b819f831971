"""What every reader of a report returns."""

from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped"]


class Outcome(NamedTuple):
    """The result of one case. Several cases may have the same id."""

    id: str
    """It must be the same in every run, and reads best as `file::name` or `suite > title`."""
    status: Status
    message: str = ""
    """What an agent is shown of a failure."""
    causes: tuple[str, ...] = ()
    """The gist of each failure, with no stack. Subtests and teardown can make it fail twice."""
    unloaded: bool = False
    """Whether this failure stands for other tests, which never ran, as when a file is broken."""
    place: str = ""
    """What tells this case from another of the same id, such as its file."""
    runner: str = ""
    """Readers leave this empty. It is filled in if it is known which runner reported the case."""


# None: the text holds no report in the reader's format. Empty: it reports that there are no tests.
Report = list[Outcome] | None


def failure(id: str, message: str, cause: str | None = None, *, unloaded: bool = False) -> Outcome:
    """A case that failed once. Its `cause` is the whole `message` unless one is given."""
    return Outcome(id, "failed", message, (message if cause is None else cause,), unloaded)


def joined(*reports: Report) -> Report:
    if all(report is None for report in reports):
        return None
    return [outcome for report in reports for outcome in report or []]
