"""The table of figures, as docs/performance.md holds it."""

import os
import platform
import re
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from timing.bench import Bench, Figure, run

PAGE = Path(__file__).parents[2] / "docs/performance.md"
HEAD = "| Row | Work | Measured | Target | Met |\n|---|---|---|---|---|"
_BLOCK = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- /figures -->)", re.DOTALL)


def line(row: str, figure: Figure) -> str:
    met = {True: "yes", False: "**no**", None: ""}[figure.met]
    return f"| `{row}` | {figure.work} | {figure.measured} | {figure.target} | {met} |"


def conditions(bench: Bench, load_before: float, seconds: float) -> str:
    processor = platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    programs = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    programs.append(run(["git", "version"], Path.cwd()).strip().replace(" version", ""))
    if bench.peers:
        ask = "from importlib.metadata import version as v; print(v('langgraph'), v('dbos'))"
        versions = run([bench.peers, "-c", ask], Path.cwd()).split()
        programs += map(" ".join, zip(("LangGraph", "DBOS"), versions, strict=True))
    return (
        f"{os.cpu_count()} cores of {processor}, {platform.system()}, {', '.join(programs)}.\n"
        f"The load average was {load_before:.1f} before and {os.getloadavg()[0]:.1f} after. "
        f"It took {seconds:.0f} s."
    )


def update_page(lines: Iterable[str], conditions: str) -> None:
    block = "\n".join([HEAD, *lines, "", conditions, ""])
    PAGE.write_text(_BLOCK.sub(lambda _: block, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
