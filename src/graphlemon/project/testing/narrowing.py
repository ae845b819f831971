"""Running a few of a command's tests, wherever in the command their runner is started."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence

_PYTEST_ID = re.compile(r"[^\[]*\.py::(?:\w+::)*(\w+)(?:\[.*\])?|(?:.*/)?(\w+\.py)", re.S)
_GO_ID = re.compile(r"[^\s:]+(?<!\.py)(?<!\.rs)::((?:Test|Example|Fuzz)\w*)(?:/.*)?")
_CARGO_ID = re.compile(r"(?:\S+\.rs::)?((?:\w+::)*\w+)")
_SPECIAL_IN_JAVASCRIPT = re.compile(r"[\\^$.*+?()[\]{}|/]")
_MOST_NAMED = 100
_LONGEST_SETTING = 20_000


def narrowed(command: str, ids: Sequence[str], runners: Mapping[str, str]) -> str | None:
    """A line that runs these tests and few others. `runners` says which reported each, if known."""
    chosen: dict[str, set[str]] = {}
    for id in ids:
        runner = runners.get(id) or _runner_by_shape(id)
        if not (names := _names(runner, id)):
            return None
        chosen.setdefault(runner, set()).update(names)
    settings = " ".join(_setting(runner, sorted(names)) for runner, names in sorted(chosen.items()))
    if sum(map(len, chosen.values())) > _MOST_NAMED or len(settings) > _LONGEST_SETTING:
        return None
    return f"export {settings}; {command}" if chosen else None


def _runner_by_shape(id: str) -> str:
    """These two can report without a hook."""
    if "::" in id and _PYTEST_ID.fullmatch(id):
        return "pytest"
    return "go" if _GO_ID.fullmatch(id) else ""


def _names(runner: str, id: str) -> list[str]:
    """What the runner knows the test by."""
    match runner:
        case "pytest" | "go" | "cargo":
            found = {"pytest": _PYTEST_ID, "go": _GO_ID, "cargo": _CARGO_ID}[runner].fullmatch(id)
            return [name for name in found.groups() if name] if found else []
        case "unittest":
            return [id]
        case "jest" | "vitest" | "mocha":
            return id.split(" > ")[-1:]
        case "node":  # A subtest runs only if those around it do.
            return id.split(" > ")
    return []


def _setting(runner: str, names: list[str]) -> str:
    """For the runner's hook or shim. Every other runner of the command runs all its tests."""
    match runner:
        case "pytest":
            return 'PYTEST_ADDOPTS="$PYTEST_ADDOPTS "' + shlex.quote(f"-k '{' or '.join(names)}'")
        case "go":
            value = f"^({'|'.join(names)})$"
        case "cargo":
            value = " ".join(names)
        case "unittest":
            value = json.dumps(names)
        case _:
            escaped = (_SPECIAL_IN_JAVASCRIPT.sub(r"\\\g<0>", name) for name in names)
            value = f"({'|'.join(escaped)})$".replace("\0", r"\0")
    return f"GRAPHLEMON_ONLY_{runner.upper()}={shlex.quote(value)}"
