"""A commit as it lies on disk: files in place of its gitlinks, contents in place of its pointers.

A worktree checks out, and is compared with, that tree. So sweeping, resetting and finding edits
need to know nothing of submodules or LFS.
"""

from dataclasses import dataclass, field, replace

from graphlemon.workspace import file_kinds, layout, lfs, trees
from graphlemon.workspace.git import Git
from graphlemon.workspace.trees import Edit, Entry


@dataclass(frozen=True)
class ExpandedCommit:
    commit: str = ""
    tree: str = ""
    files: dict[str, Entry] = field(default_factory=dict)
    pointers: dict[str, Entry] = field(default_factory=dict)
    """What the commit has at the paths whose content came from LFS."""
    submodules: dict[str, "ExpandedCommit | None"] = field(default_factory=dict)
    """It has nested ones too. None stands for one that is left empty."""

    @property
    def is_plain(self) -> bool:
        return not (self.pointers or self.submodules)

    @property
    def dependencies(self) -> tuple[list[tuple[str, Entry]], list[str]]:
        """What set-up installs from: the dependency files, and the submodules' commits."""
        files = [item for item in self.files.items() if file_kinds.is_dependency_file(item[0])]
        return files, [one.commit for one in self.submodules.values() if one]


def submodule_ref(commit: str) -> str:
    return f"refs/submodules/{commit}"


async def expand(git: Git, commit: str) -> ExpandedCommit:
    expanded = await _listing(git, commit, lfs.contents(git))
    if expanded.is_plain:
        return expanded
    edits = [Edit(path, entry, entry) for path, entry in expanded.files.items()]
    return replace(expanded, tree=await trees.edited_tree(git, "--empty", edits))


async def _listing(git: Git, commit: str, contents: dict[str, str]) -> ExpandedCommit:
    files = await trees.entries(git, commit)
    known = [path for path, one in files.items() if one.object_id in contents] if contents else []
    pointers = {path: files[path] for path in await lfs.tracked(git, commit, files, known)}
    files |= {path: Entry(mode, contents[blob]) for path, (mode, blob) in pointers.items()}
    stores = [git.folder, *layout.lenders(git.folder)]
    submodules: dict[str, ExpandedCommit | None] = {}
    for path, linked in trees.gitlinks(files).items():
        del files[path]
        submodules[path] = None
        if any(layout.read_ref(store, submodule_ref(linked)) for store in stores):
            submodules[path] = inner = await _listing(git, linked, contents)
            files |= {f"{path}/{name}": entry for name, entry in inner.files.items()}
            submodules |= {f"{path}/{name}": one for name, one in inner.submodules.items()}
    return ExpandedCommit(commit, commit, files, pointers, submodules)
