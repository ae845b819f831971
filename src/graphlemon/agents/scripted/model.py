"""Decides the scripted model's reply to a request.

The place in the script is read from the conversation's history, so an agent or a server that was
killed and started again carries on where the transcript ends.
"""

import json
import re
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NoReturn
from uuid import uuid4

from graphlemon.agents.claude_code.answer_tool import ANSWER_TOOL, wrap
from graphlemon.agents.claude_code.events import text_of
from graphlemon.agents.protocol import ACCOUNT_CHECK
from graphlemon.agents.scripted.request import ApiError, Block, Request
from graphlemon.agents.scripted.sample import NoSample, sample
from graphlemon.agents.scripted.script import Answer, Bash, Error, Say, Script, Tool, Turn, Write

# How a model is told these things. Tests against the pinned binary keep them true.
_CUT_SHORT = re.compile(r"\[Tool call interrupted|\[Request interrupted|This command was cut off")
_READ_FIRST = re.compile(r"File has not been read yet|File has been modified since read")


class ScriptedModel:
    def __init__(self, script: Script, sleep: Callable[[float], object]) -> None:
        self._script = script
        self._sleep = sleep
        self._failures: Counter[tuple[str, int]] = Counter()
        self._lock = threading.Lock()

    def reply(self, request: Request) -> tuple[Block, Turn | None]:
        """The one content block of the response, and the turn that gave it. Raises ApiError."""
        script, path = self._script, request.path
        pattern = script.pattern_for(path)
        play = _Play(request, pattern or "", () if pattern is None else script.nodes[pattern])
        index, read_first = play.position()
        play.check(index, *script.texts_for(path))
        while index < len(play.turns) and self._is_over(play.turns[index], path, index):
            index += 1
        if index == len(play.turns):
            answers = [at for at, turn in enumerate(play.turns) if isinstance(turn, Answer | Say)]
            if answers:
                index = answers[-1]
            elif script.auto or path == ACCOUNT_CHECK:
                return play.automatic(), None
            elif pattern is None:
                raise ApiError(400, f"The script has no turns for '{path}'. Add it under `nodes`.")
            else:
                play.fail(index, "there are no more turns. End them with an `answer`.")
        turn = play.turns[index]
        play.check(index, turn.expect, turn.forbid)
        self._sleep(turn.delay)
        return play.act(index, read_first=read_first), turn

    def _is_over(self, turn: Turn, path: str, index: int) -> bool:
        """Whether this is an error that has happened often enough. If not, counts one more."""
        if not isinstance(turn, Error) or turn.times is None:
            return False
        with self._lock:
            self._failures[path, index] += 1
            return self._failures[path, index] > turn.times


class _Play:
    """One list of turns, as seen from one request."""

    def __init__(self, request: Request, pattern: str, turns: Sequence[Turn]) -> None:
        self.turns = turns
        self._request = request
        # A tool call's id says which turn made it, and the history brings that id back.
        self._prefix = f"toolu_{zlib.crc32(pattern.encode()):08x}_"

    def position(self) -> tuple[int, bool]:
        """The next turn, and whether it is a write that has to read its file first."""
        results = {block.get("tool_use_id"): block for block in self._request.blocks("user")}
        index, read_first = 0, False
        for block in self._request.blocks("assistant"):
            if block["type"] == "text":
                index = self._after_text(index, block["text"])
            elif self.turns and block.get("id", "").startswith(self._prefix):
                made_by = int(block["id"].split("_")[2])
                if made_by < len(self.turns):
                    index, read_first = self._after_call(made_by, block, results[block["id"]])
        return index, read_first

    def _after_text(self, index: int, text: str) -> int:
        # Claude Code adds messages of its own in the model's name, and those are no turn.
        for at in range(index, len(self.turns)):
            if not isinstance(turn := self.turns[at], Error):
                said = isinstance(turn, Say | Answer) and _as_text(turn).strip() == text.strip()
                return at + 1 if said else index
        return index

    def _after_call(self, index: int, call: Block, result: Block) -> tuple[int, bool]:
        turn = self.turns[index]
        error = text_of(result) if result.get("is_error") else None
        if error is None:
            only_read = isinstance(turn, Write) and call["name"] == "Read"
            return index + (not only_read), False
        if _CUT_SHORT.search(error):
            return index, False
        if isinstance(turn, Write) and _READ_FIRST.search(error):
            return index, True
        if not (turn.may_fail or isinstance(turn, Answer)):
            self.fail(index, f"{call['name']} failed, and the turn has no `may_fail`: {error}")
        return index + 1, False

    def check(self, index: int, expected: Sequence[str], forbidden: Sequence[str]) -> None:
        for text in expected:
            if text not in self._request.text:
                self.fail(index, f"the request lacks the expected text: {text}")
        for text in forbidden:
            if text in self._request.text:
                self.fail(index, f"the request holds the forbidden text: {text}")

    def act(self, index: int, *, read_first: bool) -> Block:
        match turn := self.turns[index]:
            case Error():
                raise _as_error(turn)
            case Tool():
                return self._call(index, turn.tool, turn.input)
            case Bash():
                return self._call(index, "Bash", {"command": turn.bash})
            case Write() if read_first:
                return self._call(index, "Read", {"file_path": turn.write, "limit": 1})
            case Write():
                given = {"file_path": turn.write, "content": turn.content}
                return self._call(index, "Write", given)
            case Answer() if offered := self._request.tools.get(ANSWER_TOOL):
                if not isinstance(arguments := wrap(turn.answer, offered), dict):
                    self.fail(index, "the node's schema asks for an object as the answer.")
                return self._call(index, ANSWER_TOOL, arguments)
            case _:
                return {"type": "text", "text": _as_text(turn)}

    def automatic(self) -> Block:
        if not (offered := self._request.tools.get(ANSWER_TOOL)):
            return {"type": "text", "text": f"A scripted answer for {self._request.path}."}
        try:
            return self._call(len(self.turns), ANSWER_TOOL, sample(offered))
        except NoSample as error:
            cause = f"no answer can be made up for the node's schema, since {error}."
            fix = "Ask for less in the schema, or give the node an `answer` in a script."
            self.fail(len(self.turns), f"{cause} {fix}")

    def fail(self, index: int, problem: str) -> NoReturn:
        place = f"'{self._request.path}', turn {index + 1}"
        raise ApiError(400, f"The script failed at {place}: {problem}")

    def _call(self, index: int, name: str, arguments: Any) -> Block:
        if name not in self._request.tools:
            self.fail(index, f"it calls {name}, which this agent does not have.")
        call_id = f"{self._prefix}{index}_{uuid4().hex[:12]}"
        return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def _as_text(turn: Say | Answer) -> str:
    value = turn.say if isinstance(turn, Say) else turn.answer
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_error(turn: Error) -> ApiError:
    headers = {"x-should-retry": "false"}  # So it reaches the engine at once, as written.
    if turn.resets_in is not None:
        headers |= {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": str(round(time.time() + turn.resets_in)),
            "anthropic-ratelimit-unified-representative-claim": turn.limit,
        }
    return ApiError(turn.error, turn.message or "A scripted error", headers)
