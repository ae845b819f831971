"""Source releases, from wherever pip is set to look. None of their code runs here."""

import io
import re
import ssl
import stat
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import PurePosixPath
from urllib.request import urlopen

from graphlemon.errors import BadInput, Fault
from replaying.trees import File, Tree

_LINK = re.compile(r"Found link (\S+?)(?:#\S*)?(?: .*)?, version: (\S+)$", re.MULTILINE)
_NOISE = re.compile(r"(^|/)(\.git|__pycache__|[^/]*\.egg-info)(/|$)")


def download(package: str, *versions: str) -> list[Tree]:
    links = _links(package)
    urls = [_source_url(package, version, links) for version in versions]
    return [_unpack(url, _fetch(url)) for url in urls]


def _pip(*arguments: str) -> str:
    argv = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments]
    done = subprocess.run(argv, capture_output=True, encoding="utf-8", errors="replace")
    if "No module named pip" in done.stderr:
        raise BadInput(f"{sys.executable} has no pip. Add it with `python -m ensurepip`.")
    return done.stdout + done.stderr


def _links(package: str) -> list[tuple[str, str]]:
    """pip builds any sdist that it downloads. Asked for no real version, it only lists them."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", package):
        raise BadInput(f"{package!r} is not a package's name. Give one such as humanize.")
    log = _pip("download", "-vv", "--no-deps", "--ignore-requires-python", f"{package}===0+none")
    if links := _LINK.findall(log):
        return links
    if trouble := re.search(r"Could not fetch URL (?!.*: 404 ).*", log):
        raise Fault(f"pip could not read its index: {trouble[0]}. Check `pip config list`.")
    raise BadInput(f"pip finds no package '{package}'. Check the name, and `pip config list`.")


def _source_url(package: str, version: str, links: list[tuple[str, str]]) -> str:
    sources = {number: url for url, number in links if not url.endswith(".whl")}
    if version in sources:
        return sources[version]
    known = version in (number for _, number in links)
    cause = "has wheels only, which hold no tests" if known else "is not a release that pip finds"
    others = ", ".join(sorted(sources, key=_in_order)[-8:])
    fix = f"The latest with an sdist are {others}." if others else "No version has an sdist."
    raise BadInput(f"{package} {version} {cause}. {fix}")


def _in_order(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _fetch(url: str) -> bytes:
    context = ssl.create_default_context()
    for bundle in re.findall(r"\.cert='(.+)'", _pip("config", "list")):
        context.load_verify_locations(bundle)
    try:
        with urlopen(url, timeout=120, context=context) as response:
            return bytes(response.read())
    except (OSError, HTTPException) as error:
        raise Fault(
            f"{url} could not be downloaded: {error}. Try again, or put both sdists in a folder "
            "and name it in PIP_FIND_LINKS."
        ) from None


def _unpack(url: str, archive: bytes) -> Tree:
    """The files below the archive's top folder."""
    try:
        members = list((_zipped if url.endswith(".zip") else _tarred)(io.BytesIO(archive)))
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, KeyError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise BadInput(f"{url} cannot be unpacked: {cause}. Choose another release.") from None
    tree = {}
    names = {PurePosixPath(name) for name, _ in members}
    for name, file in members:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not names.isdisjoint(path.parents):
            raise BadInput(f"{url} would write {name} outside its folder. Choose another release.")
        if len(path.parts) > 1 and not _NOISE.search(name):
            tree["/".join(path.parts[1:])] = file
    return tree


def _tarred(stream: io.BytesIO) -> Iterator[tuple[str, File]]:
    with tarfile.open(fileobj=stream) as archive:
        for member in archive:
            if member.issym():
                yield member.name, File(member.linkname.encode(), link=True)
            elif content := archive.extractfile(member):
                yield member.name, File(content.read(), bool(member.mode & stat.S_IXUSR))


def _zipped(stream: io.BytesIO) -> Iterator[tuple[str, File]]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                executable = bool(member.external_attr >> 16 & stat.S_IXUSR)
                yield member.filename, File(archive.read(member), executable)
