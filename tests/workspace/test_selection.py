"""A commit holds what the job meant, as the user's own git would commit it."""

import subprocess

import pytest

from graphlemon.workspace import Repository, checkout
from graphlemon.workspace.git_rules import read_rules
from graphlemon.workspace.job_actions import JobActions
from graphlemon.workspace.kept_setup import KeptSetup

IGNORED = "*.log\nbuild/\n.env\n"
DOC = "docs/build/linux.md"
NEW_DOC = f"mkdir -p docs/build; echo 1 > {DOC}"


async def taken(project, line, prompt="", *, writes=("*",), by_agent=True, parent=None):
    """The snapshot after a shell line, and its changes as `git diff --name-status` gives them."""
    store, base = await project.mirror()
    rules = await read_rules(Repository(project.root).git)
    async with checkout(store, parent or base, rules=rules) as worktree:
        subprocess.run(["sh", "-ec", line], cwd=worktree.path, check=True)
        actions = JobActions(prompt, [line], by_agent=by_agent)
        snapshot = await project.snapshot(worktree, parent or base, writes, actions=actions)
    changes = await store.changes(base, snapshot.commit)
    return snapshot, [f"{one.status} {one.path}" for one in changes]


async def stored(project, snapshot, path):
    store, _ = await project.mirror()
    mode = project.git("ls-tree", snapshot.commit, path, cwd=store.path)[:6]
    return mode, (await store.read(snapshot.commit, path)).decode()


TOLD_TO_GIT = {
    "forced": (f"{NEW_DOC}; git add -f {DOC}", [f"A {DOC}"]),
    "forced and committed": (f"{NEW_DOC}; git add -f docs; git commit -qm x", [f"A {DOC}"]),
    "only announced": (f"{NEW_DOC}; git add -Nf {DOC}", [f"A {DOC}"]),
    "forced and taken back": (f"{NEW_DOC}; git add -f docs; git reset -q", []),
    "forced and deleted": (f"{NEW_DOC}; git add -f docs; rm -r docs", []),
    "not forced": (f"{NEW_DOC}; git add -A", []),
    "moved": (f"mkdir -p docs/build; git mv a.txt {DOC}", ["D a.txt", f"A {DOC}"]),
    "a vendored fixture": (
        "mkdir -p t/node_modules __pycache__; touch t/node_modules/i.js __pycache__/b.pyc\n"
        "git add -f .",
        ["A t/node_modules/i.js"],
    ),
    "an environment": ("mkdir env; touch env/pyvenv.cfg env/x.py; git add -A", []),
    "untracked": ("git rm -q --cached local.ini", ["D local.ini"]),
    "untracked and committed": ("git rm -q --cached local.ini; git commit -qm x", ["D local.ini"]),
    "untracked and ignored": (
        "echo '*.ini' >> .gitignore; git rm -rq --cached .; git add .",
        ["M .gitignore", "D local.ini"],
    ),
    "untracked and added again": ("git rm -q --cached local.ini; git add -A", []),
    "only ignored": ("echo '*.ini' >> .gitignore; git add -A", ["M .gitignore"]),
    "an older commit's index": ("git reset -q HEAD~", []),
    "the same on a branch": ("git switch -qc mine; git reset -q HEAD~", []),
    "an emptied index": ("rm .git/index; echo 2 > a.txt; git add a.txt", ["M a.txt"]),
    "a torn index": ("echo 2 > a.txt; echo torn > .git/index", ["M a.txt"]),
    "a new repository": ("rm -rf .git; git init -q; git add a.txt src .gitignore", []),
    "a conflict mended by hand": (
        "echo 2 > a.txt; git stash -q; echo 3 > a.txt; git commit -qam x\n"
        "git stash pop -q || echo 4 > a.txt",
        ["M a.txt"],
    ),
}


@pytest.mark.parametrize(("line", "changes"), TOLD_TO_GIT.values(), ids=TOLD_TO_GIT)
async def test_what_a_job_tells_git_is_done(project, line, changes):
    project.commit({".gitignore": IGNORED, "local.ini": "1"})
    snapshot, found = await taken(project, line)
    assert (found, snapshot.objection) == (changes, None)


async def test_what_was_told_to_git_holds_in_the_next_round(project):
    project.commit({".gitignore": IGNORED, "local.ini": "1"})
    line = f"{NEW_DOC}; git add -f {DOC}; git rm -q --cached local.ini; echo 1 > go; git add go"
    first, changes = await taken(project, f"{line}; git update-index --chmod=+x a.txt go")
    line = "test ! -e local.ini; test -x go; git reset -q HEAD~; echo 2 > src/b.py"
    second, later = await taken(project, line, parent=first.commit)
    assert changes == ["M a.txt", f"A {DOC}", "A go", "D local.ini"]
    assert later == [*changes, "M src/b.py"]
    assert await stored(project, second, "a.txt") == ("100755", "a\n")


