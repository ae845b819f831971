"""graphlemon on graphs of functions. A time is that of a whole call of the public API."""

import os
from pathlib import Path

import graphlemon
from timing import shapes

work = shapes.Work()
broken = False


def last():
    if broken:
        raise RuntimeError("Not yet")
    work.noop()


async def maybe_last(is_last):
    (last if is_last else work.noop)()


def call(name, form="async"):
    return f"{__name__}:work.{name}{'_async' if form == 'async' else ''}"


def chained(nodes, prefix="n"):
    return [
        {"node_id": f"{prefix}{index}", **node}
        | ({"depends_on": [f"{prefix}{index - 1}"]} if index else {})
        for index, node in enumerate(nodes)
    ]


def _fan(count, form):
    return [{"node_id": "items", "call": call("noop", form), "for_each": f"range({count})"}]


def _warm_up():
    graphlemon.run_graph({"nodes": chained([{"call": call("noop")}] * shapes.WARM_UP)})


def _require_journalled(run_id, count):
    done = f"SELECT count(*) FROM work_node_run WHERE run_id = '{run_id}' AND status = 'done'"
    shapes.require_rows(Path(os.environ["GRAPHLEMON_HOME"], "journal.db"), done, count)


def _timed(nodes, calls, jobs=shapes.SLOTS):
    _warm_up()
    manifest = graphlemon.load_graph({"nodes": nodes})
    seconds = work.timed(lambda: graphlemon.run_graph(manifest, id="timed", jobs=jobs), calls)
    _require_journalled("timed", calls)
    return seconds


def chain(count, form):
    return _timed(chained([{"call": call("noop", form)}] * count), count)


def fan_out(count, form):
    return _timed(_fan(count, form), count)


def with_memory(shape, count):
    seconds = {"chain": chain, "fan_out": fan_out}[shape](count, "async")
    return {"seconds": seconds, "megabytes": shapes.peak_megabytes()}


def _pause(seconds, form="async"):
    return {"call": call("pause", form), "inputs": {"seconds": seconds}}


def skewed(unit, form):
    nodes = []
    for lane in range(shapes.LANES):
        pauses = (shapes.skewed_pause(lane, stage, unit) for stage in range(shapes.STAGES))
        nodes += chained([_pause(seconds, form) for seconds in pauses], f"lane{lane}_")
    return _timed(nodes, len(nodes))


def order(unit):
    nodes = [{"node_id": f"loose{index}", **_pause(unit)} for index in range(shapes.LOOSE)]
    nodes += chained([_pause(unit)] * shapes.CHAINED)
    return _timed(nodes, len(nodes), jobs=2)


def resume(shape, count):
    """A run whose last node fails, and the resume in which it passes."""
    global broken
    if shape == "chain":
        nodes = chained([*[{"call": call("noop")}] * (count - 1), {"call": f"{__name__}:last"}])
    else:
        inputs = {"is_last": f"item == {count - 1}"}
        nodes = [_fan(count, "async")[0] | {"call": f"{__name__}:maybe_last", "inputs": inputs}]
    _warm_up()
    manifest, broken = graphlemon.load_graph({"nodes": nodes}), True
    first = work.timed(
        lambda: graphlemon.run_graph(manifest, id="timed", jobs=shapes.SLOTS), count - 1
    )
    broken = False
    again = work.timed(lambda: graphlemon.resume("timed"), 1)
    _require_journalled("timed", count)
    return {"first": first, "again": again}


if __name__ == "__main__":
    shapes.serve(globals())
