"""Our side of one Claude Code process: the prompt, the reminders and when to stop."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from graphlemon.agents.claude_code.answer_attempts import AnswerAttempts
from graphlemon.agents.claude_code.answer_tool import ANSWER_TOOL, meant, unwrap
from graphlemon.agents.claude_code.events import Event, Observer, well_formed
from graphlemon.agents.claude_code.login import Login
from graphlemon.agents.claude_code.permissions import FILE_TOOLS, Permissions, Question
from graphlemon.agents.placeholder_answers import why_a_placeholder
from graphlemon.agents.protocol import Activity, AgentCall, AgentResult, Ending, Report
from graphlemon.graph.schemas import mismatch
from graphlemon.process.shell import Shell

MOST_REMINDERS = 2
_FOREIGN_TRANSCRIPT = "That is another agent's conversation. Work from your own prompt and folder."

# When Claude Code waits for our word: before a file tool, and before its next request.
_HOOKS = {
    "PreToolUse": [{"matcher": "|".join(sorted(FILE_TOOLS)), "hookCallbackIds": ["file"]}],
    "PostToolBatch": [{"hookCallbackIds": ["go on"]}],
}


class Session:
    def __init__(
        self,
        call: AgentCall,
        offered: dict[str, Any] | None,
        login: Login,
        permissions: Permissions,
        shell: Shell,
        stdin: asyncio.StreamWriter,
        report: Report,
    ) -> None:
        self.seen = Observer(report)
        self._call = call
        self._offered = offered
        self._permissions = permissions
        self._shell = shell
        self._cwd = str(permissions.cwd)
        self._stdin = stdin
        self._report = report
        self._started = False
        self._reminders = 0
        self._attempts = AnswerAttempts()
        if call.resume and offered:
            self._attempts.recall(login.transcripts(call.conversation))
        self._recalled = len(self._attempts.answers)

    async def run(self, events: AsyncIterator[Event]) -> AgentResult | None:
        """Gives None if the process ended without a result."""
        setup = {"subtype": "initialize", "hooks": _HOOKS}
        self._send(type="control_request", request_id="setup", request=setup)
        self._say(self._call.prompt)
        async for event in events:
            self.seen.see(event)
            self._attempts.see(event)
            if result := self._react(event):
                return result
        return None

    def end(self) -> None:
        self._send(type="control_request", request_id="end", request={"subtype": "end_session"})

    def crashed(self, code: int, stderr: str) -> AgentResult:
        # Exit code 1 before the first event is how it rejects its arguments.
        ending = Ending.REFUSED if code == 1 and not self._started else Ending.FAULT
        error = f"Claude Code ended with exit code {code} and no result. {stderr[-2000:]}"
        return AgentResult(ending, error=error.strip())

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
            return AgentResult(Ending.FAULT, error=f"The agent gave no valid answer: {problem}")
        out_of_money = result["subtype"] == "error_max_budget_usd"
        if result["is_error"] and not out_of_money:
            ending = self.seen.failure.ending(result.get("api_error_status"))
            return AgentResult(ending, error=error)
        if out_of_money or self._share_is_spent():
            error = f"The call has used its ${self._call.budget_usd:.2f} share of the budget."
            return AgentResult(Ending.BUDGET, error=error)
        if self._reminders == MOST_REMINDERS:
            return AgentResult(Ending.FAULT, error=f"The agent gave no valid answer: {problem}")
        self._reminders += 1
        self._report(Activity("retry", f"Asking again: {problem}"))
        how = f"by calling {ANSWER_TOOL}" if self._offered else "as text"
        self._say(f"That answer cannot be used: {problem}\nGive your whole answer again, {how}.")
        return None

    def _answer(self, result: Event) -> tuple[Any, str | None]:
        """The output, or what is wrong with it."""
        if self._offered is None:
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
                    output = unwrap(given, self._offered)
                except KeyError:
                    problem = "`answer` is missing."
                    continue
                if (problem := mismatch(output, schema)) is None:
                    earlier = [meant(one, self._offered) for one in answers[:-1]]
                    return output, why_a_placeholder(
                        output, schema, earlier, self._attempts.replies
                    )
        return None, problem

    def _share_is_spent(self) -> bool:
        return self.seen.spent.cost_usd >= self._call.budget_usd

    def _say(self, text: str) -> None:
        # Without `client_composed`, `@path` would inline a file and a leading `/` run a command.
        message = {"role": "user", "content": well_formed(text)}
        self.seen.begin_turn()
        self._send(type="user", client_composed=True, message=message)

    def _send(self, **message: Any) -> None:
        self._stdin.write(json.dumps(message).encode() + b"\n")
