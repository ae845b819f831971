"""Where settings and state lie."""

import os
from pathlib import Path

from platformdirs import user_data_path

from graphlemon.text import require_text

REPOSITORY_FOLDER = ".graphlemon"


def home_folder() -> Path:
    """Where all state lives."""
    chosen = os.environ.get("GRAPHLEMON_HOME")
    return (Path(chosen).expanduser() if chosen else user_data_path("graphlemon")).resolve()


def project_root(folder: Path) -> Path:
    """The folder whose `.graphlemon/` applies: the repository's root, if there is one."""
    folder = folder.resolve()
    require_text(str(folder), "The name of the folder")
    return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)


def run_folder(home: Path, run_id: str) -> Path:
    return home / "runs" / run_id
