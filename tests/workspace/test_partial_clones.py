"""Clones made with `--filter`, which lack files and download them when git needs them."""

import pytest

from graphlemon.errors import BadInput
from graphlemon.workspace import Repository, checkout
from graphlemon.workspace.compaction import compact
from graphlemon.workspace.disk import locked

LONG = "".join(f"line {number}\n" for number in range(200))  # Its changes travel as deltas.
CLONES = {
    "no files": ["--filter=blob:none"],
    "no folders, sparse": ["--filter=tree:0", "--sparse"],
    "shallow, sparse": ["--filter=blob:none", "--sparse", "--depth=2"],
}


def clone(project, tmp_path, options):
    """Gives the remote's folder."""
    project.git("tag", "-a", "-m", "One", "v1", project.commit({"src/b.py": "old"}, "Second"))
    project.commit({"src/b.py": LONG, "src/deep/c.py": "c"}, "Third")
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", *options, project.root.as_uri(), tmp_path / "partial")
    remote, project.root = project.root, tmp_path / "partial"
    return remote


@pytest.mark.parametrize("options", CLONES.values(), ids=CLONES)
async def test_work_is_done_and_delivered_and_no_worktree_can_download(project, tmp_path, options):
    remote = clone(project, tmp_path, options)
    before = project.fingerprint()
    mirror, base = await project.mirror()
    assert project.fingerprint() == before
    sealed = await mirror.sealed("task")
    async with checkout(sealed, base) as worktree:
        here = worktree.path
        assert project.listing(here) == project.listing(remote)
        assert project.git("log", "--format=%s", cwd=here) == project.git("log", "--format=%s")
        assert project.git("describe", "--dirty", cwd=here).startswith("v1-1-")
        assert project.git("show", "v1:src/b.py", cwd=here, check=False) == ""
    commit = await project.work(sealed, base, {"src/b.py": LONG + "more\n", "new": "1"})
    async with locked(mirror.use_lock) as lock:
        await compact(mirror, [sealed], lock)
    assert await Repository(project.root).advance(sealed, commit, "main", base)
    project.git("fsck")
    assert (project.root / "new").exists()
    assert project.git("show", "HEAD:src/b.py").endswith("line 199\nmore")


async def test_a_commit_that_was_never_checked_out_can_be_built_on_and_merged(project, tmp_path):
    remote = clone(project, tmp_path, ["--filter=tree:0"])
    mirror, base = await project.mirror()
    ours = await project.work(mirror, base, {"ours": "1"})
    project.root, partial = remote, project.root
    project.git("switch", "-c", "other", "v1")
    project.commit({"theirs/file": "1"})
    tip = project.commit({"theirs/file": "2"})
    project.root = partial
    project.git("fetch", "--refmap=", "origin", "other")  # No ref holds it, as in a revision.
    await mirror.take(Repository(partial), tip, pin="run/tip")
    merged = await mirror.merge([ours, tip], pin="run/merged")
    await Repository(partial).deliver(mirror, merged.commit, "result")
    project.git("fsck")
    assert project.git("show", "result:ours", "result:theirs/file") == "12"


async def test_uncommitted_work_in_a_sparse_checkout_deletes_nothing(project, tmp_path):
    clone(project, tmp_path, ["--filter=blob:none", "--sparse"])
    project.git("sparse-checkout", "reapply", "--sparse-index")
    project.write({"a.txt": "edited"})
    mirror, base = await project.mirror()
    dirty = await mirror.take_dirty(Repository(project.root), base, pin="run/dirty")
    assert [one.path for one in await mirror.changes(base, dirty)] == ["a.txt"]


async def test_a_clone_that_is_deepened_later_gives_its_whole_history(project, tmp_path):
    clone(project, tmp_path, ["--filter=blob:none", "--depth=1"])
    mirror, base = await project.mirror()
    assert await mirror.log_subjects(base, 9) == ["Third"]
    project.git("fetch", "--unshallow")
    await project.mirror()
    assert await mirror.log_subjects(base, 9) == ["Third", "Second", "Start"]


async def test_the_remote_is_needed_only_for_files_that_the_commit_lacks(project, tmp_path):
    clone(project, tmp_path, ["--filter=blob:none"]).rename(tmp_path / "unreachable")
    mirror, base = await project.mirror()
    assert await mirror.read(base, "src/deep/c.py") == b"c"
    with pytest.raises(BadInput, match="could not download what commit"):
        await mirror.take(Repository(project.root), project.git("rev-parse", "HEAD^"), pin="run/x")
