"""What the machine and its owner do to the runs, besides killing their service."""

import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil

from harness import git
from watching import descendants, having, until

_MINE = "A note of mine"


class Night:
    def __init__(self, home, service, seconds_asleep):
        self.met = Counter()
        self.stopped = None
        """The id of a run that its owner stopped, and when."""
        self._home, self._service, self._seconds_asleep = home, service, seconds_asleep

    def sleep(self):
        """As a machine that is paused: its clocks go on."""
        tree = [psutil.Process(self._service.pid), *descendants(self._service)]
        having(tree, psutil.Process.suspend)
        time.sleep(self._seconds_asleep)
        having(tree, psutil.Process.resume)
        self._service.allow(self._seconds_asleep)
        self.met["sleep"] += 1

    def delete_worktrees(self):
        shutil.rmtree(self._home / "worktrees", ignore_errors=True)
        self.met["deleted worktrees/"] += 1

    def reword(self, repository):
        """Rewords the owner's last commit, or makes one. For a moment when no task is landing."""
        subject = git(repository, "log", "-1", "--format=%s")
        is_mine = subject == "Start" or subject.startswith(_MINE)
        message = f"{_MINE}, at {time.time()}"
        git(repository, "commit", "-q", "--allow-empty", "-m", message, *["--amend"] * is_mine)
        self.met["reworded commit"] += is_mine

    def stop_a_foreground_run(self, task, has_begun):
        argv = [sys.executable, "-P", "-m", "graphlemon", "do", *task.arguments()]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(argv, cwd=task.make_repository(), **pipes) as process:
            until(lambda: has_begun() or process.poll() is not None)
            process.send_signal(signal.SIGINT)
            _, said = process.communicate()
        if process.returncode != 128 + signal.SIGINT:
            raise ChildProcessError(said.decode())
        self.stopped = task.id, time.time()
        self.met["Ctrl-C"] += 1
