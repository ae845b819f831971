"""A process that ends while it refreshes a login logs the user out.

The binary takes no token endpoint but its maker's, so these tests make the mark of a refresh
themselves, under a key that needs none.
"""

import asyncio
import mmap
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from graphlemon.agents.claude_code.login import find_binary, user_login
from graphlemon.agents.claude_code.refresh_lock import (
    LOCK_NAME,
    STALE_SECONDS,
    no_refresh,
    refresh_finished,
)
from watching import descendants, having


def agents():
    return having(descendants(psutil.Process()), lambda one: one.name() == "claude")


def test_the_binary_still_has_a_lock_of_that_name():
    with find_binary().open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as code:
        assert code.find(LOCK_NAME.encode()) >= 0


@pytest.mark.parametrize("stopped", [True, False], ids=["stopped", "finished"])
def test_an_agent_lives_until_a_refresh_has_ended(bench, stopped):
    lock = bench.config / "claude" / LOCK_NAME
    lock.mkdir(parents=True)

    async def main():
        call = asyncio.create_task(bench.start([{"answer": "ok", "delay": 60 * stopped}]))
        while not (bench.requests or call.done()):
            await asyncio.sleep(0.02)
        if stopped:
            call.cancel()
        await asyncio.wait([call], timeout=1)
        lived = bool(agents())
        lock.rmdir()
        await asyncio.wait([call], timeout=STALE_SECONDS / 2)
        return lived, call.done(), agents()

    assert asyncio.run(main()) == (True, True, [])


def test_nobody_waits_for_a_lock_of_ours_and_one_that_a_kill_left_is_removed(tmp_path):
    lock = tmp_path / LOCK_NAME
    dies = (
        "import asyncio, os, pathlib, sys\n"
        "from graphlemon.agents.claude_code.refresh_lock import no_refresh\n"
        "async def main():\n async with no_refresh(pathlib.Path(sys.argv[1])): os._exit(0)\n"
        "asyncio.run(main())"
    )
    subprocess.run([sys.executable, "-c", dies, lock], check=True)
    assert lock.exists()

    async def main():
        await refresh_finished(lock)
        async with no_refresh(lock):
            async with no_refresh(lock):
                pass
            assert lock.exists()

    asyncio.run(asyncio.wait_for(main(), STALE_SECONDS / 2))
    assert not lock.exists()


@pytest.mark.parametrize("age", [None, 0, 3600, -3600], ids=["free", "held", "stale", "future"])
def test_the_status_is_asked_while_no_refresh_can_begin(monkeypatch, tmp_path, age):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    lock, seen, binary = Path.home() / ".claude" / LOCK_NAME, tmp_path / "seen", tmp_path / "claude"
    binary.write_text(f'#!/bin/sh\nls -A "{lock.parent}" > "{seen}"\nexec "{find_binary()}" "$@"\n')
    binary.chmod(0o755)
    lock.parent.mkdir()
    if age is not None:
        lock.mkdir()
        os.utime(lock, (time.time() - age,) * 2)

    async def main():
        asking = asyncio.create_task(user_login(binary))
        if age == 0:
            await asyncio.wait([asking], timeout=0.5)
            assert not seen.exists()
            lock.rmdir()
        await asyncio.wait_for(asking, STALE_SECONDS / 2)

    asyncio.run(main())
    assert (seen.read_text().split(), lock.exists()) == ([LOCK_NAME], False)
