import asyncio
import os
from uuid import uuid4

import pytest

from graphlemon.agents.claude_code.agent import ClaudeCode
from graphlemon.agents.protocol import Activity, AgentCall, AgentContext, Spent
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.process.confinement import Confinement


class Bench:
    """Runs the pinned binary against a script. Each call gets a new server."""

    def __init__(self, folder):
        self.cwd = folder / "work"
        self.cwd.mkdir()
        self.config = folder / "config"
        self.conversation = str(uuid4())
        self.requests = []
        self.reports = []

    def context(self, **fields):
        """With no sandbox, and none but its own folder for the file tools."""
        usual = {"env": {"PATH": os.environ["PATH"]}, "sandboxed": False}
        return AgentContext(self.cwd, **usual | {"confinement": Confinement((self.cwd,))} | fields)

    def call(self, **fields):
        if not fields.get("resume"):
            self.conversation = str(uuid4())
        usual = {"path": "node", "prompt": "Go.", "budget_usd": 10}
        return AgentCall(**usual | {"conversation": self.conversation} | fields)

    async def start(self, script, context=None, **fields):
        """`script` is a whole script, or the turns of every path."""
        script = {"nodes": {"*": script}} if isinstance(script, list) else script
        with ScriptedApi(Script.model_validate(script)) as api:
            self.requests, self.reports = api.requests, []
            agent = ClaudeCode(api.login(self.config))
            context = context or self.context()
            return await agent.run(self.call(**fields), context, self.reports.append)

    def run(self, script, context=None, **fields):
        return asyncio.run(self.start(script, context, **fields))

    def interrupt(self, script, when, context=None, **fields):
        """Cancels the call once `when()` holds."""

        async def run_until():
            task = asyncio.create_task(self.start(script, context, **fields))
            while not (when() or task.done()):
                await asyncio.sleep(0.02)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

        asyncio.run(run_until())

    def has_saved_a_tool_result(self):
        """The binary writes its transcript a little later than it acts."""
        return any(b'"tool_result"' in one.read_bytes() for one in self.config.rglob("*.jsonl"))

    def logged(self, kind):
        return [r.text for r in self.reports if isinstance(r, Activity) and r.kind == kind]

    @property
    def totals(self):
        return [report for report in self.reports if isinstance(report, Spent)]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
