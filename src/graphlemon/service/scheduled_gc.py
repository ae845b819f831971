"""The service's retention. It has a process of its own, since a pass can block for minutes."""

import json
import logging
import os
import sys

from graphlemon.errors import Fault
from graphlemon.journal import Journal
from graphlemon.process import Command, run
from graphlemon.retention.collection import is_due
from graphlemon.settings import HomeSettings
from graphlemon.text import tail

log = logging.getLogger(__name__)


async def retain(journal: Journal, _: HomeSettings) -> None:
    if not is_due(journal.home):
        return
    argv = (sys.executable, "-P", "-m", "graphlemon", "gc", "--json")
    env = {**os.environ, "GRAPHLEMON_HOME": str(journal.home)}
    ended = await run(Command(argv, journal.home, env))
    if ended.code:
        raise Fault(tail(ended.stderr.decode(errors="replace")))
    if freed := json.loads(ended.stdout)["freed_bytes"]:
        log.info("Retention has freed %.1f MB.", freed / 10**6)
