"""The real command line, in a folder and a home of the test's own."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path

IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")


def git(folder, *args):
    done = subprocess.run(["git", *IDENTITY, *args], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def contents(*folders):
    """Each path's date and bytes, but for what every opening of a SQLite journal touches."""
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in paths
        if path.name not in ("journal.lock", "journal.db-wal", "journal.db-shm")
    }


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @cached_property
    def json(self):
        return json.loads(self.stdout)

    def __getitem__(self, key):
        return self.json[key]

    @cached_property
    def nodes(self):
        return {node["path"]: node for node in self["nodes"]}

    def __repr__(self):
        return f"exit {self.code}\n{self.stderr[-4000:]}\n{self.stdout[:1500]}"


class _Process(subprocess.Popen):
    def __exit__(self, error, *rest):
        """A test that fails in the block would otherwise wait for a run that waits for the test."""
        if error:
            self.kill()
        return super().__exit__(error, *rest)


class Lemon:
    """`folder` is where commands run. Manifests and scripts are kept beside it, not in it."""

    preloaded = ()
    """Under pytest, calls with no options take turns among these. `start` starts a new Python."""

    def __init__(self, root):
        self.root, self.folder = root, root / "project"
        self.folder.mkdir(exist_ok=True)
        self.home = Path(os.environ["GRAPHLEMON_HOME"])
        self._saved = 0
        self._preloaded = cycle(self.preloaded)

    def repository(self, files):
        write_files(self.folder, files)
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")

    def git(self, *args):
        return git(self.folder, *args)

    def save(self, data):
        """A file with this YAML text, or this data as JSON."""
        self._saved += 1
        file = self.root / f"file{self._saved}.{'yaml' if isinstance(data, str) else 'json'}"
        file.write_text(data if isinstance(data, str) else json.dumps(data), encoding="utf-8")
        return str(file)

    def script(self, script):
        """The options for a script whose requests `requests` will give."""
        return ("--script", self.save({"record": str(self.root / "requests.jsonl"), **script}))

    def requests(self):
        file = self.root / "requests.jsonl"
        lines = file.read_text(encoding="utf-8").split("\n")[:-1] if file.exists() else []
        return [json.loads(line) for line in lines]

    def start(self, *args, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        argv = [sys.executable, "-P", "-m", "graphlemon", *map(str, args)]
        return _Process(argv, **{"cwd": self.folder, "text": True, **pipes, **options})

    def __call__(self, *args, **options):
        python = next(self._preloaded, None)
        if python and not options and python.suits(os.environ):
            ran = Ran(*python.run([*map(str, args)], self.folder))
        else:
            with self.start(*args, **options) as process:
                stdout, stderr = process.communicate()
            ran = Ran(process.returncode, stdout, stderr)
        assert "graphlemon/cli/" not in ran.stderr, f"a traceback of ours:\n{ran.stderr}"
        return ran

    def run(self, manifest, *args, script=None):
        scripted = () if script is None else self.script(script)
        return self("run", self.save(manifest), "--json", *scripted, *args)


@contextmanager
def isolated_lemon():
    """For a benchmark. It leaves this process no login or setting of whoever runs it."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=folder, GRAPHLEMON_HOME=f"{folder}/home")
        os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        yield Lemon(Path(folder))
