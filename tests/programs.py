"""Programs that tests need, from `.ci/tools` or else from PATH."""

import os
import shutil
from pathlib import Path

import pytest

IN_CI = os.environ.get("CI") == "true"  # Read on import, before a test's environment is scrubbed.
TOOLS = Path(__file__).parents[1] / ".tools"


def program(name):
    """Its path. Skips the test if it is missing, but not in CI, which must never go without."""
    found = next(iter(sorted(TOOLS.glob(f"*/bin/{name}"))), None) or shutil.which(name)
    return Path(found or _go_without(name))


def tool_file(path):
    return TOOLS / path if (TOOLS / path).exists() else _go_without(path)


def _go_without(name):
    (pytest.fail if IN_CI else pytest.skip)(f"{name} is not installed: see .ci/run")


def toolchain(name):
    """Lets the current test's shell lines find it."""
    if (found := program(name)).is_relative_to(TOOLS):
        os.environ["PATH"] = f"{found.parent}{os.pathsep}{os.environ['PATH']}"
