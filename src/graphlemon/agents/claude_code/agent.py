"""Claude Code as an agent: one supervised process for each call."""

import asyncio
import json
import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from uuid import uuid4

from graphlemon.agents import protocol
from graphlemon.agents.claude_code.answer_tool import offer
from graphlemon.agents.claude_code.command import prepared_command
from graphlemon.agents.claude_code.events import well_formed
from graphlemon.agents.claude_code.login import Login, find_binary
from graphlemon.agents.claude_code.permissions import Permissions
from graphlemon.agents.claude_code.session import Session
from graphlemon.agents.protocol import AgentCall, AgentContext, AgentResult, Ending, Report
from graphlemon.process.child import spawn
from graphlemon.text import gist

LARGEST_SCHEMA = 100_000
"""It counts bytes. A schema travels as one argument, and Linux takes 128 KB."""
_CHECK_SECONDS = 60.0


class ClaudeCode:
    def __init__(self, login: Login, binary: Path | None = None) -> None:
        self.login = login
        self.binary = find_binary(binary)
        self.billing, self.login_variables = login.billing, login.env

    def transcript(self, conversation: str) -> bytes | None:
        files = self.login.transcripts(conversation)
        return max(files, key=os.path.getmtime).read_bytes() if files else None

    def replace_transcript(self, conversation: str, transcript: bytes) -> None:
        for older in self.login.transcripts(conversation):
            older.unlink()
        if transcript:
            file = self.login.config_dir / f"projects/graphlemon/{conversation}.jsonl"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(transcript)

    async def run(self, call: AgentCall, context: AgentContext, report: Report) -> AgentResult:
        result, failed = await self._call(call, context, report)
        if failed and result.ending is Ending.REFUSED:
            result = await self._check_account(result, call, context)
        if result.ending is Ending.LOGIN:
            result = replace(result, error=f"{result.error} {self.login.renewal}, then resume.")
        return result

    async def _check_account(
        self, refused: AgentResult, call: AgentCall, context: AgentContext
    ) -> AgentResult:
        """Whose refusal it is. A request with nothing of the node's in it tells."""
        bare = replace(context, extensions=protocol.Extensions())
        others = [one for one in call.only_models if one != call.model]
        suspects = {call.model: Ending.MODEL_REFUSED}
        suspects |= dict.fromkeys(others[:1] if call.only_models else [None], Ending.ACCOUNT)
        for model, ending in suspects.items():
            plain = AgentCall(
                path=protocol.ACCOUNT_CHECK,
                prompt="Reply with the one word: ok",
                model=model,
                only_models=call.only_models,
                budget_usd=call.budget_usd,
                idle_seconds=min(call.idle_seconds, _CHECK_SECONDS),
                conversation=str(uuid4()),
            )
            check, _ = await self._call(plain, bare, lambda update: None)
            refused = replace(refused, spent=refused.spent + check.spent)
            if check.ending is not Ending.REFUSED or gist(check.error) != gist(refused.error):
                break
            refused = replace(refused, ending=ending)
        return refused

    async def _call(
        self, call: AgentCall, context: AgentContext, report: Report
    ) -> tuple[AgentResult, bool]:
        """The result, and whether its last request failed."""
        offered = None if call.output_schema is None else offer(call.output_schema)
        if len(json.dumps(offered)) > LARGEST_SCHEMA:
            error = f"The output schema is over {LARGEST_SCHEMA:,} bytes. Make it smaller."
            return AgentResult(Ending.REFUSED, error=error), False
        login, permissions = self.login, Permissions(call.tools, context, self.login)
        prepared = prepared_command(self.binary, login, call, context, offered)
        async with prepared as (command, shell), spawn(command) as child:
            # Prices take a tenth of a second to load, which is best spent while Claude Code starts.
            asyncio.get_running_loop().run_in_executor(None, import_module, "genai_prices.data")
            session = Session(call, offered, login, permissions, shell, child, report)
            result = await session.run()
        seen, is_limit = session.seen, result.ending in (Ending.LIMIT, Ending.MODEL_LIMIT)
        return replace(
            result,
            error=well_formed(result.error),
            spent=seen.spent,
            model=seen.model,
            denials=tuple(seen.denials),
            resets_at=seen.resets_at if is_limit else None,
        ), bool(seen.failure.error)
