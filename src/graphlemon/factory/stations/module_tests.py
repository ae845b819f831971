"""The Coder's own checks: each module's quick test command, read against the baseline."""

from graphlemon.factory.artifacts import as_check
from graphlemon.factory.commands.reruns import REGRESSIONS, explain
from graphlemon.factory.commands.running import among, blocking, failing, printed
from graphlemon.factory.commands.services import run_tests_or_wait
from graphlemon.factory.drawn_graphs import Assignment
from graphlemon.factory.scope import TaskScope

_MOST_SHOWN = 10


async def check_module(scope: TaskScope, command: str) -> bool | str:
    return as_check(await _faults(scope, command))


async def run_together(scope: TaskScope, modules: dict[str, Assignment]) -> list[str]:
    """What fails once the modules are merged."""
    commands = dict.fromkeys(module.test_command for module in modules.values())
    faults = []
    for index, command in enumerate(commands if len(modules) > 1 else ()):
        faults += await _faults(scope.child(f"module[{index}]"), command)
    return faults


async def _faults(scope: TaskScope, command: str) -> list[str]:
    if not command.strip():
        return []
    run = await run_tests_or_wait(scope, command)
    blocked = [blocking(run.blocked)] if run.blocked else []
    if not failing(run):
        return [printed(command, run), *blocked] if run.code else []
    # A superseded test may be another module's to update. The Validator holds the whole to it.
    old, prd = failing(scope.baseline), scope.prd
    new = [x for x in failing(run) if x not in old and not among(x, prd.superseded_tests)]
    kinds = await explain(scope, command, run, new)
    real = [name for name in new if kinds[name] in REGRESSIONS]
    shown = [f"`{command}`: {x} fails.\n{run.messages.get(x, '')}" for x in real[:_MOST_SHOWN]]
    return shown and shown + blocked
