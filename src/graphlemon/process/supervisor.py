"""The fork server, and the supervisor that it forks for each child.

This file runs as a script under `python -I -S`, so it may import only the standard library.

The engine sends the server one byte with file descriptors: a control socket, the child's streams,
for a sandbox the socket on which `namespace.py` asks, then the locks. It writes the request on the
control socket. The supervisor answers there with the line `failed REASON`, or with `started` and
later `exited CODE`. End of file from the engine, which its death also causes, means "stop". End of
file from the supervisor means "the tree is gone".
"""

import fcntl
import marshal
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress

GRACE = 0.5  # Seconds from TERM to KILL.
PATIENCE = 10.0  # A process of another user, or one stuck in the kernel, must not hang the engine.
MAX_FDS = 253  # The most that Linux passes in one message.

_CATCHABLE = {int(n) for n in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}}
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_SET_SUBREAPER = 36  # PR_SET_CHILD_SUBREAPER
_NS_GET_USERNS = 0xB701

if sys.platform == "linux":
    import ctypes

    _libc = ctypes.CDLL(None, use_errno=True)


def join_network(pid: int) -> None:
    """Unless we are root, that takes the rights that we have in the namespace that owns it."""
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    if _is_ours(network, "net"):  # The engine would change this machine's routes.
        raise OSError("it shares this machine's")
    owner = fcntl.ioctl(network, _NS_GET_USERNS)
    for namespace in (network,) if _is_ours(owner, "user") else (owner, network):
        if _libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    _close([network, owner])


def _is_ours(namespace: int, kind: str) -> bool:
    return os.path.samestat(os.fstat(namespace), os.stat(f"/proc/self/ns/{kind}"))  # noqa: PTH116


def descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (pathlib is slow to import)
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", 0) as stat:  # noqa: PTH123
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(pid))
    found = [root]
    for member in found:
        found += children.pop(member, ())
    return found[1:]


def _is_in_our_session(pid: int) -> bool:
    with suppress(OSError):
        return os.getsid(pid) == os.getpid() != pid
    return False


def marked(tag: str) -> list[int]:
    """The live processes in our session or with this tag: the tree, where no subreaper holds it."""
    import subprocess

    argv = ["/bin/ps", "axeww", "-o", "pid=,stat=,command="]
    rows = (line.split() for line in subprocess.check_output(argv, env={}).splitlines())
    return [
        int(row[0])
        for row in rows
        if len(row) > 2 and row[0].isdigit() and not row[1].startswith(b"Z")
        if _is_in_our_session(int(row[0])) or any(word.endswith(tag.encode()) for word in row[2:])
    ]


def is_busy(mark: bytes | os.PathLike[str], seconds: float) -> bool:
    """Whether it is writable and was touched that recently. The clock may have been set back."""
    with suppress(OSError):
        status = os.stat(mark)  # noqa: PTH116
        return bool(status.st_mode & 0o200) and abs(time.time() - status.st_mtime) < seconds
    return False


class SocketMaker:
    """Makes sockets for the engine in a sandbox's network namespace."""

    def __init__(self, fd: int) -> None:
        self.engine = socket.socket(fileno=fd)
        self.joined = False

    def answer(self) -> bool:
        """Gives False once the engine is gone."""
        try:
            pid, *kind = marshal.loads(self.engine.recv(1000))
            try:
                if not self.joined:
                    join_network(pid)
                    self.joined = True
                with socket.socket(*kind) as made:
                    socket.send_fds(self.engine, [b"."], [made.fileno()])
            except OSError as error:
                self.engine.send(str(error).encode())
        except (EOFError, OSError):
            return False
        return True


