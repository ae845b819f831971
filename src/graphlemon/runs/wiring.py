"""Builds the executor that a run's spec asks for."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from graphlemon.agents.claude_code.login import find_binary, user_login
from graphlemon.agents.protocol import Agent
from graphlemon.jobs.caches import RunCaches
from graphlemon.jobs.local import LocalExecutor
from graphlemon.jobs.protocol import Executor
from graphlemon.jobs.registries import find_registries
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
from graphlemon.runs.spec import Spec
from graphlemon.runs.trusted_commit import base_of, registry_settings
from graphlemon.settings import HomeSettings, Settings, load_home_settings, run_folder
from graphlemon.workspace import Identity, Repository, Store
from graphlemon.workspace.git_rules import GitRules, read_rules
from graphlemon.workspace.layout import make_work_folder

if TYPE_CHECKING:
    from graphlemon.agents.claude_code.agent import ClaudeCode

ANY_LOGIN = "your login"
"""What is billed, before Claude Code has been asked."""


@dataclass(frozen=True)
class Wiring:
    executor: Executor
    billing: str | None
    """What the agents will bill; None if there are none, or the model is scripted."""
    unconfined: str | None
    """Why agents and their code run without a sandbox, if they do."""
    shared: HomeSettings
    room: DiskSpace
    claude: Callable[[], Awaitable["ClaudeCode"]]
    secrets: Secrets


@asynccontextmanager
async def wired(
    home: Path, run_id: str, spec: Spec, deployment: Deployment = LOCAL
) -> AsyncIterator[Wiring]:
    """Raises BadInput, with nothing spent, if there is no login or no sandbox."""
    make_work_folder(home)
    async with AsyncExitStack() as held:
        if spec.source:
            await held.enter_async_context(Store(spec.source.mirror).in_use())
        room = DiskSpace(home, temporary_root(), others=[spec.folder])
        agents = _Agents(spec, run_folder(home, run_id) / "claude", held)
        login, deciding = None, asyncio.create_task(deployment.policy(home, spec))
        try:  # The sandbox is tried meanwhile.
            if spec.needs_agents and spec.script is None:
                login = (await agents.get()).login
        finally:
            policy, unconfined = await deciding
        billing = login.billing if login else None
        secrets = secrets_of_run(home, spec.settings, spec.folder, login.env if login else None)
        author = Identity(*spec.source.author) if spec.source else None
        repo_instructions = await _repo_instructions(spec)
        base = await base_of(home, spec)
        registries = find_registries(policy, await registry_settings(spec, base))
        secrets = Secrets([*secrets.values, *registries.tokens])
        caches = RunCaches(home)
        held.push_async_callback(caches.delete)
        executor = LocalExecutor(
            policy,
            spec.folder,
            author,
            agents.agent,
            caches,
            registries,
            base,
            repo_instructions,
            room,
            secrets,
            rules=await _rules(spec),
            with_trailers=spec.task is not None,
        )
        shared = load_home_settings(home)
        yield Wiring(executor, billing, unconfined, shared, room, agents.get, secrets)


async def _rules(spec: Spec) -> GitRules:
    if spec.exchange:
        return spec.exchange.rules
    return await read_rules(Repository(spec.folder).git) if spec.source else GitRules()


async def _repo_instructions(spec: Spec) -> RepoInstructions:
    if not spec.needs_agents:
        return RepoInstructions()
    source = spec.source
    read = from_commit(Store(source.mirror), source.base) if source else from_folder(spec.folder)
    repo_instructions = await read_repo_instructions(
        read, extensions=spec.settings.repository_hooks
    )
    return replace(repo_instructions, commit=source.base if source else None)


class _Agents:
    def __init__(self, spec: Spec, scripted_config: Path, held: AsyncExitStack) -> None:
        self._spec, self._scripted_config, self._held = spec, scripted_config, held
        self._lock = asyncio.Lock()
        self._made: ClaudeCode | None = None

    async def agent(self) -> Agent:
        return await self.get()

    async def get(self) -> "ClaudeCode":
        async with self._lock:
            self._made = self._made or await self._make()
        return self._made

    async def _make(self) -> "ClaudeCode":
        from graphlemon.agents.claude_code.agent import ClaudeCode

        binary = agent_binary(self._spec.settings)
        if self._spec.script is None:
            return ClaudeCode(await user_login(binary), binary)
        from graphlemon.agents.scripted import scripted_login

        serving = scripted_login(self._spec.script, self._scripted_config)
        return ClaudeCode(await self._held.enter_async_context(serving), binary)


def agent_binary(settings: Settings) -> Path:
    return find_binary(Path(settings.claude).expanduser() if settings.claude else None)
