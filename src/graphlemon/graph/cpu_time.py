"""The clock for limits on CPU time."""

import gc
import threading
import time


class _Collections(threading.local):
    began = 0.0
    seconds = 0.0


_collections = _Collections()


def cpu_seconds() -> float:
    """This thread's CPU time, without garbage collection.

    A collection takes as long as the whole program's heap is large, which says nothing about the
    input that happened to be in hand.
    """
    if _time_collection not in gc.callbacks:
        gc.callbacks.append(_time_collection)
    return time.thread_time() - _collections.seconds


def _time_collection(phase: str, _: dict[str, int]) -> None:
    if phase == "start":
        _collections.began = time.thread_time()
    else:
        _collections.seconds += time.thread_time() - _collections.began
