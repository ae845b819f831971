"""Reading and editing package managers' settings, whether INI, TOML, YAML, JSON or XML.

They all give values to names, so a few rules about names and URLs stand for a parser for each.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_COMMENT = re.compile(r"^[ \t]*(?:[#;]|// ).*\n?|[ \t]+[#;] [^\n\"']*$|<!--(?s:.*?)-->", re.M)
_NAME = re.compile(r"""[ \t]*(?:-(?=-)|["'<])*([^\s=<>"']+?)["']?(?:[ \t]*=|:(?!\S)|[ \t]+\S|>)""")
_URL = re.compile(r"""(?:https?|file)://[^\s"'<>,|)}]+""")
_PATH = re.compile(r"""(?<![^\s"'=,\[])~?/[^\s"',\]]+|(?<=")~?/[^"]+""")
_USER_INFO = re.compile(r"""(?<=://)([^/\s"']+)@|(?<=/)t/([\w-]{12,})/""")  # Conda's is /t/TOKEN/.
_REFERENCE = re.compile(r"\$\{(?:env\.)?(\w+)(?:\?|:?-[^}]*)?\}")

_LOGIN = (
    r"token|password|passphrase|secret|username|api.?key|(?<![a-z])auth|auth.?ident|always.?auth"
    r"|(?<![a-z])key|key.?file(?:path)?|cert.?file(?:path)?|client.?(?:cert|key)"
    r"|(?-i:BUNDLE_(?!(?:MIRROR|BUILD|LOCAL|GEM)__)\w+__\w+)"
)
_LOGIN_NAME = re.compile(rf"(?:{_LOGIN})$", re.I)
_LOGIN_VALUE = re.compile(
    rf"""(?P<name>{_LOGIN})(?P<sign>["']?[ \t]*[=:][ \t]*|["']?[ \t]+(?=["']))"""
    r"""(?P<value>"[^"\n]*"|'[^'\n]*'|[>|][+-]?\n(?P<indent>[ \t]+).*(?:\n(?P=indent).*)*"""
    r"|(?:\$\{.*?\}|[^\s{\[,}])(?:\$\{.*?\}|[^\n,}])*)",
    re.I,
)
_LOGIN_LINE = re.compile(rf"""^[ \t]*[^\s=]*(?:{_LOGIN})["']?[ \t]*=.*\n?""", re.I | re.M)
_LOGIN_ELEMENT = re.compile(
    r"<(servers|packageSourceCredentials|apikeys)>(?!\s*</\1>).*?</\1>", re.I | re.S
)
_IN_ELEMENT = re.compile(r"""<(?:pass\w+|value)>([^<]+)|Password"\s+value="([^"]+)""")
_NO_SECRET = re.compile(r"username|always|cert|file", re.I)

_PROXY = r"(?:https?[._-]?)?proxy"
_PROXY_NAME = re.compile(_PROXY, re.I)
_PROXY_ENTRY = re.compile(
    rf"""^[ \t]*["']?(?:http\.)?{_PROXY}["']?[ \t=:]+["']?(?P<url>[^\s"']*).*\n?"""
    r"""|^proxy_servers:.*?(?:\n[ \t]+\S+[ \t]+["']?(?P<condas>[^\s"']+).*)+\n?"""
    r"|<proxies>(?!\s*</proxies>)(?s:.*?)</proxies>",
    re.I | re.M,
)

_NO_MIRROR = re.compile(r"init[.-]|settings|xmlns|xsi:|.*(homepage|publish)", re.I)
_NAMES_A_PATH = re.compile(
    r"links|^-[fc]$|constraint|override|cert$|ca.?(file|info|bundle|cert)|ssl.verify|index|registry"
    r"|^(.*\.)?directory|url|channel|yarnPath|install_dir|^python$",
    re.I,
)


def without_comments(text: str) -> str:
    """An old token is often kept in one."""
    return _COMMENT.sub("", text)


def is_login(name: str) -> bool:
    return bool(_LOGIN_NAME.search(name))


def is_proxy(name: str) -> bool:
    return bool(_PROXY_NAME.fullmatch(name))


def without_logins(text: str) -> str:
    def emptied(found: re.Match[str]) -> str:
        # A line that went missing could leave a YAML mapping empty, which is an error.
        is_bare = "=" in found["sign"] and found["value"][0] not in "\"'"
        empty = "false" if found["value"].strip() in ("true", "false") else "" if is_bare else '""'
        return found["name"] + found["sign"] + empty

    text = _LOGIN_ELEMENT.sub("", without_user_info(text))
    # Where it can, a whole line goes: pnpm would send even an empty token.
    return text if _is_xml(text) else _LOGIN_VALUE.sub(emptied, _LOGIN_LINE.sub("", text))


def without_user_info(text: str) -> str:
    return _USER_INFO.sub("", text)


def tokens_in(text: str) -> Iterator[str]:
    for user_info, condas in _USER_INFO.findall(text):
        user, _, password = user_info.partition(":")
        # A token may stand in the user's place, with no password or a fixed one.
        secret = condas or (user if password in ("", "x-oauth-basic") else password)
        yield from {secret, unquote(secret)}
    for element in _LOGIN_ELEMENT.finditer(text):
        yield from map("".join, _IN_ELEMENT.findall(element[0]))
    for found in () if _is_xml(text) else _LOGIN_VALUE.finditer(without_user_info(text)):
        yield from tokens_of(found["name"], found["value"].lstrip(">|+-").strip().strip("\"'"))


def tokens_of(name: str, value: str) -> set[str]:
    return set() if _NO_SECRET.search(name) else {value, value.rpartition(":")[2]} - {""}


def without_proxies(text: str) -> str:
    return _PROXY_ENTRY.sub("", text)


def proxies_in(text: str) -> list[str]:
    found = (one["url"] or one["condas"] for one in _PROXY_ENTRY.finditer(text))
    return [url for url in found if url and url not in ("false", "null")]


def references_in(text: str) -> set[str]:
    """The variables that it names as `${NAME}`."""
    return set(_REFERENCE.findall(text))


def expanded(text: str, values: dict[str, str]) -> str:
    return _REFERENCE.sub(lambda found: values.get(found[1], ""), text)


def sources_in(text: str) -> Iterator[str]:
    """The URLs and absolute paths that packages, or what is needed to fetch them, come from."""
    for name, line in _entries(text):
        if not _NO_MIRROR.match(name):
            yield from _URL.findall(line)
        if _NAMES_A_PATH.search(name) and not is_login(name):
            yield from _PATH.findall(line)


def login_files_in(text: str) -> Iterator[str]:
    """The paths of a client's certificate and key."""
    for name, line in _entries(text):
        yield from _PATH.findall(line.partition(name)[2]) if is_login(name) else ()


def references_to_sources(text: str) -> set[str]:
    lines = (line for name, line in _entries(text) if _NAMES_A_PATH.search(name))
    return references_in(without_logins("\n".join(lines)))


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Each line with the name that it gives a value to, which a list has on an earlier line."""
    name = ""
    for line in text.splitlines():
        if not line.lstrip(" \t\"'").startswith(("- ", "~", "http:/", "https:/", "file:/")):
            is_path = line.lstrip(" \t\"'")[:1] == "/" and line.lstrip(" \t\"'")[:2] != "//"
            name = found[1] if not is_path and (found := _NAME.match(line)) else name
        yield name, line


def _is_xml(text: str) -> bool:
    return text.lstrip().startswith("<")
