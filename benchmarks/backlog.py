"""A backlog of 30 through `submit --backlog`, `serve` under kills, `report` and `merge`.

    .venv/bin/python benchmarks/backlog.py [--seconds 30] [--kills 4] [--seed 0]

It prints a Markdown table, and exits with 1 if a check fails. The model is scripted.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from soaking.service import Service, environment
from soaking.tasks import TEST, Task

from graphlemon.journal import ENDED, Journal, Status
from harness import Lemon

# Six chains of four, which cross in three places; a failure that blocks two; three loose tasks.
AFTER = {n: [n - 6] if n > 6 else [] for n in range(1, 25)} | {9: [3, 4], 13: [7, 8], 23: [17, 18]}
AFTER |= {25: [], 26: [25], 27: [26, 1], 28: [], 29: [], 30: []}
FAILS, BLOCKED = 25, (26, 27)
# Each pair adds to one file. The first meets under task 13, and the second only in `merge`.
CLASHES = {7: "CHANGES.md", 8: "CHANGES.md", 28: "NEWS.md", 29: "NEWS.md"}
RESOLVED_UNDER = 13
TARGET = 1.2

RESOLVER = {
    "*:resolve*": [
        {"bash": "sed -i '/^[<|=>]/d' *.md"},
        {"answer": {"resolved": True, "note": "Both lines stay."}},
    ],
    "*:review*": [{"answer": {"detail": "Both lines are there.", "concerns": []}}],
}


def turns_of(number, root):
    if number == FAILS:
        return {"planner@1/:draw": [{"error": 400}]}
    nodes = Task(number, root).script().model_dump(mode="json", exclude_defaults=True)["nodes"]
    # The script fails if a parent's work is missing.
    first = [f"test -f bin/add{parent}.sh" for parent in AFTER[number]]
    first += [f"echo Add {number} >> {CLASHES[number]}"] if number in CLASHES else []
    nodes["coder@1/writer"][:0] = [{"bash": " && ".join(first)}] if first else []
    return nodes


def slowed(nodes, seconds):
    return {path: [turn | {"delay": seconds} for turn in turns] for path, turns in nodes.items()}


def critical_path(runs):
    """The seconds that the model alone takes, along the longest chain."""

    def seconds(nodes):
        return sum(turn["delay"] for turns in nodes.values() for turn in turns)

    @cache
    def end_of(number):
        start = max(map(end_of, AFTER[number]), default=0)
        return (
            start + seconds(runs[f"b-{number}"]) + seconds(runs["b"]) * (number == RESOLVED_UNDER)
        )

    return max(end_of(number) for number in AFTER if number not in BLOCKED)


def night(lemon, path, kills, rng):
    """Gives the seconds from the service's start to the backlog's end."""
    service, began = Service(lemon.root), time.time()
    due = sorted(began + rng.random() * path for _ in range(kills))
    with Journal(lemon.home) as journal:
        service.start()
        try:
            while (run := journal.run("b")).status not in (*ENDED, Status.WAITING):
                service.watch()
                if due and time.time() > due[0]:
                    del due[0]
                    service.kill(with_runs=True)
                    service.start()
                time.sleep(0.1)
        finally:
            service.stop()
    return (run.ended_at or time.time()) - began, service.kills


def measure(root, seconds, kills, seed):
    """Gives each row's name, its figure, and whether that is as it must be."""
    lemon = Lemon(root)
    lemon.folder = Task(0, root).make_repository()
    lemon.home.mkdir()
    (lemon.home / "config.toml").write_text("max_tasks = 16\nmax_agents = 16\n")
    # Claude Code meets a refusal with many further requests, so those are answered at once.
    runs = {f"b-{n}": slowed(turns_of(n, root), seconds * (n != FAILS)) for n in AFTER}
    runs["b"] = slowed(RESOLVER, seconds)
    tasks = [
        {"title": f"Add {n}", "text": f"Add {n}.", "after": [f"Add {one}" for one in after]}
        for n, after in AFTER.items()
    ]
    given = ("--id", "b", "--test", TEST, "--script", lemon.save({"runs": runs}))
    submitted = lemon("submit", "--backlog", lemon.save({"tasks": tasks}), *given)
    assert submitted.code == 0, submitted
    took, killed = night(lemon, path := critical_path(runs), kills, random.Random(seed))
    ratio = f"**{took / path:.2f} ×** its critical path ({took:.0f} s and {path:.0f} s)"
    yield f"The night, with {killed} kills", ratio, took / path <= TARGET

    states = [task["status"] for task in lemon("show", "b", "--json")["result"]["tasks"]]
    wanted = ["failed" if n == FAILS else "blocked" if n in BLOCKED else "done" for n in AFTER]
    yield "Tasks", json.dumps(Counter(states)), states == wanted
    with Journal(lemon.home) as journal:
        rows = [row for run in journal.runs() for row in journal.nodes(run.id) if row.attempt]
    done = Counter((x.run_id, x.path) for x in rows if x.kind == "agent" and x.status == "done")
    twice = sum(count > 1 for count in done.values())
    yield "Agents", f"{len(done)} finished, {twice} of them twice", not twice

    items = [one for one in lemon("report", "--json")["landed"] if one["branch"]]
    waiting, clashing = (sum(map(test, items)) for test in (_waits, lambda x: bool(x["conflicts"])))
    figure = f"{waiting} branches wait, and {clashing} will conflict"
    yield "`report`", figure, waiting == wanted.count("done") and clashing >= 2

    began = time.time()
    merged = lemon("merge", "--ready", "--script", lemon.save({"nodes": RESOLVER}))
    subjects = Counter(lemon.git("log", "--format=%s", "main").splitlines())
    counts = [subjects[f"Add bin/add{n}.sh"] for n in AFTER]
    figure = f"{counts.count(1)} tasks are on main once, and {sum(x > 1 for x in counts)} twice"
    is_right = merged.code == 0 and counts == [int(one == "done") for one in wanted]
    yield "`merge --ready`", f"{figure}, in {time.time() - began:.0f} s", is_right
    lines = [(lemon.folder / name).read_text().count("Add") for name in set(CLASHES.values())]
    yield "Conflicts", f"{sum(lines)} of {len(CLASHES)} clashing lines are kept", lines == [2, 2]


def _waits(item):
    return not item["merged"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=30, help="for each reply of the model")
    parser.add_argument("--kills", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    root, passed = Path(tempfile.mkdtemp(prefix="backlog-")).resolve(), True
    print(f"Working in {root}, which is kept if a check fails", file=sys.stderr)
    print("| Step | Result |", "|---|---|", sep="\n")
    # Scripted runs have a server each, so nothing listens at this address.
    with patch.dict(os.environ, environment(root, "http://127.0.0.1:9"), clear=True):
        for name, figure, is_right in measure(root, **vars(options)):
            print(f"| {name} | {'**Failed.** ' * (not is_right)}{figure} |", flush=True)
            passed &= is_right
    print(f"\n{os.cpu_count()} cores; the load average is {os.getloadavg()[1]:.1f}")
    if passed:
        shutil.rmtree(root)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
