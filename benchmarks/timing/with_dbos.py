"""DBOS, on SQLite in WAL mode. Its own default is a rollback journal, which is slower."""

import asyncio
import sqlite3

import sqlalchemy as sa
from dbos import DBOS

from timing import shapes

FILE = "dbos.db"
work = shapes.Work()


@sa.event.listens_for(sa.Engine, "connect")
def _durable(connection: sqlite3.Connection, _):
    shapes.durable(connection)


@DBOS.step()
def noop():
    work.noop()


@DBOS.step()
async def noop_async():
    work.noop()


@DBOS.step()
def pause(seconds):
    work.pause(seconds)


@DBOS.step()
async def pause_async(seconds):
    await work.pause_async(seconds)


@DBOS.workflow()
def in_turn(count):
    for _ in range(count):
        noop()


@DBOS.workflow()
async def in_turn_async(count):
    for _ in range(count):
        await noop_async()


@DBOS.workflow()
def at_once(count):
    """A plain workflow cannot run steps at once, so it starts a child for each slot."""
    shares = (len(range(slot, count, shapes.SLOTS)) for slot in range(shapes.SLOTS))
    for child in [DBOS.start_workflow(in_turn, share) for share in shares]:
        child.get_result()


@DBOS.workflow()
async def at_once_async(count):
    # Steps are replayed by position, so they must start in a fixed order.
    for done in range(0, count, shapes.SLOTS):
        await asyncio.gather(*(noop_async() for _ in range(min(shapes.SLOTS, count - done))))


@DBOS.workflow()
def lane(number, unit):
    for stage in range(shapes.STAGES):
        pause(shapes.skewed_pause(number, stage, unit))


@DBOS.workflow()
async def lane_async(number, unit):
    for stage in range(shapes.STAGES):
        await pause_async(shapes.skewed_pause(number, stage, unit))


@DBOS.workflow()
def lanes(unit):
    for child in [DBOS.start_workflow(lane, number, unit) for number in range(shapes.LANES)]:
        child.get_result()


@DBOS.workflow()
async def lanes_async(unit):
    numbers = range(shapes.LANES)
    for child in [await DBOS.start_workflow_async(lane_async, one, unit) for one in numbers]:
        await child.get_result()


def _timed(workflows, form, warm_up, argument, calls, *, threads=4):
    """More threads only wait for SQLite's one writer."""
    quiet = {"log_level": "ERROR", "enable_otlp": False}
    database = {"system_database_url": f"sqlite:///{FILE}"}
    DBOS(config={"name": "benchmark", "max_executor_threads": threads, **database, **quiet})
    DBOS.launch()
    plain, asynchronous = workflows
    with asyncio.Runner() as runner:
        run = plain if form == "sync" else lambda value: runner.run(asynchronous(value))
        try:
            run(warm_up)
            seconds = work.timed(lambda: run(argument), calls)
        finally:
            DBOS.destroy()
    steps = "SELECT count(*) FROM operation_outputs WHERE child_workflow_id IS NULL"
    shapes.require_rows(FILE, steps, calls)
    return seconds


def chain(count, form):
    return _timed((in_turn, in_turn_async), form, shapes.WARM_UP, count, count)


def fan_out(count, form):
    return _timed((at_once, at_once_async), form, shapes.WARM_UP, count, count)


def skewed(unit, form):
    calls = shapes.LANES * shapes.STAGES
    return _timed((lanes, lanes_async), form, 0, unit, calls, threads=shapes.LANES)


if __name__ == "__main__":
    shapes.serve(globals())
