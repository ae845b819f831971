"""The demo: a task on a small bundled repository, with a scripted model."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from graphlemon.api.tasks import run_task
from graphlemon.errors import BadInput
from graphlemon.jobs.variables import inherited
from graphlemon.journal import Journal
from graphlemon.library import DEMO
from graphlemon.process.child import run
from graphlemon.process.command import Command
from graphlemon.runs.driver import Watcher
from graphlemon.runs.sandboxing import DEMOS
from graphlemon.settings import REPOSITORY_FOLDER, home_folder
from graphlemon.status.views import RunView

TASK = (
    "Add slugify(title) and reading_minutes(text) to textkit.\n"
    "They are for a blog's URLs and bylines. Titles often have accents."
)
TEST = "python3 -m unittest discover -v"
SCRIPT = DEMO / "script.yaml"


async def run_demo(*, id: str | None = None, watcher: Watcher | None = None) -> RunView:
    sample = await new_sample()
    return await run_task(TASK, repo=sample, test=TEST, script=SCRIPT, id=id, watcher=watcher)


async def new_sample(more_settings: str = "") -> Path:
    """A fresh copy of the sample, in graphlemon's home."""
    home = home_folder()
    with Journal(home):  # Makes the home, or says why it cannot.
        (home / DEMOS).mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="textkit-", dir=home / DEMOS))
    await make_sample(folder, more_settings)
    return folder


async def make_sample(folder: Path, more_settings: str = "") -> None:
    """Makes `folder` a git repository that holds the sample in one commit."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(DEMO / "sample", folder, ignore=ignore, dirs_exist_ok=True)
    (folder / REPOSITORY_FOLDER).mkdir(exist_ok=True)
    settings = f"env = {json.dumps([f'PATH={_path_with_python()}'], ensure_ascii=False)}\n"
    settings += more_settings
    (folder / REPOSITORY_FOLDER / "config.toml").write_text(settings, "utf-8", "replace")
    # None of the user's git settings: they could ask for a signature, or run a hook.
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    identity = "-c user.name=graphlemon -c user.email=graphlemon@localhost"
    line = f"git init -q -b main && git add -A && git {identity} commit -q -m 'Count words'"
    line += " && git config commit.gpgSign false"  # Nobody will take the demo's commits.
    ended = await run(Command(("sh", "-c", line), folder, env))
    if ended.code:
        said = ended.stderr.decode(errors="replace").strip()
        raise BadInput(
            f"The demo's repository could not be made: {said}. Install git 2.38 or newer."
        )


def _path_with_python() -> str:
    """Ours may be the machine's only Python, as after `uv tool install`, or its only recent one."""
    base = Path(sys.base_prefix, "bin")
    folder = base if (base / "python3").exists() else Path(sys.executable).parent
    return f"{folder}{os.pathsep}{inherited((), sandboxed=True)['PATH']}"
