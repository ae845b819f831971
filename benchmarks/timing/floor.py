"""The floor: bare asyncio, with one committed row for each node."""

import asyncio
import sqlite3

from timing import shapes

work = shapes.Work()


def _timed(main, calls):
    connection = shapes.durable(sqlite3.connect("floor.db", isolation_level=None))
    connection.execute("CREATE TABLE node (path TEXT PRIMARY KEY)")

    async def node(path, function, *arguments):
        await function(*arguments)
        connection.execute("INSERT INTO node VALUES (?)", (str(path),))

    seconds = work.timed(lambda: asyncio.run(main(node)), calls)
    shapes.require_rows("floor.db", "SELECT count(*) FROM node", calls)
    return seconds


def chain(count, form):
    async def main(node):
        for index in range(count):
            await node(index, work.noop_async)

    return _timed(main, count)


def fan_out(count, form):
    async def main(node):
        indices = iter(range(count))

        async def slot():
            for index in indices:
                await node(index, work.noop_async)

        await asyncio.gather(*(slot() for _ in range(shapes.SLOTS)))

    return _timed(main, count)


def skewed(unit, form):
    async def main(node):
        async def lane(number):
            for stage in range(shapes.STAGES):
                pause = shapes.skewed_pause(number, stage, unit)
                await node((number, stage), work.pause_async, pause)

        await asyncio.gather(*map(lane, range(shapes.LANES)))

    return _timed(main, shapes.LANES * shapes.STAGES)


def order(unit):
    """First come, first served."""

    async def main(node):
        slots = asyncio.Semaphore(2)

        async def one_by_one(names):
            for name in names:
                async with slots:
                    await node(name, work.pause_async, unit)

        loose = ([f"loose{index}"] for index in range(shapes.LOOSE))
        await asyncio.gather(*map(one_by_one, [*loose, range(shapes.CHAINED)]))

    return _timed(main, shapes.LOOSE + shapes.CHAINED)


if __name__ == "__main__":
    shapes.serve(globals())
