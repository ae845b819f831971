"""The morning report, for programs."""

import asyncio
import json

from graphlemon.graph.data import Json
from graphlemon.journal import Journal
from graphlemon.settings import home_folder
from graphlemon.status.morning_report import morning_report


async def report(since: str = "24h") -> Json:
    """What `graphlemon report --json` prints.

    Args:
        since: A span such as "12h", or a date. It bounds only what is finished with.
    """

    def read() -> str:
        with Journal(home_folder()) as journal:
            return json.dumps(morning_report(journal, since).as_json())

    return json.loads(await asyncio.to_thread(read))
