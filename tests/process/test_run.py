import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from graphlemon.errors import Fault
from graphlemon.process.child import Finished, run, spawn
from graphlemon.process.command import CannotStart, Command, TooMuchOutput
from graphlemon.process.orphans import TAGS
from process.trees import escapers, processes, python, sh, soon
from programs import program
from watching import alive

pytestmark = pytest.mark.filterwarnings("error")
MB = 1024 * 1024


def finish(command, **options):
    return asyncio.run(run(command, **options))


def fork_server():
    program("ps")
    return psutil.Process(int(finish(sh("ps -o ppid= -p $PPID")).stdout))


def test_streams_and_exit_code_come_back(tmp_path):
    command = sh("cat; pwd -P > /dev/stderr; exit 3", cwd=tmp_path)
    assert finish(command, stdin=b"\xff\0") == Finished(3, b"\xff\0", f"{tmp_path}\n".encode())


def test_a_signal_is_reported_as_a_shell_would():
    assert finish(sh("kill -9 $$")).code == 137


def test_arguments_stay_text():
    words = ["$(false) `x`; *", "", "-n", "naïve\n日本", "\udcff"]
    assert finish(sh('printf "%s|" "$@"', *words)).stdout == os.fsencode("|".join(words) + "|")


def test_the_environment_is_the_given_one_and_a_tag(monkeypatch):
    monkeypatch.setenv("PRIVATE", "1")
    lines = finish(Command(["env"], Path("/"), {"GIVEN": "1"})).stdout.decode().splitlines()
    assert {line.partition("=")[0] for line in lines} == {"GIVEN", TAGS}


def test_the_program_is_found_from_the_commands_own_path_and_folder(tmp_path, monkeypatch):
    (tmp_path / "tool").write_text("#!/bin/sh\nexit 7")
    (tmp_path / "tool").chmod(0o755)
    monkeypatch.chdir(tmp_path.parent)
    assert finish(Command(["tool"], Path("/"), {"PATH": str(tmp_path)})).code == 7
    assert finish(Command(["./tool"], Path(tmp_path.name), {})).code == 7


@pytest.mark.parametrize(
    ("argv", "cwd", "env", "message"),
    [
        (["no-such-tool"], "/", {}, "'no-such-tool'.*No such file"),
        (["/etc/passwd"], "/", {}, "'/etc/passwd'.*Permission denied"),
        (["true"], "/no/where", {}, "'true' in /no/where: no such folder"),
        (["true", "a\0b"], "/", {}, "'true'.*null byte"),
        (["true", "\ud800"], "/", {}, "'true'.*surrogates"),
        (["true", "x" * 4 * MB], "/", {}, "'true'.*too long"),
        (["true"], "/", {"A=B": ""}, "'true'.*environment variable"),
        ([], "/", {}, "empty"),
    ],
)
def test_what_cannot_start_says_why(argv, cwd, env, message):
    with pytest.raises(CannotStart, match=message):
        finish(Command(argv, Path(cwd), env))


def test_large_input_flows_while_output_is_read():
    data = os.urandom(8 * MB)
    assert finish(sh("cat"), stdin=data).stdout == data


@pytest.mark.parametrize("script", ["exit 5", "exec <&-; sleep 0.1; exit 5"])
def test_input_that_is_never_read_does_no_harm(script, caplog):
    assert finish(sh(script), stdin=bytes(8 * MB)).code == 5
    assert not caplog.records


def test_output_is_limited_across_both_streams():
    assert finish(sh("printf 12; printf 34 >&2"), limit=4).code == 0
    with pytest.raises(TooMuchOutput, match=r"'sh'.* 3 bytes"):
        finish(sh("printf 12; printf 34 >&2"), limit=3)
    with pytest.raises(TooMuchOutput):
        finish(sh("yes"))


def test_output_is_seen_as_it_comes_and_a_failing_callback_stops_the_child():
    tree = []

    def on_output(chunk):
        tree.extend(processes(chunk))
        raise LookupError

    with pytest.raises(LookupError):
        finish(escapers(), on_output=on_output)
    assert tree
    assert not alive(tree)


def test_a_conversation_may_have_very_long_lines():
    async def talk():
        async with spawn(python("for _ in 1, 2: print('x' * int(input()), flush=True)")) as child:
            for size in (1, 64 * MB):
                child.stdin.write(b"%d\n" % size)
                await child.stdin.drain()
                assert len(await child.stdout.readline()) == size + 1
            assert await child.wait() == 0

    asyncio.run(talk())


def test_a_child_has_a_session_of_its_own_and_no_stray_descriptors(tmp_path):
    code = """
import os
apart = (os.getsid(0), os.getpgrp()) == (os.getppid(), os.getpid())
print(apart, [n for n in range(99) if os.path.exists(f"/dev/fd/{n}")])
"""
    with (tmp_path / "lock").open("w") as lock:
        assert finish(python(code, locks=(lock.fileno(),))).stdout == b"True [0, 1, 2]\n"


@pytest.mark.parametrize("name", ["HUP", "INT", "PIPE", "TERM"])
def test_signals_that_the_engine_ignores_or_blocks_still_work_in_a_child(name):
    code = f"""
import asyncio, pathlib, signal
from graphlemon.process.command import Command
from graphlemon.process.child import run
signal.signal(signal.SIG{name}, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIG{name}, signal.SIGCHLD])
print(asyncio.run(run(Command(["sh", "-c", "kill -{name} $$"], pathlib.Path("/"), {{}}))).code)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], timeout=20)
    assert int(printed) == 128 + signal.Signals[f"SIG{name}"]


def test_sixty_four_children_run_at_once():
    everyone = asyncio.Barrier(64)

    async def one(number):
        async with spawn(sh("cat")) as child:
            await everyone.wait()
            child.stdin.write(b"%d\n" % number)
            return int(await child.stdout.readline())

    async def main():
        return await asyncio.gather(*map(one, range(64)))

    assert asyncio.run(main()) == list(range(64))


def test_threads_share_one_fork_server():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: fork_server(), range(24)))) == 1


def test_a_dead_fork_server_is_replaced_and_its_children_carry_on():
    server = fork_server()

    async def main():
        async with spawn(sh("cat")) as earlier:
            server.kill()
            assert (await run(sh("exit 4"))).code == 4
            earlier.stdin.close()
            assert await earlier.wait() == 0

    asyncio.run(main())
    assert fork_server() != server


@pytest.mark.parametrize("count", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_nothing_leaks(count):
    server = fork_server()

    async def main():
        before = psutil.Process().num_fds(), server.num_fds()
        for _ in range(count):
            await run(sh(":"))
            with pytest.raises(Fault):
                await run(Command(["no-such-tool"], Path("/"), {}))
        assert (psutil.Process().num_fds(), server.num_fds()) == before

    asyncio.run(main())
    assert soon(lambda: not server.children())
