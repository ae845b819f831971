"""What the journal keeps in place of a run's secrets: fingerprints, and encrypted settings."""

import json
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from graphlemon import redaction
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.journal.database import Database
from graphlemon.journal.memos import Memos
from graphlemon.redaction import HIDDEN, KEY_FILE, Fingerprint, Secrets, fingerprint
from graphlemon.settings import load_settings


class StoredSecrets:
    def __init__(self, database: Database, home: Path, *, in_fleet: bool) -> None:
        self._database, self._home, self._in_fleet = database, home, in_fleet
        self._memos = Memos(database)

    def fingerprints(self, run_id: str) -> list[Fingerprint] | None:
        """Gives None for a run that was stored without any."""
        stored = self._memos.get(_memo(run_id))
        return None if stored is None else [Fingerprint(*one) for one in stored]

    def add_fingerprints(self, run_id: str, values: Iterable[str]) -> list[Fingerprint]:
        """Gives all that the run now has."""
        with self._database.transaction(write=True):
            before = self.fingerprints(run_id)
            salt = before[0].salt if before else token_hex(8)
            known = sorted({*(before or ()), *(fingerprint(value, salt) for value in values)})
            if known != before:
                self._memos.set(_memo(run_id), known)
        return known

    def drop_fingerprints(self, run_id: str) -> None:
        self._memos.set(_memo(run_id), None)

    def learn(self, run_id: str, secrets: Secrets) -> None:
        """Shares these secrets' fingerprints with the run's other processes, and takes theirs."""
        known = self.add_fingerprints(run_id, secrets.values)
        own = {fingerprint(value, one.salt) for one in known[:1] for value in secrets.values}
        secrets.fingerprints = [one for one in known if one not in own]

    def sealed(self, spec: Json) -> Json:
        """The spec as it is stored. What is taken out of its settings, only this home can read."""
        settings, secrets = spec.get("settings", {}), redaction.secrets_of_spec(spec)
        # A worker lacks the key. It can be given a variable, but not a command.
        names = () if self._in_fleet else redaction.COMMANDS
        shown = {name: _withheld(settings.get(name), secrets) for name in names}
        shown["env"] = [self._without_value(entry, secrets) for entry in settings.get("env", ())]
        shown = {name: value for name, value in shown.items() if value and value != settings[name]}
        if not shown:
            return spec
        from cryptography.fernet import Fernet

        whole = json.dumps({name: settings[name] for name in shown}).encode()
        try:
            token = Fernet(self._key()).encrypt(whole).decode()
        except ValueError:
            file = self._home / KEY_FILE
            raise BadInput(f"{file} holds no key. Remove it, and a new one is made.") from None
        return spec | {"settings": settings | shown, "sealed": token}

    def opened(self, spec: Json) -> Json:
        """Without the key, `env` is as this machine sets it. What is missing stays hidden."""
        if not (token := spec.pop("sealed", None)):
            return spec
        from cryptography.fernet import Fernet, InvalidToken

        try:
            whole = json.loads(Fernet((self._home / KEY_FILE).read_bytes()).decrypt(token))
        except (OSError, ValueError, InvalidToken):
            whole = {"env": self._as_set_here(spec["settings"]["env"], Path(spec["folder"]))}
        return spec | {"settings": spec["settings"] | whole}

    def _without_value(self, entry: str, secrets: Secrets) -> str:
        name, _, value = entry.partition("=")
        withheld = secrets.hide(value) != value if self._in_fleet else value
        return f"{name}={HIDDEN}" if withheld else entry

    def _as_set_here(self, env: list[str], folder: Path) -> list[str]:
        entries = [f"{name}={value}" for name, value in os.environ.items()]
        for project in (self._home, folder):  # A project's list takes the place of the home's.
            with suppress(BadInput):
                entries += load_settings(self._home, project, {}).env
        here = {f"{entry.partition('=')[0]}={HIDDEN}": entry for entry in entries if "=" in entry}
        return [here.get(entry, entry) for entry in env]

    def _key(self) -> bytes:
        from cryptography.fernet import Fernet

        if not (file := self._home / KEY_FILE).exists():
            # Linked into place, so that two runs that start together agree on one whole key.
            with tempfile.NamedTemporaryFile(dir=self._home, buffering=0) as draft:
                draft.write(Fernet.generate_key())
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, file)
        return file.read_bytes()


def _withheld(commands: str | list[str] | None, secrets: Secrets) -> str | list[str] | None:
    if secrets.hide_in(commands) == commands:
        return commands
    return [HIDDEN] if isinstance(commands, list) else HIDDEN


def _memo(run_id: str) -> str:
    return f"fingerprints/{run_id}"
