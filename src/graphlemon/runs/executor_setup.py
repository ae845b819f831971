"""Builds the executor that a run's spec asks for."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from graphlemon.agents.programs import open_agent
from graphlemon.agents.protocol import Agent
from graphlemon.jobs.caches import RunCaches
from graphlemon.jobs.local import LocalExecutor
from graphlemon.jobs.offline import confined_only
from graphlemon.jobs.protocol import Executor
from graphlemon.jobs.registries.search import find_registries
from graphlemon.jobs.repo_instructions import (
    RepoInstructions,
    from_commit,
    from_folder,
    read_repo_instructions,
)
from graphlemon.process.disk_space import DiskSpace
from graphlemon.process.temporary import temporary_root
from graphlemon.redaction import Secrets, secrets_of_run
from graphlemon.runs.deployment import LOCAL, Deployment
from graphlemon.runs.sandboxing import can_confine
from graphlemon.runs.spec import Spec
from graphlemon.runs.trusted_commit import base_of, registry_settings
from graphlemon.settings import HomeSettings, load_home_settings, run_folder
from graphlemon.workspace import Identity, Store
from graphlemon.workspace.layout import make_work_folder

ANY_LOGIN = "your login"
"""What is billed, before the agent program has been asked."""


@dataclass(frozen=True)
class Wiring:
    executor: Executor
    billing: str | None
    """What the agents will bill; None if there are none, or the model is scripted."""
    unconfined: str | None
    """Why agents and their code run without a sandbox, if they do."""
    shared: HomeSettings
    disk_space: DiskSpace
    agent: Callable[[], Awaitable[Agent]]
    secrets: Secrets
    can_confine: Callable[[], Awaitable[bool]]


@asynccontextmanager
async def wired(
    home: Path, run_id: str, spec: Spec, deployment: Deployment = LOCAL
) -> AsyncIterator[Wiring]:
    """Raises BadInput, with nothing spent, if there is no login or no sandbox."""
    make_work_folder(home)
    async with AsyncExitStack() as held:
        if spec.source:
            await held.enter_async_context(Store(spec.source.mirror).in_use())
        disk_space = DiskSpace(home, temporary_root(), others=[spec.folder])
        agents = _LazyAgent(spec, run_id, run_folder(home, run_id), held)
        agent, deciding = None, asyncio.create_task(deployment.policy(home, spec))
        try:  # The sandbox is tried meanwhile.
            if spec.needs_agents and spec.script is None:
                agent = await agents.get()
        finally:
            policy, unconfined = await deciding
        billing, login = (agent.billing, agent.login_variables) if agent else (None, None)
        secrets = secrets_of_run(home, spec.settings, spec.folder, login)
        author = Identity(*spec.source.author) if spec.source else None
        base = await base_of(home, spec)
        registries = find_registries(policy, await registry_settings(spec, base))
        secrets = Secrets([*secrets.values, *registries.tokens])
        # A backtest tries many commits in one store, and each may have only what it fetches itself.
        caches = RunCaches(home, spec.source.base if spec.past and spec.source else "")
        held.push_async_callback(caches.delete)
        executor = LocalExecutor(
            policy,
            author,
            agents.get,
            caches,
            registries,
            base,
            await _instructions(spec),
            disk_space,
            secrets,
            rules=await deployment.git_rules(spec),
            with_trailers=spec.task is not None,
        )
        shared, trial = load_home_settings(home), partial(can_confine, policy)
        yield Wiring(executor, billing, unconfined, shared, disk_space, agents.get, secrets, trial)


async def _instructions(spec: Spec) -> RepoInstructions:
    if not spec.needs_agents:
        return RepoInstructions()
    source = spec.source
    read = from_commit(Store(source.mirror), source.base) if source else from_folder(spec.folder)
    files = await Store(source.mirror).files(source.base) if source else []
    found = await read_repo_instructions(read, files, extensions=spec.settings.repository_hooks)
    if spec.past:
        found = replace(found, extensions=confined_only(found.extensions))
    return replace(found, commit=source.base if source else None)


class _LazyAgent:
    """Opens the run's agent program when it is first needed."""

    def __init__(self, spec: Spec, run_id: str, folder: Path, held: AsyncExitStack) -> None:
        script = spec.script and spec.script.of_run(run_id)
        self._opening = partial(open_agent, spec.settings, script, folder)
        self._held, self._lock = held, asyncio.Lock()
        self._made: Agent | None = None

    async def get(self) -> Agent:
        async with self._lock:
            self._made = self._made or await self._held.enter_async_context(self._opening())
        return self._made
