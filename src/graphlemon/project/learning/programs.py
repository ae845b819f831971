"""The programs that a project's commands need, and set-up for those that this machine lacks."""

import asyncio
import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress

from graphlemon.project.learning.installs import TOOLS
from graphlemon.project.shell import tokens
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import Step

_FROM_PYPI = {name: name for name in ("uv", "poetry", "pdm", "hatch", "pipenv", "tox", "nox")} | {
    "just": "rust-just",
    "cmake": "cmake",
    "ninja": "ninja",
}
_FROM_NPM = ("pnpm", "yarn", "bun")
_BRINGS = {"uv": ("uv", "uvx"), "cmake": ("cmake", "ctest")}
_VERSION = re.compile(r"\d+(\.\d+)*(-[\w.]+)?")
_NAMES_VERSIONS = re.compile(r"/workflows/|gitlab-ci|(tox\.\w+|noxfile\.py|pyproject\.toml)$")
_BEFORE_THE_PROGRAM = re.compile(r"^((\w+=\S*|env|exec|then|do|-u \w+) )*")
_SOURCE = "what this machine lacks"
_PROBE_SECONDS = 10
_MOST_PROBES = 6


async def version_of(program: str, path: str, **variables: str) -> str:
    """The version that a program on `path` reports, or nothing if there is none that works."""
    if not (found := shutil.which(program, path=path)):
        return ""
    # Away from the repository, whose files could choose what a version manager's shim runs.
    process = await asyncio.create_subprocess_exec(
        *(found, "--version"),
        cwd="/",
        env=os.environ | {"PATH": path} | variables,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), _PROBE_SECONDS)
    except TimeoutError:
        process.kill()
        return ""
    version = _VERSION.search(printed.decode(errors="replace"))
    return version[0] if version and not process.returncode else ""


async def versions_here(tree: Tree, path: str) -> dict[str, str]:
    """This machine's Python and Node, if the repository's CI or task runner may choose by them."""
    if not any(map(_NAMES_VERSIONS.search, tree.files)):
        return {}
    python, node = await asyncio.gather(version_of("python3", path), version_of("node", path))
    found = {"python": ".".join(python.split(".")[:2]), "node": node.partition(".")[0]}
    return {name: version for name, version in found.items() if version}


async def nearest_python(wanted: str, ours: str, path: str) -> str:
    """The version nearest to `wanted` that is on `path`, on the way to the default one."""
    if not (ours.startswith("3.") and wanted.startswith("3.")):
        return ours
    first, last = (int(one.partition(".")[2]) for one in (wanted, ours))
    for minor in range(first, last, 1 if first < last else -1)[:_MOST_PROBES]:
        if await version_of(f"python3.{minor}", path, PYENV_VERSION=f"3.{minor}"):
            return f"3.{minor}"
    return ours


def using_python(version: str, source: str) -> Step:
    """A step that makes this the Python of all later ones. pyenv's shims need the variable."""
    where = f"PYENV_VERSION={version} python{version} -c 'import sys; print(sys.executable)'"
    names = f"python python3 python{version}"
    line = f'python=$({where}) && for name in {names}; do ln -sf "$python" {TOOLS}/bin/$name; done'
    return Step(role="setup", line=line, source=source, serves="all")


async def missing(
    tree: Tree, steps: Sequence[Step], versions: Mapping[str, str], path: str
) -> list[Step]:
    """Steps that install the package managers and task runners which `steps` call."""
    found = []
    for name in dict.fromkeys(name for step in steps for name in _called(step)):
        version = await _declared(tree, name, steps) or _plain(versions.get(name, ""))
        if name in _FROM_NPM and version:  # Their own ways to switch need hosts that are blocked.
            is_here = f"{await version_of(name, path)}.".startswith(f"{version}.")
        else:
            is_here = bool(shutil.which(name, path=path))
        # A package manager is needed by set-up itself, where what set-up installs is not on PATH.
        listed = re.compile(rf"(install|--with) [^&]*\b{name}\b(?!-)")
        if is_here or (name in ("tox", "nox") and any(listed.search(x.line) for x in steps)):
            continue
        found.append(Step(role="setup", line=_install(name, version), source=_SOURCE, serves="all"))
    return found


def _called(step: Step) -> list[str]:
    """Those that are not behind a launcher, which would bring them."""
    names = []
    for line in (step.line, *step.calls):
        for words in (one for one in tokens(line) if isinstance(one, list)):
            command = _BEFORE_THE_PROGRAM.sub("", " ".join(word.text for word in words))
            names.append(command.partition(" ")[0])
            if command.startswith("bash -ec "):
                names += [x for x in re.findall(r"[\w.-]+", command) if x in ("uv", *_FROM_NPM)]
    brought = {program: name for name, programs in _BRINGS.items() for program in programs}
    return [x for x in (brought.get(x, x) for x in names) if x in _FROM_PYPI or x in _FROM_NPM]


async def _declared(tree: Tree, name: str, steps: Sequence[Step]) -> str:
    """The version that a package.json asks for, or that its lock file was written by."""
    for part in map(tree.within, dict.fromkeys(step.folder for step in steps)):
        wanted = str((await part.data("package.json", json.loads)).get("packageManager", ""))
        if wanted.startswith(f"{name}@"):
            return "".join(re.findall(r"@(\d[\w.-]*)", wanted)[:1])
        if name == "yarn" and ".yarnrc.yml" in part.files:
            return "4"
        lock = await part.text("pnpm-lock.yaml") if name == "pnpm" else ""
        with suppress(KeyError):
            return {"5": "7", "6": "8"}["".join(re.findall(r"lockfileVersion: '?(\d+)", lock[:99]))]
    return ""


def _plain(version: str) -> str:
    return found[0] if (found := _VERSION.match(version.removeprefix("v"))) else ""


def _install(name: str, version: str) -> str:
    if name in _FROM_NPM:
        package = "@yarnpkg/cli-dist" if name == "yarn" and version[:1] > "1" else name
        # Later releases of pnpm need a later Node than many machines have.
        version = version or {"pnpm": "10", "yarn": "1"}.get(name, "latest")
        return f"npm install -g --silent --prefix {TOOLS} {package}@{version}"
    package = _FROM_PYPI[name] + (f"=={version}.*" if version else "")
    venv, programs = f"{TOOLS}/{name}", _BRINGS.get(name, (name,))
    links = " ".join(f"../{name}/bin/{program}" for program in programs)
    install = f"{venv}/bin/pip install -q {shlex.quote(package)}"
    return f"python3 -m venv {venv} && {install} && ln -sf {links} {TOOLS}/bin"
