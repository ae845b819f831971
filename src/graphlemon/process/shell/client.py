"""Runs in place of one command: hands it to the engine, and exits as it does.

This file runs as a script under `python -I -S`. It starts for each command, so it imports little.
"""

import _socket
import marshal
import os
import sys

_ALWAYS_PASSED = (b"CLAUDE_PROJECT_DIR", b"GIT_EDITOR")
# An agent reads this when it is resumed, and would take a bare exit code for the command's own.
_NO_ANSWER = b"137 This command was cut off, since graphlemon stopped. It may be half done.\n"


def ask_engine(address: str, argv: tuple[str, ...]) -> bytes:
    """The exit code, a space and a note. It is empty if the engine stops first."""
    names = (*_ALWAYS_PASSED, *os.environb.get(b"GRAPHLEMON_PASSED", b"").split())
    variables = {name: os.environb[name] for name in names if name in os.environb}
    engine = _socket.socket(_socket.AF_UNIX)
    engine.connect(address)
    theirs, ours = os.pipe()
    streams = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (0, 1, 2, theirs))
    engine.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    os.close(theirs)
    try:
        argv_bytes, cwd = [os.fsencode(word) for word in argv], os.getcwdb()  # noqa: PTH109
        with os.fdopen(ours, "wb") as request:
            marshal.dump((argv_bytes, cwd, variables), request)
    except BrokenPipeError:
        pass  # The answer says why.
    return b"".join(iter(lambda: engine.recv(4096), b""))


def main(address: str, *words: str) -> int:
    argv = words[1:] if words[0] == "--" and words[1:] else ("bash", "--norc", "-c", *words)
    try:
        answer = ask_engine(address, argv)
    except ConnectionError:
        answer = b""
    code, _, note = (answer or _NO_ANSWER).partition(b" ")
    os.write(2, note)
    return int(code)


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
