"""`gc` and automatic retention, on real runs."""

import asyncio
import itertools
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import pytest

import graphlemon
import shop
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.api import retention
from graphlemon.api.retention import is_due
from graphlemon.jobs.caches import cache_folder
from graphlemon.journal import Journal
from graphlemon.process.temporary import held, temporary_root
from graphlemon.retention import leftovers
from graphlemon.retention.sweep import Sweep
from graphlemon.workspace import Identity, Repository, Store, checkout
from harness import contents, git, write_files
from serving import configure
from shapes import LFS_RULE, commit, require_lfs
from watching import until

slow = pytest.mark.slow
DAY = 86400


def in_home(items):
    """Without what other processes have left in the temporary folder that all homes share."""
    return [item for item in items if not item["name"].startswith(str(temporary_root()))]


def gc(**options):
    swept = asyncio.run(retention.gc(**options))
    assert swept.problems == []
    return swept


def is_collected(shared):
    """The `gc` of another test's home may have been holding it, so this tries once more."""
    if shared.exists():
        gc()
    return not shared.exists()


def reasons(items, kind):
    return {item.name: item.reason for item in items if item.kind == kind}


def start(lemon, id, then=None, line=None):
    """A run that commits a file named for it, and then does `then`."""
    nodes = [{"node_id": "write", "run": line or f"echo work of {id} > {id}", "writes": ["*"]}]
    nodes += [{"node_id": "then", "depends_on": ["write"], **then}] if then else []
    return graphlemon.run_graph(lemon.save({"nodes": nodes}), cwd=lemon.folder, id=id)


def objects(lemon):
    stores = [*lemon.home.glob("stores/[!.]*"), *lemon.home.glob("sealed/[!.]*")]
    return "".join(
        subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=store)
        .decode("latin-1")
        for store in stores
    )  # fmt: skip


def age(*paths, days=400):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


def backdate(lemon, days):
    with closing(sqlite3.connect(lemon.home / "journal.db")) as journal, journal:
        journal.execute("UPDATE work_graph_run SET ended_at = ended_at - ?", [days * DAY])
        journal.execute("UPDATE execution_event SET at = at - ?", [days * DAY])


def files(folder):
    return {path for path in folder.rglob("*") if not re.search("lock|owners", str(path))}


def test_a_dry_run_changes_nothing(lemon):
    lemon.repository({})
    start(lemon, "done")
    start(lemon, "failed", {"run": "false"})
    write_files(lemon.home, {"runs/stray/logs/log": "Old."})
    age(*lemon.home.rglob("*"))
    before = contents(lemon.home, lemon.folder)
    kinds = {item.kind for item in gc(dry_run=True, older_than=0, forget=["failed"]).freed}
    assert kinds >= {"commits", "summaries", "logs and transcripts", "worktrees and caches"}
    assert contents(lemon.home, lemon.folder) == before


@slow
def test_a_task_shrinks_to_its_summary_but_only_once_its_work_is_in_the_repository(
    lemon, monkeypatch
):
    lemon.repository(shop.FILES)
    claude = Path.home() / ".claude"
    mine = {f"projects/-my-project/{uuid.uuid4()}.jsonl": "Mine.", "graphlemon-my-notes/a": "Mine."}
    write_files(claude, mine)
    age(*claude.rglob("*"))
    with ScriptedApi(Script.model_validate(shop.script())) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
        ran = lemon("do", shop.TASK, "--test", shop.TEST, "--id", "t", "--json")
        assert ran["status"] == "done", ran
        report = lemon("show", "t").stdout
        assert len(list(claude.glob("projects/*/*.jsonl"))) == 6
        assert not list(lemon.home.glob("worktrees/sealed/*/[0-9]*"))

        swept = gc()
        assert in_home(map(vars, swept.freed)) == []
        assert reasons(swept.kept, "run") == {"t": "recent"}

        lemon.git("branch", "-D", "graphlemon/t")
        said = lemon("gc", "--older-than", "0s").stdout
        assert "Run t: its work is not in your repository." in said
        lemon.git("gc", "--prune=now")
        rescue = re.search("`(git fetch .*?)`", said)[1].replace("NEW-BRANCH", "graphlemon/t")
        subprocess.run(rescue, shell=True, cwd=lemon.folder, check=True)
        assert lemon.git("show", f"graphlemon/t:{shop.DELIVERED}") == shop.BENCHMARK.strip()

        assert reasons(gc(older_than=0).freed, "commits") == {"t": "delivered"}
        left = {
            path.relative_to(lemon.home).parts[0] for path in files(lemon.home) if path.is_file()
        }
        assert left == {"journal.db"}
        assert (lemon.home / "journal.db").stat().st_size < 10**6
        assert list(claude.glob("projects/*/*")) == [claude / next(iter(mine))]
        assert not list(claude.glob("session-env/*"))
        assert (claude / "graphlemon-my-notes/a").exists()
        assert lemon("show", "t").stdout == report
        with pytest.raises(graphlemon.BadInput, match="only the summary of run t"):
            graphlemon.resume("t", from_path="coder@1")
        revision = graphlemon.revise("t", "Round to cents.", budget=0)
        assert (revision.status, revision.node("baseline").status) == ("waiting", "done")


