"""A task works in two stores, and each needs its own set-up. One goes on beside other work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from graphlemon.engine.results import Stopped
from graphlemon.factory.commands.running import run_check
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.configured_addresses import may_share_state
from graphlemon.workspace import Store


def _is_of_use(scope: TaskScope) -> bool:
    return bool(scope.commands.setup) and scope.run.executor.reuses_worktrees


def can_overlap(scope: TaskScope) -> bool:
    """Whether set-up may run beside tests. It could reset a database under them."""
    settings = scope.settings
    root, sandboxed = scope.repository.root, scope.run.executor.sandboxed
    is_shared = may_share_state(settings, root, sandboxed=sandboxed)
    return _is_of_use(scope) and (settings.test_concurrency > 1 or not is_shared)


@asynccontextmanager
async def setting_up(
    scope: TaskScope, store: Store, *, beside_tests: bool = True
) -> AsyncIterator[None]:
    """The block ends when set-up has, so that the next job takes that worktree and no new one."""

    async def set_up() -> None:
        with suppress(Stopped):  # The job that needs it will meet the failure, and report it.
            if can_overlap(scope) if beside_tests else _is_of_use(scope):
                name = ":set_up_for_coder" if store == scope.mirror else ":set_up"
                await run_check(scope.child(name).in_store(store, scope.base), "true")

    task = asyncio.create_task(set_up())
    try:
        yield
        await task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
