"""Stops one task at each of its git calls in turn, and takes it up again every time.

    .venv/bin/python benchmarks/stops.py [kill] [term] [fleet]

Random kills seldom hit the instant between an effect and its record. Here a `git` on PATH does its
work and then stalls, so that the stop always does. The model is scripted.
"""

import io
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import graphlemon
import shop
from fleets import Fleet
from graphlemon.journal import Journal
from harness import Lemon, write_files
from servers import Temporal, stopped_postgres
from watching import until

# A call is known by its words, less what differs between tries, and by how often this pass has
# made it. Each stalls once for every count of finished nodes. Only our own calls turn hooks off.
STALLING_GIT = r"""#!/bin/bash
if [[ "$*" == *core.hooksPath* && ! -e {here}/stalled ]]; then
  call=$(echo "$* $(cat {here}/finished)" |
    sed -E 's/[0-9a-f]{{12,}}|draft-\w+|-[0-9]+-//g' | md5sum | cut -c1-16)
  echo >> {here}/pass/$call
  if mkdir {here}/seen-$call-$(wc -l < {here}/pass/$call) 2>/dev/null; then
    {git} "$@"
    touch {here}/stalled
    exec sleep 300
  fi
fi
exec {git} "$@"
"""


class StallingGit:
    def __init__(self, folder):
        self._folder = folder
        write_files(folder, {"git": STALLING_GIT.format(here=folder, git=shutil.which("git"))})
        (folder / "git").chmod(0o755)
        self.path = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def arm(self, journal):
        events = journal.events("t") if journal.has("t") else []
        finished = sum(event.type == "node_completed" for event in events)
        shutil.rmtree(self._folder / "pass", ignore_errors=True)
        (self._folder / "pass").mkdir()
        (self._folder / "finished").write_text(str(finished))
        (self._folder / "stalled").unlink(missing_ok=True)

    def stalls_before(self, has_ended):
        stalled = (self._folder / "stalled").exists
        until(lambda: stalled() or has_ended(), 200, 0.02)
        return stalled()


def on_one_machine(number, lemon, stalling, script):
    start = ("do", shop.TASK, "--test", shop.TEST, "--id=t", "--land=merge", "--script", script)
    stops, env = 0, os.environ | {"PATH": stalling.path}
    with Journal(lemon.home) as journal:
        while True:
            stalling.arm(journal)
            with lemon.start(*(("resume", "t") if journal.has("t") else start), env=env) as process:
                if not stalling.stalls_before(lambda: process.poll() is not None):
                    return stops, problems(journal, lemon.git)
                process.send_signal(number)
            stops += 1


def in_a_fleet(lemon, stalling, script):
    temporal = Temporal(lemon.root)
    temporal.start()
    try:
        with stopped_postgres() as postgres, redirect_stdout(io.StringIO()):
            postgres.start()
            with Fleet(lemon, postgres, temporal) as fleet:
                return paused(fleet, lemon, stalling, script), problems(fleet.journal, fleet.git)
    finally:
        temporal.stop()


def paused(fleet, lemon, stalling, script):
    lemon.git("push", "-q", fleet.exchange, "main")
    options = {"test": shop.TEST, "script": script, "land": "merge"}
    graphlemon.submit(shop.TASK, repo=lemon.folder, id="t", **options)
    stalling.arm(fleet.journal)
    os.environ["PATH"] = stalling.path
    fleet.hire(1)
    stops = 0
    while stalling.stalls_before(lambda: fleet.journal.run("t").status in ("done", "failed")):
        lemon("pause")
        fleet.until(lambda: not fleet.processes("service.run_process"))
        time.sleep(1)  # For the worker to hear that its job is cancelled.
        for fetching in fleet.processes("sleep 300"):  # No job has begun, so none was cancelled.
            fetching.kill()
        stalling.arm(fleet.journal)
        lemon("pause", "--off")
        stops += 1
    return stops


def problems(journal, git):
    events = journal.events("t")
    done = Counter(event.path for event in events if event.type == "node_completed")
    found = [f"{event.path} failed" for event in events if event.type == "node_failed"]
    found += [f"{path} ran again" for path, count in done.items() if count > 1]
    if (status := journal.run("t").status) != "done":
        found.append(f"the run is {status}")
    if git("show", "main:shop/prices.py") != shop.RIGHT.strip():
        found.append("main lacks the work")
    if (commits := git("rev-list", "--count", "main")) != "2":
        found.append(f"main has {commits} commits, not its first and the work")
    return found


WAYS = {
    "kill": partial(on_one_machine, signal.SIGKILL),
    "term": partial(on_one_machine, signal.SIGTERM),
    "fleet": in_a_fleet,
}


def main(names):
    if unknown := [name for name in names if name not in WAYS]:
        sys.exit(f"There is no {unknown[0]!r}. Choose among {', '.join(WAYS)}.")
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.environ.clear()  # No login, and no setting, of whoever runs this.
    wrong = False
    for name in names or WAYS:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            (root / "home").mkdir()
            os.environ.update(PATH=path, HOME=f"{root}/home", GRAPHLEMON_HOME=f"{root}/state")
            shop.repository(lemon := Lemon(root), settings=shop.OUR_TOOLS)
            stops, found = WAYS[name](lemon, StallingGit(root / "bin"), lemon.save(shop.script()))
        print(f"{name}: {stops} stops; {'; '.join(found) or 'delivered once'}", flush=True)
        wrong |= bool(found)
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
