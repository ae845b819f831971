"""Every answer that an agent has tried in one conversation, whichever process it was in."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import JsonValue

from graphlemon.agents.claude_code.answer_tool import ANSWER_TOOL


class AnswerAttempts:
    def __init__(self) -> None:
        self.answers: list[dict[str, JsonValue]] = []
        """The inputs of its calls to the answer tool, as the model gave them."""
        self._prose: dict[str, str] = {}

    @property
    def replies(self) -> list[str]:
        """The text of each response that called no tool."""
        return list(self._prose.values())

    def see(self, event: JsonValue) -> None:
        """Takes an event of the stream or a line of a transcript. Each holds one block."""
        match event:
            case {"parent_tool_use_id": str()} | {"error": str()}:
                pass  # A subagent's words, or Claude Code's own.
            case {"type": "assistant", "message": {"id": str(response), "content": list(blocks)}}:
                for block in blocks:
                    match block:
                        case {"type": "text", "text": str(text)}:
                            self._prose[response] = text
                        case {"type": "tool_use", "name": name, "input": dict(given)}:
                            self._prose.pop(response, None)
                            if name == ANSWER_TOOL:
                                self.answers.append(given)

    def recall(self, transcripts: list[Path]) -> None:
        """A resumed process does not repeat the events of those before it."""
        for transcript in transcripts:
            with transcript.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError):  # A kill can cut a line short.
                        self.see(json.loads(line))
