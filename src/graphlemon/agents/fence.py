"""Turns a fence into Claude Code's permission rules and sandbox, and tidies up after them."""

import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphlemon.agents.extensions import Launcher
from graphlemon.agents.login import Login
from graphlemon.agents.protocol import Fence, Place
from graphlemon.errors import Fault
from graphlemon.process.temporary import held

EDITING_TOOLS = frozenset({"Edit", "Write", "NotebookEdit"})
_FILE_TOOLS = EDITING_TOOLS | {"Read", "Grep", "Glob"}

SANDBOX_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc"),
    *(".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".ripgreprc", ".vscode"),
    *(".claude/.cc-writes", ".claude/agents", ".claude/commands", ".claude/hooks"),
    *(".claude/launch.json", ".claude/loop.md", ".claude/output-styles", ".claude/routines"),
    *(".claude/scheduled_tasks.json", ".claude/settings.json", ".claude/settings.local.json"),
    *(".claude/skills", ".claude/workflows"),
)
"""The sandbox guards these by mounting over them. Where one is missing, it makes an empty file."""

_WITHHELD = re.compile(
    r"TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)((API)?KEYS?|PAT|AUTH)($|_)"
    r"|^(ANTHROPIC|CLAUDE|AWS|AZURE|GOOGLE|GIT|SSH|TEMPORAL|GRAPHLEMON)_"
    # These name folders of the user's, which a confined command cannot write.
    r"|^XDG_|^CARGO_TARGET_DIR$",
    re.IGNORECASE,
)
# The sandbox lets every agent write these, which would carry notes from one to another.
_SHARED_IN_HOME = (".npm/_logs", ".claude/debug")
_SHARED = Path("/tmp/claude")


@dataclass(frozen=True)
class Enclosure:
    settings: dict[str, Any]
    env: dict[str, str] = field(default_factory=dict)
    servers: dict[str, Any] = field(default_factory=dict)


@contextmanager
def enclose(tools: Sequence[str], place: Place, login: Login) -> Iterator[Enclosure]:
    """What holds an agent with these tools to its place, for the length of one call."""
    fence = place.fence or Fence()
    secret = (login.config_dir, login.home / ".claude.json", temporary_root())
    fence = replace(fence, hidden=(*fence.hidden, *secret))
    enclosure = Enclosure({"permissions": _permissions(tools, place.cwd, fence)})
    with (
        TemporaryDirectory(dir=temporary_root(), prefix="", ignore_cleanup_errors=True) as name,
        held(name),
    ):
        temporary = Path(name)
        fence = replace(fence, writable=(*fence.writable, temporary))
        variables = _write_variables(temporary / "variables", place.env)
        enclosure.env["CLAUDE_ENV_FILE"] = str(_loader(variables))
        if place.extensions.hooks or place.extensions.servers:
            _extend(enclosure, tools, place, fence, login, variables)
        if not (fence.sandbox and "Bash" in tools):
            yield enclosure
            return
        enclosure.settings["sandbox"] = _sandbox(place.cwd, fence, login)
        enclosure.env.update(TMPDIR=name, CLAUDE_CODE_TMPDIR=place.env.get("TMPDIR", name))
        _ignore_placeholders(variables)
        try:
            yield enclosure
        finally:
            _remove_placeholders(place.cwd)


def is_withheld(variable: str) -> bool:
    """Whether a variable of the user's is kept from agents' shells and from their code."""
    return bool(_WITHHELD.search(variable))


