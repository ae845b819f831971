"""Times the dashboard on runs of 10,000 nodes, in a home of 10,000 runs. See docs/dashboard.md."""

import os
import shutil
import sqlite3
import sys
import time
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from dashboard import chromium, dashboard
from harness import Lemon, isolated_lemon

SIZE, ROUNDS, DAYS = 10_000, 3, 10
FAN_OUT = {"nodes": [{"node_id": "each", "for_each": f"range({SIZE}) | list", "value": "item"}]}
CHAIN = {
    "nodes": [{"node_id": f"n{n}", "value": f"nodes.n{n - 1}" if n else 0} for n in range(SIZE)]
}

# Each page's address, what shows that it is drawn, and the request that it waits for.
PAGES = {
    "Board": ("", ".rows .row", "board"),
    "Runs": ("page=runs", ".rows .row", "listing?limit=50"),
    "Runs, searched": ("page=runs&search=copy-77", ".rows .row", "listing?limit=50&search=copy-77"),
    "A task": ("run=demo", ".canvas .node", "runs/demo/tree"),
    "A fan-out": ("run=fan-out&in=each", ".cell", "runs/fan-out/tree"),
    "A chain": ("run=chain", ".cell", "runs/chain/tree"),
    "A chain's timeline": ("run=chain&tab=timeline", ".track[data-path]", "runs/chain/tree"),
}


def copy_the_demo(home: Path) -> None:
    """Its rows, spread over some days, without its inner nodes' inputs and outputs."""
    earlier = f"- n * {DAYS * 86400 / SIZE}"
    bulk = {name: f"CASE kind WHEN 'station' THEN {name} END" for name in ("inputs", "output")}
    changes = {
        name: f"{name} {earlier}" for name in ("created_at", "started_at", "ended_at")
    } | bulk
    numbers = f"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {SIZE})"
    with sqlite3.connect(home / "journal.db") as journal:
        for table, key in (("work_graph_run", "id"), ("work_node_run", "run_id")):
            names = [column[1] for column in journal.execute(f"PRAGMA table_info({table})")]
            values = ((changes | {key: "'copy-' || n"}).get(name, f'"{name}"') for name in names)
            copies = f"SELECT {', '.join(values)} FROM c CROSS JOIN {table} WHERE {key} = 'demo'"
            journal.execute(f"{numbers} INSERT INTO {table} {copies}")
    journal.close()


def ask(api, request: str) -> tuple[float, float]:
    """The seconds that it takes, by the clock and of the service's CPU."""
    service = psutil.Process(api.process.pid)
    began, used = time.perf_counter(), sum(service.cpu_times()[:2])
    api.get(request).raise_for_status()
    return time.perf_counter() - began, sum(service.cpu_times()[:2]) - used


def visit(page, place: str, sign: str) -> tuple[float, float]:
    """The seconds from a click until it is drawn, by the clock and of the page's own thread."""
    page.evaluate("location.hash = 'page=runs&search=nothing'")
    page.get_by_text("No run matches").wait_for()
    meter = page.context.new_cdp_session(page)
    meter.send("Performance.enable", {"timeDomain": "threadTicks"})
    began = time.perf_counter()
    page.evaluate("place => location.hash = place", place)
    page.wait_for_function("sign => !!document.querySelector(sign)", arg=sign, polling=20)
    took = time.perf_counter() - began
    metrics = {one["name"]: one["value"] for one in meter.send("Performance.getMetrics")["metrics"]}
    meter.detach()
    return took, metrics["TaskDuration"]


def measure(lemon: Lemon) -> None:
    assert lemon("demo", "--id", "demo").code == 0
    for name, graph in (("fan-out", FAN_OUT), ("chain", CHAIN)):
        assert lemon.run(graph, "--id", name).code == 0
    copy_the_demo(lemon.home)
    with dashboard(lemon) as api, chromium(shutil.which("chromium"), lemon.root) as browser:
        page = browser.new_page(bypass_csp=True)  # The policy forbids `wait_for_function`.
        page.goto(api.address)
        print("| Page | Request | Service's CPU | Click to drawn | Page's CPU |")
        print("|---|---|---|---|---|")
        for name, (place, sign, request) in PAGES.items():
            rounds = [(*ask(api, request), *visit(page, place, sign)) for _ in range(ROUNDS)]
            figures = (f"{median(column) * 1000:.0f} ms" for column in zip(*rounds, strict=True))
            print(f"| {name} | {' | '.join(figures)} |", flush=True)
    began, shared = time.perf_counter(), lemon.root / "shared.html"
    assert lemon("show", "fan-out", "--html", shared).code == 0
    seconds, megabytes = time.perf_counter() - began, shared.stat().st_size / 10**6
    print(f"Sharing the fan-out takes {seconds:.1f} s and {megabytes:.1f} MB.")
    load = os.getloadavg()[0]
    print(f"Medians of {ROUNDS}, on {os.cpu_count()} cores at a load average of {load:.1f}.")


if __name__ == "__main__":
    with isolated_lemon() as lemon:
        measure(lemon)
