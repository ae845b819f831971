"""How agents authenticate. graphlemon has no login of its own: it uses Claude Code's."""

import json
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphlemon.agents.claude_code.refresh_lock import LOCK_NAME, no_refresh
from graphlemon.agents.protocol import NoLogin
from graphlemon.bounded_reads import read_text
from graphlemon.errors import BadInput, Fault
from graphlemon.process.child import run
from graphlemon.process.command import GIT_LOCATION_VARIABLES, Command
from graphlemon.settings import FORGE_VARIABLES

# Agents load no settings file, which would bring hooks and permissions along, so these are copied.
_LOGIN_SETTINGS = ("forceLoginMethod", "forceLoginOrgUUID", "model", "modelOverrides")
_LOGIN_COMMANDS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"),
    *("gcpAuthRefresh", "proxyAuthHelper"),
)
# Prefixes of what Claude Code sets for its children. graphlemon may be one; its agents are not.
_PARENT_SESSION = (
    *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_SESSION_", "CLAUDE_PROJECT_DIR"),
    *("CLAUDE_ENV_FILE", "CLAUDE_AGENT_SDK_", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH"),
    *("CLAUDE_CODE_SESSION_", "CLAUDE_CODE_CHILD_", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SDK_"),
    *("CLAUDE_CODE_MESSAGING_", "CLAUDE_CODE_BRIDGE_"),
)
_LOG_IN = "Set ANTHROPIC_API_KEY or log in to Claude Code again"
_AWS = "Renew your AWS credentials, as with `aws sso login`"
_GOOGLE = "Renew your Google Cloud credentials, as with `gcloud auth application-default login`"
_RENEWALS = {
    **dict.fromkeys(("bedrock", "mantle", "anthropicAws"), _AWS),
    **dict.fromkeys(("vertex", "anthropicGoogleCloud"), _GOOGLE),
    "foundry": "Set ANTHROPIC_FOUNDRY_API_KEY or run `az login`",
}


@dataclass(frozen=True)
class Login:
    env: Mapping[str, str] = field(repr=False)
    """The whole environment of an agent process."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    billing: str = ""
    """What will be billed, such as "your Claude subscription"."""
    renewal: str = _LOG_IN
    """What to do once it has lapsed."""

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def config_dir(self) -> Path:
        """Where Claude Code keeps credentials and transcripts."""
        return Path(self.env.get("CLAUDE_CONFIG_DIR") or self.home / ".claude").absolute()

    @property
    def refresh_lock(self) -> Path:
        return Path(self.env.get("CLAUDE_SECURESTORAGE_CONFIG_DIR") or self.config_dir, LOCK_NAME)

    def transcripts(self, conversation: str) -> list[Path]:
        """A conversation has a file for each folder that it has worked in."""
        return list(self.config_dir.glob(f"projects/*/{conversation}.jsonl"))


def find_binary(binary: Path | None = None) -> Path:
    """The binary that was asked for, else the pinned one."""
    if binary is not None:
        if not (binary.is_file() and os.access(binary, os.X_OK)):
            raise BadInput(f"{binary} is not a program. Give the path of a Claude Code binary.")
        return binary.absolute()
    # Importing the SDK would take over a second, and only its binary is needed.
    spec = find_spec("claude_agent_sdk")
    if spec and spec.origin and (found := Path(spec.origin).parent / "_bundled/claude").is_file():
        return found
    raise BadInput(
        "The claude-agent-sdk package has no Claude Code binary here. "
        "Reinstall graphlemon on Linux or macOS, where that package comes as a wheel."
    )


async def user_login(binary: Path | None = None) -> Login:
    """The login that the user's own Claude Code would use. Finding it costs no model request."""
    theirs = _read_settings(Login(os.environ).config_dir / "settings.json")
    dropped = _PARENT_SESSION + GIT_LOCATION_VARIABLES + FORGE_VARIABLES
    env = {name: text for name, text in os.environ.items() if not name.startswith(dropped)}
    env |= {name: str(value) for name, value in theirs.get("env", {}).items()}
    settings = {key: theirs[key] for key in _LOGIN_SETTINGS if key in theirs}
    # They run with the user's rights, and in a worktree would load what an agent put there.
    settings |= {key: f"cd || exit; {theirs[key]}" for key in _LOGIN_COMMANDS if theirs.get(key)}
    binary = find_binary(binary)
    status = await _status(binary, login := Login(env, settings))
    if not status.get("loggedIn"):
        raise NoLogin(
            "Claude Code is not logged in. Set ANTHROPIC_API_KEY, or run "
            f"`{shlex.quote(str(binary))} auth login`. "
            "Without a model, try `graphlemon demo`, or run a graph with `--script auto`."
        )
    return Login(env, settings, *_billing_and_renewal(status, login))


def _read_settings(file: Path) -> dict[str, Any]:
    try:
        settings = json.loads(read_text(file).strip() or "{}")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise BadInput(f"{file}: {error}. Mend it: agents take their login from it.") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("env", {}), dict):
        raise BadInput(f"{file}: the settings and their `env` must be JSON objects.")
    return settings


async def _status(binary: Path, login: Login) -> dict[str, Any]:
    with TemporaryDirectory(prefix="graphlemon-") as folder:
        file = Path(folder, "settings.json")
        file.write_text(json.dumps(login.settings))
        argv = (str(binary), "--setting-sources=", f"--settings={file}", "auth", "status")
        async with no_refresh(login.refresh_lock):
            finished = await run(Command(argv, Path(folder), login.env))
    try:
        return dict(json.loads(finished.stdout))
    except (ValueError, TypeError):
        said = finished.stderr.decode(errors="replace").strip()
        raise Fault(f"`{binary} auth status` gave no status. {said}".strip()) from None


def _billing_and_renewal(status: Mapping[str, object], login: Login) -> tuple[str, str]:
    if (provider := str(status.get("apiProvider", "firstParty"))) != "firstParty":
        renewal = _RENEWALS.get(provider, f"Renew your {provider} credentials")
        return f"your {provider} account", renewal
    if login.env.get("ANTHROPIC_AUTH_TOKEN"):
        return "the token in ANTHROPIC_AUTH_TOKEN", "Put a valid token in ANTHROPIC_AUTH_TOKEN"
    # A key wins over a subscription, which is the surprise that this phrase is there to prevent.
    if source := status.get("apiKeySource"):
        helper = f"Make the apiKeyHelper in {login.config_dir}/settings.json print a valid key"
        return f"the API key from {source}", helper if source == "apiKeyHelper" else _LOG_IN
    token = "Put a new token from `claude setup-token` in CLAUDE_CODE_OAUTH_TOKEN"
    return "your Claude subscription", token if login.env.get(
        "CLAUDE_CODE_OAUTH_TOKEN"
    ) else _LOG_IN
