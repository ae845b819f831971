"""Code that runs inside a test command, so that a runner reports behind any number of scripts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Hook:
    """A way to meet a runner where it starts. Runners may share one, which is then set up once.

    Its shell text is run by `sh`, with the absolute path of a folder for hooks in `$_hooks`.
    """

    before: str = ""
    """Shell lines that run before the test command, such as an `export` of the runner's options.
    `has_default NAME` succeeds if the project has a default for that variable, which an exported
    value would displace. Descriptor 9 may be held open, and the test command does not get it."""
    after: str = ""
    """Shell lines that run after the test command."""
    files: tuple[str, ...] = ()
    """Paths under `$_hooks`, each filled from the file of the same name in this package."""
    shims: Mapping[str, str] = field(default_factory=dict)
    """By program, shell lines that run in its place when it is found through PATH. They get its
    name in `$_name` and its arguments in `"$@"`. They end with `exec "$_name" "$@"`, or with
    `run_marked RUNNER "$@"` if what it prints is that runner's report. See shim.sh."""
    misses: Callable[[str, str, str], bool] = lambda program, command, scripts: False
    """Given the runner's program as a script spells it, its whole command, and the text of the
    scripts that lead there, returns whether the runner gets past this hook."""


def called_by_path(program: str, command: str, scripts: str) -> bool:
    """The `misses` of a hook that depends on a shim."""
    return "/" in program
