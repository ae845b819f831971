"""What a command that collects says of the tree."""

import asyncio
import json
from dataclasses import replace

from graphlemon.jobs.protocol import CommandJob, JobKey

FILES = {"a.txt": "1\n2\n3\n", "lock": "old\n", "gone": "1", "run": "1", ".gitignore": "*.log\n"}


async def collected(executor, workspace, line):
    job = CommandJob(workspace, ("sh", "-c", line), confined=True, collect=True)
    return await executor.execute(JobKey("run", "gate", 1), job, print)


def test_a_command_says_what_it_rewrote_and_made(machine):
    machine.lemon.repository(FILES | {"image": "1", "long": "1", "same": "1"})
    line = """
        printf '1\\nB\\n3\\n' > a.txt; rm gone; chmod +x run; printf '\\0' > image; seq 99999 > long
        touch same main.o x.log y.pyc
    """

    async def run():
        async with machine.executor() as (executor, workspace):
            return [(await collected(executor, workspace, one)).output for one in (line, "true")]

    ran, idle = asyncio.run(run())
    diffs = ran["rewritten"]
    assert list(diffs) == ["a.txt", "gone", "image", "long", "run"]
    assert diffs["a.txt"] == "@@ -2 +2 @@\n-2\n+B\n"
    assert "f76dd238ade08917e6712764a16a22005a50573d" in diffs["image"]
    assert len(diffs["long"]) < 9000
    assert "100755" in diffs["run"]
    assert ran["made"] == ["main.o"]
    assert (idle["rewritten"], idle["set_up_rewritten"], idle["made"]) == ({}, {}, [])


def test_what_set_up_rewrites_is_told_until_it_is_committed(machine):
    machine.lemon.repository(FILES)
    machine.settings = {"setup": "echo new > lock; date +%N > stamp"}
    stale = {"lock": "@@ -1 +1 @@\n-old\n+new\n"}

    async def run():
        async with machine.executor() as (executor, workspace):

            async def told(at):
                ran = (await collected(executor, at, "cat stamp")).output
                assert (ran["rewritten"], ran["made"]) == ({}, [])
                return ran["set_up_rewritten"], ran["stdout"]

            async def with_lock(text):
                writing = replace(workspace, writes=(("*",),), message="Lock")
                done = await collected(executor, writing, f"echo {text} > lock")
                return replace(workspace, commit=done.commit)

            first, stamp = await told(workspace)
            assert first == stale
            assert await told(await with_lock("new")) == ({}, stamp)
            assert await told(workspace) == (stale, stamp)
            assert "-wrong" in (await told(await with_lock("wrong")))[0]["lock"]

            await told(workspace)
            (file,) = machine.lemon.home.glob("worktrees/*/*/*/state.json")
            state = json.loads(file.read_text())
            del state["rewritten"]
            file.write_text(json.dumps(state))
            assert (await told(workspace))[0] == stale

    asyncio.run(run())