class Tree:
    """A child and everything that it starts."""

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self.is_subreaper = sys.platform == "linux" and not _libc.prctl(_SET_SUBREAPER, 1, 0, 0, 0)
        self.main = 0
        self.code: int | None = None
        self.signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, *_STOP_SIGNALS):
            signal.signal(number, lambda *_: None)

    def start(
        self, argv: list[bytes], cwd: bytes, env: dict[bytes, bytes], streams: list[int]
    ) -> None:
        os.chdir(cwd)
        os.setsid()  # Not by posix_spawn, which cannot in Pythons built for an old C library.
        os.putenv(b"PATH", env.get(b"PATH", os.defpath))  # The search uses our PATH, not env's.
        self.main = os.posix_spawnp(
            argv[0],
            argv,
            env,
            file_actions=[(os.POSIX_SPAWN_DUP2, fd, n) for n, fd in enumerate(streams)],
            setpgroup=0,
            setsigdef=_CATCHABLE,
        )

    def watch(self, engine: socket.socket, maker: SocketMaker | None) -> None:
        """Return when the main child has exited, or when told to stop."""
        watched = [engine.fileno(), self.signals, *([maker.engine.fileno()] if maker else [])]
        while self.code is None:
            ready = select.select(watched, [], [])[0]
            if engine.fileno() in ready or (maker and watched[2] in ready and not maker.answer()):
                return
            if self.signals in ready and _STOP_SIGNALS.intersection(os.read(self.signals, 4096)):
                return
            self._reap()

    def let_finish(self, seconds: float, busy_mark: bytes | None) -> None:
        deadline = time.monotonic() + seconds
        while self.code is None and time.monotonic() < deadline:
            if busy_mark and not is_busy(busy_mark, seconds):
                return
            time.sleep(0.02)
            self._reap()

    def end_main(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.code is None:
                _send([self.main], number)
                self.let_finish(GRACE, None)

    def end(self, *, wrapped: bool) -> None:
        # A sandbox that gets TERM kills its contents at once, which would cost them their grace.
        members = [pid for pid in self._members() if not (wrapped and pid == self.main)]
        _send(members, signal.SIGTERM)
        _send(members, signal.SIGCONT)
        began = time.monotonic()
        while self._remains() and (waited := time.monotonic() - began) < PATIENCE:
            if waited >= GRACE:
                _send(self._members(), signal.SIGKILL)
            if select.select([self.signals], [], [], 0.02)[0]:
                os.read(self.signals, 4096)

    def _remains(self) -> bool:
        return self._reap() or (not self.is_subreaper and bool(self._members()))

    def _members(self) -> list[int]:
        if not self.is_subreaper:
            return marked(self.tag)
        # A subreaper without children has no descendants, so the usual case needs no search.
        return descendants(os.getpid()) if self._reap() else []

    def _reap(self) -> bool:
        """Collect the children that have exited, and say whether any are left."""
        try:
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if pid == 0:
                    return True
                if pid == self.main and self.code is None:
                    code = os.waitstatus_to_exitcode(status)
                    self.code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _close(fds: list[int]) -> None:
    for fd in fds:
        os.close(fd)


def _tell(engine: socket.socket, line: str) -> None:
    with suppress(OSError):  # The engine may be dead; the tree must still be ended.
        engine.sendall(f"{line}\n".encode())


def supervise(engine: socket.socket, fds: list[int]) -> None:
    with engine.makefile("rb") as request:
        argv, cwd, env, tag, wrapped, seconds_to_finish, busy_mark, stops_first = marshal.load(
            request
        )
    # A sandbox reports on a fourth stream, and waits on a fifth.
    streams, locks = (fds[:5], fds[6:]) if wrapped else (fds[:3], fds[3:])
    tree = Tree(tag)
    try:
        tree.start(argv, cwd, env, streams)
    except (OSError, ValueError) as error:
        _close(fds)
        _tell(engine, f"failed {error.strerror if isinstance(error, OSError) else error}")
        return
    try:
        _close(streams)
        _tell(engine, "started")
        maker = SocketMaker(fds[5]) if wrapped else None
        tree.watch(engine, maker)
        tree.let_finish(seconds_to_finish, busy_mark)
        if stops_first:
            tree.end_main()
    finally:
        tree.end(wrapped=wrapped)
    _close(locks)
    if tree.code is not None:
        _tell(engine, f"exited {tree.code}")


def _reap_supervisors(*_: object) -> None:
    """Left to the kernel, their trees' CPU time would be missing from `time graphlemon`."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(control: socket.socket) -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, _reap_supervisors)
    while fds := socket.recv_fds(control, 1, MAX_FDS)[1]:
        control.sendall(b".")
        for fd in fds:
            os.set_inheritable(fd, False)
        with socket.socket(fileno=fds.pop(0)) as engine:
            if os.fork() == 0:
                try:
                    control.close()
                    supervise(engine, fds)
                    engine.close()  # Sooner than exiting would.
                finally:
                    os._exit(0)
            _close(fds)  # First, since the socket's closing promises that the locks are free.


if __name__ == "__main__":
    # Standard input stays open on the null device, so that no received descriptor lands on it.
    serve(socket.socket(fileno=int(sys.argv[1])))
