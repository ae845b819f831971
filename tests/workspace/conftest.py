import asyncio
import inspect
import subprocess

import pytest

from graphlemon.workspace import Identity, Repository, Store, checkout


class Project:
    """A user's repository, and graphlemon's mirror of it."""

    author = Identity("Test Author", "author@example.com")

    def __init__(self, root, home):
        self.root, self.home = root, home

    def git(self, *args, cwd=None, check=True):
        identity = [] if cwd else ["-c", "user.name=User", "-c", "user.email=user@example.com"]
        done = subprocess.run(
            ["git", *identity, *map(str, args)], cwd=cwd or self.root, capture_output=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.decode().strip()

    def write(self, files, root=None):
        """None deletes a file."""
        for name, content in files.items():
            path = (root or self.root) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def listing(self, root):
        return {
            str(path.relative_to(root)): path.read_bytes().decode()
            for path in root.rglob("*")
            if path.is_file() and ".git" not in path.relative_to(root).parts
        }

    def fingerprint(self):
        """Every file of the user's, inside `.git` too."""
        return {
            str(path.relative_to(self.root)): path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file()
        }

    async def mirror(self):
        repository = Repository(self.root)
        base = await repository.resolve()
        return await Store.mirror(self.home, repository, base, pin="run/base"), base

    async def snapshot(self, worktree, parent, writes=("*",), pin="run/node", **more):
        return await worktree.snapshot(
            parent=parent, writes=writes, message="Work", author=self.author, pin=pin, **more
        )

    async def work(self, store, parent, files):
        async with checkout(store, parent) as worktree:
            self.write(files, worktree.path)
            return (await self.snapshot(worktree, parent)).commit


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "my prøject", tmp_path / "our: hōme")
    project.root.mkdir()
    project.git("init", "-b", "main")
    project.commit({"a.txt": "a\n", "src/b.py": "b\n", ".gitignore": "*.log\n"}, "Start")
    return project


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run this folder's async tests."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True
