"""What Temporal's client raises, put as a cause and the setting that mends it."""

import os
import re

from temporalio.service import RPCError

from graphlemon.redaction import HIDDEN
from graphlemon.text import first_line

_ADDRESS = "Check that it is up, and `temporal` under [fleet] in config.toml."
_CLIENT_PAIR = "TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH"
# A failure to connect has no type or code, only words. The first that matches counts.
_ADVICE = {
    "Unauthenticated|Permission_?Denied": (
        "It does not let this machine in. Check TEMPORAL_API_KEY and TEMPORAL_NAMESPACE."
    ),
    "NOT_FOUND": "It has no such namespace. Check TEMPORAL_NAMESPACE.",
    "NotValidForName": "Its certificate is for another name. Check TEMPORAL_TLS_SERVER_NAME.",
    "InvalidCertificate": (
        "Its certificate is not trusted. Check TEMPORAL_TLS_SERVER_CA_CERT_PATH."
    ),
    "InvalidContentType": (
        "It does not speak TLS, which an API key turns on. Set TEMPORAL_TLS=false."
    ),
    "KeyMismatch|client cert|private key": (
        f"The certificate and key are no pair. Check {_CLIENT_PAIR}."
    ),
    "ConfigError|Errno|Invalid headers": (
        "Its settings cannot be read. Check temporal.toml and your TEMPORAL_ variables."
    ),
    "tcp connect|dns error|TimeoutError": f"It does not answer. {_ADDRESS}",
    "get_system_info": (
        f"It hung up. If it wants TLS, set TEMPORAL_TLS=true, and check {_CLIENT_PAIR}."
    ),
}


def explained(error: Exception, address: str, api_key: str | None) -> str:
    kind = error.status.name if isinstance(error, RPCError) else type(error).__name__
    said = _words(error).replace(api_key, HIDDEN) if api_key else _words(error)
    # Further lines quote temporal.toml, where the key may be.
    said = f"{kind}: {first_line(said, 400)}" if said else kind
    found = (advice for words, advice in _ADVICE.items() if re.search(words, said, re.IGNORECASE))
    return f"Temporal at {address}: {next(found, _ADDRESS)}\n{said}"


def _words(error: Exception) -> str:
    """With no setting's value: what was given as the path of a key may be the key itself."""
    if not (isinstance(error, OSError) and error.filename):
        return re.sub("(?<=not valid unicode): .*", "", str(error))
    ours = (name for name in os.environ if name.startswith("TEMPORAL_"))
    naming = (name for name in ours if os.environ[name] == str(error.filename))
    return f"[Errno {error.errno}] {error.strerror}: the path in {next(naming, 'temporal.toml')}"
