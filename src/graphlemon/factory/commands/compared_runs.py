"""Whether a check has got worse from one commit to another."""

from typing import NamedTuple

from graphlemon.factory.benchmark_files import sources
from graphlemon.factory.command_results import CheckRun
from graphlemon.factory.commands.complaints import Comparison, compare
from graphlemon.factory.commands.running import NOT_STARTED
from graphlemon.factory.scope import TaskScope
from graphlemon.process.child import TIMED_OUT


class Side(NamedTuple):
    commit: str
    run: CheckRun


async def compared(scope: TaskScope, old: Side, new: Side) -> Comparison:
    if not new.run.code:
        return Comparison()
    if not old.run.code or new.run.code in (NOT_STARTED, TIMED_OUT):
        return Comparison(worse=new.run.output or f"It exited with {new.run.code}.")
    changed = [change.path for change in await scope.sealed.changes(old.commit, new.commit)]
    printed = old.run.printed + new.run.printed
    named = [path for path in changed if path.rpartition("/")[2] in printed]
    files = {*await scope.sealed.files(old.commit), *changed}
    old_texts, new_texts = [await sources(scope, side.commit, named) for side in (old, new)]
    return compare(old.run, new.run, files, old_texts, new_texts)
