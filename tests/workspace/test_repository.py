import asyncio
import os
import shlex

import pytest

from graphlemon.errors import BadInput, Fault
from graphlemon.workspace import Change, Identity, Repository, Store, checkout
from graphlemon.workspace.remote import listed_refs
from watching import until


def plant_hooks(folder, witness):
    folder.mkdir(exist_ok=True)
    for name in ("reference-transaction", "post-checkout", "post-index-change", "fsmonitor"):
        (folder / name).write_text(f"#!/bin/sh\ntouch {shlex.quote(str(witness))}\n")
        (folder / name).chmod(0o755)


async def test_the_repository_is_found_from_a_subfolder_or_a_linked_worktree(project, tmp_path):
    assert (await Repository.find(project.root / "src")).root == project.root
    linked = tmp_path / "linked\nhere"
    project.git("worktree", "add", "--detach", linked)
    repository = await Repository.find(linked / "src")
    assert repository.root == linked
    base = await repository.resolve()
    store = await Store.mirror(project.home, repository, base, pin="run/base")
    await repository.deliver(store, await project.work(store, base, {"n": "1"}), "result")
    assert project.git("show", "result:n") == "1"


async def test_a_wrong_place_or_ref_is_refused_with_its_fix(project, tmp_path):
    with pytest.raises(BadInput, match="not a folder"):
        await Repository.find(tmp_path / "nowhere")
    for folder in (tmp_path, project.root / ".git"):
        with pytest.raises(BadInput, match="git init"):
            await Repository.find(folder)
    for ref in ("nope", "--all", "^HEAD", "HEAD:a.txt", "", "a\0b", "0" * 40):
        with pytest.raises(BadInput, match="no commit named"):
            await Repository(project.root).resolve(ref)
    project.git("init", tmp_path / "new")
    with pytest.raises(BadInput, match="no commits yet"):
        await Repository(tmp_path / "new").resolve()


async def test_a_missing_or_old_git_is_named(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="Install git"):
        await Repository.find(project.root)
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    (tmp_path / "git").chmod(0o755)
    with pytest.raises(BadInput, match=r"2\.34\.1 is too old"):
        await Repository.find(project.root)


async def test_commits_are_the_users_if_git_knows_them(project):
    repository = Repository(project.root)
    assert (await repository.identity()).name == "graphlemon"
    project.git("config", "--global", "user.name", "Тест")
    project.git("config", "user.email", "test@example.com")
    assert await repository.identity() == Identity("Тест", "test@example.com")


async def test_a_run_adds_one_branch_and_changes_nothing_else(project, tmp_path, monkeypatch):
    project.write({"a.txt": "stashed\n"})
    project.git("stash")
    project.git("tag", "v1")
    project.write({"a.txt": "mine\n", "notes": "mine\n"})
    plant_hooks(project.root / ".git/hooks", tmp_path / "ran")
    project.git("config", "core.fsmonitor", ".git/hooks/fsmonitor")
    os.utime(project.root / "src/b.py", (1, 1))  # Tempts git to refresh the index.
    before = project.fingerprint()
    with monkeypatch.context() as inside_a_hook:
        inside_a_hook.setenv("GIT_DIR", str(tmp_path / "other"))
        inside_a_hook.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))
        repository = await Repository.find(project.root)
        assert await repository.is_dirty()
        store, base = await project.mirror()
        dirty = await store.take_dirty(repository, base, pin="run/dirty")
        commit = await project.work(store, dirty, {"new": "1"})
        assert project.fingerprint() == before
        await repository.deliver(store, commit, "graphlemon/run")
    after = project.fingerprint()
    assert before.items() <= after.items()
    assert {name for name in after.keys() - before if not name.startswith(".git/objects/")} == {
        ".git/refs/heads/graphlemon/run",
        ".git/logs/refs/heads/graphlemon/run",
    }
    assert not (tmp_path / "ran").exists()
    assert await repository.branch_tip("graphlemon/run") == commit


async def test_dirty_work_is_taken_as_the_user_would_commit_it(project, tmp_path):
    repository = Repository(project.root)
    project.commit({"secret.log": "", "old": "moved\n"})
    project.git("add", "-f", "secret.log")
    project.git("commit", "-m", "Track a log")
    store, base = await project.mirror()
    assert not await repository.is_dirty()
    assert await store.take_dirty(repository, base, pin="run/dirty") == base

    (tmp_path / "ignore").write_text("*.private\n")
    project.git("config", "--global", "core.excludesFile", tmp_path / "ignore")
    project.write({"a.txt": "staged\n", "secret.log": "password"})
    project.git("add", "a.txt")
    project.git("mv", "old", "new")
    project.git("rm", "-f", "--cached", "secret.log")
    project.git("init", "nested")
    project.write({"a.txt": "on disk\n", "src/b.py": None, "新\nfile": "1", "x.private": "1"})
    dirty = await store.take_dirty(repository, base, pin="run/dirty")
    assert await store.files(dirty) == [".gitignore", "a.txt", "new", "新\nfile"]
    assert await store.read(dirty, "a.txt") == b"on disk\n"
    project.git("fsck", "--strict", cwd=store.path)


