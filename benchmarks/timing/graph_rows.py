"""The rows without agents."""

import json
import sys
from collections.abc import Iterator
from functools import partial

from timing import shapes
from timing.bench import PEERS, Bench, Figure, median, run, scratch, spelled, stopwatch

_NAMES = {
    "ours": "graphlemon",
    "with_langgraph": "LangGraph",
    "with_dbos": "DBOS",
    "floor": "the floor",
}
_BOTH = ("sync", "async")
_best_forms: dict[tuple[str, str], str] = {}


def _race(bench: Bench, shape: str, *, peer_rounds: int = 99, **size: float) -> dict[str, float]:
    """Each contender's median. A peer's first round tries both forms, and keeps the better."""
    taken: dict[str, list[float]] = {
        name: [] for name in _NAMES if bench.peers or name not in PEERS
    }
    for number in range(bench.rounds):
        for name, samples in taken.items():
            if name != "ours" and number >= peer_rounds:
                continue
            known = _best_forms.get((name, shape)) if name in PEERS else "async"
            forms = [known] if known else _BOTH
            tried = {form: bench.ask(name, shape, form=form, **size) for form in forms}
            _best_forms[name, shape] = min(tried, key=tried.__getitem__)
            samples.append(min(tried.values()))
    return {name: median(samples) for name, samples in taken.items()}


def _named(name: str, shape: str) -> str:
    return _NAMES[name] + (f" ({_best_forms[name, shape]})" if name in PEERS else "")


def _speed(work: str, shape: str, times: dict[str, float], least: float) -> Figure:
    each = ", ".join(f"{_named(name, shape)} {spelled(times[name])}" for name in times)
    target = f"{least} × LangGraph's speed"
    if "with_langgraph" not in times:
        return Figure(work, each, target)
    langgraph, dbos = (times[peer] / times["ours"] for peer in PEERS)
    ratios = f"**{langgraph:.1f} ×** LangGraph's speed and {dbos:.1f} × DBOS's"
    return Figure(work, f"{ratios}: {each}", target, langgraph >= least)


def chain(bench: Bench) -> Iterator[Figure]:
    count = bench.count(1000)
    work = f"Chain of {count:,} no-op nodes, each committed before the next"
    yield _speed(work, "chain", _race(bench, "chain", count=count), 3)


def fan_out(bench: Bench) -> Iterator[Figure]:
    for count, peer_rounds in ((bench.count(1000), 99), (bench.count(10_000), 1)):
        _best_forms.pop(("with_langgraph", "fan_out"), None)  # Its better form depends on the size.
        times = _race(bench, "fan_out", count=count, peer_rounds=peer_rounds)
        yield _speed(f"Fan-out of {count:,}, {shapes.SLOTS} slots", "fan_out", times, 5)


def skewed(bench: Bench) -> Iterator[Figure]:
    unit = bench.seconds(0.1)
    path = shapes.skewed_path(unit)
    ratios = {
        name: time / path for name, time in _race(bench, "skewed", unit=unit, peer_rounds=1).items()
    }
    ours = ratios.pop("ours")
    others = [f"{_named(name, 'skewed')} {ratio:.2f} ×" for name, ratio in ratios.items()]
    if bench.peers:
        flat = bench.ask("with_langgraph", "skewed", unit=unit, form="flat async")
        others.append(f"LangGraph written flat {flat / path:.2f} ×")
    measured = f"**{ours:.3f} ×** its critical path of {spelled(path)}; {', '.join(others)}"
    yield Figure("Skewed graph, written flat", measured, "at most 1.03 ×", ours <= 1.03)


def order(bench: Bench) -> Iterator[Figure]:
    unit = bench.seconds(0.1)
    takers = {name: partial(bench.ask, name, "order", unit=unit) for name in ("ours", "floor")}
    ours, first_come = (time / (shapes.CHAINED * unit) for time in bench.medians(takers).values())
    measured = f"**{ours:.2f} ×** the best order; first come, first served {first_come:.2f} ×"
    yield Figure("Fewer slots than ready nodes", measured, "at most 1.1 ×", ours <= 1.1)


def scale(bench: Bench) -> Iterator[Figure]:
    for shape, what, full in (("fan_out", "items", 10_000), ("chain", "nodes in a chain", 1000)):
        counts = (few := bench.count(full)), few * 10
        take = partial(bench.ask, "ours", "with_memory", shape=shape)
        before, large, after = (take(count=count) for count in (few, few * 10, few))
        small = median([before, after])
        ratio, memory = large["seconds"] / small["seconds"], large["megabytes"]
        times = f"{spelled(small['seconds'])} → {spelled(large['seconds'])}"
        yield Figure(
            f"{counts[0]:,} → {counts[1]:,} {what}",
            f"**{ratio:.1f} ×** the time ({times}), in **{memory:.0f} MB**",
            "at most 12 ×, under 500 MB",
            ratio <= 12 and memory < 500,
        )


def resume(bench: Bench) -> Iterator[Figure]:
    count = bench.count(10_000)
    shown = {"chain": "nodes of a chain", "fan_out": "items"}
    takers = {one: partial(bench.ask, "ours", "resume", shape=one, count=count) for one in shown}
    for shape, times in bench.medians(takers, most=2).items():
        ratio = times["again"] / times["first"]
        yield Figure(
            f"Resume with {count - 1:,} of {count:,} {shown[shape]} done",
            f"**{ratio:.2f} ×** the first run ({spelled(times['again'])} and "
            f"{spelled(times['first'])})",
            "under 0.5 ×",
            ratio < 0.5,
        )


def start_up(bench: Bench) -> Iterator[Figure]:
    with scratch() as folder:
        (folder / "one.yaml").write_text("nodes:\n  - {node_id: sum, value: 40 + 2}\n")

        def timed(argv: list[object], says: str) -> float:
            seconds, printed = stopwatch(lambda: run(argv, folder))
            shapes.require(says in printed, f"{argv} printed {printed!r}")
            return seconds

        ours, result = [sys.executable, "-m", "graphlemon"], json.dumps({"sum": 42})[1:-1]
        takers = {
            "run": partial(timed, [*ours, "run", "one.yaml", "--json"], result),
            "help": partial(timed, [*ours, "--help"], "Exit codes"),
        }
        if bench.peers:
            line = "from langgraph.graph import StateGraph; print(StateGraph)"
            takers["import"] = partial(timed, [bench.peers, "-c", line], "StateGraph")
        times = bench.medians(takers)
    for name, work, most in (("run", "A whole one-node `run`", 1), ("help", "`--help`", 0.25)):
        measured, met = spelled(times[name]), None
        if bench.peers:
            ratio = times[name] / times["import"]
            both = f"{measured} and {spelled(times['import'])}"
            measured, met = f"**{ratio:.2f} ×** importing LangGraph ({both})", ratio < most
        yield Figure(work, measured, f"under {most} ×", met)
