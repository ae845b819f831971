"""Times graphlemon against its targets, LangGraph, DBOS and a floor. See docs/performance.md."""

import argparse
import os
import time
from pathlib import Path

from timing import agent_rows, factory_row, graph_rows, native_row, pool_row, report, waiting_rows
from timing.bench import Bench

ROWS = {
    "factory": factory_row.factory,
    "waiting": waiting_rows.waiting,
    "jury": agent_rows.jury,
    "skewed": graph_rows.skewed,
    "order": graph_rows.order,
    "chain": graph_rows.chain,
    "fan-out": graph_rows.fan_out,
    "scale": graph_rows.scale,
    "resume": graph_rows.resume,
    "start-up": graph_rows.start_up,
    "agent": agent_rows.agent,
    "pool": pool_row.pool,
    "request": agent_rows.request,
    "native": native_row.native,
}
PEERS = Path(__file__).resolve().parents[1] / ".tools/peers/bin/python"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of: {', '.join(ROWS)}")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--peers", type=Path, default=PEERS, help="the Python that has the peers")
    parser.add_argument("--no-peers", action="store_true", help="leave LangGraph and DBOS out")
    parser.add_argument("--update-docs", action="store_true", help="rewrite the page's table")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row '{unknown[0]}'. The rows are: {', '.join(ROWS)}.")
    if options.update_docs and (options.rows or options.no_peers):
        parser.error("--update-docs needs every row and the peers, so that the table is one run.")
    if not (options.no_peers or options.peers.exists()):
        parser.error(f"{options.peers} is missing. Run `make benchmark`, or give --no-peers.")
    return options


def main() -> None:
    options = _options()
    bench = Bench(None if options.no_peers else options.peers.absolute(), options.rounds)
    load, began, lines = os.getloadavg()[0], time.monotonic(), []
    print(f"The load average is {load:.1f}. Above 0.5, expect noise.\n\n{report.HEAD}", flush=True)
    for name in options.rows or ROWS:
        for figure in ROWS[name](bench):
            lines.append(report.line(name, figure))
            print(lines[-1], flush=True)
    conditions = report.conditions(bench, load, time.monotonic() - began)
    print(f"\n{conditions}")
    if options.update_docs:
        report.update_page(lines, conditions)


if __name__ == "__main__":
    main()
