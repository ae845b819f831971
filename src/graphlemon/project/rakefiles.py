"""The tasks of a Rakefile, as far as they can be read without running it."""

import re
from typing import NamedTuple

RAKEFILES = ("Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb")
_RUNNER = re.compile(
    r"""(TestTask|Core::RakeTask)\.(?:new|create)\b[ (]*(?:[:"']([\w:]*\w))?(.*)"""
)
_TASK = re.compile(r"""^\s*task[ (]+[:"']?([\w:]*\w)(.*(?:,\s*\n.*)*)""", re.M)


class RakeTask(NamedTuple):
    needs: tuple[str, ...] = ()
    runs_tests: bool = False
    """Whether it is a test runner's own task."""
    has_code: bool = False
    """Whether it has a block, which may do anything."""


def rake_tasks(text: str) -> dict[str, RakeTask]:
    """A task in a namespace goes by its own name, and is merged with others of that name."""
    text = re.sub(r"(?m)(^|\s)#.*", "", text)
    tasks = {
        name or ("test" if kind == "TestTask" else "spec"): RakeTask(_needs(rest), runs_tests=True)
        for kind, name, rest in _RUNNER.findall(text)
    }
    for name, rest in _TASK.findall(text):
        old = tasks.get(name, RakeTask())
        has_code = old.has_code or bool(re.search(r"\bdo\b|\{", rest))
        tasks[name] = RakeTask(old.needs + _needs(rest), old.runs_tests, has_code)
    return tasks


def _needs(rest: str) -> tuple[str, ...]:
    listed = re.split(r"\bdo\b|\{", re.sub(r"%[iw]", "", rest))[0]
    return tuple(re.findall(r"\w[\w:]*", listed))
