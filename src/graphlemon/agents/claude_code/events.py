"""Reads Claude Code's event stream: what the agent did, what it spent and how its turn ended."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from graphlemon.agents.claude_code.answer_tool import ANSWER_TOOL
from graphlemon.agents.claude_code.prices import estimate, repriced
from graphlemon.agents.protocol import Activity, ActivityKind, Ending, Replied, Report, Spent

_BY_ERROR = {
    "authentication_failed": Ending.LOGIN,
    "cloud_credential_error": Ending.LOGIN,
    "billing_error": Ending.CREDIT,
    "account_on_hold": Ending.ACCOUNT,
    "oauth_org_not_allowed": Ending.ACCOUNT,
    "verification_required": Ending.ACCOUNT,
    "rate_limit": Ending.LIMIT,
}
_BY_STATUS = {
    401: Ending.LOGIN,
    402: Ending.CREDIT,
    403: Ending.LOGIN,
    408: Ending.OUTAGE,
    409: Ending.FAULT,
    429: Ending.LIMIT,
    500: Ending.SERVER_ERROR,
}
# For a request that got no response, or a part of one.
_WITHOUT_STATUS = {
    "invalid_request": Ending.REFUSED,
    "model_not_found": Ending.REFUSED,
    **dict.fromkeys(("server_error", "overloaded", "unknown"), Ending.OUTAGE),
}
# These come as a plain 400, and only the API's own words tell them from a bad request.
_CLOSED_ACCOUNT = re.compile(
    r"You have reached your specified (\w+ )?API usage limits|This organization has been disabled"
)

Event = dict[str, Any]

LONGEST_ACTIVITY = 4000
_CACHE_KEYS = ("cacheReadInputTokens", "cacheCreationInputTokens")
_SPENT_KEYS = ("costUSD", "inputTokens", "outputTokens", *_CACHE_KEYS)


class _Details(BaseModel):
    server_message: str | None = None
    limit_kind: str | None = None


class ApiFailure(BaseModel):
    """The fields of the message in which Claude Code reports it. Its text changes too often."""

    error: str = ""
    api_error: str | None = None
    api_error_params: _Details = _Details()

    def ending(self, status: int | None) -> Ending:
        details = self.api_error_params
        if details.limit_kind == "model":
            return Ending.MODEL_LIMIT
        closed = _CLOSED_ACCOUNT.match(details.server_message or "")
        if closed or self.api_error == "org_disabled_credential":
            return Ending.ACCOUNT
        if self.error in _BY_ERROR:
            return _BY_ERROR[self.error]
        if not status or status < 400:
            return _WITHOUT_STATUS.get(self.error, Ending.FAULT)
        return _BY_STATUS.get(status, Ending.REFUSED if status < 500 else Ending.OUTAGE)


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
            each = (Spent(*(usage[key] for key in _SPENT_KEYS)) for usage in by_model.values())
            total = sum(each, start=Spent()) + self._settled
            guessed = any(usage.get("costBasis") == "unknown" for usage in by_model.values())
            self.spent = repriced(total, self.spent, self.model or "") if guessed else total
            self._report(self.spent)
        self._settled = self.spent

    def _log(self, kind: ActivityKind, text: str, tool: str = "", subject: str = "") -> None:
        if len(text) > LONGEST_ACTIVITY:
            text = f"{text[: LONGEST_ACTIVITY // 2]}\n[…]\n{text[-LONGEST_ACTIVITY // 2 :]}"
        self._report(Activity(kind, well_formed(text), tool, subject))


class AnswerAttempts:
    """Every answer that an agent has tried in one conversation, whichever process it was in."""

    def __init__(self) -> None:
        self.answers: list[dict[str, JsonValue]] = []
        """The inputs of its calls to the answer tool, as the model gave them."""
        self.replies: dict[str, str] = {}
        """The text of each response that called no tool, by its id."""

    def see(self, event: JsonValue) -> None:
        """Takes an event of the stream or a line of a transcript. Each holds one block."""
        match event:
            case {"parent_tool_use_id": str()} | {"error": str()}:
                pass  # A subagent's words, or Claude Code's own.
            case {"type": "assistant", "message": {"id": str(response), "content": list(blocks)}}:
                for block in blocks:
                    match block:
                        case {"type": "text", "text": str(text)}:
                            self.replies[response] = text
                        case {"type": "tool_use", "name": name, "input": dict(given)}:
                            self.replies.pop(response, None)
                            if name == ANSWER_TOOL:
                                self.answers.append(given)

    def recall(self, transcripts: list[Path]) -> None:
        """A resumed process does not repeat the events of those before it."""
        for transcript in transcripts:
            with transcript.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError):  # A kill can cut a line short.
                        self.see(json.loads(line))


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
