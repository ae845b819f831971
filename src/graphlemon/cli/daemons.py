"""`serve` and `worker` in the foreground: their log on stderr, and the signals that stop them."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from graphlemon.cli.output import show, tell
from graphlemon.service.loop import serving
from graphlemon.settings import home_folder
from graphlemon.web.server import dashboard


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(self.format(record))


def until_signalled(service: AbstractAsyncContextManager[None]) -> None:
    handler, log = _StderrHandler(), logging.getLogger("graphlemon")
    handler.setFormatter(logging.Formatter("%(asctime)s  %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)

    async def run() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with service:
            await stop.wait()

    asyncio.run(run())
    log.info("Stopped. The work in progress is kept.")


@asynccontextmanager
async def served(host: str, port: int, names: Sequence[str]) -> AsyncIterator[None]:
    home = home_folder()
    async with serving(home), dashboard(home, host, port, names) as address:
        show(address)
        logging.getLogger(__name__).info("Serving %s", home)
        yield
