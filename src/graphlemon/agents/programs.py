"""Chooses the agent program. Another one is a class with the `Agent` protocol, and a case here."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from graphlemon.agents.protocol import Agent
from graphlemon.agents.scripted import Script
from graphlemon.settings import Settings

SCRIPTED_FOLDER = "claude"
"""In a run's folder, this holds the conversations of agents whose model is scripted."""


@asynccontextmanager
async def open_agent(
    settings: Settings, script: Script | None = None, run_folder: Path = Path()
) -> AsyncIterator[Agent]:
    """Gives the agent under the user's login, or raises `NoLogin`.

    With a `script`, that answers in the model's place, and conversations are kept in `run_folder`.
    """
    # These are slow to import, and a graph of commands needs none of them.
    from graphlemon.agents.claude_code.agent import ClaudeCode
    from graphlemon.agents.claude_code.login import find_binary, user_login

    binary = find_binary(Path(settings.claude).expanduser() if settings.claude else None)
    if script is None:
        yield ClaudeCode(await user_login(binary), binary)
        return
    from graphlemon.agents.scripted.server import ScriptedApi

    with ScriptedApi(script, keep_requests=False, models=settings.models.named) as api:
        yield ClaudeCode(api.login(run_folder / SCRIPTED_FOLDER), binary)
