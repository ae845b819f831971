"""A task works in two stores, and each needs its own set-up. One goes on beside other work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from graphlemon.engine.results import Stopped
from graphlemon.engine.scope import Scope
from graphlemon.factory.case import Case
from graphlemon.factory.gates.running import run_check
from graphlemon.jobs.handed_in import may_share_a_service
from graphlemon.workspace import Store


def can_overlap(scope: Scope, case: Case) -> bool:
    """Not if set-up could reset a database under running tests. A fleet may pick another worker."""
    settings = case.settings
    if not case.commands["setup"] or scope.run.journal.run.in_fleet:
        return False
    root, sandboxed = case.repository.root, scope.run.executor.sandboxed
    is_shared = may_share_a_service(settings, root, sandboxed=sandboxed)
    return settings.test_concurrency > 1 or not is_shared


@asynccontextmanager
async def setting_up(scope: Scope, case: Case, store: Store) -> AsyncIterator[None]:
    """The block ends when set-up has, so that the next job takes that worktree and no new one."""

    async def set_up() -> None:
        with suppress(Stopped):  # The job that needs it will meet the failure, and report it.
            if can_overlap(scope, case):
                await run_check(case.within(scope.child(":set_up"), store, case.base), "true")

    task = asyncio.create_task(set_up())
    try:
        yield
        await task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
