"""The engine's end of its fork server, which spares each child the start of a new interpreter."""

import atexit
import fcntl
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path


class ForkServer:
    """It is started on first use and again if it died. It belongs to no event loop or thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        atexit.register(self._stop)
        os.register_at_fork(after_in_child=self._disown)

    def fork_supervisor(self, fds: Sequence[int]) -> None:
        """Hand copies of these descriptors to a new supervisor."""
        with self._lock:
            try:
                self._send(fds)
            except ConnectionError:
                # The server acknowledges before it forks, so nothing can run twice.
                self._stop()
                self._send(fds)

    def _send(self, fds: Sequence[int]) -> None:
        self._running = self._running or _start()
        _, control = self._running
        socket.send_fds(control, [b"."], fds)
        if not control.recv(1):
            raise ConnectionError("graphlemon's fork server exited")

    def _stop(self) -> None:
        if self._running:
            (process, control), self._running = self._running, None
            control.close()
            process.kill()  # It holds no state, and its supervisors do not need it.
            process.wait()

    def _disown(self) -> None:
        self._lock = threading.Lock()
        if self._running:
            (process, control), self._running = self._running, None
            control.close()
            process.poll()  # Finds that it is not our child, and so does not warn of a leak.


def _start() -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    ours.setblocking(True)
    theirs.setblocking(True)
    with theirs:
        # Clear of the standard streams, even where the engine was started with those closed.
        fd = fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 3)
    try:
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("supervisor.py"), str(fd)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[fd],
            cwd="/",
            start_new_session=True,  # Out of reach of Ctrl-C, and of a kill of the engine's group.
        )
    finally:
        os.close(fd)
    return process, ours


fork_supervisor = ForkServer().fork_supervisor
