"""Each runaway here has an end of its own, a little past the cap."""

import asyncio
import sys
import time
from pathlib import Path

import pytest

from graphlemon.process.child import run
from graphlemon.process.confinement import Confinement, Limits
from graphlemon.process.limits import LimitExceeded
from process.sandboxes import require_sandbox
from process.trees import python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="describes bubblewrap")

MEMORY = "using over 0.1 GB of memory (`max_memory_gb`)"
PROCESSES = "having over 30 processes and threads (`max_processes`)"
DISK = "writing over 0.02 GB to disk (`max_disk_gb`)"
HELPERS = """
import ctypes, os, sys, tempfile, threading, time
memfd_create = ctypes.CDLL(None).memfd_create  # Not every Python's `os` has it.
os.chdir(sys.argv[1])
def fork(work):
    if os.fork() == 0:
        os.setsid()
        kept = work()
        time.sleep(60)
def fill(file, size):
    for _ in range(size // 10**6):
        file.write(b"x" * 10**6)
    file.flush()
"""


def confined(code, folder, seconds):
    require_sandbox()
    readable = Path(sys.prefix), Path(sys.base_prefix)
    confinement = Confinement((folder,), readable, limits=Limits(0.1, 30, 0.02))
    code = f"{HELPERS}{code}\ntime.sleep({seconds})"
    return asyncio.run(run(python(code, str(folder), confinement=confinement)))


@pytest.mark.parametrize(
    ("code", "cap"),
    [
        ("for _ in range(4): fork(lambda: b'x' * 40_000_000)", MEMORY),
        ("for name in '/tmp/a', '/dev/shm/a': fill(open(name, 'wb'), 6 * 10**7)", MEMORY),
        ("fill(kept := open(memfd_create(b'big', 0), 'wb'), 12 * 10**7)", MEMORY),
        ("for _ in range(40): fork(int)", PROCESSES),
        ("for _ in range(40): threading.Thread(target=time.sleep, args=(60,)).start()", PROCESSES),
        ("for n in range(30): fill(open(str(n), 'wb'), 10**6)", DISK),
        ("fill(kept := tempfile.TemporaryFile(dir='.'), 3 * 10**7)", DISK),
    ],
)  # fmt: skip
def test_a_runaway_is_stopped_with_the_name_of_its_cap(tmp_path, code, cap):
    with pytest.raises(LimitExceeded) as raised:
        confined(code, tmp_path, 60)
    assert str(raised.value) == f"It was stopped for {cap}."


def test_shared_pages_reserved_addresses_and_files_that_were_there_do_not_count(tmp_path):
    (tmp_path / "old").write_bytes(b"x" * 3 * 10**7)
    time.sleep(0.05)
    code = """
import mmap
reserved, shared = mmap.mmap(-1, 10**9, mmap.MAP_PRIVATE), b'x' * 40_000_000
for _ in range(5): fork(int)
for _ in range(3):
    fill(open('new', 'wb'), 15 * 10**6)
    time.sleep(0.25)
    os.remove('new')
    time.sleep(0.25)
"""
    assert confined(code, tmp_path, 0).code == 0
