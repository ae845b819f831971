import asyncio
import os
import shutil
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from graphlemon.errors import BadInput
from graphlemon.process.command import Disturbed
from graphlemon.workspace import Change, Repository, checkout, trees
from graphlemon.workspace.kept_setup import KeptSetup

INSTALLED = {".venv/lib/x.py": "x", "src/version.py": "1", "gen/a.py": "1", "setup.log": "1"}


async def set_up(project, worktree, command="install"):
    needed = await KeptSetup(worktree).is_needed(command)
    if needed:
        assert not (worktree.path / ".venv").exists()
        project.write(INSTALLED | {"a.txt": "rewritten", "src/__pycache__/b": ""}, worktree.path)
        await KeptSetup(worktree).mark_done(command)
    return needed


async def test_forty_at_once_all_succeed(project):
    store, base = await project.mirror()
    together = asyncio.Barrier(40)

    async def node(number):
        async with checkout(store, base) as worktree:
            await together.wait()
            project.write({f"n{number}": "1"}, worktree.path)
            taken = await project.snapshot(worktree, base, pin=f"run/node[{number}]")
            return worktree.slot, taken.changed

    slots, changed = zip(*await asyncio.gather(*map(node, range(40))), strict=True)
    assert sorted(slots) == list(range(40))
    assert list(changed) == [[f"n{number}"] for number in range(40)]


async def test_a_worktree_is_skipped_while_anyone_holds_its_lock(project):
    store, base = await project.mirror()
    async with checkout(store, base) as first:
        dying = os.dup(first.locks[0])
    async with checkout(store, base, prefer=first.path) as second:
        assert second.slot == 1
    os.close(dying)
    async with AsyncExitStack() as stack:
        taken = [
            await stack.enter_async_context(checkout(store, base, prefer=prefer))
            for prefer in (second.path, project.root)
        ]
        assert [worktree.slot for worktree in taken] == [1, 0]


