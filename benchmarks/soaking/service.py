"""`graphlemon serve`, to be killed and started again, and what each death leaves behind."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from serving import SERVE
from watching import alive, descendants, until

_SECONDS_TO_END = 30


def environment(root, model):
    """No login, and no setting, of whoever runs this. `model` is the address of the API."""
    (root / "home").mkdir()
    return {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ} | {
        "HOME": str(root / "home"),
        "CLAUDE_CONFIG_DIR": str(root / "home/.claude"),
        "GRAPHLEMON_HOME": str(root / "state"),
        "ANTHROPIC_BASE_URL": model,
        "ANTHROPIC_API_KEY": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


class Service:
    def __init__(self, root):
        self.log = root / "service.log"
        self.kills = self.kills_with_runs = 0
        self.doomed = []
        """The processes that were under the service when it was killed or stopped."""
        self.lingered = set()
        """Those of them that took too long to end."""
        self._root, self._deadlines = root, {}

    def start(self):
        with self.log.open("ab") as log:
            start = log.tell()
            argv = [sys.executable, "-P", "-m", "graphlemon", *SERVE]
            self._process = subprocess.Popen(
                argv, cwd=self._root, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        until(lambda: self.watch() or b"Serving" in self.log.read_bytes()[start:], 120, 0.1)

    @property
    def pid(self):
        return self._process.pid

    def allow(self, seconds):
        """Gives those that are ending this much longer."""
        self._deadlines = {one: end + seconds for one, end in self._deadlines.items()}

    def outwait_the_doomed(self):
        with suppress(AssertionError):
            until(lambda: not alive(self._deadlines), _SECONDS_TO_END, 0.05)
        self.lingered |= set(alive(self._deadlines))

    def kill(self, *, with_runs):
        self._doom()
        children = psutil.Process(self._process.pid).children()
        runs = list(filter(_is_a_run, children)) if with_runs else []
        self._process.kill()
        for run in runs:
            with suppress(psutil.NoSuchProcess):
                run.kill()
        self._process.wait()
        self.kills += 1
        self.kills_with_runs += bool(runs)

    def stop(self):
        """Gives the exit code."""
        self._doom()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_END)
        self._process.kill()
        with suppress(AssertionError):  # The checks will name what is left.
            until(lambda: not alive(self.doomed), _SECONDS_TO_END, 0.1)
        return self._process.wait()

    def watch(self):
        if self._process.poll() is not None:
            raise ChildProcessError(f"The service ended by itself. See {self.log}")
        self._deadlines = {one: self._deadlines[one] for one in alive(self._deadlines)}
        self.lingered |= {one for one, end in self._deadlines.items() if end < time.monotonic()}

    def at_rest(self):
        """Its resident bytes and open files. The least of several looks leaves out passing ones."""
        process, looks = psutil.Process(self._process.pid), []
        until(lambda: not any(map(_is_a_run, process.children())), _SECONDS_TO_END, 0.1)
        for _ in range(20):
            looks.append((process.memory_info().rss, process.num_fds()))
            time.sleep(0.1)
        return tuple(map(min, zip(*looks, strict=True)))

    def _doom(self):
        tree = descendants(self._process)
        self.doomed += tree
        self._deadlines |= dict.fromkeys(tree, time.monotonic() + _SECONDS_TO_END)


def _is_a_run(process):
    with suppress(psutil.NoSuchProcess):
        return "graphlemon.service.run_process" in process.cmdline()
