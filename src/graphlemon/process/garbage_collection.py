"""Python's garbage collector, set for a process that is ours alone."""

import atexit
import gc


def collect_less_often() -> None:
    """Imports and journals make long-lived objects, which the defaults would scan over and over.

    This saves a fifth of a short run's time.
    """
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
