"""Real process trees, and engines to kill."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from graphlemon.process.command import Command
from watching import alive, having

# Leaves three processes that hold its pipes, each hiding in its own way, and prints four pids.
ESCAPERS = """
import os, signal, sys, time
def leave(hide):
    read, write = os.pipe()
    if (child := os.fork()) == 0:
        hide()
        os.write(write, b"%d" % os.getpid())
        time.sleep(60)
        os._exit(0)
    if (hidden := int(os.read(read, 20))) != child:
        os.waitpid(child, 0)
    return hidden
def daemonize():
    os.setsid()
    if os.fork():
        os._exit(0)
def ignore_term():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(os.getpid(), leave(os.setsid), leave(daemonize), leave(ignore_term), flush=True)
time.sleep(60)
"""

ENGINE = """
import asyncio, fcntl, os, sys, time
from pathlib import Path
from graphlemon.process.command import Command
from graphlemon.process.confinement import Confinement
from graphlemon.process.child import spawn
from graphlemon.process.orphans import supervising
home, mode, *argv = sys.argv[1:]
async def main():
    lock = os.open(Path(home, "lock"), os.O_CREAT | os.O_RDWR)
    fcntl.flock(lock, fcntl.LOCK_SH)
    python = Path(sys.prefix), Path(sys.base_prefix)
    confinement = Confinement(readable=python) if mode == "confined" else None
    async with spawn(Command(argv, Path("/"), {}, (lock,), confinement)) as child:
        line = await child.stdout.readline()
        if mode == "forked" and os.fork() == 0:
            sys.stdin.read()
            os._exit(0)
        print(line.decode(), end="", flush=True)
        await child.wait()
with supervising(Path(home)):
    asyncio.run(main())
"""


def sh(script, *args, cwd=Path("/"), **options):
    argv = ["sh", "-c", script, "sh", *map(str, args)]
    return Command(argv, cwd, {"PATH": os.defpath}, **options)


def python(code, *args, **options):
    return Command([sys.executable, "-I", "-S", "-c", code, *args], Path("/"), {}, **options)


def escapers():
    return python(ESCAPERS)


def processes(line):
    found = [psutil.Process(int(pid)) for pid in line.split()]
    assert found
    return found


def kill(group):
    for process in group:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def soon(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


class Engine:
    def __init__(self, process):
        self.process = process
        self.line = process.stdout.readline()
        assert self.line
        self.below = psutil.Process(process.pid).children(recursive=True)
        self.supervisors = having(self.below, lambda one: "supervisor.py" in str(one.cmdline()))

    def kill_with_supervisors(self):
        victims = [psutil.Process(self.process.pid), *self.supervisors]
        for victim in victims:
            victim.suspend()  # Or the last to die would clean up after the first.
        kill(reversed(victims))
        self.process.wait()
        assert soon(lambda: not alive(victims))


def engine_argv(home, mode="plain", argv=None):
    home.mkdir(exist_ok=True)
    return [sys.executable, "-c", ENGINE, str(home), mode, *(argv or escapers().argv)]


@contextmanager
def engine(home, mode="plain", argv=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(engine_argv(home, mode, argv), start_new_session=True, **pipes) as popen:
        started = Engine(popen)
        try:
            yield started
        finally:
            popen.kill()
            kill(started.below)
