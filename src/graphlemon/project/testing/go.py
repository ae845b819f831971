"""What `go test` prints with -v or -json."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from graphlemon.project.testing.outcomes import Outcome, Report, Status, failure

_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")
_RUNNING = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
# What `t.Error` and its like say, or a panic. The rest is what the test printed, or a stack.
_SAID = re.compile(
    r"^( +)\S+\.go:\d+: .*(?:\n\1 +.*)*|^(?:panic|fatal error): .*|^got:\n(?s:.*)", re.M
)
_BUILD_ERRORS = re.compile(r"^\S+\.go:\d+:\d+: .*\n(?:\t.*\n)*", re.M)
_CRASH = re.compile(r"^(panic|fatal error): ", re.M)
_STATUS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


@dataclass
class _Case:
    name: str
    status: Status | None = None  # Until it ends: it may crash or time out.
    said: list[str] = field(default_factory=list)


def read_go(stdout: str, stderr: str) -> Report:
    outcomes: list[Outcome] = []
    cases: list[_Case] = []
    latest: dict[str, _Case] = {}  # With -count, a test runs several times.
    text = _as_text(stdout)
    current, reported = _Case(""), False
    for line in text.split("\n"):
        if found := _RUNNING.search(line) or _VERDICT.search(line):
            if found[1] == "RUN" or found[2] not in latest:
                cases.append(_Case(found[2]))
                latest[found[2]] = cases[-1]
            current = latest[found[2]]
            current.status = _STATUS.get(found[1], current.status)
        elif found := _PACKAGE.fullmatch(line):
            package = found[2]
            # Without -v, a package whose tests pass names none.
            reported |= bool(cases) or found[1] == "FAIL" or "[no test" in found[3]
            own = [_outcome(package, case) for case in cases]
            if found[1] == "FAIL" and all(one.status != "failed" for one in own):
                own.append(_package_failure(package, "\n".join(current.said), f"{stderr}\n{text}"))
            outcomes += own
            current, cases, latest = _Case(""), [], {}
        else:
            current.said.append(line)
    return outcomes if reported else None


def _outcome(package: str, case: _Case) -> Outcome:
    test_id, said = f"{package}::{case.name}", "\n".join(case.said)
    if case.status in ("passed", "skipped"):
        return Outcome(test_id, case.status)
    crashed = case.status is None or bool(_CRASH.search(said))
    return failure(test_id, said, _cause(said), unloaded=crashed)


def _package_failure(package: str, said: str, printed: str) -> Outcome:
    built = rf"^# {re.escape(package)}(?:_test)?(?: .*)?\n((?:(?!# |FAIL|ok  ).+\n)*)"
    errors = "".join(re.findall(built, printed, re.M))
    message = f"{said}\n{errors or ''.join(re.findall(_BUILD_ERRORS, printed))}"
    return failure(package, message, errors or _cause(said), unloaded=True)


def _cause(said: str) -> str:
    return "\n".join(found[0] for found in _SAID.finditer(said))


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
