"""Reading the Test Anything Protocol, with subtests nested by indentation."""

import re
from dataclasses import dataclass, field

from graphlemon.project.reports.outcomes import Outcome, Report, failure

TAP_LINES = r" *(not )?ok( |$)|1\.\.\d|TAP version|Bail out!"
_PLAN = re.compile(r"^(TAP version \d+|1\.\.\d+( *#.*)?)$", re.M)
_POINT = re.compile(r"( *)(not )?ok(?: +(\d+))?(?: +(?:- +)?(.*))?")
_DIRECTIVE = re.compile(r"(?:^| )# *(skip|todo|time=)", re.I)
_NOISE = re.compile(r"\s*(duration_ms:|type:|failureType:|(async |new )?\S* ?\(?node:)")
_WHERE = re.compile(r"(location|at|stack):.*|at .*|.*:\d+:\d+\)?|.*\(<anonymous>\)")
_STOPPED = "Bail out!"


@dataclass
class _Point:
    indent: int
    name: str
    failed: bool
    skipped: bool
    notes: list[str] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    children: list["_Point"] = field(default_factory=list)


def read_tap(text: str) -> Report:
    if not _PLAN.search(text):
        return None
    points: list[_Point] = []  # Those that have no parent yet.
    opened: list[_Point] = []  # Vitest names a parent first, and encloses its subtests in braces.
    latest, yaml_end = None, None
    comments: list[str] = []
    explaining = False  # Without YAML, the comments after a failure are about it.
    for line in text.split("\n"):
        if latest and yaml_end:
            if line == yaml_end:
                yaml_end = None
            elif not _NOISE.match(line):
                latest.notes.append(line.strip())
        elif latest and line.strip() == "---" and line.startswith(" "):
            yaml_end, explaining = line.replace("---", "..."), False
        elif line.strip() == "}" and opened and line.index("}") == opened[-1].indent:
            _adopt(points, opened.pop())
        elif found := _POINT.fullmatch(line):
            latest = _point(found)
            # Node prints why a file could not load before it reports the file.
            latest.printed, comments, explaining = comments, [], latest.failed
            if line.endswith(" {") and "# time=" in line:
                opened.append(latest)
            else:
                _adopt(points, latest)
        elif line.startswith(_STOPPED):
            points.append(_Point(0, _STOPPED, failed=True, skipped=False, notes=[line]))
        elif _PLAN.match(line) or line.startswith("# Subtest"):
            explaining = False
        elif line.startswith("# "):
            (latest.notes if latest and explaining else comments).append(line[2:])
        elif latest and line.startswith("  ") and not line.lstrip().startswith(("#", "1..")):
            latest.notes.append(line.strip())
    outcomes = [outcome for point in points for outcome in _outcomes(point, "")]
    planned = sum(int(count) for count in re.findall(r"^1\.\.(\d{1,9})\b", text, re.M))
    if 0 < len(points) < planned and all(one.id != _STOPPED for one in outcomes):
        outcomes.append(failure(_STOPPED, "Fewer tests ran than were planned.", unloaded=True))
    return outcomes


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
        exited = any(note.startswith("exitCode:") for note in point.notes)
        notes = point.printed * exited + point.notes
        cause = "\n".join(note for note in notes if not _WHERE.fullmatch(note.strip()))
        unloaded = exited or point.name == _STOPPED
        return [*inner, failure(name, "\n".join(notes), cause, unloaded=unloaded)]
    return inner or [Outcome(name, "skipped" if point.skipped else "passed")]
