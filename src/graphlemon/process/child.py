"""Start a child under a supervisor and talk to it."""

import asyncio
import marshal
import os
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from io import FileIO

from graphlemon.bounded_reads import MB
from graphlemon.process import sandbox
from graphlemon.process.command import CannotStart, Command, Disturbed, NoSuchFolder, TooMuchOutput
from graphlemon.process.confinement import Connections
from graphlemon.process.forkserver import SupervisorSocket, fork_supervisor
from graphlemon.process.linux_sandbox import LinuxSandbox
from graphlemon.process.orphans import new_tag, with_tag
from graphlemon.process.output import Shortened
from graphlemon.process.waiting import awake_timeout

LONGEST_LINE = 64 * MB
TIMED_OUT = 124  # As the program `timeout` reports it.

_Sink = Callable[[bytes], None] | None


@dataclass
class Child:
    command: Command
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _supervisor: SupervisorSocket
    _sandbox: sandbox.Sandbox | None

    @property
    def has_ended(self) -> bool:
        return self._supervisor.gone.is_set()

    async def wait(self) -> int:
        """The exit code, 128+N for signal N, once the whole tree is gone.

        Raises `CannotStart` if the sandbox around the program failed to run it, and
        `LimitExceeded` if it stopped it.
        """
        await self._supervisor.gone.wait()
        exited = self._supervisor.reply("exited")
        if exited is None:
            raise Disturbed(f"Lost {self.command.program!r}: its supervisor was killed.")
        if self._sandbox and self._sandbox.exceeded:
            raise self._sandbox.exceeded
        if self._sandbox and (problem := await self._sandbox.problem(int(exited))):
            said = (await self.stderr.read()).decode(errors="replace").strip()
            raise CannotStart.because(self.command, said or problem)
        return int(exited)

    def connections(self) -> Connections:
        """What it has tried in vain to reach so far, if it is confined."""
        return self._sandbox.connections() if self._sandbox else Connections()


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: bytes
    stderr: bytes
    connections: Connections = field(default_factory=Connections)
    timed_out: bool = False
    slept: bool = False
    """Whether the machine slept meanwhile."""


@asynccontextmanager
async def spawn(command: Command) -> AsyncIterator[Child]:
    """Run a command for the length of a block. However the block ends, the whole tree is gone."""
    async with AsyncExitStack() as stack:
        try:
            child = await _start(command, stack)
        except OSError as error:
            raise CannotStart.because(command, error.strerror or str(error)) from error
        except ValueError as error:
            cause = str(error)
            if isinstance(error, UnicodeEncodeError) and error.encoding != "utf-8":
                cause = f"your locale has no {error.object[error.start]!r}. Set PYTHONUTF8=1"
            raise CannotStart.because(command, cause) from error
        yield child


