"""Real runners, started through `reporting` as the executor starts them."""

import asyncio
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

from graphlemon.project.learning.overrides import overridden
from graphlemon.project.learning.rules import learn
from graphlemon.project.stacks import Commands, Tree
from graphlemon.project.testing.instrumentation import reporting
from graphlemon.project.testing.results import read_results
from graphlemon.settings import Settings
from programs import toolchain

PYTHON = shlex.quote(sys.executable)
PYTEST = f"{PYTHON} -m pytest"
UNITTEST = f"{PYTHON} -m unittest"
# Read before the tests get a HOME of their own, in which rustup would find no toolchain.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
NOT_PYTHON = ("make", "node", "npm", "jest", "vitest", "mocha", "cargo", "go")
NOT_PYTHON += ("pnpm", "cmake", "ruby", "rake", "bundle", "rspec", "phpunit", "composer")


def tree_of(files):
    async def read(path):
        return files[path].encode()

    return Tree(frozenset(files), read)


def learnt(files, **settings):
    """The project that a task would start with, on this test's PATH."""

    async def project():
        tree, path = tree_of(files), os.environ["PATH"]
        return await overridden((await learn(tree, path)).project, Settings(**settings), tree, path)

    return asyncio.run(project())


def detected(files, test=None):
    project = learnt(files, test=test)
    return Commands(project.setup_of_tests or None, project.test or None)


def run_in(root, command, files=None, **env):
    scripts = re.findall(r"\w+", (files or {}).get("package.json", ""))
    for word in set(NOT_PYTHON).intersection([*command.split(), *scripts]):
        toolchain(word)
    root.mkdir(exist_ok=True)
    for name, text in (files or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(dedent(text))
    reports = Path(tempfile.mkdtemp(prefix="it's reports ", dir=root.parent))
    env |= {"GRAPHLEMON_REPORTS": str(reports), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env["RUSTUP_HOME"] = RUSTUP_HOME
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # An edit within the second would go unnoticed.
    env["npm_config_update_notifier"] = "false"  # It would ask the registry.
    done = subprocess.run(
        ["sh", "-c", reporting(command)],
        cwd=root,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    texts = [path.read_text() for path in sorted(reports.iterdir())]
    return read_results(done.returncode, done.stdout, done.stderr, texts)
