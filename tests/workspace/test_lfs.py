import shutil
import subprocess

import pytest

from graphlemon.errors import BadInput
from graphlemon.workspace import Change, Repository, checkout
from harness import git
from shapes import LFS_RULE, commit, require_lfs

ART = {"art/ä b.bin": "one\r\n", "art/kept.bin": "kept\n" * 500, "art/empty.bin": ""}


@pytest.fixture(autouse=True)
def art(project, clean_environment):
    require_lfs()
    project.commit({"art/early.bin": "committed without LFS\n"})
    project.write({".gitattributes": "* text=auto\n" + LFS_RULE, **ART})
    project.git("add", ".gitattributes", *ART)
    project.git("commit", "-m", "Add art")


async def test_contents_are_there_and_are_never_a_change(project):
    mirror, base = await project.mirror()
    assert (await mirror.read(base, "art/kept.bin")).startswith(b"version https://git-lfs")
    store = await mirror.sealed("task")
    for _ in range(2):
        async with checkout(store, base) as worktree:
            assert project.listing(worktree.path) == project.listing(project.root)
            assert git(worktree.path, "status", "--porcelain") == ""
            git(worktree.path, "reset", "--hard")
            assert project.listing(worktree.path) == project.listing(project.root)
            project.write(
                {"art/kept.bin": git(worktree.path, "show", ":art/kept.bin") + "\n"}, worktree.path
            )
            assert (await project.snapshot(worktree, base)).commit == base


@pytest.mark.parametrize("branch", ["new", "main"])
async def test_new_contents_are_delivered_as_git_lfs_would_commit_them(project, branch):
    mirror, base = await project.mirror()
    store = await mirror.sealed("task")
    first = await project.work(mirror, base, {"art/ä b.bin": "two\r\n"})
    await project.work(mirror, base, {"abandoned.bin": "never delivered"})
    files = {"art/ä b.bin": "three\r\n", "t/.gitattributes": "*.db filter=lfs\n", "t/x.db": "rows"}
    last = await project.work(store, first, files)
    async with checkout(store, last) as worktree:
        assert files.items() <= project.listing(worktree.path).items()
    assert (await store.changes(base, first)) == [Change("M", "art/ä b.bin")]

    assert await Repository(project.root).advance(
        store, last, branch, base if branch == "main" else None
    )
    objects = set(project.listing(project.root / ".git/lfs/objects").values())
    objects.discard("committed without LFS\n")  # git-lfs stores it whenever git reads it again.
    assert objects == {"one\r\n", "two\r\n", "three\r\n", "rows", "kept\n" * 500}
    project.git("switch", branch)
    assert files.items() <= project.listing(project.root).items()
    assert project.git("hash-object", "t/x.db") == project.git("rev-parse", "HEAD:t/x.db")
    project.git("lfs", "fsck", "--objects")


async def test_a_rule_that_is_not_committed_makes_no_pointer(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        project.write({".gitattributes": "*.db filter=lfs\n", "x.db": "rows"}, worktree.path)
        taken = await project.snapshot(worktree, base, writes=["*.db"])
    assert await store.read(taken.commit, "x.db") == b"rows"


async def test_uncommitted_contents_and_those_of_submodules_are_there(project, tmp_path):
    lib = commit(tmp_path / "lib", {".gitattributes": "*.dat filter=lfs\n", "w.dat": "weights"})
    commit(project.root, {}, {"lib": lib})
    project.write({"art/kept.bin": "uncommitted"})
    store, base = await project.mirror()
    dirty = await store.take_dirty(Repository(project.root), base, pin="run/dirty")
    async with checkout(store, dirty) as worktree:
        assert (worktree.path / "art/kept.bin").read_text() == "uncommitted"
        assert (worktree.path / "lib/w.dat").read_text() == "weights"
        assert git(worktree.path, "status", "--porcelain") == ""
        assert (await project.snapshot(worktree, dirty)).outside == []


async def test_missing_contents_are_refused_with_a_command_that_works(project, tmp_path):
    upstream, project.root = project.root, tmp_path / "a clone"
    git(
        tmp_path,
        "clone",
        "--origin=up",
        "-c",
        "lfs.fetchexclude=kept.bin",
        upstream.as_uri(),
        project.root,
    )
    with pytest.raises(BadInput, match=r"lacks .*: art/kept\.bin\. ") as refusal:
        await project.mirror()
    commands = str(refusal.value).partition("run:")[2]
    subprocess.run(["sh", "-ec", commands], check=True, capture_output=True)
    shutil.rmtree(upstream)
    async with checkout(*await project.mirror()) as worktree:
        assert ART.items() <= project.listing(worktree.path).items()
