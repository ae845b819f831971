"""Which of CI's variables a job may get, and which of them belong together."""

import re
from collections.abc import Mapping

from graphlemon.addresses import Address, addresses_in

_REFUSED = re.compile(
    r"PATH|HOME|TMPDIR|PWD|USER|LOGNAME|SHELL|BASH_ENV|VIRTUAL_ENV"
    r"|(ANTHROPIC|CLAUDE|GRAPHLEMON|GIT|SSH|XDG)_\w*|(HTTPS?|ALL|NO)_PROXY"
    # The sandbox's own program starts with a job's variables, and would load an agent's code.
    r"|(LD|DYLD|GLIBC|MALLOC)_\w*|GCONV_PATH|LOCPATH|NLSPATH",
    re.IGNORECASE,
)
_ENDING = re.compile(r"_?(HOST(NAME)?|SERVER|PORT|USER(NAME)?|PASS(WORD)?|NAME|DB|DATABASE)$", re.I)


def is_allowed(name: str, value: str) -> bool:
    is_plain = re.fullmatch(r"[^=\0]+", name) and "\0" not in value
    return bool(is_plain) and not _REFUSED.fullmatch(name)


def families(variables: Mapping[str, str]) -> list[dict[str, str]]:
    """Groups those that spell one address and its login, as DB_HOST, DB_PORT and DB_USER do."""
    found: dict[str, dict[str, str]] = {}
    for name, value in variables.items():
        found.setdefault(_ENDING.sub("", name), {})[name] = value
    return list(found.values())


def addresses_of(variables: Mapping[str, str]) -> list[Address]:
    return addresses_in("".join(f"{name}={value}\n" for name, value in variables.items()))


def moved(variables: Mapping[str, str], host: str, ports: set[int], to: Address) -> dict[str, str]:
    """Points at `to` what names `host`, a regular expression, with one of `ports` or with none."""
    number = "|".join(map(str, ports))
    whole = rf"(?:{host}):(?:{number})(?![\w@.])"
    pair = re.compile(rf"(?<![\w.-]){whole}")
    no_port = re.compile(rf"(://(?:[^/\s]*@)?)(?:{host})(?=[/?,;\s]|$)")
    keyword = re.compile(rf"(?i:\b(host|server))=(?:{host})(?![\w.:-])")
    keyword_port = re.compile(rf"(?i:\b(port))=(?:{number})\b")
    result = dict(variables)
    for name, given in variables.items():
        value = no_port.sub(rf"\g<1>{to}", pair.sub(str(to), given))
        if keyword.search(value):
            value = keyword_port.sub(rf"\1={to.port}", keyword.sub(rf"\1={to.host}", value))
        result[name] = value
    for name, value in variables.items():
        is_host = re.fullmatch(r"(.*?)(HOST(?:NAME)?|SERVER)", name, re.IGNORECASE)
        if is_host and re.fullmatch(host, value):
            port_name = is_host[1] + ("PORT" if name.isupper() else "port")
            result[name] = to.host
            if re.fullmatch(number, variables.get(port_name, str(min(ports)))):
                result[port_name] = str(to.port)
    return result
