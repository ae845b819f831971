"""What `go test` prints with -v or -json."""

import json
import re
from collections import defaultdict

from graphlemon.factory.runners.outcomes import Outcome, Report, Status

_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")
_RUNNING = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)$")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_STATUS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def read_go(stdout: str, stderr: str) -> Report:
    outcomes: list[Outcome] = []
    statuses: dict[str, Status] = {}
    said: dict[str, list[str]] = defaultdict(list)
    current, reported = "", False
    for line in _as_text(stdout).split("\n"):
        if found := _RUNNING.search(line):
            current = found[1]
            statuses.setdefault(current, "failed")  # Until it ends: it may crash or time out.
        elif found := _VERDICT.search(line):
            current = found[2]
            statuses[current] = _STATUS[found[1]]
        elif found := _PACKAGE.fullmatch(line):
            reported, package = True, found[2]
            outcomes += [
                Outcome(f"{package}::{name}", status, "\n".join(said[name]))
                for name, status in statuses.items()
            ]
            if found[1] == "FAIL" and "failed" not in statuses.values():
                outcomes.append(Outcome(package, "failed", "\n".join([*said[current], stderr])))
            current, statuses, said = "", {}, defaultdict(list)
        else:
            said[current].append(line)
    return outcomes if reported else None


def _as_text(stdout: str) -> str:
    """With -json the same text comes in events, those of several packages mixed."""
    packages: dict[str, list[str]] = defaultdict(list)
    for line in stdout.split("\n"):
        try:
            event = json.loads(line) if line.startswith(('{"Time"', '{"ImportPath"')) else None
        except ValueError:
            event = None
        if event:
            package = event.get("Package") or event.get("ImportPath", "").split(" ")[0]
            packages[str(package)].append(str(event.get("Output", "")))
        else:
            packages[""].append(line + "\n")
    return "".join(text for texts in packages.values() for text in texts)