def temporary_root() -> Path:
    """Holds jobs' temporary folders. It is short, since a socket's path must fit in 100 bytes."""
    folder = Path(f"/tmp/graphlemon-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
        raise Fault(f"{folder} is not a folder of yours. Remove it.")
    return folder


def is_foreign_transcript(use: Mapping[str, Any], conversation: str, login: Login) -> bool:
    """Whether this use of a file tool would read another conversation.

    Claude Code lets an agent read the transcripts of all that ran in the same folder. No rule can
    close those alone: its own long tool results are kept among them.
    """
    arguments = use["tool_input"]
    given = arguments.get("file_path") or arguments.get("path") or ""
    given = re.sub(r"^~(?=/)", lambda _: str(login.home), given.strip())
    path = Path(os.path.realpath(Path(use["cwd"], given)))
    transcripts = (login.config_dir / "projects").resolve()
    return path.is_relative_to(transcripts) and conversation not in path.parts


def _permissions(tools: Sequence[str], cwd: Path, fence: Fence) -> dict[str, Any]:
    # File tools read the working folder unasked. Allowed by name, they would reach the whole disk.
    allow = [tool for tool in tools if tool not in _FILE_TOOLS]
    if not EDITING_TOOLS.isdisjoint(tools):
        allow.append("Edit(./**)")
    allow += [f"Read({_pattern(path)}/**)" for path in _real(fence.readable)]
    # A denial beats every allowance, so only what is hidden inside an open folder gets one.
    opened = {folder.parts for folder in _real([cwd, *fence.readable])}
    deny = [
        f"{tool}({_pattern(path)})"
        for path in _real(fence.hidden)
        if any(path.parts[: len(folder)] == folder for folder in opened)
        and not any(folder[: len(path.parts)] == path.parts for folder in opened)
        for tool in ("Read", "Edit")
    ]
    return {"allow": allow, "deny": deny}


def _sandbox(cwd: Path, fence: Fence, login: Login) -> dict[str, Any]:
    shared = filter(os.path.exists, [_SHARED, *(login.home / name for name in _SHARED_IN_HOME)])
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {
            "denyRead": [str(path) for path in _real(filter(os.path.exists, fence.hidden))],
            "allowRead": [str(path) for path in _real([cwd, *fence.readable, *fence.writable])],
            "allowWrite": [str(path) for path in _real(fence.writable)],
            "denyWrite": [str(path) for path in _real(shared)],
        },
        "network": {"allowedDomains": fence.domains, "strictAllowlist": True},
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in _withheld(login)]},
    }


def _extend(
    enclosure: Enclosure,
    tools: Sequence[str],
    place: Place,
    fence: Fence,
    login: Login,
    variables: Path,
) -> None:
    changes = not {"Bash", *EDITING_TOOLS}.isdisjoint(tools)
    confinement = fence.confinement(place.cwd, writable=changes) if fence.sandbox else None
    launcher = Launcher(place.cwd, confinement, _withheld(login), variables)
    enclosure.settings["hooks"] = launcher.hooks(place.extensions)
    if tools:
        enclosure.servers.update(launcher.servers(place.extensions))
        enclosure.settings["permissions"]["allow"] += [f"mcp__{name}" for name in enclosure.servers]


def _withheld(login: Login) -> list[str]:
    return sorted({*filter(is_withheld, login.env), "ANTHROPIC_CUSTOM_HEADERS"})


def _write_variables(file: Path, env: Mapping[str, str]) -> Path:
    lines = (f"export {shlex.quote(f'{name}={value}')}\n" for name, value in env.items())
    file.write_bytes(os.fsencode("".join(lines)))
    return file


def _loader(variables: Path) -> Path:
    """Claude Code puts this file's text into each command line, where `ps` would show a value."""
    file = variables.with_name("load")
    file.write_text(f". {shlex.quote(str(variables))}")
    return file


def _ignore_placeholders(variables: Path) -> None:
    """Inside the sandbox the placeholders are devices, on which `git add -A` fails."""
    file = variables.with_name("gitignore")
    file.write_text("".join(f"/{name}\n" for name in SANDBOX_PLACEHOLDERS))
    setting = f"'core.excludesFile={file}'"
    with variables.open("a") as script:
        script.write(f'export GIT_CONFIG_PARAMETERS="{setting} $GIT_CONFIG_PARAMETERS"\n')


def _remove_placeholders(cwd: Path) -> None:
    """A killed sandbox leaves them. They are empty and read-only, as a person's files are not."""
    for name in (*SANDBOX_PLACEHOLDERS, ".git/config.lock"):
        with suppress(OSError):
            status = (cwd / name).lstat()
            if stat.S_ISREG(status.st_mode) and not status.st_size and not status.st_mode & 0o222:
                (cwd / name).unlink()
    with suppress(OSError):
        (cwd / ".claude/.cc-writes").rmdir()
        (cwd / ".claude").rmdir()


def _real(paths: Iterable[Path]) -> list[Path]:
    return [path.resolve() for path in paths]


def _pattern(path: Path) -> str:
    """In a rule, an absolute path starts with two slashes and is read as in .gitignore."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(path))