async def run(
    command: Command,
    *,
    stdin: bytes = b"",
    limit: int = 16 * MB,
    wanted: re.Pattern[bytes] | None = None,
    seconds: float | None = None,
    on_output: _Sink = None,
    on_errors: _Sink = None,
) -> Finished:
    """Run a command to its end, or for `seconds`. `limit` covers stdout and stderr together.

    With `wanted`, each stream keeps its ends and the lines that match, and only those lines count.
    """
    sizes = (limit // 2, limit // 4) if wanted else (limit, limit)
    stdout, stderr, printed = Shortened(*sizes, wanted), Shortened(*sizes, wanted), 0

    async def collect(stream: asyncio.StreamReader, output: Shortened, sink: _Sink) -> None:
        nonlocal printed
        while chunk := await stream.read(MB):
            output.add(chunk)
            printed = len(stdout.middle) + len(stderr.middle) if wanted else printed + len(chunk)
            if printed > limit:
                raise TooMuchOutput(
                    f"Stopped {command.program!r}: it wrote more than {limit:,} bytes. "
                    "Make it print less, or send its output to a file."
                )
            if sink:
                sink(chunk)

    async with spawn(command) as child:
        if not child.stdin.is_closing():
            child.stdin.write(stdin)  # Buffered: it flows while we read, or is dropped unread.
            child.stdin.close()
        readers = [
            asyncio.create_task(collect(child.stdout, stdout, on_output)),
            asyncio.create_task(collect(child.stderr, stderr, on_errors)),
        ]
        try:
            async with awake_timeout(seconds) as clock:
                await asyncio.gather(*readers)  # A TaskGroup would wrap the error in a group.
                code = await child.wait()
        except TimeoutError:
            code = TIMED_OUT
        except CannotStart:
            if said := bytes(stderr).decode(errors="replace").strip():
                raise CannotStart.because(command, said) from None
            raise
        finally:
            for reader in readers:
                reader.cancel()
        ends = bytes(stdout), bytes(stderr), child.connections()
        return Finished(code, *ends, timed_out=clock.deadline.expired(), slept=clock.slept)


async def _start(command: Command, stack: AsyncExitStack) -> Child:
    if not command.program:
        raise CannotStart.because(command, "the command is empty")
    supervisor = SupervisorSocket(new_tag())
    wrapped = command.confinement is not None
    confined: sandbox.Sandbox | None = None
    # The far ends close first, so that the control socket ends even if no supervisor got them.
    with ExitStack() as far_ends:
        ours, theirs = socket.socketpair()
        stack.enter_context(ours)
        far_ends.enter_context(theirs)
        pipes = [_pipe(stack, far_ends, inward=0 < n < 4) for n in range(5 if wrapped else 3)]
        passed = [far.fileno() for _, far in pipes]
        passed[0] = passed[0] if command.stdin is None else command.stdin
        stdin = await _writer(pipes[0][0], stack)
        stdout, stderr, *report = [await _reader(near, stack) for near, _ in pipes[1:4]]
        started = command
        if confinement := command.confinement:
            # macOS has no packet sockets, and asks nothing on these.
            kind = socket.SOCK_STREAM if sandbox.MACOS else socket.SOCK_SEQPACKET
            near, far = socket.socketpair(type=kind)
            passed.append(far_ends.enter_context(far).fileno())
            stack.enter_context(near)
            if sandbox.MACOS:
                from graphlemon.process.macos_sandbox import MacSandbox  # psutil is slow to import.

                confined = MacSandbox(confinement, report[0])
            else:
                confined = LinuxSandbox(confinement, report[0], pipes[4][0], near)
            started = await confined.wrap(command, stack)
        request = _request(started, supervisor.tag, wrapped)
        tending = await stack.enter_async_context(AsyncExitStack())  # It outlasts the tree.
        await supervisor.connect(ours)
        stack.push_async_callback(supervisor.stop)
        theirs.setblocking(True)
        held = (*command.locks, *[pipes[0][0].fileno()] * command.endless_stdin)
        fork_supervisor([theirs.fileno(), *passed, *held])
    supervisor.request(request)
    await supervisor.answered.wait()
    if supervisor.reply("started") is None:
        cause = supervisor.reply("failed") or "its supervisor died"
        raise CannotStart.because(command, cause) if command.cwd.is_dir() else NoSuchFolder(command)
    if confined:
        await confined.start(tending)
    return Child(command, stdin, stdout, stderr, supervisor, confined)


def _request(command: Command, tag: str, wrapped: bool) -> bytes:
    argv = [os.fsencode(word) for word in command.argv]
    env = {os.fsencode(k): os.fsencode(v) for k, v in with_tag(command.env, tag).items()}
    cwd = os.fsencode(command.cwd.absolute())
    mark = os.fsencode(command.busy_mark.absolute()) if command.busy_mark else None
    stopping = command.seconds_to_finish, mark, command.stops_first
    return marshal.dumps((argv, cwd, env, tag, wrapped, *stopping))


def _pipe(stack: AsyncExitStack, far_ends: ExitStack, *, inward: bool) -> tuple[FileIO, FileIO]:
    """Our end and the child's. Not a socket pair, on which opening /dev/stdout fails."""
    read, write = map(FileIO, os.pipe(), "rw")
    near, far = (read, write) if inward else (write, read)
    return stack.enter_context(near), far_ends.enter_context(far)


async def _reader(pipe: FileIO, stack: AsyncExitStack) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(LONGEST_LINE)
    protocol = asyncio.StreamReaderProtocol(reader)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
    stack.callback(transport.close)
    return reader


async def _writer(pipe: FileIO, stack: AsyncExitStack) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader())  # For its flow control.
    transport, _ = await loop.connect_write_pipe(lambda: protocol, pipe)

    @stack.callback
    def abort() -> None:
        # asyncio fails on aborting a pipe that has finished closing.
        if not transport.is_closing() or transport.get_write_buffer_size():
            transport.abort()

    return asyncio.StreamWriter(transport, protocol, None, loop)
