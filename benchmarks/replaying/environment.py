"""A virtual environment with what a package's tests need, for a --test that lacks it."""

import os
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from graphlemon.project.testing.diagnosis import cannot_run
from graphlemon.project.testing.results import TestRun
from replaying.trees import Tree, make_repository
from replaying.trials import Trials, found_commands


def lacks_packages(suite: str, run: TestRun) -> bool:
    """A test module that cannot import would pass for an old failure, and prove nothing."""
    texts = run.messages.values()
    return bool(cannot_run(suite, run)) or any("No module named" in text for text in texts)


def equipped(trials: Trials, package: str, release: Tree, folder: Path) -> Trials:
    """Trials with `folder`/.venv first on PATH. It is made by the set-up that `do` would find."""
    setup = found_commands(release).setup or ""
    if ".venv" not in setup:
        setup = "python3 -m venv .venv && .venv/bin/python -m pip install -q pytest"
    # Left installed, the package could be imported in place of the checkout under test.
    setup += f" && .venv/bin/python -m pip uninstall -qy {shlex.quote(package)}"
    make_repository(folder, release, "Environment")
    _with_first_on_path(trials, Path(sys.executable).parent).set_up(folder, setup)
    for entry in folder.iterdir():  # The release holds the Benchmark.
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink()
        elif entry.name != ".venv":
            shutil.rmtree(entry)
    return _with_first_on_path(trials, folder / ".venv/bin")


def _with_first_on_path(trials: Trials, folder: Path) -> Trials:
    path = os.pathsep.join([str(folder), *os.get_exec_path()])
    settings = trials.settings.overridden({"env": [*trials.settings.env, f"PATH={path}"]})
    return replace(trials, settings=settings)