async def test_force_takes_nothing_of_set_up_or_copy_and_runs_no_config(project, tmp_path):
    project.commit({".gitignore": IGNORED})
    project.write({".env": "KEY=1"})
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        here = worktree.path
        worktree.provide(project.root, [".env"])
        await KeptSetup(worktree).is_needed("install")
        project.write({"build/made": "1", "node_modules/x/i.js": "1"}, here)
        await KeptSetup(worktree).mark_done("install")
        project.write({"build/mine": "1"}, here)
        project.git("add", "-f", ".", cwd=here)
        project.git("config", "core.fsmonitor", f"touch {tmp_path}/ran", cwd=here)
        snapshot = await project.snapshot(worktree, base)
    assert snapshot.changed == ["build/mine"]
    assert list(snapshot.left_out) == [".env", "build/made", "node_modules/x/i.js"]
    assert not (tmp_path / "ran").exists()


AT_IGNORED_PATHS = {
    "the plan names it": (NEW_DOC, f"Write {DOC}.", DOC, "asked"),
    "the work refers to it": (f"{NEW_DOC}; echo See {DOC} > index.md", "", DOC, "asked"),
    "of an ignored kind": ("echo 1 > x.log; echo See x.log > index.md", "", "x.log", "left out"),
    "of that kind, and asked for": ("echo 1 > x.log", "Add x.log as a sample.", "x.log", "asked"),
    "moved there": ("mkdir build; mv a.txt build", "", "build/a.txt", "asked"),
    "scratch": (NEW_DOC, "Write docs/other-linux.md.", DOC, "left out"),
    "ignored by its own name": ("echo 1 > .env", "Read .env at the start.", ".env", "left out"),
    "a program's output": ("touch run.log", "Log to run.log.", "run.log", "left out"),
}


@pytest.mark.parametrize("row", AT_IGNORED_PATHS.values(), ids=AT_IGNORED_PATHS)
async def test_an_ignored_file_is_never_lost_in_silence(project, row):
    line, prompt, path, fate = row
    project.commit({".gitignore": IGNORED})
    snapshot, _ = await taken(project, line, prompt)
    is_asked = fate == "asked"
    assert (path in snapshot.changed, path in (snapshot.objection or "")) == (is_asked, is_asked)
    assert list(snapshot.left_out) == ([] if is_asked else [path])


async def test_a_path_spelled_out_in_writes_is_meant(project):
    project.commit({".gitignore": IGNORED})
    line = f"{NEW_DOC}; touch docs/build/more .env"
    snapshot, changes = await taken(project, line, writes=[DOC, "docs/", ".env"], by_agent=False)
    assert (changes, snapshot.objection) == ([f"A {DOC}"], None)


async def test_what_an_agent_compiles_is_not_work(project):
    line = """
        mkdir fixtures; touch main.o fixtures/a.o used.o; printf '\\177ELF' | dd of=app status=none
        printf '\\211PNG\\0' | dd of=logo.png status=none; echo 'load("used.o")' > t.py
    """
    snapshot, changes = await taken(project, line)
    assert changes == ["A fixtures/a.o", "A logo.png", "A t.py", "A used.o"]
    assert list(snapshot.left_out) == ["app", "main.o"]
    assert (await taken(project, "touch main.o", by_agent=False))[1] == ["A main.o"]


COMPILE = "printf '\\177ELF' | dd of=shop status=none"


@pytest.mark.parametrize(
    ("line", "changes"),
    [
        (COMPILE, []),
        (f"{COMPILE}; git add -A; ls shop", []),
        (f"{COMPILE}; git add -f shop", ["A shop"]),
        ("git mv lib native", ["D lib/z.so", "A native/z.so"]),
        ("cp -r lib native", ["A native/z.so"]),
    ],
)
async def test_a_program_is_work_if_it_is_added_by_name_or_was_tracked(project, line, changes):
    project.commit({"lib/z.so": "\x7fELF, prebuilt"})
    assert (await taken(project, line, "Add a discount to the shop."))[1] == changes


@pytest.mark.parametrize("where", ["exclude", "linked", "configured", "default"])
async def test_what_the_users_git_ignores_ours_does(project, tmp_path, monkeypatch, where):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    project.commit({".gitignore": "!shared.local\n"})
    file = project.root / ".git/info/exclude"
    if where == "linked":
        project.git("worktree", "add", tmp_path / "linked")
        project.root = tmp_path / "linked"
    elif where == "configured":
        project.git("config", "core.excludesFile", file := tmp_path / "mine")
    elif where == "default":
        file = tmp_path / "config/git/ignore"
    project.write({file.name: "\ufefflocal_settings.py\r\n*.local"}, file.parent)
    line = """
        touch local_settings.py my.local shared.local
        test "$(git status --porcelain)" = '?? shared.local'
    """
    assert (await taken(project, line))[1] == ["A shared.local"]


