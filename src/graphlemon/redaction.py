"""Which values are secrets, and taking them out of what a person or a file gets."""

import hashlib
import html
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from graphlemon.errors import BadInput
from graphlemon.settings import Settings, load_home_settings

_PARITY = bytes(b"01"[byte.bit_count() % 2] for byte in range(256))
_FINGERPRINT_BITS = 24
_HASH_ROUNDS = 1000

HIDDEN = "[hidden]"
KEY_FILE = "settings.key"
"""In the home. It encrypts the secrets of runs' stored settings."""
COMMANDS = ("setup", "test", "checks")

_SHORTEST = 12  # A placeholder, such as "x" or "postgres", is in every text.
_SHORTEST_STUMP = 6
_LARGEST_FILE = 2**20
_MOST_NESTED = 1000
_SETTINGS_FILE = re.compile(r"\.env\b|\.(json|ya?ml|toml|ini|conf|cfg|properties|pem|key)$|^[^.]+$")

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|token(?!iz)|authorization|webhook"
    r"|(key|(?<![a-z])(pat|pass|auth|salt|dsn))s?(?![a-z])",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"]*)"|'([^']*)'|(?:Bearer |Basic )?(\S+))"""
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----((?:(?!-----).)*+)-----END", re.DOTALL)
_TOKEN = re.compile(
    r"\b(?:gh[opusr]_|github_pat_|glpat-|npm_(?![a-z]+_)|pypi-Ag|sk-|xox[abps]-|AKIA|eyJ)[\w.-]{16,}"
)
# As in `test_token.py::test_expiry`, which assigns nothing.
_PLACE = re.compile(r"(?<=\w)::|(?<=\w):(?=\d+:)")
_HOST = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")
_REFERENCE = re.compile(r"\{\{|^\$|\$[{(]")  # It only says where a value comes from.
_INPUT = re.compile(r"\{\{\s*inputs\.(\w+)\s*\}\}")
# Where a long text was shortened, perhaps in the middle of a secret.
_CUT = re.compile(r"(\n?\[?…\]?\n?)")


class Fingerprint(NamedTuple):
    """Finds a secret in a text without having it, for a reader in another shell or elsewhere."""

    size: int
    bits: str
    """One for each of the first bytes, so that few places in a text need the slow hash."""
    salt: str
    digest: str


def fingerprint(value: str, salt: str) -> Fingerprint:
    data = value.encode(errors="surrogatepass")
    bits = data[:_FINGERPRINT_BITS].translate(_PARITY).decode()
    return Fingerprint(len(data), bits, salt, _digest(data, salt))


def found_in(text: str, fingerprints: Iterable[Fingerprint]) -> Iterator[str]:
    data = text.encode(errors="surrogatepass")
    parities = data.translate(_PARITY).decode()
    for size, bits, salt, digest in fingerprints:
        start = -1
        while (start := parities.find(bits, start + 1)) >= 0:
            if _digest(candidate := data[start : start + size], salt) == digest:
                yield candidate.decode(errors="surrogatepass")
                break


