"""Real submodules and real Git LFS, for the tests of repositories that have them."""

import os
import shutil

import pytest

from harness import git, write_files

IN_CI = os.environ.get("CI") == "true"  # Read on import, before a test's environment is scrubbed.
LFS_RULE = "*.bin filter=lfs diff=lfs merge=lfs -text\n"


def require_lfs():
    """Also turns it on, in the test's own home."""
    if not shutil.which("git-lfs"):
        (pytest.fail if IN_CI else pytest.skip)("git-lfs is not installed")
    git(os.environ["HOME"], "lfs", "install", "--skip-repo")


def allow_local_submodules():
    git(os.environ["HOME"], "config", "--global", "protocol.file.allow", "always")


def commit(folder, files, submodules=None, subject="Change"):
    """Makes the repository if there is none. `submodules` has the repository for each path."""
    if not (folder / ".git").exists():
        folder.mkdir(exist_ok=True)
        git(folder, "init", "-q", "-b", "main")
    write_files(folder, files)
    for path, source in (submodules or {}).items():
        allow_local_submodules()
        git(folder, "submodule", "add", source.as_uri(), path)
        git(folder, "submodule", "update", "--init", "--recursive", path)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", subject)
    return folder
