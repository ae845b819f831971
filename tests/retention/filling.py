"""Run where the home is a small disk: fills it at each event of a graph in turn, and resumes."""

import json
import os
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import graphlemon


def fill(file):
    with suppress(OSError), file.open("ab", buffering=0) as filler:
        disk = os.statvfs(file.parent)
        os.posix_fallocate(filler.fileno(), 0, disk.f_bavail * disk.f_frsize - 8192)
        while filler.write(bytes(4096)):
            pass


def main(manifest):
    filler = Path(os.environ["GRAPHLEMON_HOME"]).with_name("filler")
    for moment in count():
        events, id = [], f"run{moment}"

        def on_event(event, events=events, moment=moment):
            if len(events) == moment and event.type != "run_done":
                fill(filler)
            events.append(event)

        try:
            graphlemon.run_graph(manifest, id=id, watcher=graphlemon.Watcher(on_event))
            return
        except graphlemon.Fault as fault:
            message = str(fault)
        filler.unlink()
        stopped = graphlemon.show(id).status
        view = graphlemon.resume(id, watcher=graphlemon.Watcher(events.append))
        types = [event.type for event in events]
        print(json.dumps([id, message, stopped, view.status, view.failures, types]))


if __name__ == "__main__":
    main(sys.argv[1])
