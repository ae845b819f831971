"""Reading what a person types, while a run goes on."""

import asyncio
import select
import sys
import termios

from graphlemon.cli.output import is_in_foreground, tell

NOBODY_THERE = (EOFError, OSError, termios.error)
"""What Ctrl-D, a terminal that has hung up, and a timeout raise."""


def is_anyone_there() -> bool:
    """Lines that are typed ahead are the shell's next commands, which a prompt would swallow."""
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        return False
    return is_in_foreground(sys.stdin) and not select.select([sys.stdin], [], [], 0)[0]


def discard_typed() -> None:
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


async def typed_line(prompt: str, seconds: float | None = None) -> str:
    tell(prompt, end=" ")
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await asyncio.wait_for(typed.wait(), seconds)
    finally:
        loop.remove_reader(sys.stdin)
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return line.decode(sys.stdin.encoding, errors="replace").strip()