async def test_a_branch_moves_only_from_where_we_left_it(project):
    repository = Repository(project.root)
    store, base = await project.mirror()
    first = await project.work(store, base, {"n": "1"})
    second = await project.work(store, first, {"n": "2"})
    await repository.deliver(store, first, "result")
    await repository.deliver(store, first, "result")
    for expected in (None, base):
        with pytest.raises(Fault, match=second):
            await repository.deliver(store, second, "result", expected=expected)
    project.git("switch", "result")
    with pytest.raises(Fault, match="checked out") as refusal:
        await repository.deliver(store, second, "result", expected=first)
    assert await repository.branch_tip("result") == first
    project.git(*shlex.split(str(refusal.value).partition("run: git ")[2]))
    assert await repository.branch_tip("NEW-BRANCH") == second
    project.git("switch", "main")
    await repository.deliver(store, second, "result", expected=first)
    assert await repository.branch_tip("result") == second
    with pytest.raises(Fault, match=second):
        await repository.deliver(store, second, "main/below")
    with pytest.raises(BadInput, match="name of a git branch"):
        await repository.deliver(store, second, "a..b")


async def test_merged_is_read_from_the_target_branch(project):
    repository = Repository(project.root)
    store, base = await project.mirror()
    work = await project.work(store, base, {"n": "1"})
    await repository.deliver(store, work, "elsewhere")
    theirs = project.commit({"theirs": "1"})
    assert not await repository.advance(store, work, "main", base)
    assert not await repository.advance(store, work, "deleted", base)
    assert await repository.branch_tip("main") == theirs
    project.git("merge", "elsewhere")
    assert await repository.advance(store, work, "main", base)
    project.git("reset", "--hard", theirs)
    assert not await repository.advance(store, work, "main", base)


async def test_a_stop_does_not_leave_the_users_checkout_half_moved(project, tmp_path):
    store, base = await project.mirror()
    work = await project.work(store, base, {"a.txt": "new\n", "z.slow": "new\n"})
    began = tmp_path / "began"
    project.write({".git/info/attributes": "*.slow filter=slow\n"})
    project.git("config", "filter.slow.smudge", f"touch {shlex.quote(str(began))}; sleep 1; cat")
    landing = asyncio.create_task(Repository(project.root).advance(store, work, "main", base))
    await asyncio.to_thread(until, began.exists)
    landing.cancel()
    await asyncio.wait([landing])
    assert (project.git("status", "--porcelain"), project.git("rev-parse", "main")) == ("", work)


async def test_delivery_breaks_its_own_stale_lock_and_no_other(project):
    repository = Repository(project.root)
    store, base = await project.mirror()
    commit = await project.work(store, base, {"n": "1"})
    project.write({".git/refs/heads/result.lock": base + "\n"})
    with pytest.raises(Fault, match=r"result\.lock"):
        await repository.deliver(store, commit, "result")
    project.write({".git/refs/heads/result.lock": commit + "\n"})
    await repository.deliver(store, commit, "result")
    assert await repository.branch_tip("result") == commit


async def test_a_shallow_clone_works_and_may_be_deepened_later(project, tmp_path):
    project.commit({"a.txt": "2"}, "Second")
    project.git("clone", "--depth=1", project.root.as_uri(), tmp_path / "shallow")
    project.root = tmp_path / "shallow"
    mirror, base = await project.mirror()
    sealed = await mirror.sealed("task")
    async with checkout(sealed, base) as worktree:
        assert project.git("log", "--format=%s", cwd=worktree.path) == "Second"
    commit = await project.work(sealed, base, {"n": "1"})
    await Repository(project.root).deliver(sealed, commit, "result")
    assert project.git("log", "--format=%s", "result") == "Work\nSecond"

    project.commit({}, "Third")
    (mirror.path / "shallow.lock").touch()
    _, third = await project.mirror()
    assert await mirror.log_subjects(third, 9) == ["Third", "Second"]
    project.git("fetch", "--unshallow")
    project.commit({}, "Fourth")
    _, fourth = await project.mirror()
    assert await sealed.log_subjects(fourth, 9) == ["Fourth", "Third", "Second", "Start"]


async def test_a_sha256_repository_works(project, tmp_path):
    project.root = tmp_path / "modern"
    project.root.mkdir()
    project.git("init", "--object-format=sha256")
    project.commit({"a": "1"})
    store, base = await project.mirror()
    commit = await project.work(await store.sealed("task"), base, {"a": "2"})
    sealed = await store.sealed("task")
    assert await sealed.changes(base, commit) == [Change("M", "a")]
    await Repository(project.root).deliver(sealed, commit, "result")
    assert project.git("show", "result:a") == "2"


def test_a_listed_branch_may_have_a_line_separator_in_its_name():
    ref = "refs/heads/a\u2028b"
    assert listed_refs(f"111\trefs/heads/a\n222\t{ref}\n")[ref] == "222"
