"""Which of the user's variables reach agents and their code."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from graphlemon.settings import Settings

SHARES_SERVICES = "GRAPHLEMON_SHARES_SERVICES"
"""It is set for a job that could reach a database of the user's."""

# They say how text looks, where a toolchain is, or how it builds. Registries' are in registries/.
_HARMLESS = re.compile(
    r"PATH|USER|LOGNAME|SHELL|TZ|TZDIR|LANG|LANGUAGE|LC_[A-Z]+|LOCALE_ARCHIVE|CI|SOURCE_DATE_EPOCH"
    r"|TERM|COLORTERM|NO_COLOR"
    r"|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO"
    r"|CC|CXX|FC|AR|LD|(C|CXX|CPP|F|LD|MAKE)FLAGS|(LD_|DYLD_)?LIBRARY_PATH|CPATH"
    r"|C(PLUS)?_INCLUDE_PATH|PKG_CONFIG_PATH|CMAKE_(PREFIX_PATH|GENERATOR)|CUDA_(HOME|PATH)"
    r"|CUDA_VISIBLE_DEVICES|(OMP|MKL|OPENBLAS)_NUM_THREADS|SDKROOT|DEVELOPER_DIR"
    r"|NIX_(CC|BINTOOLS|CFLAGS_COMPILE|LDFLAGS|LD|LD_LIBRARY_PATH|SSL_CERT_FILE|\w+_WRAPPER_\w+)"
    r"|PYTHON(PATH|HOME|UTF8|IOENCODING|UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|WARNINGS|NOUSERSITE)"
    r"|PYTEST_(ADDOPTS|DISABLE_PLUGIN_AUTOLOAD)|VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV)"
    r"|(PYENV|RBENV|NODENV)_(ROOT|VERSION)|ASDF_(DIR|DATA_DIR|\w+_VERSION)|MISE_DATA_DIR"
    r"|NODE_(PATH|OPTIONS)|NVM_(DIR|BIN)|VOLTA_HOME|PLAYWRIGHT_BROWSERS_PATH|CHROME_(BIN|PATH)"
    r"|GO(ROOT|FLAGS|TOOLCHAIN|OS|ARCH|EXPERIMENT)|CGO_(ENABLED|\w+FLAGS)"
    r"|RUSTUP_(HOME|TOOLCHAIN|AUTO_INSTALL)|RUSTFLAGS|RUST_BACKTRACE"
    r"|(JAVA|JDK|MAVEN|M2|GRADLE|ANDROID)_HOME|GEM_(HOME|PATH)|DOTNET_ROOT|PERL5LIB"
)
_WITHHELD = re.compile(
    r"TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)((API)?KEYS?|PAT|AUTH)($|_)"
    r"|^(ANTHROPIC|CLAUDE|AWS|AZURE|GOOGLE|GIT|SSH|TEMPORAL|GRAPHLEMON)_"
    # These name folders of the user's, in place of the job's own.
    r"|^XDG_|^CARGO_TARGET_DIR$",
    re.IGNORECASE,
)


def inherited(checkouts: Sequence[Path], *, sandboxed: bool) -> dict[str, str]:
    """With no sandbox, code can read our variables anyway, and may need a proxy's or Docker's."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if _HARMLESS.fullmatch(name) or not (sandboxed or _WITHHELD.search(name))
    }
    ours = Path(sys.prefix).resolve()
    # An environment inside the repository is the project's, though graphlemon is installed in it.
    if sys.prefix != sys.base_prefix and not any(map(ours.is_relative_to, checkouts)):
        others = (one for one in os.get_exec_path() if os.path.realpath(one) != str(ours / "bin"))
        kept["PATH"] = os.pathsep.join(others) or os.defpath
        if os.path.realpath(kept.get("VIRTUAL_ENV", "/")) == str(ours):
            del kept["VIRTUAL_ENV"]
    return {"PATH": os.defpath} | kept


def passed(settings: Settings) -> dict[str, str]:
    """The variables of the setting `env`."""
    entries = (entry.partition("=") for entry in settings.env)
    return {
        name: value if given else os.environ[name]
        for name, given, value in entries
        if given or name in os.environ
    }


def path_of_jobs(root: Path, settings: Settings) -> str:
    return (inherited([root], sandboxed=True) | passed(settings))["PATH"]
