"""Git LFS without its program or its server: a store keeps each pointer's content as a blob."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from graphlemon.workspace import layout, trees
from graphlemon.workspace.disk import in_thread
from graphlemon.workspace.git import Git, terminated
from graphlemon.workspace.trees import Edit, Entry

# Each is named for a pointer's blob, and holds the blob of its content.
_REFS = "refs/lfs"
_LONGEST_POINTER = 1024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)


@dataclass(frozen=True)
class Pointer:
    digest: str
    size: int

    @classmethod
    def parse(cls, text: bytes) -> "Pointer | None":
        match = _POINTER.fullmatch(text)
        return cls(match[1].decode(), int(match[2])) if match else None

    @classmethod
    def to(cls, file: Path) -> "Pointer | None":
        """Gives None for what git-lfs commits as it is: an empty file, or a pointer."""
        with file.open("rb") as content:
            start = content.read(_LONGEST_POINTER)
            if not start or cls.parse(start):
                return None
            content.seek(0)
            return cls(hashlib.file_digest(content, "sha256").hexdigest(), content.tell())

    def __bytes__(self) -> bytes:
        version = "version https://git-lfs.github.com/spec/v1"
        return f"{version}\noid sha256:{self.digest}\nsize {self.size}\n".encode()

    def file_in(self, storage: Path) -> Path:
        return storage / "objects" / self.digest[:2] / self.digest[2:4] / self.digest

    def is_in(self, storage: Path) -> bool:
        file = self.file_in(storage)
        return file.is_file() and file.stat().st_size == self.size


def contents(git: Git) -> dict[str, str]:
    """The blob that each pointer's blob stands for, as far as this store has them."""
    stores = [git.folder, *layout.lenders(git.folder)]
    return {ref.name: ref.read_text().strip() for one in stores for ref in refs(one)}


def refs(store: Path) -> list[Path]:
    return list(store.glob(f"{_REFS}/*"))


async def tracked(
    git: Git, tree: str, files: Mapping[str, Entry], among: Collection[str]
) -> set[str]:
    """The paths `among` a tree's `files` that its attributes send to LFS."""
    among = [path for path in among if files[path].mode in trees.REGULAR]
    if not (among and (rules := attributes_files(files))):
        return set()
    if not await git.output("grep", "-lF", "filter=lfs", tree, "--", *rules, ok=(0, 1)):
        return set()
    with trees.temporary_index(git.folder) as index:
        git = git.using(GIT_INDEX_FILE=index)
        await git.output("read-tree", tree)
        filters = await git.filters(among, cached=True)
    return {path for path, name in filters.items() if name == "lfs"}


def attributes_files(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path == ".gitattributes" or path.endswith("/.gitattributes")]


async def take(git: Git, user: Git, commit: str, files: Mapping[str, Entry]) -> list[str]:
    """Copies the commit's contents from the `user`'s repository. Gives the paths that it lacks."""
    blobs = {path: files[path].object_id for path in await tracked(git, commit, files, files)}
    if not blobs:
        return []
    pointers = await _pointers(git, set(blobs.values()) - contents(git).keys())
    storage = await _storage(user)
    found = {blob: one.file_in(storage) for blob, one in pointers.items() if one.is_in(storage)}
    await _keep(git, found)
    return sorted(path for path, blob in blobs.items() if blob in pointers and blob not in found)


async def with_pointers(git: Git, root: Path, tree: str, edits: Sequence[Edit]) -> str:
    """The tree with pointers for its edits that go to LFS. Their files are under `root`."""
    files = await trees.entries(git, tree)
    chosen = await tracked(git, tree, files, [one.path for one in edits if one.path in files])
    replaced, found = [], {}
    for edit in edits:
        if edit.path in chosen and (pointer := await in_thread(Pointer.to, root / edit.path)):
            blob = await git.write_blob(bytes(pointer))
            found[blob] = root / edit.path
            replaced.append(replace(edit, new=Entry(edit.new.mode, blob)))
    await _keep(git, found)
    return await trees.edited_tree(git, tree, replaced) if replaced else tree


async def hand_over(git: Git, user: Git, commit: str) -> None:
    """Gives the `user`'s repository the contents that it lacks for the commit and its history."""
    if not (known := contents(git)):
        return
    storage, pointers = await _storage(user), await _pointers(git, known)
    lacking = {blob for blob, pointer in pointers.items() if not pointer.is_in(storage)}
    if not lacking:
        return
    history = await git.text("rev-list", "--objects", "--no-object-names", commit)
    for blob in lacking.intersection(history.split()):
        # Git writes the file itself, since it may be larger than we would hold in memory.
        drafts = storage / "tmp"
        await in_thread(os.makedirs, drafts, 0o777, True)
        draft = await replace(git, cwd=drafts).text("unpack-file", known[blob])
        await in_thread(_install, drafts / draft, pointers[blob].file_in(storage))


def _install(draft: Path, file: Path) -> None:
    with draft.open("rb") as content:
        os.fsync(content.fileno())
    file.parent.mkdir(parents=True, exist_ok=True)
    draft.chmod(file.parent.stat().st_mode & 0o666)
    draft.replace(file)


async def _keep(git: Git, files: Mapping[str, Path]) -> None:
    """`files` has the content for each pointer's blob."""
    if not files:
        return
    paths = terminated(map(layout.quoted, files.values()), "\n")
    made = await git.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths)
    for pointer, content in zip(files, made.split(), strict=True):
        await in_thread(layout.write_ref, git.folder, f"{_REFS}/{pointer}", content)


async def _pointers(git: Git, blobs: Collection[str]) -> dict[str, Pointer]:
    """The blobs that are pointers. A file that was committed without LFS is not."""
    shape = "--batch-check=%(objectname) %(objectsize)"
    sizes = (await git.text("cat-file", shape, stdin=terminated(blobs, "\n"))).splitlines()
    small = [blob for blob, size in map(str.split, sizes) if int(size) < _LONGEST_POINTER]
    texts = zip(small, await git.read_blobs(small), strict=True)
    return {blob: pointer for blob, text in texts if (pointer := Pointer.parse(text))}


async def _storage(user: Git) -> Path:
    return await user.common_folder() / await user.text("config", "--default=lfs", "lfs.storage")