async def test_nothing_crosses_from_the_last_user(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        here = worktree.path
        project.write({"a.txt": "secret"}, here)
        project.git("stash", cwd=here)
        stash = project.git("rev-parse", "stash", cwd=here)
        project.git("switch", "-c", "mine", cwd=here)
        project.git("config", "alias.mine", "status", cwd=here)
        project.git("init", "src", cwd=here)
        litter = ["x.log", "new/deep/x", ".git/hooks/pre-commit", ".git/index.lock", "src/b.py"]
        project.write(dict.fromkeys([*litter, ".git/rebase-merge/x", ".venv/x"], "1"), here)
        project.write({"cache/x": "1"}, worktree.scratch)
        (here / "link").symlink_to(project.root)
        for path in (here / "new/deep", here / "src", worktree.scratch / "cache", here):
            path.chmod(0o500)
        (here / ".gitignore").chmod(0o400)
    async with checkout(store, base) as worktree:
        assert worktree.path == here
        assert project.listing(here) == project.listing(project.root)
        assert sorted(os.listdir(here)) == [".git", ".gitignore", "a.txt", "src"]  # noqa: PTH208
        assert all(path.stat().st_mode & 0o200 for path in (here / "src", here / ".gitignore"))
        assert not any(worktree.scratch.iterdir())
        assert project.git("for-each-ref", cwd=here) == ""
        assert project.git("cat-file", "-t", stash, cwd=here, check=False) == ""
        assert project.git("config", "alias.mine", cwd=here, check=False) == ""
        assert not (here / ".git/hooks").exists()
        status = project.git("status", cwd=here)
        assert status == "Not currently on any branch.\nnothing to commit, working tree clean"


async def test_a_reset_touches_only_the_files_that_differ(project):
    store, base = await project.mirror()
    commit = await project.work(store, base, {"a.txt": "2"})
    async with checkout(store, base) as worktree:
        before = (worktree.path / "src/b.py").stat().st_ctime_ns
    async with checkout(store, commit) as worktree:
        assert (worktree.path / "src/b.py").stat().st_ctime_ns == before
        assert (worktree.path / "a.txt").read_text() == "2"


async def test_git_itself_puts_back_an_older_file_that_was_made_read_only(project, monkeypatch):
    monkeypatch.setattr(
        "graphlemon.workspace.worktree_files._SECONDS_UNSEEN", -60
    )  # No folder is young.
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        file = worktree.path / "src/b.py"
        written = int(file.stat().st_ctime)
        while int(file.stat().st_ctime) == written:
            await asyncio.sleep(0.1)
            file.chmod(0o400)
    async with checkout(store, base):
        assert file.stat().st_mode & 0o200


async def test_a_listing_that_is_derived_from_the_last_is_the_one_that_git_gives(project):
    store, base = await project.mirror()
    one = await project.work(store, base, {"a.txt": None, "a.txt/in": "1", "0": "", "src/b.py": ""})
    for commit in (one, base, one, one):
        derived = await trees.entries(store.git, commit)
        listed = await trees.entries(store.git, commit + "^{tree}")
        assert list(derived.items()) == list(listed.items())
        derived.clear()  # It is the caller's own.


@pytest.mark.parametrize("damage", ["deleted", "linked", "torn index"])
async def test_a_damaged_worktree_is_rebuilt(project, damage):
    store, base = await project.mirror()
    before = project.fingerprint()
    async with checkout(store, base) as worktree:
        pass
    if damage == "torn index":
        project.write({"index": "DIRC", "index.lock": ""}, worktree.path.parent)
    else:
        shutil.rmtree(worktree.path)
    if damage == "linked":
        worktree.path.symlink_to(project.root)
    async with checkout(store, base) as worktree:
        assert project.listing(worktree.path) == project.listing(project.root)
        assert not worktree.path.is_symlink()
    assert project.fingerprint() == before


async def test_the_path_of_a_worktree_that_is_deleted_in_use_goes_to_nobody_else(project):
    store, base = await project.mirror()
    with pytest.raises(Disturbed, match="was deleted"):  # noqa: PT012
        async with checkout(store, base) as first:
            shutil.rmtree(store.pool_path)
            async with checkout(store, base) as second:
                assert second.path != first.path


async def test_a_deletion_that_is_only_half_done_is_known_by_what_it_breaks(project):
    store, base = await project.mirror()
    with pytest.raises(Disturbed, match="was deleted"):  # noqa: PT012
        async with checkout(store, base) as worktree:
            (worktree.path.parent / "index").unlink()
            await worktree.effects()


async def test_what_cannot_be_deleted_does_not_block_the_slot(project, monkeypatch):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        await set_up(project, worktree)
        for folder in (worktree.path, worktree.scratch):
            monkeypatch.chdir(folder)
            for _ in range(25):  # Deeper than any path may be long.
                Path("d" * 200).mkdir()
                os.chdir("d" * 200)
        os.chdir(project.root)
    async with checkout(store, base) as worktree:
        assert worktree.slot == 0
        assert project.listing(worktree.path) == project.listing(project.root)
        assert not any(worktree.scratch.iterdir())
        assert await set_up(project, worktree)


async def test_what_setup_made_survives_resets_and_is_never_committed(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        assert await set_up(project, worktree)
        assert project.git("status", "--porcelain", cwd=worktree.path) == ""
        project.write({"gen/mine.py": "1", "a.log": "1"}, worktree.path)
        assert (await project.snapshot(worktree, base)).changed == ["gen/mine.py"]
    commit = await project.work(store, base, {"src/b.py": "2"})
    async with checkout(store, commit) as worktree:
        assert not await set_up(project, worktree)
        expected = project.listing(project.root) | INSTALLED | {"src/b.py": "2"}
        assert project.listing(worktree.path) == expected
        project.write({".venv/lib/__pycache__/x.pyc": "1"}, worktree.path)
    async with checkout(store, base) as worktree:
        assert not await set_up(project, worktree)


@pytest.mark.parametrize(
    "change",
    [
        {"web/app/package-lock.json": "{}"},
        {"requirements/dev.txt": "x"},
        {".venv/lib/x.py": "doctored"},
        {".venv/lib/added.py": "1"},
        {"src/version.py": None},
    ],
)
async def test_setup_runs_again_when_its_input_or_output_changed(project, change):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        await set_up(project, worktree)
    commit = await project.work(store, base, change)
    async with checkout(store, commit) as worktree:
        assert await set_up(project, worktree)
        assert not await set_up(project, worktree)


async def test_setup_runs_again_when_cut_short_or_changed(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        await set_up(project, worktree)
    with pytest.raises(KeyError):  # noqa: PT012
        async with checkout(store, base, salvage="run/salvage") as worktree:
            assert await KeptSetup(worktree).is_needed("another")
            project.write({".venv/half": "1", "half": "1"}, worktree.path)
            raise KeyError
    async with checkout(store, base) as worktree:
        assert await set_up(project, worktree)
    assert store.pinned("run/salvage") is None


async def test_provided_files_are_there_and_never_committed(project):
    store, base = await project.mirror()
    secrets = {".env": "KEY=1", "conf/keys/a b": "2", "src/b.py": "local"}
    project.write(secrets)
    async with checkout(store, base) as worktree:
        worktree.provide(project.root, [".env", "conf/keys/", "src/b.py", "absent"])
        await set_up(project, worktree)
        assert secrets.items() <= project.listing(worktree.path).items()
        assert project.git("status", "--porcelain", cwd=worktree.path) == "M src/b.py"
        assert (await project.snapshot(worktree, base)).commit == base
        for name in ("../x", "/etc/hosts", ".git/config", "."):
            with pytest.raises(BadInput, match="Cannot copy"):
                worktree.provide(project.root, [name])
    async with checkout(store, base) as worktree:
        assert not await set_up(project, worktree)
        assert not secrets.items() & project.listing(worktree.path).items()


ENGINE = """
import asyncio, itertools, sys
from pathlib import Path
from graphlemon.workspace import Identity, Repository, Store, checkout

async def main(root, home, name, mode):
    repository = Repository(Path(root))
    base = await repository.resolve()
    print("started", flush=True)
    store = await Store.mirror(Path(home), repository, base, pin="run/base")
    store = await store.sealed("task")
    for number in itertools.count():
        async with checkout(store, base, salvage="run/salvage") as worktree:
            worktree.provide(repository.root, [".env"])
            (worktree.path / "work").write_text(f"{name} {number}")
            if mode == "hang":
                print(worktree.path, flush=True)
                await asyncio.sleep(60)
            taken = await worktree.snapshot(
                parent=base, writes=["*"], message="Work", author=Identity("A", "a@example.com"),
                pin=f"run/{name}/{number}",
            )
        print(taken.commit, flush=True)
        tip = await repository.branch_tip(name)
        await repository.deliver(store, taken.commit, name, expected=tip)

asyncio.run(main(*sys.argv[1:]))
"""


async def start_engine(project, name, mode):
    arguments = (sys.executable, "-c", ENGINE, project.root, project.home, name, mode)
    engine = await asyncio.create_subprocess_exec(*arguments, stdout=asyncio.subprocess.PIPE)
    assert await engine.stdout.readline() == b"started\n"
    return engine


async def test_edits_stranded_by_a_kill_are_saved_before_the_reset(project):
    project.write({".env": "KEY=1"})
    engine = await start_engine(project, "node", "hang")
    path = (await engine.stdout.readline()).decode().strip()
    engine.kill()
    await engine.wait()
    mirror, base = await project.mirror()
    store = await mirror.sealed("task")
    async with checkout(store, base, salvage="run/finished") as worktree:
        assert str(worktree.path) == path
        assert not (worktree.path / "work").exists()
        assert await store.changes(base, store.pinned("run/salvage")) == [Change("A", "work")]
        await worktree.reset(store.pinned("run/salvage"))
        assert (worktree.path / "work").read_text() == "node 0"
        project.write({"scribble": "1"}, worktree.path)
    async with checkout(store, base):
        assert store.pinned("run/finished") is None


async def test_edits_that_cannot_be_saved_are_set_aside(project):
    store, base = await project.mirror()
    with pytest.raises(KeyError):  # noqa: PT012
        async with checkout(store, base, salvage="run/salvage") as worktree:
            project.write({"work": "1", "../index": "torn"}, worktree.path)
            raise KeyError
    async with checkout(store, base) as worktree:
        assert project.listing(worktree.path) == project.listing(project.root)
        assert [path.read_text() for path in worktree.path.parent.glob("unsaved-*/work")] == ["1"]


@pytest.mark.slow
async def test_a_kill_at_any_instant_loses_no_commit_and_blocks_nothing(project, tmp_path):
    for number in range(40):
        if number % 4 == 0:
            project.home = tmp_path / f"home{number}"
        name = f"run{number}"
        engine = await start_engine(project, name, "loop")
        await asyncio.sleep(number % 4 * 0.1 + number * 0.003)
        engine.kill()
        promised = (await engine.communicate())[0].decode().split()
        assert engine.returncode == -9

        mirror, base = await project.mirror()
        store = await mirror.sealed("task")
        for count, commit in enumerate(promised):
            assert store.pinned(f"run/{name}/{count}") == commit
        commit = await project.work(store, base, {"after": name})
        assert await store.changes(base, commit) == [Change("A", "after")]
        await Repository(project.root).deliver(store, commit, f"{name}-after")
        project.git("fsck", "--strict", cwd=store.path)
    project.git("fsck", "--strict")
