"""LangGraph, with its SQLite checkpointer and `durability="sync"`."""

import asyncio
import sqlite3
from functools import partial
from typing import TypedDict

import aiosqlite
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from timing import shapes

FILE = "langgraph.db"
work = shapes.Work()


class State(TypedDict, total=False):
    left: int


class Nothing(TypedDict):
    pass


def _in_form(function, form):
    """Beside an async graph, a plain function would be sent to a thread."""

    async def asynchronous(state):
        return function(state)

    return asynchronous if "async" in form else function


def _timed(builder, form, state, calls, *, warm_up=None, slots=shapes.SLOTS):
    def config(thread):
        limits = {"recursion_limit": 10**6, "max_concurrency": slots}
        return {"configurable": {"thread_id": thread}, **limits}

    async def connect():
        connection = await aiosqlite.connect(FILE)
        await connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
        return AsyncSqliteSaver(connection)

    with asyncio.Runner() as runner:
        if "async" in form:
            saver = runner.run(connect())
            runner.run(saver.setup())
        else:
            saver = SqliteSaver(shapes.durable(sqlite3.connect(FILE, check_same_thread=False)))
            saver.setup()
        graph = builder.compile(checkpointer=saver)

        def invoke(state, thread):
            if "async" in form:
                runner.run(graph.ainvoke(state, config(thread), durability="sync"))
            else:
                graph.invoke(state, config(thread), durability="sync")

        try:
            if warm_up:
                invoke(warm_up, "warm")
            seconds = work.timed(lambda: invoke(state, "timed"), calls)
        finally:
            if "async" in form:
                runner.run(saver.conn.close())
    tasks = "SELECT count(DISTINCT task_id) FROM writes WHERE thread_id = 'timed'"
    shapes.require_rows(FILE, tasks, calls)
    return seconds


def chain(count, form):
    """One node that loops. With a node for each step, each checkpoint would list them all."""

    def step(state):
        work.noop()
        return Command(
            update={"left": state["left"] - 1}, goto="step" if state["left"] > 1 else END
        )

    builder = StateGraph(State).add_node("step", _in_form(step, form)).add_edge(START, "step")
    return _timed(builder, form, {"left": count}, count, warm_up={"left": shapes.WARM_UP})


def fan_out(count, form):
    builder = StateGraph(State).add_node("item", _in_form(lambda _: work.noop(), form))
    builder.add_conditional_edges(START, lambda state: [Send("item", {})] * state["left"])
    slots = shapes.SLOTS if form == "async" else 4  # More threads only contend.
    warm_up = {"left": shapes.WARM_UP}
    return _timed(builder, form, {"left": count}, count, warm_up=warm_up, slots=slots)


def skewed(unit, form):
    """A subgraph for each lane escapes the barrier after each step. The flat form does not."""

    async def pause_async(seconds, _):
        await work.pause_async(seconds)

    pause = pause_async if "async" in form else lambda seconds, _: work.pause(seconds)
    whole = StateGraph(Nothing)
    for lane in range(shapes.LANES):
        builder, before = whole if "flat" in form else StateGraph(Nothing), START
        for stage in range(shapes.STAGES):
            name = f"n{lane}_{stage}"
            builder.add_node(name, partial(pause, shapes.skewed_pause(lane, stage, unit)))
            builder.add_edge(before, name)
            before = name
        if builder is not whole:
            whole.add_node(f"lane{lane}", builder.compile()).add_edge(START, f"lane{lane}")
    return _timed(whole, form, {}, shapes.LANES * shapes.STAGES)


if __name__ == "__main__":
    shapes.serve(globals())
