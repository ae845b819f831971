"""A task works in two stores, and each needs its own set-up. One goes on beside other work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from graphlemon.engine.results import Stopped
from graphlemon.engine.scope import Scope
from graphlemon.factory.case import Case
from graphlemon.factory.gates.running import run_check
from graphlemon.jobs.configured_addresses import may_share_state
from graphlemon.workspace import Store


def _is_of_use(scope: Scope, case: Case) -> bool:
    return bool(case.commands["setup"]) and scope.run.executor.reuses_worktrees


def can_overlap(scope: Scope, case: Case) -> bool:
    """Whether set-up may run beside tests. It could reset a database under them."""
    settings = case.settings
    root, sandboxed = case.repository.root, scope.run.executor.sandboxed
    is_shared = may_share_state(settings, root, sandboxed=sandboxed)
    return _is_of_use(scope, case) and (settings.test_concurrency > 1 or not is_shared)


@asynccontextmanager
async def setting_up(
    scope: Scope, case: Case, store: Store, *, beside_tests: bool = True
) -> AsyncIterator[None]:
    """The block ends when set-up has, so that the next job takes that worktree and no new one."""

    async def set_up() -> None:
        with suppress(Stopped):  # The job that needs it will meet the failure, and report it.
            if can_overlap(scope, case) if beside_tests else _is_of_use(scope, case):
                name = ":set_up_for_coder" if store == case.mirror else ":set_up"
                await run_check(case.within(scope.child(name), store, case.base), "true")

    task = asyncio.create_task(set_up())
    try:
        yield
        await task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
