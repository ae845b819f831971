"""Whether a home has a service: a file lock, which the kernel frees when its holder dies."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.journal.sqlite import is_held
from graphlemon.workspace.disk import try_lock


@contextmanager
def sole_service(home: Path) -> Iterator[None]:
    for _ in range(10):  # `is_up` holds the lock for an instant.
        if (lock := try_lock(home / "service.lock")) is not None:
            break
        time.sleep(0.02)
    else:
        raise BadInput(f"A service is already running for {home}. Stop that one first.")
    try:
        yield
    finally:
        os.close(lock)


def is_up(home: Path) -> bool:
    return is_held(home / "service.lock")
