"""Why a task cannot start from a baseline, and what the user can do about it."""

import os
import re
import shlex
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.commands.withheld_inputs import NO_MODULE
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs import variables
from graphlemon.project.testing.detection import detect_at
from graphlemon.settings import Settings

_NO_PROGRAM = re.compile(r"""([\w.+-]+)['’]?: (?:(?:command )?not found|No such file)""")


def unfinished(what: str, run: SuiteRun | CheckRun) -> str:
    fix = "If it needs that much, raise that setting"
    if not run.limit:
        fix = "Mend what hangs, or leave it out of the command. "
        fix += "If it only needs longer, raise `test_timeout`"
    return (
        f"{what} does not finish at the base commit, so no change could be checked:\n"
        f"{run.limit or run.output}\n{fix} in {SETTINGS_FILE}."
    )


async def not_working(scope: TaskScope, what: str, cause: str, setting: str) -> str:
    found = await detect_at(scope.mirror, scope.base)
    unused = found.setup and found.setup != scope.commands.setup
    example = f", such as:\n  --setup {shlex.quote(found.setup or '')}" if unused else "."
    where = (
        "a fresh, sandboxed checkout, without your untracked files (see the setting `copy`), "
        "other folders (`read_paths`), variables (`env`), and services or hosts (`network`)"
        if scope.run.executor.sandboxed
        else "a fresh checkout, without your untracked files (see the setting `copy`) and secret "
        "variables (see `env`)"
    )
    ours = ""
    if name := only_ours(scope.settings, scope.repository.root, cause):
        ours = (
            f"graphlemon's own virtual environment has {name}, and is left off the PATH of agents "
            f'and tests. To pass your whole PATH, put env = ["PATH"] in {SETTINGS_FILE}.\n'
        )
    return (
        f"{what} does not work at the base commit, so no change could be checked:\n{cause}\n{ours}"
        f"It runs in {where}. Correct it with {setting}, or give a --setup command that installs "
        f"what it needs into the worktree or $HOME, since nothing else of set-up is kept{example}"
    )


def only_ours(settings: Settings, root: Path, cause: str) -> str | None:
    """The missing program or module, if the user's own PATH would have found it with us."""
    programs = Path(sys.prefix, "bin").resolve()
    given = (variables.inherited([root], sandboxed=True) | variables.passed(settings))["PATH"]
    users, tests = (map(os.path.realpath, os.get_exec_path(one)) for one in (None, {"PATH": given}))
    if str(programs) not in set(users) - set(tests):
        return None
    packages = [sysconfig.get_path("purelib")]
    found = [name for name in _NO_PROGRAM.findall(cause) if (programs / name).is_file()]
    found += [name for name in NO_MODULE.findall(cause) if PathFinder.find_spec(name, packages)]
    return next(iter(found), None)
