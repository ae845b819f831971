"""Running a plan's demonstrations as journalled, confined children."""

import shlex
from pathlib import Path

from graphlemon.engine.leaves import execute, leaf
from graphlemon.engine.results import Result
from graphlemon.factory.artifacts import Demonstration, Prd
from graphlemon.factory.commands.running import NOT_STARTED, key_of, runs_of
from graphlemon.factory.demonstration_results import Demonstrated, Seen, doubt_about
from graphlemon.factory.demonstrations.reading import read, shown
from graphlemon.factory.demonstrations.screenshots import screenshots_folder
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.protocol import CommandJob, SetupFailed, WorktreeSpec
from graphlemon.journal import NodeRecord
from graphlemon.process.child import TIMED_OUT
from graphlemon.process.command import CannotStart, Disturbed, TooMuchOutput
from graphlemon.process.limits import LimitExceeded
from graphlemon.settings import home_folder

_MOST_SECONDS = 90
_SCRIPT = Path(__file__).with_name("show.sh")


async def demonstrate(scope: TaskScope, prd: Prd, *, after: bool = True) -> list[Demonstrated]:
    """Runs each at the base and, with `after`, at the scope's commit, in the scope's store.

    Its children are `demonstration_N_before` and `demonstration_N_after`.
    """

    async def side(name: str, commit: str | None) -> list[Seen]:
        return [
            await _see(scope.child(f"demonstration_{number}_{name}").on(commit), one)
            for number, one in enumerate(prd.demonstrations, 1)
        ]

    # One side after the other, so that one worktree serves, and is set up at most twice.
    at_base = await side("before", scope.base)
    changed = await side("after", scope.commit) if after else [None] * len(at_base)
    return [
        Demonstrated(**dict(one), before=old, after=new, doubt=doubt_about(old, new))
        for one, old, new in zip(prd.demonstrations, at_base, changed, strict=True)
    ]


async def _see(scope: TaskScope, one: Demonstration) -> Seen:
    given = f"line={shlex.quote(one.command)} page={shlex.quote(one.page)}"

    async def work(row: NodeRecord) -> Result:
        key = await key_of(scope, "demonstration", given)
        for earlier in runs_of(scope, key):
            if scope.commit == scope.base or earlier.output["code"] == 0:
                row.inputs = {"command": one.command, "same_as": earlier.path}
                return Result(earlier.output, scope.commit)
        row.inputs = {"command": one.command, "key": key}
        seen = await _run(scope, row, one, f"{given}\n{_SCRIPT.read_text(encoding='utf-8')}")
        return Result(seen.model_dump(), scope.commit)

    async with scope.run.tests:  # Like a test, it may need a port or a database to itself.
        return Seen.model_validate((await leaf(scope, "run", given, work)).output)


async def _run(scope: TaskScope, row: NodeRecord, one: Demonstration, script: str) -> Seen:
    seconds = min(_MOST_SECONDS, scope.settings.test_timeout)
    job = CommandJob(
        WorktreeSpec(scope.store, scope.commit, setup=scope.setup),
        ("sh", "-c", script),
        env={"PYTHONUNBUFFERED": "1"},  # Or Python's errors would come before its output.
        confined=True,
        collect=True,
        seconds=seconds,
        plain_line=one.command,
    )
    try:
        ran = (await execute(scope, row, job)).output
    except (TooMuchOutput, LimitExceeded) as error:
        return Seen(code=TIMED_OUT, output=shown(str(error), scope.hide), trouble="hits a cap")
    except (SetupFailed, CannotStart, Disturbed) as error:
        return Seen(code=NOT_STARTED, output=shown(str(error), scope.hide), trouble="cannot run")
    return read(ran, seconds, scope.hide, screenshots_folder(home_folder(), scope.run.id))