@slow
def test_stopped_runs_keep_their_commits_for_ever_and_go_on_afterwards(lemon):
    lemon.repository({"a": "1"})
    start(lemon, "done")
    start(lemon, "failed", {"run": f"test -e {lemon.root}/mended"})
    start(lemon, "bare", line="false")
    for id in ("waiting", "cancelled"):
        start(lemon, id, {"ask": "Go on?"})
    graphlemon.cancel("cancelled")
    line = f"echo work of killed > killed; touch {lemon.root}/begun; sleep 600"
    manifest = lemon.save({"nodes": [{"node_id": "write", "run": line, "writes": ["*"]}]})
    with lemon.start("run", manifest, "--id", "killed") as killed:
        until((lemon.root / "begun").exists)
        with pytest.raises(graphlemon.BadInput, match="in progress"):
            gc(forget=["killed"])
        killed.kill()
    until(lambda: "in use" not in {one.reason for one in gc(dry_run=True, older_than=0).kept})

    backdate(lemon, 15)
    before = files(lemon.home)
    planned = lemon("gc", "--dry-run", "--json")
    assert (planned["dry_run"], files(lemon.home)) == (True, before)
    assert "work of done" in objects(lemon)
    swept = gc()
    real = [vars(item) for item in swept.freed if item.kind != "git objects"]
    assert (in_home(planned["freed"]), planned["freed_bytes"] > 0) == (in_home(real), True)
    assert not list(lemon.home.glob("runs/*/logs"))
    assert "work of done" not in objects(lemon)
    assert graphlemon.show("done").branch == "graphlemon/done"

    backdate(lemon, 400)
    swept = gc(older_than=0)
    assert set(reasons(swept.freed, "summaries")) == {"done", "bare"}
    assert not list(lemon.home.glob("worktrees/*/*/[0-9]*"))
    kept = {"failed", "waiting", "cancelled", "killed"}
    assert set(reasons(swept.kept, "run")) == kept
    assert set(re.findall(r"\nwork of (\w+)", objects(lemon))) == kept

    (lemon.root / "mended").touch()
    graphlemon.answer("waiting", {"approved": True})
    for id in ("failed", "waiting"):
        assert graphlemon.resume(id).node("write").attempts == 1
        assert lemon.git("show", f"graphlemon/{id}:{id}") == f"work of {id}"
    gc(forget=["killed"])
    assert "work of killed" not in objects(lemon)
    assert {path.name for path in lemon.home.glob("runs/*")} == kept - {"killed"}

    for file in lemon.home.glob("journal.db*"):
        file.unlink()
    age(*lemon.home.rglob("*"))
    assert "not in the journal" in " ".join(reasons(gc(older_than=0).kept, "commits").values())
    assert "work of cancelled" in objects(lemon)


