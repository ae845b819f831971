"""Where logins are kept, as far as that can be known."""

import os
from contextlib import suppress
from pathlib import Path

from graphlemon.jobs.toolchains import UNDER_HOME

_IN_HOME = (
    *(".claude", ".anthropic", ".codex", ".gemini", ".aws", ".azure", ".docker", ".kube"),
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains"),
    *(".git-credential-cache", ".cache/git", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".gem/credentials", ".local/share/fish", "Library/Application Support/tea"),
)
_IN_CONFIG = ("anthropic", "claude", "gcloud", "gh", "hub", "glab-cli", "tea", "git", "fish")
_OF_A_FLEET = (".postgresql", ".config/temporalio", "Library/Application Support/temporalio")
_MOVED_BY = (
    *("CLAUDE_CONFIG_DIR", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "NETRC"),
    *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "KUBECONFIG"),
    *("DOCKER_CONFIG", "GNUPGHOME", "SSH_AUTH_SOCK"),
    *("PGPASSFILE", "PGSSLKEY", "TEMPORAL_CONFIG_FILE", "TEMPORAL_TLS_CLIENT_KEY_PATH"),
)


def credential_paths() -> list[Path]:
    home = Path.home()
    configs = {home / ".config", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")}
    dotfiles = []  # They all count, since keys are exported in `.zshrc` and typed into histories.
    with suppress(OSError):
        dotfiles = [x for x in sorted(home.glob(".*")) if x.name not in UNDER_HOME and x.is_file()]
    return [
        *(home / name for name in _IN_HOME + _OF_A_FLEET),
        *(config / name for config in sorted(configs) for name in _IN_CONFIG),
        *(Path(os.environ[name]) for name in _MOVED_BY if os.environ.get(name, "")[:1] == "/"),
        *dotfiles,
    ]
