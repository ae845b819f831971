"""Reads Claude Code's event stream: what the agent did, what it spent and how its turn ended."""

import json
from typing import Any

from graphlemon.agents.claude_code.answer_tool import ANSWER_TOOL
from graphlemon.agents.claude_code.api_errors import ApiFailure
from graphlemon.agents.claude_code.prices import estimate
from graphlemon.agents.protocol import Activity, ActivityKind, Replied, Report, Spent

Event = dict[str, Any]

LONGEST_ACTIVITY = 4000


class Observer:
    """Follows one process. Events that it does not know are ignored."""

    def __init__(self, report: Report) -> None:
        self.spent = Spent()
        self.model: str | None = None
        self.denials: list[str] = []
        self.resets_at: float | None = None
        self.failure = ApiFailure()
        """The latest request's failure. It has no `error` if that did not fail."""
        self.last_said = ""
        self.in_pieces = False
        """Whether the latest text only continues one that was cut off."""
        self.tools_at_work: set[str] = set()
        self._report = report
        self._settled = Spent()
        self._calls: dict[str, str] = {}
        self._responses: dict[str | None, Event] = {}
        self._known_responses: set[str] = set()
        self._said_last = False

    def see(self, event: Event) -> None:
        match event:
            case {"type": "stream_event", "event": streamed}:
                self._count(streamed, event.get("parent_tool_use_id"))
            case {"type": "assistant", "error": str()}:
                self.failure = ApiFailure.model_validate(event)
            case {"type": "assistant" | "user", "message": {"content": list(blocks)} as message}:
                # After a broken stream, Claude Code may ask again without streaming.
                if message.get("stop_reason") and message["id"] not in self._known_responses:
                    self._known_responses.add(message["id"])
                    self._charge(message["model"], message["usage"])
                for block in blocks:
                    self._see_block(block, event["type"])
            case {"type": "system", "subtype": "permission_denied", "tool_use_id": call_id}:
                self.note_denied(call_id)
            case {"type": "system", "subtype": "api_retry"}:
                self.tools_at_work.clear()  # The calls of a broken response never get a result.
                cause = event.get("error_status") or event.get("error")
                self._log("retry", f"The request failed ({cause}); trying again.")
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as limit}:
                self.resets_at = limit.get("resetsAt")
            case {"type": "result"}:
                self._settle(event)

    def note_denied(self, call_id: str) -> None:
        self._log("denied", self._calls.get(call_id, ""))

    def begin_turn(self) -> None:
        self._said_last = self.in_pieces = False

    def _see_block(self, block: Event, role: str) -> None:
        match block:
            case {"type": "text", "text": text} if role == "assistant":
                self.last_said, self._said_last = text, True
                self._log("say", text)
            case {"type": "text"} if self._said_last:  # Claude Code has asked for the rest.
                self.in_pieces = True
            case {"type": "tool_use", "id": call_id, "name": name, "input": arguments}:
                self._said_last = self.in_pieces = False
                self._calls[call_id] = _describe(name, arguments)
                self.tools_at_work.add(call_id)
                self._log("tool", self._calls[call_id], name, _subject(name, arguments))
            case {"type": "tool_result", "tool_use_id": call_id}:
                self.tools_at_work.discard(call_id)
                self._log("error" if block.get("is_error") else "result", text_of(block))

    def _count(self, streamed: Event, subagent: str | None) -> None:
        # The usage on `assistant` events is stale: only `message_delta` has the output tokens.
        match streamed:
            case {"type": "message_start", "message": message}:
                self._responses[subagent] = message
                self._known_responses.add(message["id"])
                if subagent is None:
                    self.model, self.failure = message["model"], ApiFailure()
            case {"type": "message_delta", "usage": usage} if subagent in self._responses:
                message = self._responses.pop(subagent)
                latest = {key: count for key, count in usage.items() if count}
                self._charge(message["model"], message["usage"] | latest)

    def _charge(self, model: str, usage: Event) -> None:
        spent = estimate(model, usage)
        if spent.output_tokens:  # Claude Code's own messages in the model's name have none.
            self._report(Replied())
        self.spent += spent
        self._report(self.spent)

    def _settle(self, result: Event) -> None:
        self.denials += [
            _describe(denial["tool_name"], denial["tool_input"])
            for denial in result.get("permission_denials", ())
        ]
        # `total_cost_usd` would count earlier processes of the conversation again. This figure does
        # not, and it includes requests that were not streamed, such as compaction.
        if by_model := result.get("model_usage_since_last_result"):
            self.spent = self._settled + sum(map(_as_spent, by_model.values()), Spent())
            self._report(self.spent)
        self._settled = self.spent

    def _log(self, kind: ActivityKind, text: str, tool: str = "", subject: str = "") -> None:
        if len(text) > LONGEST_ACTIVITY:
            text = f"{text[: LONGEST_ACTIVITY // 2]}\n[…]\n{text[-LONGEST_ACTIVITY // 2 :]}"
        self._report(Activity(kind, well_formed(text), tool, subject))


def text_of(block: Event) -> str:
    """The text of a tool's result, which is a string or a list of blocks."""
    content = block.get("content", "")
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which the API refuses and UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def _describe(tool: str, arguments: Event) -> str:
    return f"{well_formed(tool)}: {_subject(tool, arguments)}"


def _subject(tool: str, arguments: Event) -> str:
    subjects = (arguments.get(key) for key in ("command", "file_path", "pattern", "url"))
    subject = next(filter(None, subjects), None) if tool != ANSWER_TOOL else None
    return well_formed(str(subject or json.dumps(arguments, ensure_ascii=False)))


def _as_spent(usage: Event) -> Spent:
    return Spent(
        usage["costUSD"],
        usage["inputTokens"],
        usage["outputTokens"],
        usage["cacheReadInputTokens"],
        usage["cacheCreationInputTokens"],
    )
