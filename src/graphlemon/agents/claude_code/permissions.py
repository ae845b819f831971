"""What Claude Code's file tools may touch. They run outside the sandbox, so each use is judged."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, JsonValue

from graphlemon.agents.claude_code.login import Login
from graphlemon.agents.protocol import EDITING_TOOLS, AgentContext
from graphlemon.process.confinement import Access

_READING_TOOLS = frozenset({"Read", "Grep", "Glob"})
FILE_TOOLS = EDITING_TOOLS | _READING_TOOLS

_FINAL = "Nobody can allow it."
_NO_READING = (
    f"This tool cannot read {{path}}. {_FINAL} Work from the files in {{cwd}}, and say in your "
    "answer if something was missing."
)
_NO_EDITING = f"This tool cannot change {{path}}. {_FINAL} Make your changes in {{cwd}}."
_NO_GIT = (
    f"{{path}} belongs to git. {_FINAL} Edit the files themselves; they are committed for you."
)
_NO_TOOL = f"This use of {{}} is not possible here. {_FINAL} Go on by other means."
_WITH_SHELL = " Keep scratch files in your shell's $TMPDIR."


class Question(BaseModel):
    """Claude Code's request for leave to use a tool."""

    tool_name: str
    input: dict[str, JsonValue]
    blocked_path: str | None = None
    classifier_approvable: bool = False
    """It is true of a command that only edits a file such as .npmrc, and false of `rm -rf ~`."""


class Permissions:
    def __init__(self, tools: Sequence[str], context: AgentContext, login: Login) -> None:
        self._tools, self._context, self._login = tools, context, login
        self.cwd = context.cwd.resolve()
        writable = map(_real, context.confinement.writable)
        self._beside = [one for one in writable if not self.cwd.is_relative_to(one)]

    def rules(self) -> dict[str, list[str]]:
        """Claude Code reads the working folder unasked, and asks about what these rules omit."""
        kinds = ("Read",) if EDITING_TOOLS.isdisjoint(self._tools) else ("Read", "Edit")
        inside = tuple(f"{one}/" for one in (self.cwd, *self._beside))
        allow = [tool for tool in self._tools if tool not in FILE_TOOLS]
        allow += (f"{kind}({_pattern(path)}/**)" for path in self._beside for kind in kinds)
        hidden = (path for path in self._context.confinement.hidden if str(path).startswith(inside))
        deny = [f"{kind}({_pattern(path)})" for path in hidden for kind in kinds]
        return {"allow": allow, "deny": deny}

    def refusal(self, question: Question, cwd: str) -> str | None:
        """What to tell the agent, if it may not do what Claude Code has asked us about.

        The agent's shell may have changed a link between Claude Code's look and ours. In the
        working folder, `blocked_path` says where it led then, and the tool is held to that.
        In other writable folders it does not say, so there only its own rules allow.
        """
        tool, arguments = question.tool_name, question.input
        if tool not in FILE_TOOLS:
            is_safe = self._context.sandboxed or question.classifier_approvable
            return None if tool == "Bash" and is_safe else _NO_TOOL.format(tool)
        named = self._subject(arguments, cwd)
        if tool == "Glob":  # Its pattern may name another folder.
            fixed = re.split(r"[^/]*[*?[{]", str(arguments.get("pattern", "")))[0]
            named = self._subject({"path": fixed}, str(named))
        for path in (named, _real(named), Path(question.blocked_path or named)):
            if why := self._objection(path, tool):
                advice = _WITH_SHELL * ("Bash" in self._tools)
                return why.format(path=path, cwd=self.cwd) + advice
        return None

    def _objection(self, path: Path, tool: str) -> str | None:
        rules = self._rules
        access = next((rules[one] for one in (path, *path.parents) if one in rules), Access.HIDDEN)
        if access is Access.WRITE and not path.is_relative_to(self.cwd):
            access = Access.HIDDEN
        if tool in _READING_TOOLS:
            inside = (rules[one] for one in rules if one.is_relative_to(path))
            return _NO_READING if Access.HIDDEN in (access, *inside) else None
        if access is not Access.WRITE:
            return _NO_EDITING
        return _NO_GIT if path.is_relative_to(self.cwd / ".git") else None

    def is_foreign_transcript(
        self, arguments: Mapping[str, JsonValue], cwd: str, conversation: str
    ) -> bool:
        """Claude Code lets an agent read, unasked, the transcripts of all that ran in its folder.

        No rule can close those alone: its own long tool results are kept among them.
        """
        path = _real(self._subject(arguments, cwd))
        transcripts = (self._login.config_dir / "projects").resolve()
        return path.is_relative_to(transcripts) and conversation not in path.parts

    def _subject(self, arguments: Mapping[str, JsonValue], cwd: str) -> Path:
        names = (arguments.get(key) for key in ("file_path", "notebook_path", "path"))
        given = str(next(filter(None, names), "")).strip()
        given = re.sub(r"^~(?=/|$)", lambda _: str(self._login.home), given)
        return Path(os.path.normpath(Path(cwd, given)))

    @cached_property
    def _rules(self) -> dict[Path, Access]:
        return self._context.confinement.access_rules({Path("/usr"): Access.READ})


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError):  # It is no path, or a link is being changed just now.
        return Path("/")


def _pattern(path: Path) -> str:
    """In a rule, an absolute path starts with two slashes and is read as in .gitignore."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(path))
