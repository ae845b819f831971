"""Bounded output, and time limits that a sleep does not use up."""

import asyncio
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphlemon.process.output import Shortened
from graphlemon.process.waiting import awake_timeout

LINES = st.lists(st.sampled_from([b"ok 1\n", b"noise\n", b"much more noise\n", b"\n"]), max_size=80)


@settings(derandomize=True, database=None, deadline=None)
@given(LINES, st.integers(1, 50))
def test_however_it_is_cut_up_both_ends_and_each_wanted_line_are_kept(lines, size):
    whole, output = b"".join(lines), Shortened(30, 20, re.compile(rb"^ok \d$"))
    head = b"".join(output.add(whole[at : at + size]) for at in range(0, len(whole), size))
    kept = bytes(output)
    assert kept == head + output.rest
    assert (kept[:30], kept[-20:]) == (whole[:30], whole[-20:])
    assert kept.split(b"\n").count(b"ok 1") == lines.count(b"ok 1\n")
    assert len(kept) - len(output.middle) < 200


def test_a_stream_with_no_line_ends_is_bounded_too():
    output = Shortened(1000, 1000, re.compile(rb"^ok$"))
    for _ in range(1000):
        output.add(b"x" * 10_000)
    assert len(bytes(output)) < 8000


@pytest.mark.parametrize(("leap", "ends"), [(1000, "in time"), (2, "timed out")])
def test_a_sleep_does_not_use_up_a_time_limit(leap, ends):
    async def main():
        loop = asyncio.get_running_loop()
        try:
            async with awake_timeout(2) as limit:
                loop.time = lambda: time.monotonic() + leap
                await asyncio.sleep(0.1)
        except TimeoutError:
            return "timed out", limit.slept
        return "in time", limit.slept

    assert asyncio.run(main()) == (ends, leap == 1000)