@slow
def test_a_kill_at_any_step_of_gc_loses_no_work_and_the_next_pass_goes_on(lemon):
    lemon.repository({"a": "1"})
    start(lemon, "done")
    start(lemon, "waiting", {"ask": "Go on?"})
    commit = graphlemon.show("waiting").node("write").commit
    (mirror,) = lemon.home.glob("stores/*")

    def die_at_the_next_step():
        """After one rename or git command, or a few deletions, more than the last pass made."""
        left = itertools.count(kills, -1)

        def hook(event, _):
            if event in ("os.rename", "os.remove", "os.rmdir", "socket.sendmsg") and not next(left):
                os._exit(9)

        sys.addaudithook(hook)

    for kills in itertools.count():  # noqa: B007
        if not (child := os.fork()):
            try:
                die_at_the_next_step()
                os._exit(len(gc(older_than=0).problems))
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert git(mirror, "show", f"{commit}:waiting") == "work of waiting"
        if code != 9:
            break
    assert (code, kills > 10) == (0, True)
    assert not list(lemon.home.rglob(".gone-*"))
    assert "work of done" not in objects(lemon)
    git(mirror, "fsck", "--strict")
    graphlemon.answer("waiting", {"approved": True})
    assert graphlemon.resume("waiting").status == "done"


@slow
def test_a_live_run_is_not_disturbed_and_its_idle_worktrees_go(lemon):
    lemon.repository({"a": "1", ".graphlemon/config.toml": 'setup = "echo 1 > made"'})
    start(lemon, "old")
    pause = {"node_id": "rest", "call": "resting:rest"}
    write_files(lemon.root, {"resting.py": "import time\n\ndef rest():\n    time.sleep(0.2)\n"})
    nodes = []
    for n in range(8):
        after = [f"rest{n - 1}"] if n else []
        line = f"test -e made && sleep 0.1 && echo {n} >> a"
        nodes.append({"node_id": f"n{n}", "run": line, "writes": ["a"], "depends_on": after})
        nodes.append(pause | {"node_id": f"rest{n}", "depends_on": [f"n{n}"]})
    seen = set()
    with lemon.start("run", lemon.save({"nodes": nodes}), "--id", "live") as live:
        until((lemon.home / "runs/live/logs").exists)
        while live.poll() is None:
            swept = gc(older_than=0)
            seen |= {(item.kind, item.reason) for item in (*swept.freed, *swept.kept)}
            time.sleep(0.1)
        assert live.returncode == 0, live.stderr.read()
    assert lemon.git("show", "graphlemon/live:a").split() == ["10", *"1234567"]
    pool = "worktrees and caches"
    assert {(pool, "in use"), (pool, "not used lately"), ("mirrors", "in use")} <= seen


def test_a_sealed_store_keeps_what_it_borrowed_from_a_run_that_has_gone(lemon):
    require_lfs()
    commit(lemon.folder, {".gitattributes": LFS_RULE, "base.bin": "base art"})
    start(lemon, "gone", line="echo shared > a; echo shared art > a.bin; echo own art > b.bin")
    waiting = start(lemon, "waiting", {"ask": "Go on?"}).node("write").commit
    sealed = Store(next(lemon.home.glob("stores/*"))).sealed_at("waiting")
    wanted = {"c": "shared\n", "c.bin": "shared art\n"}

    async def work():
        await Store(next(lemon.home.glob("stores/*"))).sealed("waiting")
        async with checkout(sealed, waiting) as worktree:
            write_files(worktree.path, wanted)
            author = Identity("A", "a@example.invalid")
            taken = await worktree.snapshot(
                parent=waiting, writes=["*"], message="Work", author=author, pin="waiting/more"
            )
        return taken.commit

    made = asyncio.run(work())
    assert "git objects" in {item.kind for item in gc(older_than=0).freed}
    assert "own art" not in objects(lemon)
    git(sealed.path, "fsck", "--strict")
    asyncio.run(Repository(lemon.folder).deliver(sealed, made, "new"))

    async def look():
        async with checkout(sealed, made) as worktree:
            return {name: (worktree.path / name).read_text() for name in (*wanted, "base.bin")}

    assert asyncio.run(look()) == wanted | {"base.bin": "base art"}


