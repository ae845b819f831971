"""A task works in two stores, and each needs its own set-up. One goes on beside other work."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from graphlemon.engine.parallel import beside
from graphlemon.engine.results import Stopped
from graphlemon.factory.commands.running import run_check
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.configured_addresses import may_share_state
from graphlemon.workspace import Store


def can_overlap(scope: TaskScope, *, with_tests: bool = True) -> bool:
    """Whether set-up is worth running ahead. Beside tests, it could reset a database under them."""
    settings, executor = scope.settings, scope.run.executor
    if not (scope.commands.setup and executor.reuses_worktrees):
        return False
    if not with_tests or (settings.test_concurrency or 1) > 1:
        return True
    return not may_share_state(settings, scope.repository.folder, sandboxed=executor.sandboxed)


@asynccontextmanager
async def setting_up(
    scope: TaskScope, store: Store, *, beside_tests: bool = True
) -> AsyncIterator[None]:
    """The block ends when set-up has, so that the next job takes that worktree and no new one."""

    async def set_up() -> None:
        with suppress(Stopped):  # The job that needs it will meet the failure, and report it.
            if can_overlap(scope, with_tests=beside_tests):
                await run_check(scope.child(":set_up").in_store(store, scope.base), "true")

    async with beside(set_up()):
        yield
