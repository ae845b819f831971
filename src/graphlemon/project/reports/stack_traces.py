"""Failures on the JVM and in .NET, which write their stacks alike."""

import re

from graphlemon.project.reports.outcomes import Outcome, failure
from graphlemon.text import head

_FRAME = re.compile(r"\s+at \S+\(.*|\s+\.\.\. \d+ .*|\s*--- End of .*")
_LIBRARY_FRAME = re.compile(
    r"\s*(\.\.\.|---) |\s+at (\S+/)?(java|jdk|sun|kotlin|junit|System|Xunit|NUnit|Microsoft|worker"
    r"|org\.(junit|testng|gradle|apache\.maven|opentest4j|assertj|hamcrest|spockframework))\."
)
_IDENTITY = re.compile(r"(?<=[\w;]@)[0-9a-f]{5,8}\b")  # Java's default text for an object.
_POSITION = re.compile(r":\[\d+,\d+\]|: \(\d+, \d+\)")  # These are Maven's and Kotlin's.
_OF_THE_CLASS = ("initializationError", "classMethod", "executionError")
_MOST_FRAMES = 4
_LONGEST = 1100


def thrown(test_id: str, trace: str) -> Outcome:
    """A failure that shows the error and the project's own frames, of a stack that has dozens."""
    shown, said, frames = [], [], 0
    for line in trace.strip().split("\n"):
        if not _FRAME.fullmatch(line):
            shown.append(line)
            said.append(line)
            frames = 0
        elif not _LIBRARY_FRAME.match(line) and (frames := frames + 1) <= _MOST_FRAMES:
            shown.append(line)
    cause = _IDENTITY.sub("…", "\n".join(said))
    # A class that could not be set up is reported in place of its tests.
    return failure(test_id, head("\n".join(shown), _LONGEST), cause, unloaded="::" not in test_id)


def method_id(owner: str, name: str) -> str:
    """The cases of one method share an id, since their arguments may differ from run to run."""
    if name in ("", owner, *_OF_THE_CLASS):
        return owner
    found = re.fullmatch(r"([\w$]+)[({\[].*|(.+)\([\w, ]*\)(?:\[\d+\])*", name, re.S)
    name = (found[1] or found[2]) if found else _IDENTITY.sub("…", name)
    return f"{owner}::{name}"


def compile_failures(errors: list[tuple[str, str]]) -> list[Outcome]:
    """One failure for each distinct error, which is given as its file and its whole text."""
    return [
        failure(file, text.strip(), _POSITION.sub("", text), unloaded=True)
        for file, text in dict.fromkeys(errors)
    ]