def test_the_least_recently_used_caches_go_first_and_so_does_what_kills_left(lemon):
    for name in ("older", "newer"):
        lemon.folder = commit(lemon.root / name, {"a": name})
        start(lemon, name)
        cache = cache_folder(lemon.home, next(lemon.home.glob(f"stores/{name}-*")))
        write_files(cache, {"base/go/pkg/mod/big": "x" * 10**6, "all/pip/of-0.1.0": ""})
        (cache / "base/go/pkg/mod").chmod(0o500)
    copies = lemon.home / "run-caches"
    write_files(copies, {"killed/all/package": "", "live/all/package": ""})
    (mirror,) = lemon.home.glob("stores/newer-*")
    litter = ["draft-1/index", "objects/pack/tmp_pack_1"]
    write_files(mirror, dict.fromkeys(litter, "1"))
    write_files(cache, {"baselines/old.json": "1", "baselines/new.json": "1"})
    configure(lemon, "cache_gb = 0.0015")
    write_files(lemon.home, {"runs/refused/owner.lock": ""})
    abandoned, busy = (Path(tempfile.mkdtemp(dir=temporary_root())) for _ in range(2))
    with held(busy), held(copies / "live"):
        age(
            abandoned,
            busy,
            cache / "all",
            cache / "baselines/old.json",
            lemon.home / "runs/refused",
        )
        swept = gc()
        until(lambda: is_collected(abandoned))
        assert busy.exists()
        busy.rmdir()
    assert list(lemon.home.glob("caches/*")) == [cache]
    assert [path.parent.name for path in lemon.home.glob("worktrees/*/*/0")] == [mirror.name]
    left = {path.name for path in (*cache.iterdir(), *copies.iterdir())}
    assert left == {"base", "baselines", "live"}
    whys = ["left by a kill", "over `cache_gb`", "no run needs it"]
    assert list(reasons(swept.freed, "worktrees and caches").values()) == whys
    assert [name for name in litter if (mirror / name).exists()] == []
    assert [path.name for path in cache.glob("baselines/*")] == ["new.json"]
    assert {path.name for path in lemon.home.glob("runs/*")} == {"older", "newer"}


def test_two_passes_that_meet_in_the_shared_temporary_folder_report_no_problem(lemon):
    abandoned = Path(tempfile.mkdtemp(dir=temporary_root()))
    write_files(abandoned, {f"data/{number}": "" for number in range(500)})
    sweeps = [Sweep(lemon.home, DAY, dry_run=False, quick=True) for _ in range(2)]

    async def problems():
        with Journal(lemon.home) as journal:
            age(abandoned)
            await asyncio.gather(*(leftovers.remove(one, journal) for one in sweeps))
        return [(await one.account()).problems for one in sweeps]

    assert asyncio.run(problems()) == [[], []]
    until(lambda: is_collected(abandoned))


@slow
def test_retention_needs_nobody_in_the_foreground_or_in_the_service(lemon):
    lemon.repository({"a": "1"})
    configure(lemon, "keep_days = 0")
    write_files(lemon.home, {"gc.lock": ""})
    start(lemon, "first")
    age(lemon.home / "gc.lock", days=1 / 12)
    ran = lemon.run({"nodes": [{"node_id": "fails", "run": "false"}]})
    assert (ran.code, ran["status"], "Retention has freed" in ran.stderr) == (1, "failed", True)
    assert not list(lemon.home.glob("stores/*"))
    assert not is_due(lemon.home)

    start(lemon, "second")
    age(lemon.home / "gc.lock", days=1 / 12)
    with lemon.start("serve", "--port", "0") as service:
        try:
            assert any("Retention has freed" in line for line in service.stderr)
        finally:
            service.terminate()
    assert (service.returncode, list(lemon.home.glob("stores/*"))) == (0, [])


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--older-than", "7"], "such as 3d"), (["--forget", "nobody"], "no run 'nobody'")],
)
def test_bad_options_are_refused(lemon, options, cause):
    ran = lemon("gc", "--json", *options)
    assert (ran.code, cause in ran["error"]) == (2, True)