@lru_cache(maxsize=4096)
def _digest(data: bytes, salt: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", data, salt.encode(), _HASH_ROUNDS, 12).hex()


class Secrets:
    def __init__(
        self,
        values: Iterable[str] = (),
        fingerprints: Sequence[Fingerprint] = (),
        *,
        escape: bool = True,
    ) -> None:
        """Without `escape`, the values are those of other Secrets, with all their forms."""
        found = {form for value in values for form in _forms(value)} if escape else set(values)
        self.values = _longest_first(found)
        self.fingerprints = fingerprints
        """They stand for further secrets, which only another process had."""

    def hide(self, text: str) -> str:
        parts = _CUT.split(self._replaced(text))
        for index in range(1, len(parts), 2):
            end, start = self._stumps(parts[index - 1], parts[index + 1])
            if end:
                parts[index - 1] = parts[index - 1].removesuffix(end) + HIDDEN
            if start:
                parts[index + 1] = HIDDEN + parts[index + 1].removeprefix(start)
        return "".join(parts)

    def stumps_in(self, data: object) -> Iterator[str]:
        """What is left of secrets where texts were shortened. Their fingerprints would miss it."""
        for text in _texts(data):
            for before, after in pairwise(_CUT.split(self._replaced(text))[::2]):
                yield from (one for one in self._stumps(before, after) if len(one) >= _SHORTEST)

    def hide_in(self, data: Any) -> Any:
        """JSON data with its texts, keys and long numbers hidden. `data` is left as it is."""
        whole = "\0".join(_texts(data))
        present = [value for value in self.values if "…" in whole or value in whole]
        present += found_in(whole, self.fingerprints)
        return Secrets(present, escape=False)._hidden(data) if present else data

    def hide_so_far(self, text: str) -> tuple[str, str]:
        """Splits an unfinished text into what can be shown, and an end that may begin a secret."""
        text = self._replaced(text)
        safe = len(text) - _overlap(text, self.values)
        return text[:safe], text[safe:]

    def hide_rest(self, rest: str) -> str:
        """What `hide_so_far` held back, now that no more will come."""
        return HIDDEN if len(rest) >= _SHORTEST else rest

    def _replaced(self, text: str) -> str:
        found = list(found_in(text, self.fingerprints)) if self.fingerprints else ()
        for value in _longest_first([*self.values, *found]) if found else self.values:
            text = text.replace(value, HIDDEN)
        return text

    def _stumps(self, before: str, after: str) -> tuple[str, str]:
        backwards = (value[::-1] for value in self.values)
        sizes = _overlap(before, self.values), _overlap(after[::-1], backwards)
        end, start = (size if size >= _SHORTEST_STUMP else 0 for size in sizes)
        return before[len(before) - end :], after[:start]

    def _hidden(self, data: object) -> object:
        if isinstance(data, dict):
            entries: dict[object, object] = {}
            for key, value in data.items():
                name = self._hidden(key)
                entries[f"{name} {len(entries)}" if name in entries else name] = self._hidden(value)
            return entries
        if isinstance(data, list | tuple):
            return [self._hidden(value) for value in data]
        if isinstance(data, str | int) and (text := self.hide(str(data))) != str(data):
            return text
        return data


def secrets_written_in(text: str) -> Secrets:
    """Those that a text gives away itself: private keys, passwords in URLs, and `token=...`."""
    return Secrets(value for value in _of_file(text) if not _REFERENCE.search(value))


def secrets_of_home(home: Path) -> Secrets:
    """The secrets in this process's variables and in the `notify` setting."""
    return Secrets(_of_home(home))


def secrets_of_run(
    home: Path, settings: Settings, folder: Path, login: Mapping[str, str] | None = None
) -> Secrets:
    """The secrets of a run that this process works on. Raises BadInput if it lacks one."""
    if names := [one.partition("=")[0] for one in settings.env if one.endswith(f"={HIDDEN}")]:
        raise BadInput(
            f"The run's setting `env` gives a value to {', '.join(names)}, which only the machine "
            f'that started it can read. Export it here, or add "{names[0]}=VALUE" to `env` in '
            f"{home / 'config.toml'}, as on every worker of a fleet. Then resume."
        )
    if names := [name for name in COMMANDS if HIDDEN in _texts(getattr(settings, name))]:
        raise BadInput(
            f"The run's setting `{names[0]}` holds a secret that cannot be read without "
            f"{home / KEY_FILE} as it was when the run started. Put it back, or start a new run."
        )
    return secrets_at_hand(home, settings, folder, login)


def secrets_at_hand(
    home: Path, settings: Settings, folder: Path, login: Mapping[str, str] | None = None
) -> Secrets:
    """The secrets of the home, and those that a run hands to its agents and tests."""
    passed = (entry.partition("=")[::2] for entry in settings.env)
    values = [*_of_home(home), *_of_variables([*passed, *(login or {}).items()])]
    values += (value for text in copied_texts(settings, folder) for value in _of_file(text))
    return Secrets(values)


def secrets_in(text: str) -> Secrets:
    """What another machine's output gives away as a secret, by its name or by its shape."""
    return Secrets([*_of_file(_PLACE.sub(" ", text)), *_TOKEN.findall(text)])


def secrets_of_spec(spec: Mapping[str, Any]) -> Secrets:
    """The secrets in a run's settings, in its nodes' `env` and in this process's variables."""
    settings = spec.get("settings", {})
    passed = (entry.partition("=")[::2] for entry in settings.get("env", ()))
    commands = "\n".join(_texts([settings.get(name) for name in COMMANDS]))
    inputs = spec.get("inputs", {})
    of_nodes = (
        (name, _INPUT.sub(lambda tag: str(inputs.get(tag[1], tag[0])), value))
        for name, value in _nodes_variables(spec.get("manifest"))
    )
    written = [*_of_file(commands), *_of_variables(of_nodes)]
    literal = (value for value in written if not _REFERENCE.search(value))
    return Secrets([*_of_variables([*passed, *os.environ.items()]), *literal])


def _nodes_variables(data: object) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        if "node_id" in data and isinstance(env := data.get("env"), dict):
            yield from ((name, str(value)) for name, value in env.items())
        data = list(data.values())
    for part in data if isinstance(data, list) else ():
        yield from _nodes_variables(part)


def copied_texts(settings: Settings, folder: Path) -> Iterator[str]:
    """The texts of the `copy` files that may be settings."""
    for name in settings.copied:
        with suppress(OSError):
            for file in _files_at(folder / name):
                if file.is_file() and file.stat().st_size <= _LARGEST_FILE:
                    yield file.read_text(encoding="utf-8-sig", errors="replace")


def _files_at(path: Path) -> list[Path]:
    """Deeper in a folder only settings count, since it may be a whole installation."""
    if not path.is_dir():
        return [path]
    deeper = islice(path.glob("*/**/*"), _MOST_NESTED)
    return [*path.iterdir(), *(file for file in deeper if _SETTINGS_FILE.search(file.name))]


def _of_home(home: Path) -> Iterator[str]:
    yield from _of_variables(os.environ.items())
    with suppress(BadInput):  # Whoever needs these settings reports their mistakes.
        settings = load_home_settings(home)
        yield from _URL_PASSWORD.findall(settings.fleet.database) if settings.fleet else ()
        for url in settings.notify:
            yield url
            # Any part but a host's name may be the token, and a service may quote it alone.
            parts = re.split(r"[/:@?&=]", url)[1:]
            yield from (unquote(part) for part in parts if not _HOST.fullmatch(part))


def _of_file(text: str) -> Iterator[str]:
    yield from _PRIVATE_KEY.findall(text)
    yield from _URL_PASSWORD.findall(text)
    yield from _of_variables((name, "".join(forms)) for name, *forms in _ASSIGNMENT.findall(text))


def _of_variables(variables: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in variables:
        yield from _URL_PASSWORD.findall(value)
        if name == "ANTHROPIC_CUSTOM_HEADERS":
            yield from _of_file(value)
        # A variable such as SSH_AUTH_SOCK only says where a secret is.
        elif _SECRET_NAME.search(name) and not ("/" in value and os.path.exists(value)):  # noqa: PTH110
            yield value


def _forms(value: str) -> Iterator[str]:
    """Each line as it is, and as JSON, JSON inside JSON, HTML, a URL or a shell would quote it."""
    for line in map(str.strip, re.split(r"\n|\\n", value)):
        if len(line) >= _SHORTEST:
            in_json = json.dumps(line)[1:-1]
            yield from (line, in_json, json.dumps(in_json)[1:-1])
            yield json.dumps(line, ensure_ascii=False)[1:-1]
            yield from (html.escape(line), html.escape(line, quote=False))
            yield from (quote(line, safe="", errors="replace"), line.replace("'", "'\"'\"'"))
            if len(decoded := unquote(line)) >= _SHORTEST:
                yield decoded


def _longest_first(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(values, key=lambda value: (-len(value), value)))


def _texts(data: object) -> Iterator[str]:
    pending = [data]
    while pending:
        if isinstance(part := pending.pop(), dict):
            pending += [*part, *part.values()]
        elif isinstance(part, list | tuple):
            pending += part
        elif isinstance(part, str | int):
            yield str(part)


def _overlap(text: str, values: Iterable[str]) -> int:
    """The length of the longest end of `text` with which a value begins."""
    longest = 0
    for value in values:
        start = max(0, len(text) - len(value))
        while (start := text.find(value[0], start)) >= 0 and not value.startswith(text[start:]):
            start += 1
        longest = max(longest, len(text) - start if start >= 0 else 0)
    return longest
