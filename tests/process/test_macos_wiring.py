"""The macOS path, with a `sandbox-exec` that only runs its command.

This proves the wiring, the proxy's variables and the meter. It proves nothing about confinement.
"""

import asyncio
import os
import socket
import sys
from dataclasses import replace

import pytest

from graphlemon.addresses import Address
from graphlemon.process import sandbox
from graphlemon.process.child import run
from graphlemon.process.command import CannotStart, Command
from graphlemon.process.confinement import Confinement, Limits
from graphlemon.process.limits import LimitExceeded
from graphlemon.process.shell import serving_shell
from process.profiles import Profile
from process.trees import python, sh

STAND_IN = """#!/bin/sh
while [ "$1" != -- ]; do printf '%s\\0' "$1"; shift; done >"$0.options"
shift
exec "$@"
"""
FETCH = """
import os, sys, urllib.request
del os.environ["no_proxy"], os.environ["NO_PROXY"]  # The test's only server is on loopback.
print(os.environ["HTTP_PROXY"].rpartition(":")[2], flush=True)
urllib.request.urlopen(sys.argv[1])
"""


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    (program := tmp_path / "sandbox-exec").write_text(STAND_IN)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(sandbox, "MACOS", True)
    return program


def test_a_command_gets_its_profile_and_its_proxy(stand_in):
    with socket.create_server(("127.0.0.1", 0)) as service:
        address = Address("localhost", service.getsockname()[1])
        command = python(FETCH, f"http://{address}/", confinement=Confinement())
        finished = asyncio.run(run(command))
    assert b"403: Forbidden" in finished.stderr
    assert finished.connections.blocked == (address,)
    profile = Profile(stand_in.with_suffix(".options").read_text().split("\0")[:-1])
    assert not profile.allows("network-outbound", remote=address)
    assert profile.allows("network-outbound", remote=("localhost", int(finished.stdout)))


def test_streams_arguments_and_the_exit_code_are_the_commands_own():
    script = 'cat; echo "$1 $xcrun_db" >&2; for n in 3 4; do [ -e /dev/fd/$n ] && echo $n; done; '
    command = sh(script + "kill -9 $$", "a 'b' $c", confinement=Confinement())
    command = replace(command, env={**command.env, "TMPDIR": "/job"})
    ended = asyncio.run(run(command, stdin=b"in"))
    assert (ended.code, ended.stdout, ended.stderr) == (137, b"in", b"a 'b' $c /job/xcrun_db\n")


def test_a_refused_profile_is_not_the_commands_failure(stand_in):
    stand_in.write_text("#!/bin/sh\necho 'sandbox-exec: unbound variable' >&2; exit 65")
    with pytest.raises(CannotStart, match="sandbox-exec: unbound variable"):
        asyncio.run(run(sh("true", confinement=Confinement())))


def test_a_shell_keeps_serving_after_its_orphans_pass_the_cap(tmp_path):
    async def main():
        env = {"PATH": os.defpath}
        async with serving_shell(tmp_path, env, Confinement(limits=Limits(processes=12))) as shell:
            lines = ("for n in $(seq 12); do (sleep 60 &); done; sleep 60", "echo $no_proxy")
            return [await run(Command((str(shell.launcher), one), tmp_path, env)) for one in lines]

    stopped, after = asyncio.run(main())
    assert b"`max_processes`" in stopped.stderr
    assert after.stdout == b"localhost,127.0.0.1,::1\n"


def test_the_memory_of_a_child_in_another_session_counts():
    hog = "import os, time; os.setsid(); kept = b'x' * 10**8; time.sleep(60)"
    confinement = Confinement(limits=Limits(memory_gb=0.08))
    command = sh('"$1" -I -S -c "$2" & wait', sys.executable, hog, confinement=confinement)
    with pytest.raises(LimitExceeded, match="`max_memory_gb`"):
        asyncio.run(run(command))
