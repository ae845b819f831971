"""Running a few of a command's tests, wherever in the command their runner is started."""

import shlex
from collections.abc import Mapping, Sequence

from graphlemon.project.runners import all_runners

_MOST_NAMED = 100
_LONGEST_SETTING = 20_000


def narrowed(command: str, ids: Sequence[str], runners: Mapping[str, str]) -> str | None:
    """A line that runs these tests and few others, or None if only a whole run will do.

    Args:
        command: The test command. A runner in it that has none of these tests runs all of its own.
        ids: The tests, as they were reported.
        runners: The name of each test's runner where that is known, as in `TestRun.runners`.
    """
    ways = {name: runner.narrowing for name, runner in all_runners().items() if runner.narrowing}
    chosen: dict[str, set[str]] = {}
    for id in ids:
        runner = runners.get(id) or next((one for one in ways if ways[one].owns_id(id)), "")
        if runner not in ways or not (names := ways[runner].names(id)):
            return None
        chosen.setdefault(runner, set()).update(names)
    assignments = []
    for runner, way in ways.items():
        if runner in chosen:
            variable = way.appends_to or all_runners()[runner].only_variable
            kept = f'"${variable} "' if way.appends_to else ""
            assignments.append(f"{variable}={kept}{shlex.quote(way.value(sorted(chosen[runner])))}")
    settings = " ".join(assignments)
    if sum(map(len, chosen.values())) > _MOST_NAMED or len(settings) > _LONGEST_SETTING:
        return None
    return f"export {settings}; {command}" if chosen else None
