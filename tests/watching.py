"""Waiting for things to happen, and finding a test's own processes."""

import time
from contextlib import suppress

import psutil


def until(condition, seconds=90, every=0.005):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(every)
    return value


def descendants(process):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def having(processes, quality):
    """Any of them may end while it is looked at."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if quality(process):
                found.append(process)
    return found


def alive(processes):
    return having(processes, lambda one: one.is_running() and one.status() != psutil.STATUS_ZOMBIE)


def working_in(*folders):
    """The processes whose folder or arguments lie in these folders."""
    prefixes = [f"{folder}/" for folder in folders]
    return alive(
        process
        for process in psutil.process_iter(["cwd", "cmdline"])
        for texts in [[f"{process.info['cwd']}/", *(process.info["cmdline"] or ())]]
        if any(prefix in text for prefix in prefixes for text in texts)
    )
