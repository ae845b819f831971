"""A long-lived command in the foreground: its log on stderr, and the signals that stop it."""

import asyncio
import logging
import signal
from contextlib import AbstractAsyncContextManager

from graphlemon.cli.output import tell


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(self.format(record))


def until_signalled(service: AbstractAsyncContextManager[None]) -> None:
    handler, log = _StderrHandler(), logging.getLogger("graphlemon")
    handler.setFormatter(logging.Formatter("%(asctime)s  %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    asyncio.run(_run(service))
    log.info("Stopped. The work in progress is kept.")


async def _run(service: AbstractAsyncContextManager[None]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with service:
        await stop.wait()