async def test_the_repositorys_exclude_outranks_the_global_one(project, tmp_path):
    project.git("config", "core.excludesFile", tmp_path / "mine")
    (tmp_path / "mine").write_text("*.x")
    project.write({".git/info/exclude": "!wanted.x\n"})
    assert (await taken(project, "touch wanted.x other.x"))[1] == ["A wanted.x"]


async def test_edits_saved_after_a_kill_follow_the_users_rules(project):
    project.write({".git/info/exclude": "private\n"})
    store, base = await project.mirror()
    rules = await read_rules(Repository(project.root).git)

    async def cut_off():
        async with checkout(store, base, salvage="run/saved", rules=rules) as worktree:
            project.write({"private": "1", "work": "1"}, worktree.path)
            raise TimeoutError

    with pytest.raises(TimeoutError):
        await cut_off()
    async with checkout(store, base):
        assert [one.path for one in await store.changes(base, store.pinned("run/saved"))] == [
            "work"
        ]


@pytest.mark.parametrize(
    ("setting", "attributes", "content"),
    [
        ("false", "", "1\r\n"),
        ("true", "", "1\n"),
        ("input", "", "1\n"),
        ("false", "*.csv text\n", "1\n"),
        ("true", "*.csv -text\n", "1\r\n"),
    ],
)
async def test_a_new_file_gets_the_endings_that_the_users_git_would_give(
    project, setting, attributes, content
):
    project.git("config", "core.autocrlf", setting)
    project.write({".git/info/attributes": attributes})
    snapshot, changes = await taken(project, r"printf '1\r\n' > new.csv")
    assert changes == ["A new.csv"]
    assert await stored(project, snapshot, "new.csv") == ("100644", content)


async def test_renormalizing_is_delivered(project):
    project.commit({"old.txt": "1\r\n"})
    line = "echo '* text=auto' > .gitattributes; git add --renormalize ."
    snapshot, changes = await taken(project, line)
    assert changes == ["A .gitattributes", "M old.txt"]
    assert await stored(project, snapshot, "old.txt") == ("100644", "1\n")


async def test_a_moved_file_keeps_its_endings(project):
    project.commit({"old.txt": "1\r\n"})
    snapshot, _ = await taken(project, "git mv old.txt new.txt; seq 2 > new.txt")
    assert await stored(project, snapshot, "new.txt") == ("100644", "1\r\n2\r\n")


async def test_only_links_that_work_in_any_checkout_are_taken(project):
    (project.root / "theirs").symlink_to("/opt/tool")
    project.commit({})
    line = """
        ln -s ../a.txt src/near; ln -s "$PWD/a.txt" src/own; ln -s ../work/a.txt round
        ln -s later dangling; git mv theirs moved; ln -s . here
        ln -s /opt/data far; ln -s ../../x src/up; ln -s here/.. through; ln -s .git/config config
    """
    snapshot, _ = await taken(project, line)
    kept = {"src/near": "../a.txt", "src/own": "../a.txt", "round": "a.txt", "dangling": "later"}
    kept |= {"moved": "/opt/tool", "here": "."}
    assert {*snapshot.changed} == {*kept, "theirs"}
    for path, target in kept.items():
        assert await stored(project, snapshot, path) == ("120000", target)
    assert list(snapshot.left_out) == ["config", "far", "src/up", "through"]
    assert snapshot.objection is None


async def test_a_job_is_told_of_a_meant_link_that_was_undone(project):
    line = "rm -r src; ln -s /opt src; ln -sf /opt/a a.txt; ln -s /opt/b b.conf"
    snapshot, changes = await taken(project, line, "Add b.conf.")
    assert changes == []
    assert "a.txt, b.conf, src." in snapshot.objection


async def test_dirty_takes_no_link_that_leads_out_and_no_cache(project, tmp_path):
    project.commit({".gitignore": "node_modules/\ndata/\n"})
    for name in ("node_modules", "data"):
        (project.root / name).symlink_to(tmp_path)
    project.write({"src/__pycache__/b.pyc": "1"})
    repository = Repository(project.root)
    assert not await repository.is_dirty()
    (project.root / "near").symlink_to("a.txt")
    (project.root / "src/own, too").symlink_to(project.root / "a.txt")
    store, base = await project.mirror()
    commit = await store.take_dirty(repository, base, pin="run/dirty")
    assert [one.path for one in await store.changes(base, commit)] == ["near", "src/own, too"]
    assert await store.read(commit, "src/own, too") == b"../a.txt"
