import asyncio

import pytest

from graphlemon.errors import Fault
from graphlemon.workspace import Change, Merged, Store, checkout


def objects(project, folder):
    return project.git("cat-file", "--batch-all-objects", "--batch-check", cwd=folder)


async def test_the_mirror_takes_tags_in_the_history_and_no_other_branch(project):
    project.git("tag", "-a", "v1.0", "-m", "Release")
    project.git("tag", "mistake")
    project.commit({"a.txt": "2"})
    project.git("switch", "-c", "graphlemon/earlier")
    hidden = project.commit({"benchmark.py": "hidden"})
    blob = project.git("rev-parse", "HEAD:benchmark.py")
    project.git("tag", "-a", "later", "-m", "Later")
    project.git("switch", "main")
    await project.mirror()
    project.git("tag", "-d", "mistake")
    store, base = await project.mirror()
    assert hidden not in objects(project, store.path)
    assert blob not in objects(project, store.path)
    await project.work(store, base, {"sibling": "1"})
    async with checkout(store, base) as worktree:
        assert project.git("describe", cwd=worktree.path).startswith("v1.0-1-g")
        refs = project.git("for-each-ref", "--format=%(refname)", cwd=worktree.path)
        assert refs == "refs/tags/v1.0"


async def test_many_can_make_one_mirror_at_once(project):
    results = await asyncio.gather(*(project.mirror() for _ in range(6)))
    [(store, base)] = set(results)
    assert await Store(store.path).log_subjects(base, 5) == ["Start"]


async def test_the_mirror_and_its_worktrees_never_see_a_sealed_store(project):
    mirror, base = await project.mirror()
    sealed = await mirror.sealed("task/../1")
    benchmark = await project.work(sealed, base, {"benchmark.py": "hidden"})
    assert Store(sealed.path).readable_paths == [sealed.path, mirror.path]
    assert mirror.readable_paths == [mirror.path]
    assert sealed.path.parent == project.home / "sealed"
    async with checkout(mirror, base) as worktree:
        assert benchmark not in objects(project, worktree.path)
        assert not worktree.path.is_relative_to(sealed.pool_path)
    later = await project.work(mirror, base, {"code.py": "1"})
    merged = await sealed.merge([later, benchmark], pin="run/both")
    assert {"code.py", "benchmark.py"} < set(await sealed.files(merged.commit))


async def test_any_pin_keeps_its_commit_through_a_prune(project):
    store, base = await project.mirror()
    pins = [
        "r",
        "r/a",
        "r/A",
        "r/a/b",
        "r/port[7]~2/:verify[0]/3",
        "r/" + "長" * 500,
        "../x.lock",
        "",
    ]
    made = {}
    for pin in [*pins, "r/a"]:
        message = f"Commit {len(made)}"
        made[await store.squash(base, base, message=message, author=project.author, pin=pin)] = pin
    project.git("prune", "--expire=now", cwd=store.path)
    assert set(project.git("rev-list", "--all", cwd=store.path).split()) == {base, *made}
    assert {pin: store.pinned(pin) for pin in pins} == {pin: c for c, pin in made.items()}
    assert store.pinned("r/never") is None


async def test_queries_take_paths_literally(project):
    store, base = await project.mirror()
    odd = {"app/[id].tsx": "1\n", "app/i.tsx": "2\n", ":!新 a\nb": "3\n", "-p": "4\n"}
    commit = await project.work(store, base, odd | {"a.txt": None, "src/b.py": "new\n"})
    assert set(await store.changes(base, commit)) == {
        Change("D", "a.txt"),
        Change("M", "src/b.py"),
        *(Change("A", path) for path in odd),
    }
    for path, content in odd.items():
        assert await store.read(commit, path) == content.encode()
        assert (await store.diff(base, commit, [path])).count("diff --git") == 1
    for path in ("a.txt", "src", "../x", "/etc/hosts", ""):
        assert await store.read(commit, path) is None
    with pytest.raises(Fault):
        await store.read("1" * 40, "a.txt")


async def test_the_same_parents_merge_to_the_same_commit(project):
    store, base = await project.mirror()
    a, b, c = [await project.work(store, base, {name: name}) for name in "abc"]
    after_a = await project.work(store, a, {"a": "later"})
    assert await store.merge([base, after_a, a, after_a], pin="r/m") == Merged(after_a, [], [])
    merged = await store.merge([c, base, a, b, after_a], pin="r/m")
    squashed = await store.squash(
        merged.commit, base, message="S", author=project.author, pin="r/s"
    )
    await asyncio.sleep(1.1)  # Commit dates count whole seconds.
    assert await store.merge([c, b, after_a], pin="r/again") == merged
    assert squashed == await store.squash(
        merged.commit, base, message="S", author=project.author, pin="r/s"
    )
    order = project.git(
        "rev-parse", *(merged.commit + s for s in ("^^", "^^2", "^2")), cwd=store.path
    )
    assert order.split() == [c, b, after_a]
    assert await store.changes(base, squashed) == [Change("A", name) for name in "abc"]
    assert await store.log_subjects(squashed, 9) == ["S", "Start"]


async def test_a_conflict_stops_the_merge_for_a_resolver(project):
    store, base = await project.mirror()
    name = "naïve\nfile"
    left, right = [await project.work(store, base, {name: side}) for side in ("l\n", "r\n")]
    other = await project.work(store, base, {"README": "Title\n=======\n"})
    stopped = await store.merge([left, right, other], pin="r/m")
    assert (stopped.conflicts, stopped.rest) == ([name], [other])
    assert await store.conflict_markers(stopped.commit, [name, "a.txt"]) == [name]
    assert f"||||||| {base}\n" in await store.git.text("show", f"{stopped.commit}:{name}")
    assert await store.conflict_markers(stopped.commit, []) == []
    resolved = await project.work(store, stopped.commit, {name: "both\n"})
    done = await store.merge([resolved, *stopped.rest], pin="r/m")
    assert done.conflicts == await store.conflict_markers(done.commit, [name, "README"]) == []
    assert await store.read(done.commit, name) == b"both\n"


async def test_an_overlay_copies_and_deletes_only_the_named_paths(project):
    store, base = await project.mirror()
    source = await project.work(store, base, {"t/x": "1", "t/y": "2", "tt": "3", "a.txt": None})
    onto = await project.work(store, base, {"t/x": "tampered", "t/z": "extra", "code": "1"})
    commit = await store.overlay(
        onto, source, ["t", "a.txt", "absent"], message="O", author=project.author, pin="r/o"
    )
    assert await store.files(commit) == [".gitignore", "code", "src/b.py", "t/x", "t/y"]
    assert await store.read(commit, "t/x") == b"1"
    assert project.git("rev-parse", commit + "^", cwd=store.path) == onto
