"""macOS's home has a space in its path, at which node-gyp, make and mvn break."""

import asyncio
import os
from pathlib import Path

import pytest

from graphlemon.api import retention
from graphlemon.workspace import Repository, Store, checkout, recover
from graphlemon.workspace.layout import make_work_folder, work_folder
from harness import write_files

MACS = "Library/Application Support/graphlemon"


@pytest.fixture
def mac(machine):
    (home := machine.home / MACS).mkdir(parents=True)
    machine.setenv("GRAPHLEMON_HOME", str(home))
    machine.lemon.home = home
    return machine


def test_a_jobs_folders_have_no_space_are_closed_to_others_and_go_with_gc(mac):
    places = 'pwd -P; echo "$HOME"; echo "$npm_config_cache"; realpath ~/.m2/repository'
    make_work_folder(mac.lemon.home)
    work = work_folder(mac.lemon.home)
    write_files(work, {"worktrees/sealed/a/benchmark": "private"})
    mac.settings = {"setup": f"({places}) > places", "read_paths": ["~/Library"]}
    look = f"cat {work}/worktrees/sealed/a/benchmark 2>/dev/null"
    for printed in mac.in_both(f"cat places; {places}; {look}"):
        assert [Path(line).is_relative_to(work) for line in printed.split()] == [True] * 8
    assert (work.parent, work.stat().st_mode & 0o777) == (mac.home / "Library", 0o700)

    write_files(work, {"run-caches/killed/all/package": "", "caches/.gone-1/package": ""})
    write_files(mac.lemon.home, {"config.toml": "cache_gb = 0"})
    asyncio.run(retention.gc())
    left = [str(path.relative_to(work)) for path in work.rglob("*") if path.is_file()]
    assert [name for name in left if "/slots/" not in name] == ["worktrees/sealed/a/benchmark"]


def test_edits_that_a_kill_left_in_a_worktree_inside_such_a_home_are_recovered(mac):
    lemon = mac.lemon
    lemon.repository({"a": "old"})
    commit = lemon.git("rev-parse", "HEAD")

    async def run():
        store = await Store.mirror(lemon.home, Repository(lemon.folder), commit, pin="run/base")
        with pytest.raises(InterruptedError):  # noqa: PT012
            async with checkout(store, commit, salvage="run/salvaged") as worktree:
                (worktree.path / "a").write_text("new")
                raise InterruptedError
        work = work_folder(lemon.home)
        journalled = lemon.home / worktree.path.relative_to(work)
        (work / "worktrees").rename(lemon.home / "worktrees")  # Where 0.1.0 had them.
        work.rmdir()
        make_work_folder(lemon.home)
        return await store.read(await recover(store, str(journalled), "run/salvaged"), "a")

    assert asyncio.run(run()) == b"new"
    assert not (lemon.home / "worktrees").exists()


def test_a_run_makes_the_folder_and_closes_it_to_others(mac):
    work = work_folder(mac.lemon.home)
    assert Path(mac.in_a_gate("pwd -P")).is_relative_to(work)
    assert work.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_came_back_as_a_mere_parent_is_closed_again(mac):
    (work := work_folder(mac.lemon.home)).mkdir(mode=0o755)
    make_work_folder(mac.lemon.home)
    assert work.stat().st_mode & 0o777 == 0o700


def test_a_dry_run_of_gc_makes_and_moves_nothing(mac):
    home = mac.lemon.home
    write_files(home, {"worktrees/stores/a/0/work/edit": "", "caches/a/package": ""})
    asyncio.run(retention.gc(dry_run=True))
    assert not work_folder(home).exists()
    assert (home / "worktrees/stores/a/0/work/edit").exists()
    asyncio.run(retention.gc())
    assert (work_folder(home) / "worktrees/stores/a/0/work/edit").exists()


def test_each_home_has_its_own_and_none_is_made_in_a_folder_of_someone_elses(tmp_path, monkeypatch):
    plain, one, other = (tmp_path / name for name in ("plain", "a b/one", "a b/other"))
    assert work_folder(plain) == plain
    assert len({one, other, work_folder(one), work_folder(other)}) == 4
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    assert work_folder(one) == one
