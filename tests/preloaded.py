"""The command line in a fork of a Python that has already imported it.

Imports are a quarter of the CPU time of a scripted task, and most of a short command's. A fork
is still a process of its own, with the test's folder and variables, and it exits as usual.
"""

import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

# Not all of `cli`, since its screen looks at the terminal as it is imported.
PACKAGES = ("agents", "api", "engine", "factory", "graph", "jobs", "project", "runs", "status")
MODULES = ("graphlemon.__main__", "cryptography.fernet", "jsonschema", "psutil", "regex")
MODULES += ("genai_prices.data", "genai_prices.data_snapshot", "genai_prices.update_prices")


def start_up_variables(env):
    """Python reads these as it starts, so a fork would not heed them."""
    return {name: env[name] for name in env if name.startswith(("PYTHON", "LANG", "LC_"))}


class Preloaded:
    """A Python that starts on first use, and ends when this is closed or its owner dies."""

    def __init__(self, env):
        self._env = start_up_variables(env)
        self._control, self._process = None, None
        self._starting = threading.Lock()

    def suits(self, env):
        return start_up_variables(env) == self._env

    def run(self, args, folder):
        """Gives the exit code, stdout and stderr."""
        ours, theirs = socket.socketpair()
        (out, far_out), (err, far_err) = os.pipe(), os.pipe()
        far = [theirs.detach(), far_out, far_err]
        with ours, ours.makefile() as replies, _text(out) as stdout, _text(err) as stderr:
            try:
                with self._starting:
                    socket.send_fds(self._started(), [b"."], far)
            finally:
                for fd in far:
                    os.close(fd)
            ours.sendall(json.dumps([args, str(folder), dict(os.environ)]).encode() + b"\n")
            pid = int(replies.readline())
            with ThreadPoolExecutor(2) as readers:
                try:
                    printed = list(readers.map(lambda stream: stream.read(), (stdout, stderr)))
                    return int(replies.readline()), *printed
                except BaseException:  # Such as the test's timeout.
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                    raise

    def close(self):
        if self._process:
            self._control.close()
            self._process.communicate()

    def _started(self):
        if self._process is None:
            self._control, theirs = socket.socketpair()
            with theirs:
                # Its streams are of the kinds that a command's are, for Python looks only once.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", __file__, str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                    cwd="/",
                    env=self._env,
                )
            assert self._control.recv(1), self._process.stderr.read().decode()
        return self._control


def _text(fd):
    return os.fdopen(fd, encoding="utf-8")


def _preload():
    gc.disable()
    for name in MODULES:
        import_module(name)
    for name in PACKAGES:
        package = import_module(f"graphlemon.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if ".hooks." not in module.name:  # Those are for a test command's own Python.
                import_module(module.name)
    gc.freeze()
    gc.enable()


def _serve(control):
    """Returns only in a fork that is to run a command. That one's parent reports its end."""
    with control:
        control.sendall(b".")
        while (fds := socket.recv_fds(control, 1, 3)[1]) and os.fork():
            for fd in fds:
                os.close(fd)
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    if not fds:
        sys.exit()
    for number, fd in enumerate(fds[1:], 1):
        os.dup2(fd, number)
        os.close(fd)
    with socket.socket(fileno=fds[0]) as test, test.makefile() as request:
        args, folder, env = json.loads(request.readline())
        if pid := os.fork():
            with suppress(OSError):
                test.sendall(b"%d\n" % pid)
                test.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
    os.chdir(folder)
    os.environ.update(env)
    time.tzset()
    sys.argv[1:] = args


if __name__ == "__main__":
    _preload()
    _serve(socket.socket(fileno=int(sys.argv[1])))
    import_module("graphlemon.__main__").launch()
