"""Network addresses, as settings name them and as variables and files hold them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple, Self
from urllib.parse import urlsplit

LOCALHOST = "localhost"
WEB_PORTS = (443, 80)

_HOST = re.compile(r"\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_SAME_AS_LOCALHOST = ("127.0.0.1", "::1", "0.0.0.0", "::")
_PORTS = {
    **dict.fromkeys(("http", "ws"), 80),
    **dict.fromkeys(("https", "wss"), 443),
    **dict.fromkeys(("postgres", "postgresql", "postgis", "psql", "pg"), 5432),
    **dict.fromkeys(("mysql", "mysql2", "mariadb"), 3306),
    **dict.fromkeys(("mssql", "sqlserver"), 1433),
    **dict.fromkeys(("redis", "rediss", "valkey"), 6379),
    **dict.fromkeys(("memcached", "memcache"), 11211),
    **dict.fromkeys(("mongodb", "mongo"), 27017),
    **dict.fromkeys(("amqp", "rabbitmq"), 5672),
    **dict.fromkeys(("bolt", "neo4j"), 7687),
    "ftp": 21,
    "ssh": 22,
    "smtp": 25,
    "amqps": 5671,
    "nats": 4222,
    "kafka": 9092,
    "elasticsearch": 9200,
}
_NAME = r"\[[0-9a-f:]+\]|[a-z0-9_][\w.-]{0,252}"
_URL = re.compile(rf"\b([a-z][a-z0-9+]{{0,30}})://(?:[^\s/]*@)?({_NAME})(?::(\d+))?", re.I)
_PAIR = re.compile(r"(?<![\w.-])(localhost|\[::1\]|\d{1,3}(?:\.\d{1,3}){3}):(\d+)\b", re.I)
# DB_HOST=localhost, PGHOST=…, "host": "…", and the same for the port.
_PART = re.compile(
    rf"""(?<!\w)(\w{{0,60}}?)_?(host(?:name)?|server|port)["']?[ \t]*[=:][ \t]*["']?(::1|{_NAME})"""
    r"(?![\w.-]*:)",
    re.I,
)
_DRIVER = re.compile(r"(?:adapter|connection|engine|driver|dialect)\W{1,9}([\w.]+)", re.I)


class Address(NamedTuple):
    host: str
    """A name, an IP address, `*.example.com` for the names under one, or `*` for all names."""
    port: int | None = None
    """Without one it means the web's two ports, or on loopback all of them."""

    @classmethod
    def at(cls, host: str, port: int | None = None) -> Self:
        """Makes an address with the one spelling that its host has here."""
        host = host.strip("[]").rstrip(".").lower()
        is_local = host in _SAME_AS_LOCALHOST or host.endswith(f".{LOCALHOST}")
        return cls(LOCALHOST if is_local else host, port)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `host`, `host:port` or a URL. Raises ValueError."""
        text = text.strip()
        if as_ip(text):
            return cls.at(text)
        parts = urlsplit(text if "://" in text else f"//{text}")
        host = parts.hostname or ""
        address = cls.at(host if host.isascii() else host.encode("idna").decode(), parts.port)
        if not (_HOST.fullmatch(address.host) or as_ip(address.host)) or parts.port == 0:
            raise ValueError(text)
        return cls(address.host, parts.port or _PORTS.get(parts.scheme.partition("+")[0]))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def is_loopback(self) -> bool:
        return self.host == LOCALHOST or bool((ip := as_ip(self.host)) and ip.is_loopback)

    def names(self, host: str) -> bool:
        if not self.host.startswith("*"):
            return host == self.host
        return host.endswith(self.host[1:]) and host != LOCALHOST and not as_ip(host)

    def allows(self, other: "Address") -> bool:
        any_port = self.is_loopback or other.port in WEB_PORTS
        return self.names(other.host) and (other.port == self.port if self.port else any_port)


def as_ip(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None


def addresses_in(text: str) -> list[Address]:
    """The addresses with a port in a settings file or lines of `NAME=value`, outside comments."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    found = (Address.at(host, int(port)) for host, port in _spelled(text) if 0 < int(port) < 2**16)
    return list(dict.fromkeys(found))


def _spelled(text: str) -> Iterator[tuple[str, int | str]]:
    for scheme, host, port in _URL.findall(text):
        yield host, port[:6] or _PORTS.get(scheme.lower().partition("+")[0], 0)
    yield from ((host, port[:6]) for host, port in _PAIR.findall(text))
    hosts: dict[str, list[str]] = {}
    ports: dict[str, list[str]] = {}
    for prefix, kind, value in _PART.findall(text):
        (ports if kind.lower() == "port" else hosts).setdefault(prefix.lower(), []).append(value)
    of_driver = _usual_port("_".join(_DRIVER.findall(text)).lower().replace(".", "_"))
    # A database's port alone means this machine. A bare PORT is one that the code itself serves.
    for prefix in dict.fromkeys([*hosts, *filter(_usual_port, ports)]):
        named = hosts.get(prefix, [LOCALHOST])
        given = [port[:6] for port in ports.get(prefix, ()) if port.isdecimal()]
        numbers = given or [str(_usual_port(prefix) or of_driver)]
        if len(named) == len(numbers):
            yield from zip(named, numbers, strict=True)
        else:
            yield from ((host, port) for host in named[:20] for port in numbers[:20])


def _usual_port(prefix: str) -> int:
    words = (word for word in prefix.split("_") if _PORTS.get(word, 0) > 1024)
    return _PORTS.get(next(words, ""), 0)
