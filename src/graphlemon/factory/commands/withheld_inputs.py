"""The variables and files that a failure misses, which the user has and the sandbox withholds."""

import os
import re
from importlib.machinery import PathFinder
from pathlib import Path

from graphlemon.jobs import variables
from graphlemon.jobs.caches import COPIES
from graphlemon.jobs.credential_paths import credential_paths
from graphlemon.jobs.editable_installs import import_folders
from graphlemon.settings import Settings
from graphlemon.workspace.layout import work_folder

NO_MODULE = re.compile(r"No module named '?(\w+)")
# Only an error's words count, since a traceback also quotes source that reads variables.
_NO_VARIABLE = re.compile(
    r"KeyError:|not (set|defined|found|present)|must be set|is required|missing|unbound variable"
    r"|set the \w+ environment",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b[A-Z][A-Z0-9_]+\b")
# A job has its own of these, or could not use the user's.
_OF_NO_USE = ("HOME", "TMPDIR", "PWD", "DISPLAY")
_NO_FILE = re.compile(
    r"""(?<![\w.~-])(/[^\s:'"]+)['"]?[: ]\s?\(?no such file"""
    r"""|no such file or directory(?:: '|, \w+ '| @ \w+ - )(/[^'\n]+)""",
    re.IGNORECASE,
)
_SCRATCH_HOME = re.compile(r"^.*/scratch/home(?=/)")
_RUN_CACHE = re.compile(rf"^.*/{COPIES}/\w+/all(?=/)")


def missed_variables(text: str, settings: Settings) -> list[str]:
    """Never one that is named like a secret: no setting of the sandbox passes those unasked."""
    lines = filter(_NO_VARIABLE.search, text.split("\n"))
    named = dict.fromkeys(name for line in lines for name in _NAME.findall(line))
    given = {*variables.inherited([], sandboxed=True), *variables.passed(settings), *_OF_NO_USE}
    plain = variables.inherited([], sandboxed=False)
    return [name for name in named if name in plain and name not in given]


def missed_paths(text: str, home: Path, checkout: Path) -> list[str]:
    """As `read_paths` would name them. `home` is graphlemon's."""
    said = (before or after for before, after in _NO_FILE.findall(text))
    meant = (_RUN_CACHE.sub("~/.cache", _SCRATCH_HOME.sub("~", one)) for one in said)
    paths = [Path(one).expanduser() for one in meant]
    if modules := NO_MODULE.findall(text):
        paths += (
            folder
            for folder in import_folders(os.environ, ())
            if not folder.resolve().is_relative_to(checkout.resolve())
            if any(PathFinder.find_spec(name, [str(folder)]) for name in modules)
        )
    closed = [
        Path("/dev"),
        Path("/proc"),
        home,
        home.resolve(),
        work_folder(home),
        *credential_paths(),
    ]
    return [
        f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)
        for path in dict.fromkeys(paths)
        if os.path.exists(path) and not any(map(path.is_relative_to, closed))  # noqa: PTH110
    ]
