import shutil
import subprocess

import pytest

from graphlemon.errors import BadInput
from graphlemon.workspace import Change, Repository, Store, checkout
from graphlemon.workspace.kept_setup import KeptSetup
from harness import git
from shapes import commit

LIB = "third party/lïb"


@pytest.fixture
def lib(project, tmp_path):
    """The upstream of a submodule, which has one of its own."""
    inner = commit(tmp_path / "inner", {"deep.txt": "deep\n"})
    lib = commit(tmp_path / "lib", {"lib.txt": "1\n", ".gitignore": "*.o\n"}, {"inner": inner})
    commit(project.root, {}, {LIB: lib})
    return lib


async def refused_until_its_commands_are_run(project, base="HEAD"):
    repository = Repository(project.root)
    base = await repository.resolve(base)
    with pytest.raises(BadInput, match="lacks submodules") as refusal:
        await Store.mirror(project.home, repository, base, pin="run/base")
    commands = str(refusal.value).partition("run:")[2]
    subprocess.run(["sh", "-ec", commands], check=True, capture_output=True)
    return await Store.mirror(project.home, repository, base, pin="run/base"), base


async def test_submodules_are_there_at_the_commits_named_and_are_never_a_change(project, lib):
    expected = project.listing(project.root)
    commit(project.root / LIB, {"lib.txt": "the user's own\n"})
    assert await Repository(project.root).changed_submodules() == [LIB]
    shutil.rmtree(lib)
    before = project.fingerprint()
    mirror, base = await project.mirror()
    assert project.fingerprint() == before
    store = await mirror.sealed("task")
    for first in (True, False):
        async with checkout(store, base) as worktree:
            here = worktree.path
            assert project.listing(here) == expected
            assert await KeptSetup(worktree).is_needed("make") == first
            if first:
                git(here, "submodule", "update", "--init", "--recursive")
                project.write({f"{LIB}/built": "1"}, here)
                await KeptSetup(worktree).mark_done("make")
                expected[f"{LIB}/built"] = "1"
            assert git(here, "status", "--porcelain") == ""
            project.write({"a.txt": "2", f"{LIB}/x.o": "1"}, here)
            taken = await project.snapshot(worktree, base)
            assert (await store.changes(base, taken.commit), taken.outside) == (
                [Change("M", "a.txt")],
                [],
            )
            shutil.rmtree(here / LIB / "inner")


async def test_an_edit_in_a_submodule_is_outside_any_writes(project, lib):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        edits = {"lib.txt": "2\n", "new": "1", "inner/deep.txt": None}
        project.write(edits, worktree.path / LIB)
        git(worktree.path / LIB, "commit", "-qm", "Hide it from git status", "lib.txt")
        taken = await project.snapshot(worktree, base)
    assert (taken.commit, taken.submodules) == (base, (LIB, f"{LIB}/inner"))
    assert [(one.status, one.path.removeprefix(LIB)) for one in taken.outside] == [
        ("D", "/inner/deep.txt"),
        ("M", "/lib.txt"),
        ("A", "/new"),
    ]
    assert await store.read(taken.whole, f"{LIB}/lib.txt") == b"2\n"


async def test_a_missing_submodule_is_refused_with_a_command_that_works(project, lib, tmp_path):
    upstream, project.root = project.root, tmp_path / "a clone"
    git(tmp_path, "clone", "--depth=1", upstream.as_uri(), project.root)
    store, old = await refused_until_its_commands_are_run(project)
    async with checkout(store, old) as worktree:
        assert await KeptSetup(worktree).is_needed("make")
        await KeptSetup(worktree).mark_done("make")

    commit(lib, {"lib.txt": "2\n"})
    git(upstream / LIB, "pull")
    commit(upstream, {}, {"added": tmp_path / "inner"})
    project.git("fetch", "--no-recurse-submodules")
    store, new = await refused_until_its_commands_are_run(project, "origin/main")
    assert project.git("branch", "--show-current") == "main"
    async with checkout(store, new) as worktree:
        assert (worktree.path / LIB / "lib.txt").read_text() == "2\n"
        assert (worktree.path / "added/deep.txt").exists()
        assert await KeptSetup(worktree).is_needed("make")


async def test_a_shallow_submodule_does_not_make_the_users_repository_shallow(project, tmp_path):
    lib = commit(commit(tmp_path / "lib", {"lib.txt": "1"}), {"lib.txt": "2"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "--depth=1", lib.as_uri())
    project.commit({})
    await project.mirror()
    project.commit({"a.txt": "2"})
    store, base = await project.mirror()
    made = await project.work(store, base, {"a.txt": "3"})
    await Repository(project.root).deliver(store, made, "new")
    assert project.git("rev-parse", "new", "--is-shallow-repository").split() == [made, "false"]
    async with checkout(store, base) as worktree:
        assert git(worktree.path / "lib", "log", "--format=%s") == "Change"


async def test_what_git_would_leave_empty_stays_empty_and_closed(project):
    project.write({".gitmodules": '[submodule "big"]\n\tpath = big\n\turl = ../big\n'})
    project.git("config", "submodule.big.update", "none")
    project.git("add", ".gitmodules")
    for path in ("big", "lib/unnamed"):
        project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{path}")
    project.git("commit", "-m", "Add gitlinks")
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        assert git(worktree.path, "status", "--porcelain") == ""
        (worktree.path / "lib/unnamed").rmdir()
        project.write({"big/junk": "1", "lib/new": "1"}, worktree.path)
        taken = await project.snapshot(worktree, base)
    assert await store.changes(base, taken.commit) == [Change("A", "lib/new")]
    assert taken.outside == [Change("A", "big/junk")]
