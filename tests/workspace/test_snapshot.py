import os
import shlex
import shutil

import pytest

from graphlemon.errors import BadInput
from graphlemon.workspace import Change, Snapshot, checkout


async def test_changes_outside_writes_are_left_out_but_not_lost(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        assert await project.snapshot(worktree, base) == Snapshot(base, [], [])
        files = {"src/b.py": "2", "src/新\nx": "1", "src/keep.py": "1", "a.txt": None}
        project.write(files, worktree.path)
        taken = await project.snapshot(worktree, base, ["src/**", "!keep.py"])
        assert (await project.snapshot(worktree, base, [], pin="run/none")).commit == base
    assert taken.changed == ["src/b.py", "src/新\nx"]
    assert taken.outside == [Change("D", "a.txt"), Change("A", "src/keep.py")]
    assert [change.path for change in await store.changes(base, taken.commit)] == taken.changed
    project.git("prune", "--expire=now", cwd=store.path)
    assert {change.path for change in await store.changes(base, taken.whole)} == set(files)


async def test_a_node_writes_no_more_than_those_around_it(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        project.write({"src/x.py": "1", "src/x.md": "1", "y.py": "1"}, worktree.path)
        taken = await project.snapshot(worktree, base, ["*.py"], within=[["*"], ["src/"]])
    assert taken.changed == ["src/x.py"]


async def test_an_allowed_file_cannot_displace_a_forbidden_one(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        (worktree.path / "a.txt").unlink()
        project.write({"a.txt/x.py": "1"}, worktree.path)
        assert (await project.snapshot(worktree, base, ["*.py"])).commit == base


async def test_a_bad_pattern_is_bad_input(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        with pytest.raises(BadInput, match="writes"):
            await project.snapshot(worktree, base, ["src\\"])


async def test_a_second_generation_is_one_commit_on_the_first_parent(project):
    store, base = await project.mirror()
    rejected = await project.work(store, base, {"one": "1", "a.txt": "wrong"})
    async with checkout(store, rejected) as worktree:
        project.write({"two": "2", "a.txt": "a\n"}, worktree.path)
        taken = await project.snapshot(worktree, base)
    assert taken.changed == ["one", "two"]
    facts = project.git("log", "-1", "--format=%P %an", taken.commit, cwd=store.path)
    assert facts == f"{base} {project.author.name}"


@pytest.mark.parametrize("mischief", ["commit", "hide", "delete", "break", "doctor"])
async def test_only_the_files_count_whatever_became_of_git(project, tmp_path, mischief):
    store, base = await project.mirror()
    witness = tmp_path / "ran"
    async with checkout(store, base) as worktree:
        here = worktree.path
        project.write({"a.txt": "A\n", ".gitattributes": "* filter=x ident\n"}, here)
        if mischief == "commit":
            project.git("add", "-A", cwd=here)
            project.git("commit", "-m", "Mine", cwd=here)
            assert project.git("log", "--format=%s", cwd=here) == "Mine\nStart"
        elif mischief == "hide":
            project.git("update-index", "--assume-unchanged", "a.txt", cwd=here)
            project.write({".git/info/exclude": "*"}, here)
        elif mischief == "doctor":
            for key in ("filter.x.clean", "filter.x.smudge", "core.fsmonitor"):
                project.git("config", key, f"touch {shlex.quote(str(witness))}", cwd=here)
        else:
            shutil.rmtree(here / ".git")
            if mischief == "break":
                (here / ".git").symlink_to(project.root / ".git")
        taken = await project.snapshot(worktree, base)
    assert taken.changed == [".gitattributes", "a.txt"]
    assert await store.log_subjects(taken.commit, 9) == ["Work", "Start"]
    async with checkout(store, taken.commit) as worktree:
        assert project.git("status", "--porcelain", cwd=worktree.path) == ""
    assert not witness.exists()
    assert project.git("rev-parse", "HEAD") == base


async def test_caches_placeholders_and_ignored_files_are_not_work(project):
    project.commit({"fixture.pyc": "1"})
    store, base = await project.mirror()
    noise = ["src/__pycache__/b.pyc", ".pytest_cache/v", "node_modules/x/i.js", ".venv/x", "a.log"]
    noise += [".coverage", "src/.DS_Store", "env/pyvenv.cfg", "env/lib/x.py", "x.egg-info/PKG-INFO"]
    noise += ["out/CMakeFiles/cmake.check_cache", "out/Makefile"]
    empty = [".bashrc", ".mcp.json", ".claude/agents", "data/.gitkeep", "src/__init__.py"]
    files = dict.fromkeys(noise, "1") | dict.fromkeys(empty, "")
    async with checkout(store, base) as worktree:
        project.write(files | {"fixture.pyc": "2", ".zshrc": "real"}, worktree.path)
        for name in (".bashrc", ".claude/agents"):
            (worktree.path / name).chmod(0o444)
        commit = (await project.snapshot(worktree, base)).commit
    assert [change.path for change in await store.changes(base, commit)] == [
        ".mcp.json",
        ".zshrc",
        "data/.gitkeep",
        "fixture.pyc",
        "src/__init__.py",
    ]


async def test_every_shape_of_file_is_taken(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        here = worktree.path
        project.git("init", "nested", cwd=here)
        project.write({"nested/x": "1", "locked/y": "1", "run.sh": "1"}, here)
        (here / "run.sh").chmod(0o755)
        (here / "locked/y").chmod(0)
        (here / "locked").chmod(0)
        shutil.rmtree(here / "src")
        (here / "src").symlink_to("nested")
        (here / "a.txt").unlink()
        os.mkfifo(here / "a.txt")
        taken = await project.snapshot(worktree, base)
    listing = project.git(
        "ls-tree", "-r", "--format=%(objectmode) %(path)", taken.commit, cwd=store.path
    )
    assert listing.split("\n") == [
        "100644 .gitignore",
        "100644 locked/y",
        "100644 nested/x",
        "100755 run.sh",
        "120000 src",
    ]


async def test_an_edit_that_keeps_size_and_date_is_seen_and_undone(project):
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        file = worktree.path / "a.txt"
        before = file.stat()
        file.write_text("z\n")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (await project.snapshot(worktree, base)).changed == ["a.txt"]
    async with checkout(store, base):
        assert file.read_text() == "a\n"


async def test_line_endings_follow_the_repository_and_are_never_a_false_change(project):
    project.commit({"legacy.txt": "old\r\n"})
    project.write({".gitattributes": "*.txt text\n*.bat eol=crlf\n", "go.bat": "go\n"})
    project.git("add", ".gitattributes", "go.bat")
    project.git("commit", "-m", "Attributes")
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        assert (worktree.path / "go.bat").read_bytes() == b"go\r\n"
        project.write({"legacy.txt": "old\r\n", "go.bat": "stop\r\n"}, worktree.path)
        taken = await project.snapshot(worktree, base)
    assert await store.changes(base, taken.commit) == [Change("M", "go.bat")]
    assert await store.read(taken.commit, "go.bat") == b"stop\n"
