"""The Test Anything Protocol, with subtests nested by indentation."""

import re
from dataclasses import dataclass, field

from graphlemon.factory.runners.outcomes import Outcome, Report

_PLAN = re.compile(r"^(TAP version \d+|1\.\.\d+( *#.*)?)$", re.M)
_POINT = re.compile(r"( *)(not )?ok(?: +(\d+))?(?: +(?:- +)?(.*))?")
_DIRECTIVE = re.compile(r"(?:^| )# *(skip|todo|time=)", re.I)
_NOISE = re.compile(r"\s*(duration_ms:|type:|failureType:|(async |new )?\S* ?\(?node:)")


@dataclass
class _Point:
    indent: int
    name: str
    failed: bool
    skipped: bool
    notes: list[str] = field(default_factory=list)
    children: list["_Point"] = field(default_factory=list)


def read_tap(text: str) -> Report:
    if not _PLAN.search(text):
        return None
    points: list[_Point] = []  # Those that have no parent yet.
    opened: list[_Point] = []  # Vitest names a parent first, and encloses its subtests in braces.
    latest, yaml_end = None, None
    comments: list[str] = []
    for line in text.split("\n"):
        if latest and yaml_end:
            if line == yaml_end:
                yaml_end = None
            elif not _NOISE.match(line):
                latest.notes.append(line.strip())
        elif latest and line.strip() == "---" and line.startswith(" "):
            yaml_end = line.replace("---", "...")
        elif line.strip() == "}" and opened and line.index("}") == opened[-1].indent:
            _adopt(points, opened.pop())
        elif found := _POINT.fullmatch(line):
            latest = _point(found)
            # Node prints why a file could not load before it reports the file.
            latest.notes, comments = comments, []
            if line.endswith(" {") and "# time=" in line:
                opened.append(latest)
            else:
                _adopt(points, latest)
        elif line.startswith("Bail out!"):
            points.append(_Point(0, "Bail out!", failed=True, skipped=False, notes=[line]))
        elif line.startswith("# ") and not line.startswith("# Subtest"):
            comments.append(line[2:])
        elif latest and line.startswith("  ") and not line.lstrip().startswith(("#", "1..")):
            latest.notes.append(line.strip())
    return [outcome for point in points for outcome in _outcomes(point, "")]


def _point(found: re.Match[str]) -> _Point:
    name, *directives = _DIRECTIVE.split(found[4] or "")
    name = re.sub(r"\\([\\#])", r"\1", name.strip()) or found[3] or "unnamed"
    skipped = any(word.lower() in ("skip", "todo") for word in directives[::2])
    return _Point(len(found[1]), name, failed=bool(found[2]) and not skipped, skipped=skipped)


def _adopt(points: list[_Point], parent: _Point) -> None:
    while points and points[-1].indent > parent.indent:
        parent.children.append(points.pop())
    parent.children.reverse()
    points.append(parent)


def _outcomes(point: _Point, prefix: str) -> list[Outcome]:
    """A parent is listed only when it failed on its own account."""
    name = prefix + point.name
    inner = [outcome for child in point.children for outcome in _outcomes(child, name + " > ")]
    if point.failed and all(outcome.status != "failed" for outcome in inner):
        return [*inner, Outcome(name, "failed", "\n".join(point.notes))]
    return inner or [Outcome(name, "skipped" if point.skipped else "passed")]
