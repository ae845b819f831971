"""Pausing the service and a fleet's workers."""

import time

from graphlemon.journal import Journal
from graphlemon.settings import home_folder
from graphlemon.status.obstacles import PAUSED


def pause(paused: bool = True) -> None:
    """While paused, the service runs nothing. What it had in progress goes on afterwards."""
    with Journal(home_folder()) as journal:
        journal.memos.set(PAUSED, time.time() if paused else None)
