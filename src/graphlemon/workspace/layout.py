"""Where things lie on disk. Git folders and refs are written as gitrepository-layout(5) has them.

That takes no process, no template and none of git's `*.lock` files, which a kill leaves stale.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from graphlemon.workspace.disk import write_durably
from graphlemon.workspace.git import GRAPHLEMON
from graphlemon.workspace.git_rules import GitRules

# Line endings follow the repository's attributes; nothing else may rewrite a file.
# A store defines no filter, and must be able to tell which files have LFS's.
_STORE_ATTRIBUTES = "* -ident -working-tree-encoding\n"
_ATTRIBUTES = _STORE_ATTRIBUTES + "* -filter\n"
_HISTORY_FILES = ("shallow", "packed-refs")


def safe_name(text: str, *, key: str = "", length: int = 40) -> str:
    """A short, recognisable name for a file or ref, distinct even where case does not count."""
    digest = hashlib.sha256(f"{text}\0{key}".encode(errors="surrogatepass")).hexdigest()
    words = re.sub(r"[^A-Za-z0-9_]+", "-", text)[:length].strip("-")
    return f"{words or 'x'}-{digest[:12]}"


def work_folder(home: Path) -> Path:
    """The folder for worktrees and caches. It is the home, unless that has a space in its path.

    node-gyp, make and mvn break at a space. So then it is a folder beside the first name with
    one, if that place is the user's own and on the home's disk. Looking changes nothing on disk.
    """
    spaced = [one for one in (home, *home.parents) if re.search(r"\s", one.name)]
    if not spaced:
        return home
    outer = spaced[-1].parent
    between = (one for one in (home, *home.parents) if outer in one.parents)
    folder = outer / safe_name("graphlemon-work", key=str(home))
    can_be_made = os.access(outer, os.W_OK | os.X_OK) or os.access(folder, os.F_OK)
    is_own = can_be_made and outer.stat().st_uid == os.getuid()
    return folder if is_own and not any(map(os.path.ismount, between)) else home


def make_work_folder(home: Path) -> None:
    """Call this before anything is written in the work folder, so that the folder is private."""
    if (folder := work_folder(home)) == home:
        return
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)  # If it was deleted during a run, it came back as a mere parent.
    for name in ("worktrees", "caches"):  # A kill may have left edits in a worktree of the home.
        with suppress(OSError):
            (home / name).rename(folder / name)


def ref_name(pin: str) -> str:
    run, _, rest = pin.partition("/")
    return f"refs/pins/{safe_name(run)}/{safe_name(rest, key=pin, length=80)}"


def read_ref(store: Path, ref: str) -> str | None:
    try:
        return (store / ref).read_text().strip()
    except FileNotFoundError:
        return None


def write_ref(store: Path, ref: str, commit: str) -> None:
    """Point `ref` at `commit`. What it held before stays reachable beside it."""
    previous = read_ref(store, ref)
    if previous and previous != commit:
        write_durably(store / f"{ref}.was-{previous}", f"{previous}\n".encode(), staging=store)
    write_durably(store / ref, f"{commit}\n".encode(), staging=store)


def read_tags(store: Path) -> dict[str, str]:
    lines = os.fsdecode((store / "packed-refs").read_bytes()).split("\n")[:-1]
    return {ref: target for target, _, ref in (line.partition(" ") for line in lines)}


def write_tags(store: Path, tags: Mapping[str, str]) -> None:
    """Tags, and only tags, are packed: that one file is all that a worktree is told of refs."""
    lines = "".join(f"{tags[ref]} {ref}\n" for ref in sorted(tags))
    write_durably(store / "packed-refs", os.fsencode(lines), staging=store)


def create_mirror(path: Path, commit: str) -> None:
    if not (path / "HEAD").exists():
        write_tags(path, {})
        _finish_store(path, _config(commit, bare=True))


def create_sealed(path: Path, mirror: Path) -> None:
    if (path / "HEAD").exists():
        return
    for name in _HISTORY_FILES:  # Both change as the mirror takes in more history.
        (path / name).unlink(missing_ok=True)
        (path / name).symlink_to(os.path.relpath(mirror / name, path))
    borrowed = os.path.relpath(mirror / "objects", path / "objects")
    write_durably(path / "objects/info/alternates", os.fsencode(borrowed + "\n"), staging=path)
    _finish_store(path, (mirror / "config").read_text())


def create_private(root: Path, mirror: Path, commit: str) -> None:
    """A repository to deliver to, with no files. It borrows `main` and the tags from the mirror."""
    path = root / ".git"
    # These overrule the user's global settings: nothing is signed, filtered or stored elsewhere.
    settings = "[commit]\n\tgpgSign = false\n[lfs]\n\tstorage = lfs\n"
    files = {
        "config": (_config(commit, bare=False) + settings).encode(),
        "info/attributes": _ATTRIBUTES.encode(),
        "objects/info/alternates": os.fsencode(quoted(mirror / "objects") + "\n"),
        **{one.name: one.read_bytes() for one in mirror.iterdir() if one.name in _HISTORY_FILES},
        "refs/heads/main": f"{commit}\n".encode(),
        "HEAD": b"ref: refs/heads/main\n",
    }
    for name, content in files.items():
        write_durably(path / name, content, staging=path)


def lenders(store: Path) -> list[Path]:
    """The stores whose objects this one borrows."""
    alternates = store / "objects/info/alternates"
    lines = alternates.read_text().splitlines() if alternates.exists() else []
    return [(store / "objects" / line).resolve().parent for line in lines]


def _finish_store(path: Path, config: str) -> None:
    for folder in ("objects/info", "objects/pack", "refs"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    # HEAD comes last, and so says that the store is whole.
    files = {
        "config": config,
        "info/attributes": _STORE_ATTRIBUTES,
        "HEAD": "ref: refs/heads/none\n",
    }
    for name, content in files.items():
        write_durably(path / name, content.encode(), staging=path)


def create_clone(
    path: Path, store: Path, commit: str, hide: Iterable[str], rules: GitRules, *, tags: bool
) -> None:
    """A worktree's git folder, without an index. `hide` holds gitignore patterns."""
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
        (path / folder).mkdir(parents=True)
    user = f"[user]\n\tname = {GRAPHLEMON.name}\n\temail = {GRAPHLEMON.email}\n"
    escaped = re.sub(r'["\\]', r"\\\g<0>", str(path / "info/global")).replace("\n", "\\n")
    # With `input`, files are committed as the user's are, and checked out as this system's.
    core = (
        f'[core]\n\tattributesFile = "{escaped}"\n'
        f"\tautocrlf = {'input' if rules.autocrlf else 'false'}\n"
        f"\tignoreCase = {str(rules.ignore_case).lower()}\n"
    )
    files = {
        "HEAD": commit + "\n",
        "config": _config(commit, bare=False) + core + user + "[commit]\n\tgpgSign = false\n",
        "info/global": rules.global_attributes,
        "info/attributes": rules.attributes + _ATTRIBUTES,
        "info/exclude": rules.excludes + "".join(pattern + "\n" for pattern in hide),
        "objects/info/alternates": quoted(store / "objects") + "\n",
    }
    for name, content in files.items():
        (path / name).write_bytes(os.fsencode(content))
    for name in ("packed-refs", "shallow") if tags else ("shallow",):
        if (store / name).exists():
            shutil.copyfile(store / name, path / name)


def literal_pattern(name: str) -> str:
    """The gitignore pattern for one path. A newline cannot be spelled, so it is a wildcard."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", name).replace("\n", "?")


def quoted(path: Path) -> str:
    """An absolute path, as git reads it from a line."""
    line = str(path)
    if "\n" in line:
        line = '"' + re.sub(r'["\\\n]', lambda match: f"\\{ord(match[0]):03o}", line) + '"'
    return line


def _config(commit: str, *, bare: bool) -> str:
    sha256 = len(commit) == 64
    return (
        f"[core]\n\trepositoryFormatVersion = {int(sha256)}\n\tbare = {str(bare).lower()}\n"
        + ("[extensions]\n\tobjectFormat = sha256\n" if sha256 else "")
        + "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
        # A guessed folder rename is a conflict that leaves no mark in any file.
        + "[merge]\n\tdirectoryRenames = false\n"
    )
