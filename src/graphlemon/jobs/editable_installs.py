"""An editable install, or an entry of PATH, leads to the user's checkout.

In a worktree it must lead to the worktree, or tests would pass on code that nobody changed.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from graphlemon.jobs.toolchains import is_installation, named_in

# In setuptools' import hook: `MAPPING = {'shop': '/checkout/src/shop'}`.
_MAPPED = re.compile(r"""'(\w+)': (['"])(/(?:(?!\2).)*)/\1\2""")
# A version manager's shims stand for the Pythons beside them.
_PREFIXES = ("", "versions/*/", "installs/python/*/")

Links = Mapping[str, Sequence[Path]]
"""For each search path, the folders of the repository that it reaches, from its root."""


def checkout_links(roots: Sequence[Path], environ: Mapping[str, str], lines: list[str]) -> Links:
    path, imported = _absolute(os.get_exec_path(environ)), import_folders(environ, lines)
    scripts = [folder for folder in path if not is_installation(folder.parent)]
    return {"PYTHONPATH": _inside(imported, roots), "PATH": _inside(scripts, roots)}


def redirected(links: Links, worktree: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables to set. PYTHONPATH outranks `.pth` files and setuptools' hook."""
    ours = {name: [str(worktree / one) for one in links[name]] for name in links if links[name]}
    return {name: os.pathsep.join(filter(None, [*ours[name], environ.get(name)])) for name in ours}


def import_folders(environ: Mapping[str, str], lines: Iterable[str]) -> list[Path]:
    """What is added to the Pythons on PATH, and to those that the shell `lines` name."""
    programs = [*_absolute(os.get_exec_path(environ)), *(one.parent for one in named_in(lines))]
    prefixes = dict.fromkeys([*(folder.parent for folder in programs), Path.home() / ".local"])
    imported = _absolute(environ.get("PYTHONPATH", "").split(os.pathsep))
    return imported + [folder for prefix in prefixes for folder in _added_to(prefix)]


def _absolute(entries: Iterable[str]) -> list[Path]:
    return [Path(entry) for entry in entries if entry.startswith("/")]


def _inside(folders: Iterable[Path], checkouts: Sequence[Path]) -> list[Path]:
    found = []
    for folder in map(Path, map(os.path.realpath, folders)):
        # The innermost, since a linked worktree may lie in the main one.
        if root := next((one for one in (folder, *folder.parents) if one in checkouts), None):
            found.append(folder.relative_to(root))
    return list(dict.fromkeys(found))


def _added_to(prefix: Path) -> Iterator[Path]:
    for text in _installed(prefix, "*.pth"):
        yield from _absolute(text.splitlines())
    for text in _installed(prefix, "__editable__*_finder.py"):
        yield from (Path(match[3]) for match in _MAPPED.finditer(text))


def _installed(prefix: Path, name: str) -> Iterator[str]:
    for inner in _PREFIXES if os.access(prefix, os.R_OK | os.X_OK) else ():
        for file in sorted(prefix.glob(f"{inner}lib/python*/*-packages/{name}")):
            if os.access(file, os.R_OK):
                yield file.read_text(encoding="utf-8-sig", errors="replace")
