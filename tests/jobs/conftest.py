"""A user's machine in small: a made-up home, a repository, and the real executor over them."""

import asyncio
import os
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from graphlemon.agents.protocol import Activity, AgentCall
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.graph.models import Manifest, Node
from graphlemon.jobs.protocol import AgentJob, CommandJob, JobKey, WorktreeSpec
from graphlemon.library import Library
from graphlemon.runs.executor_setup import wired
from graphlemon.runs.preparation import take_source
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings
from graphlemon.workspace import Repository
from harness import Lemon
from process.sandboxes import require_sandbox

KEY = "made-up-model-key-4711"


class Machine:
    """Agents take the path without `--script`: the login is the made-up home's, on loopback."""

    def __init__(self, root, monkeypatch):
        self.root, self.home, self.setenv = root, root / "home", monkeypatch.setenv
        self.home.mkdir()
        self.setenv("HOME", str(self.home))
        self.setenv("GRAPHLEMON_HOME", str(self.home / ".local/share/graphlemon"))
        self.setenv("ANTHROPIC_API_KEY", KEY)
        self.lemon = Lemon(root)
        self.settings, self.said, self.requests = {}, [], []

    @asynccontextmanager
    async def executor(self, *turns):
        """With the site of the repository's commit. Every agent plays `turns`."""
        folder, home = self.lemon.folder, self.lemon.home
        if not (folder / ".git").exists():
            self.lemon.repository({"README.md": "Hello.\n"})
        source, _ = await take_source(home, Repository(folder), "run")
        spec = Spec(
            folder=folder,
            settings=Settings.model_validate(self.settings),
            library=Library.load(folder),
            source=source,
            manifest=Manifest(nodes=[Node(node_id="node", agent="Go.")]),
        )
        with ScriptedApi(Script(nodes={"*": [*turns, {"answer": "ok"}]})) as api:
            self.setenv("ANTHROPIC_BASE_URL", api.url)
            self.requests = api.requests
            async with wired(home, "run", spec) as wiring:
                yield wiring.executor, WorktreeSpec(str(source.mirror), source.base)

    async def command(self, executor, workspace, line):
        job = CommandJob(workspace, ("sh", "-c", line), confined=True)
        ran = (await executor.execute(JobKey("run", "command", 1), job, print)).output
        return (ran["stdout"] + ran["stderr"]).strip()

    async def agent(self, executor, workspace, tools=("Bash", "Read")):
        call = AgentCall(
            path="agent", prompt="Go.", tools=tools, budget_usd=5, conversation=str(uuid4())
        )
        self.said = []
        key = JobKey("run", "agent", 1)
        outcome = await executor.execute(key, AgentJob(workspace, call), self.said.append)
        assert (outcome.error, outcome.output) == ("", "ok")
        results = [one for one in self.said if isinstance(one, Activity) and one.kind == "result"]
        return "\n".join(one.text for one in results).strip()

    def in_a_gate(self, line):
        async def run():
            async with self.executor() as (executor, workspace):
                return await self.command(executor, workspace, line)

        return asyncio.run(run())

    def in_both(self, line):
        """What the line prints in a confined command, and then in an agent's shell."""

        async def run():
            async with self.executor({"bash": f"{line}; true"}) as (executor, workspace):
                return await self.command(executor, workspace, line), await self.agent(
                    executor, workspace
                )

        return asyncio.run(run())


@pytest.fixture
def machine(request, monkeypatch, clean_environment):
    """Outside /tmp unless a test says otherwise, since all of /tmp is hidden in any case."""
    require_sandbox()
    with tempfile.TemporaryDirectory(dir=getattr(request, "param", "/var/tmp"), prefix=".") as name:
        yield Machine(Path(os.path.realpath(name)), monkeypatch)
