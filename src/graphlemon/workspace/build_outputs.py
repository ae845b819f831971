"""Which of a build's outputs are worth keeping, and when its tool can no longer be trusted.

Only what is slow to make is kept. Final programs, reports and what tests wrote are not, so that no
later command can find one that it did not make.
"""

import glob
import re
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from graphlemon.bounded_reads import read_bytes
from graphlemon.workspace import disk, file_kinds
from graphlemon.workspace.trees import REGULAR, Entry
from graphlemon.workspace.worktree_files import WorktreeFiles

Files = Mapping[str, Entry]


@dataclass(frozen=True)
class Kind:
    programs: str
    """A pattern for the programs that use it."""
    path: str = ".*"
    """A pattern for the end of its path."""
    marker: str = "."
    """A glob, from there, for a file that tells it from others."""
    kept: str = ".*"
    """A pattern for the files in it that are kept."""
    is_for_scripts: bool = True
    """Whether a line may have it that does not show how it is made."""
    sees_options: bool = True
    """Whether its tool builds again when a command has other options, such as -Werror."""

    def is_named_in(self, line: str) -> bool:
        return bool(re.search(rf"(?<![\w.-])({self.programs})(?![\w.-])", line))


_HEADER = r"\.(h|hh|hpp|hxx|inc|inl|ipp)"
_KINDS = (
    Kind(
        "cargo",
        marker=".rustc_info.json",
        kept=r"CACHEDIR\.TAG|\.rustc_info\.json|(.*/)?(deps|build|incremental|\.fingerprint)/.*",
    ),
    # CMakeCache.txt goes, since it would hand one command's options to the next. Scripts often
    # skip CMake if its folder is there, or fail to make that folder.
    Kind(
        "cmake",
        marker="CMakeFiles/cmake.check_cache",
        kept=rf"(?!.*\.gcda$)((.*/)?CMakeFiles/.*|_deps/.*|\.ninja_.*|.*({_HEADER}|\.c|\.cc|\.cpp))",
        is_for_scripts=False,
    ),
    Kind(
        "mvnw?",
        "target",
        "../pom.xml",
        r"((test-)?classes|maven-status|generated-[\w-]+)/.*",
        sees_options=False,
    ),
    Kind(
        "gradlew?",
        "build",
        "../build.gradle*",
        "(classes|generated|intermediates|kotlin|resources|tmp)/.*",
    ),
    Kind("gradlew?", r"\.gradle", "buildOutputCleanup"),
    Kind("dotnet", "obj/(Debug|Release)", "../project.assets.json", sees_options=False),
    Kind("mypy", r"\.mypy_cache", "CACHEDIR.TAG"),
    Kind("next", r"\.next/cache"),
)
# With outputs to write, tsc would trust this file that they are still there.
_TSC = Kind("tsc")
_NO_EMIT = re.compile(rb'^\s*"noEmit"\s*:\s*true', re.MULTILINE)
_DEFINITION = re.compile(
    r"CMakeLists\.txt|CMake\w*Presets\.json|build\.rs|gradle\.properties|libs\.versions\.toml"
    r"|.*\.(cmake|[cf]sproj|vbproj|props|targets)"
)


def find(files: WorktreeFiles, provided: Collection[str]) -> dict[str, Kind]:
    """The outputs in a worktree that hold nothing of the commit's, of set-up's or of the user's."""
    found: dict[str, Kind] = {}
    taken = {*files.folders, *provided, *(one for name in provided for one in disk.parents(name))}

    def enter(name: str) -> bool:
        if name not in taken and (kind := _kind_of(files.root, name)):
            found[name] = kind
            return False
        return name in files.folders or not (
            file_kinds.is_noise(name) or files.is_environment(name)
        )

    for prefix, _, entries in disk.listings(files.root, enter):
        name = f"{prefix}tsconfig.tsbuildinfo"
        is_there = any(one.name == basename(name) and not one.is_symlink() for one in entries)
        if is_there and name not in taken and name not in files.tracked:
            with suppress(OSError):
                if _NO_EMIT.search(read_bytes(files.root / prefix / "tsconfig.json")):
                    found[name] = _TSC
    return found


def _kind_of(root: Path, name: str) -> Kind | None:
    for kind in _KINDS:
        if re.search(rf"(^|/){kind.path}$", name) and glob.glob(kind.marker, root_dir=root / name):  # noqa: PTH207
            return kind
    return None


def trim(output: Path, kind: Kind) -> None:
    """Deletes what is not to be kept."""
    is_kept = re.compile(kind.kept, re.DOTALL).fullmatch
    inside = list(disk.walk(output, lambda _: True)) if disk.is_folder(output) else []
    for name, status in reversed(inside):
        if not stat.S_ISDIR(status.st_mode):
            if not is_kept(name):
                (output / name).unlink()
        elif not is_kept(f"{name}/"):
            with suppress(OSError):
                (output / name).rmdir()


def are_stale(built: Files, now: Files) -> bool:
    """Whether a change is one that build tools miss. They do notice an edited or a new source.

    They leave the outputs of a deleted file or rule, and miss a header that hides another, or a
    link that now leads to an older file.
    """
    changed = [path for path, entry in now.items() if built.get(path) != entry]
    headers = {
        basename(one) for one in changed if one not in built and re.search(f"{_HEADER}$", one)
    }
    return (
        not built.keys() <= now.keys()
        or any(_DEFINITION.fullmatch(basename(path)) for path in changed)
        or any(now[path].mode not in REGULAR for path in changed)
        or any(map(file_kinds.is_dependency_file, changed))
        or not headers.isdisjoint(map(basename, built))
    )
