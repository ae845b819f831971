"""Our side of one Claude Code process: the prompt, the reminders and when to stop."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from graphlemon.agents.claude_code.answer_tool import ANSWER_TOOL, Offered, unwrap
from graphlemon.agents.claude_code.events import AnswerAttempts, Event, Observer, well_formed
from graphlemon.agents.claude_code.login import Login
from graphlemon.agents.claude_code.permissions import FILE_TOOLS, Permissions, Question
from graphlemon.agents.claude_code.refresh_lock import refresh_finished
from graphlemon.agents.placeholder_answers import why_a_placeholder
from graphlemon.agents.protocol import (
    NO_VALID_ANSWER,
    Activity,
    AgentCall,
    AgentResult,
    Ending,
    Report,
)
from graphlemon.graph.schemas import mismatch
from graphlemon.process.child import Child
from graphlemon.process.shell import Shell
from graphlemon.process.waiting import awake_timeout

MOST_REMINDERS = 2
EXIT_SECONDS = 10
SHORTEST_SILENCE = 12.0
"""While the API sends only pings, Claude Code passes one on every ten seconds."""
_FOREIGN_TRANSCRIPT = "That is another agent's conversation. Work from your own prompt and folder."

# When Claude Code waits for our word: before a file tool, and before its next request.
_HOOKS = {
    "PreToolUse": [{"matcher": "|".join(sorted(FILE_TOOLS)), "hookCallbackIds": ["file"]}],
    "PostToolBatch": [{"hookCallbackIds": ["go on"]}],
}


@dataclass
class Session:
    _call: AgentCall
    _offered: Offered | None
    _login: Login
    _permissions: Permissions
    _shell: Shell
    _child: Child
    _report: Report
    _started: bool = False
    _reminders: int = 0

    def __post_init__(self) -> None:
        self.seen, self._attempts = Observer(self._report), AnswerAttempts()
        self._cwd = str(self._permissions.cwd)
        if self._call.resume and self._offered:
            self._attempts.recall(self._login.transcripts(self._call.conversation))
        self._recalled = len(self._attempts.answers)

    async def run(self) -> AgentResult:
        stderr = asyncio.create_task(self._child.stderr.read())
        idle_seconds = max(self._call.idle_seconds, SHORTEST_SILENCE)
        try:
            if (result := await self._converse(idle_seconds)) is None:
                code, said = await self._child.wait(), (await stderr).decode(errors="replace")
                # Exit code 1 before the first event is how it rejects its arguments.
                ending = Ending.REFUSED if code == 1 and not self._started else Ending.FAULT
                error = f"Claude Code ended with exit code {code} and no result. {said[-2000:]}"
                return AgentResult(ending, error=error.strip())
            if result.ending is not Ending.REFUSED:
                await refresh_finished(self._login.refresh_lock)
                # It writes the end of its transcript on the way out, and a resume needs that.
                end = {"subtype": "end_session"}
                self._send(type="control_request", request_id="end", request=end)
                await self._shell.stop()  # Meanwhile. A hook at the session's end gets a new one.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._child.wait(), EXIT_SECONDS)
            return result
        except TimeoutError:
            return AgentResult(Ending.HUNG, error=f"The agent was silent for {idle_seconds:g} s.")
        finally:
            stderr.cancel()

    async def _converse(self, idle_seconds: float) -> AgentResult | None:
        """Gives None if the process ended without a result."""
        setup = {"subtype": "initialize", "hooks": _HOOKS}
        self._send(type="control_request", request_id="setup", request=setup)
        self._say(self._call.prompt)
        while True:
            # A long, quiet test run is not idleness. Claude Code has a timeout of its own for it.
            async with awake_timeout(None if self.seen.tools_at_work else idle_seconds):
                if not (line := await self._child.stdout.readline()):
                    return None
            if line.startswith(b"{") and line.endswith(b"\n"):  # A kill can cut the last one short.
                self.seen.see(event := json.loads(line.decode(errors="replace")))
                self._attempts.see(event)
                if result := self._react(event):
                    return result

    def _react(self, event: Event) -> AgentResult | None:
        if failure := self._shell.failure:  # It would go on to answer, having run nothing.
            return AgentResult(Ending.FAULT, error=f"The agent's shell does not work. {failure}")
        match event:
            case {"type": "system", "subtype": "init", "tools": tools}:
                self._started = True
                if missing := [tool for tool in self._call.tools if tool not in tools]:
                    error = f"Claude Code has no tool '{missing[0]}'. Take it out of `tools`."
                    return AgentResult(Ending.REFUSED, error=error)
            case {"type": "control_request", "request_id": request_id, "request": request}:
                reply = {"subtype": "success", "request_id": request_id}
                decision = self._decide(request)
                self._send(type="control_response", response=reply | {"response": decision})
            case {"event": {"content_block": {"type": "tool_use", "name": "Bash"}}}:
                self._shell.expect_commands()  # It starts while the model writes the command.
            case {"type": "result"}:
                return self._conclude(event)
        return None

    def _decide(self, request: Event) -> Event:
        match request:
            case {"callback_id": "go on"} if self._share_is_spent():
                # The model reads this only once it has been resumed.
                return {"continue": False, "stopReason": "Paused, and since resumed."}
            case {"callback_id": "file", "input": use}:
                self._cwd, ours = use["cwd"], self._call.conversation
                if self._permissions.is_foreign_transcript(use["tool_input"], self._cwd, ours):
                    return {"decision": "block", "reason": _FOREIGN_TRANSCRIPT}
            case {"subtype": "can_use_tool", "input": arguments}:
                if not (why := self._permissions.refusal(Question(**request), self._cwd)):
                    return {"behavior": "allow", "updatedInput": arguments}
                self.seen.note_denied(request["tool_use_id"])
                return {"behavior": "deny", "message": why}
        return {}

    def _conclude(self, result: Event) -> AgentResult | None:
        """What the end of a turn means. None if the agent has been asked again."""
        error = result.get("result") or "; ".join(result.get("errors", ()))
        if result.get("startup_failure_reason"):
            return AgentResult(Ending.LOST if self._call.resume else Ending.REFUSED, error=error)
        output, problem = self._answer(result)
        if problem is None:
            return AgentResult(Ending.DONE, output)
        if result["subtype"] == "error_max_structured_output_retries":
            return AgentResult(Ending.FAULT, error=f"{NO_VALID_ANSWER}: {problem}")
        out_of_money = result["subtype"] == "error_max_budget_usd"
        if result["is_error"] and not out_of_money:
            ending = self.seen.failure.ending(result.get("api_error_status"))
            return AgentResult(ending, error=error)
        if out_of_money or self._share_is_spent():
            error = f"The call has used its ${self._call.budget_usd:.2f} share of the budget."
            return AgentResult(Ending.BUDGET, error=error)
        if self._reminders == MOST_REMINDERS:
            return AgentResult(Ending.FAULT, error=f"{NO_VALID_ANSWER}: {problem}")
        self._reminders += 1
        self._report(Activity("retry", f"Asking again: {problem}"))
        how = f"by calling {ANSWER_TOOL}" if self._offered else "as text"
        self._say(f"That answer cannot be used: {problem}\nGive your whole answer again, {how}.")
        return None

    def _answer(self, result: Event) -> tuple[Any, str | None]:
        """The output, or what is wrong with it."""
        if (offered := self._offered) is None:
            if self.seen.in_pieces:
                return None, "it was cut off, and only its last piece was kept."
            if result["subtype"] == "error_max_budget_usd" and result["stop_reason"] == "end_turn":
                return well_formed(self.seen.last_said), None
            if result["is_error"] or result.get("terminal_reason") == "hook_stopped":
                return None, "it is unfinished."
            return well_formed(result["result"]), None
        problem: str | None = f"{ANSWER_TOOL} was not called."
        answers, schema = self._attempts.answers, self._call.output_schema
        if len(answers) == self._recalled:
            return None, problem
        # The model's own words come first, since Claude Code's copy may have changed types.
        for given in (answers[-1], result.get("structured_output")):
            if given is not None:
                try:
                    output = unwrap(given, offered)
                except KeyError:
                    problem = "`answer` is missing."
                    continue
                if (problem := mismatch(output, schema)) is None:
                    # A refused try may lack its wrapper.
                    tries = [unwrap(one, offered) if "answer" in one else one for one in answers]
                    replies = list(self._attempts.replies.values())
                    return output, why_a_placeholder(output, schema, tries[:-1], replies)
        return None, problem

    def _share_is_spent(self) -> bool:
        return self.seen.spent.cost_usd >= self._call.budget_usd

    def _say(self, text: str) -> None:
        # Without `client_composed`, `@path` would inline a file and a leading `/` run a command.
        message = {"role": "user", "content": well_formed(text)}
        self.seen.begin_turn()
        self._send(type="user", client_composed=True, message=message)

    def _send(self, **message: Any) -> None:
        self._child.stdin.write(json.dumps(message).encode() + b"\n")
