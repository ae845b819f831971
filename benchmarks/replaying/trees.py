"""A project's files, held in memory, and git repositories made of them."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from graphlemon.errors import Fault


class File(NamedTuple):
    data: bytes
    executable: bool = False
    link: bool = False
    """If so, `data` is its target."""


Tree = dict[str, File]


def changed(old: Tree, new: Tree) -> list[str]:
    return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))


def git(folder: Path, *arguments: str, stdin: str = "", ok: tuple[int, ...] = (0,)) -> str:
    """Runs without the user's hooks, signing, ignore list and line-ending settings."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ("-c", "user.name=replay", "-c", "user.email=replay@example.invalid")
    argv = ["git", *identity, *arguments]
    try:
        done = subprocess.run(
            argv, cwd=folder, env=env, input=os.fsencode(stdin), capture_output=True
        )
    except FileNotFoundError:
        raise Fault("git is not on PATH. Install it.") from None
    if done.returncode not in ok:
        raise Fault(f"`git {arguments[0]}` failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def write(folder: Path, tree: Tree) -> None:
    for name, file in tree.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.link:
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.write_bytes(file.data)
            path.chmod(0o755 if file.executable else 0o644)


def make_repository(folder: Path, tree: Tree, message: str) -> None:
    folder.mkdir(exist_ok=True)
    write(folder, tree)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A", "--force")  # An sdist needs the generated files that it ships.
    git(folder, "commit", "-q", "--allow-empty", "-m", message)


def listing(folder: Path, commit: str) -> dict[str, str]:
    """Each path's mode and hash."""
    entries = git(folder, "ls-tree", "-rz", commit).split("\0")[:-1]
    return {path: facts for facts, _, path in (entry.partition("\t") for entry in entries)}


def unignoring(tree: Tree, paths: Iterable[str]) -> Tree:
    """Without the ignore rules that match these paths: the factory commits no new ignored file."""
    asked = "".join(f"./{path}\0" for path in paths)
    rules = {path: file for path, file in tree.items() if Path(path).name == ".gitignore"}
    with TemporaryDirectory() as name:
        folder = Path(name)
        make_repository(folder, rules, "Rules")
        check = ("check-ignore", "--no-index", "-vz", "--stdin")
        while True:
            fields = git(folder, *check, stdin=asked, ok=(0, 1)).split("\0")
            matches = zip(fields[0::4], fields[1::4], fields[2::4], strict=False)
            hits = {(path, int(line)) for path, line, rule in matches if not rule.startswith("!")}
            if not hits:
                return tree | rules
            for path, line in hits:
                lines = rules[path].data.split(b"\n")
                lines[line - 1] = b"# " + lines[line - 1]
                rules[path] = rules[path]._replace(data=b"\n".join(lines))
            write(folder, {path: rules[path] for path, _ in hits})
