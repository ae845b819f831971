"""Taking measurements: each in a process and a folder of its own, with none of your variables."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing.shapes import require

PEERS = ("with_langgraph", "with_dbos")
_QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}


@dataclass(frozen=True)
class Figure:
    """A line of the table."""

    work: str
    measured: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Bench:
    peers: Path | None
    """The Python that has the peers. Without one, only graphlemon and the floor run."""
    rounds: int = 3
    shrink: int = 1
    """Divides every count and pause, to show that a row runs. Its figures then mean nothing."""

    def count(self, full: int) -> int:
        return max(2, full // self.shrink)

    def seconds(self, full: float) -> float:
        return full / self.shrink

    def ask(self, contender: str, function: str, **arguments: Any) -> Any:
        """The result of a function of a contender's module, in a new process."""
        python = self.peers if contender in PEERS else sys.executable
        with scratch() as folder:
            request = json.dumps([function, arguments])
            return json.loads(run([python, "-m", f"timing.{contender}", request], folder))

    def medians(self, takers: Mapping[str, Callable[[], Any]], most: int = 99) -> dict[str, Any]:
        """Interleaved, so that a change in the machine's load falls on all alike."""
        taken = [
            {name: take() for name, take in takers.items()} for _ in range(min(most, self.rounds))
        ]
        return {name: median([one[name] for one in taken]) for name in takers}


def median(samples: list[Any]) -> Any:
    if isinstance(samples[0], dict):
        return {key: median([sample[key] for sample in samples]) for key in samples[0]}
    return statistics.median(samples)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="graphlemon-benchmark-") as name:
        for inner in ("home", "work"):
            Path(name, inner).mkdir()
        yield Path(name, "work")


def environment(folder: Path) -> dict[str, str]:
    home = folder.parent / "home"
    return _QUIET | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "HOME": str(home),
        "GRAPHLEMON_HOME": str(home / "graphlemon"),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }


def run(
    argv: list[Any], folder: Path, env: Mapping[str, str] | None = None, stdin: str = ""
) -> str:
    env = environment(folder) if env is None else env
    done = subprocess.run(argv, cwd=folder, env=env, input=stdin, capture_output=True, text=True)
    said = f"{done.stderr[-3000:]}{done.stdout[-1000:]}"
    require(done.returncode == 0, f"{argv[:4]} exited with {done.returncode}:\n{said}")
    return done.stdout


def stopwatch(function: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = function()
    return time.perf_counter() - began, result


def git(folder: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    return run(["git", *identity, "-c", "gc.auto=0", *arguments], folder).strip()


def repository(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")


def spelled(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"
