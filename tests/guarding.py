"""Running the guard on two commits of a real store."""

import asyncio
import subprocess

import pytest

from graphlemon.project.guard.inspection import tampering, violations
from graphlemon.workspace import Store


def checker(tmp_path):
    """What gives the violations between two commits.

    A change is new text, None, or an (old, new) pair.
    """

    def check(files, changes, superseded=(), may_change=(), commands=("pytest",)):
        changed = dict(files)
        for path, change in changes.items():
            if isinstance(change, tuple):
                assert change[0] in files[path]
                change = files[path].replace(*change, 1)
            changed[path] = change
        stream = b""
        for branch, tree in (("old", files), ("new", changed)):
            stream += f"commit refs/heads/{branch}\n".encode()
            stream += b"committer T <t@example.com> 0 +0000\ndata 0\n"
            for path, text in tree.items():
                if text is not None:
                    content = text.encode(errors="surrogateescape")
                    stream += f"M 644 inline {path}\ndata {len(content)}\n".encode() + content
        git = ["git", "--git-dir", tmp_path / "store"]
        subprocess.run([*git, "init", "-q", "--bare"], check=True)
        subprocess.run([*git, "fast-import", "--quiet", "--force"], input=stream, check=True)
        lists = {"superseded": superseded, "may_change": may_change, "commands": commands}
        change = (Store(tmp_path / "store"), "old", "new")
        signs = asyncio.run(tampering(*change, may_change=may_change))
        return asyncio.run(violations(*change, **lists)) + signs

    return check


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())
