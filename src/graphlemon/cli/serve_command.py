"""`serve`: the service and its dashboard."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from graphlemon.cli.output import show
from graphlemon.cli.signals import until_signalled
from graphlemon.service.loop import serving
from graphlemon.settings import home_folder
from graphlemon.web.server import dashboard


def serve_until_signalled(host: str, port: int, names: Sequence[str]) -> None:
    until_signalled(_served(host, port, names))


@asynccontextmanager
async def _served(host: str, port: int, names: Sequence[str]) -> AsyncIterator[None]:
    home = home_folder()
    async with serving(home), dashboard(home, host, port, names) as address:
        show(address)
        logging.getLogger(__name__).info("Serving %s", home)
        yield
