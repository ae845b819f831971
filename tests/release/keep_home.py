"""Usage: python tests/release/keep_home.py COMMIT

Installs that release, and adds to `homes/` what it leaves on disk: COMMIT.tar.gz with unfinished
graphs, and COMMIT-tasks.tar.xz with the tasks of `kept_tasks.py`. Never change or remove a home
that is there: each stands for what users have on their disks.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import venv
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import graphlemon
import shop
from harness import Lemon, git, write_files
from release.kept_tasks import TASKS, THEIRS
from relocating import ROOT, relocate
from watching import until

TESTS = Path(__file__).resolve().parents[1]
GRAPH = """\
nodes:
  - {node_id: words, agent: Name two fruits., output_schema: {type: array, items: {type: string}}}
  - {node_id: loud, for_each: nodes.words, run: [echo, "{{ item }}!"]}
  - {node_id: dies, depends_on: [loud], run: 'test -e ../go || { touch ../hit; sleep 600; }'}
  - {node_id: sure, depends_on: [dies], ask: Go on?}
  - {node_id: all, depends_on: [sure], value: nodes.loud | map(attribute="lines") | flatten}
result: nodes.all
"""


def fill_with_graphs(root):
    lemon = Lemon(root)
    assert shop.do(lemon, {}, "--approve-plan").code == 3
    fruit = lemon.script({"nodes": {"words": [{"answer": ["lemon", "柠檬"]}]}})
    with lemon.start("run", lemon.save(GRAPH), "--id", "killed", *fruit) as process:
        until((lemon.root / "hit").exists)
        process.kill()
    one = lemon.save({"nodes": [{"node_id": "a", "value": 1}]})
    assert lemon("run", one, "--id", "done").code == 0
    assert lemon("submit", "--graph", one, "--id", "queued", "--after", "done").code == 0


def fill_with_tasks(root):
    """The tasks share the home, and each has a repository of its own, in ID/project."""
    for id, task in TASKS.items():
        print(id, flush=True)
        (root / id).mkdir()
        lemon = Lemon(root / id)
        lemon.repository(task.files | {".graphlemon/config.toml": task.settings})
        command = (*task.command, shop.TASK, "--id", id, *lemon.script(task.script(stall=True)))
        if id == "merge":
            assert lemon(*command).code == 3
            write_files(lemon.folder, {"shop/prices.py": shop.PRICES + THEIRS})
            lemon.git("commit", "-qam", "Meanwhile")
            lemon("answer", id, "--approve")
            command = ("resume", id)
        if task.status == "interrupted":
            kill_in_flight(lemon, id, task, command)
        else:
            lemon(*command)
        assert graphlemon.show(id).status == task.status, graphlemon.show(id)


def kill_in_flight(lemon, id, task, command):
    def is_time():
        assert process.poll() is None, process.communicate()
        if not (requests := lemon.requests()):
            return False
        done = {node.path for node in graphlemon.show(id).nodes if node.status == "done"}
        asked = {request["path"] for request in requests}
        return done >= {*task.finished} and asked >= {*task.in_flight}

    with lemon.start(*command, env=os.environ | {"STALL": "600"}) as process:
        try:
            until(is_time, seconds=300, every=0.5)
        finally:
            process.kill()


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def keep(fill, archive):
    """Keeps the repositories, the journal and the stores, but no log, transcript or worktree."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        os.environ.update(HOME=str(root / "user"), GRAPHLEMON_HOME=str(root / "home"))
        write_files(root, {"user/.gitconfig": "[user]\nname = test\nemail = test@example.invalid"})
        fill(root)
        journal = root / "home/journal.db"
        places = {
            str(root): ROOT,
            str(Path(graphlemon.__file__).parent): "/INSTALLED",
            sys.prefix: "/VENV",
            sys.base_prefix + "/lib": "/PYTHON/lib",
        }
        for place, placeholder in places.items():
            relocate(journal, place, placeholder)
        with closing(sqlite3.connect(journal)) as db:
            db.execute("VACUUM")
        projects = [*root.glob("project"), *root.glob("*/project")]
        for project in projects:
            shutil.rmtree(project / ".git/hooks")
        kept = [*projects, journal, root / "home/stores", root / "home/sealed"]
        for file in (file for path in kept for file in (path, *path.rglob("*")) if file.is_file()):
            assert not any(place.encode() in file.read_bytes() for place in places), file
        with tarfile.open(archive, f"x:{archive.suffix[1:]}") as tar:
            for path in kept:
                tar.add(path, path.relative_to(root), filter=anonymous)
    print(archive)


def keep_homes(name):
    """Runs in the release's own Python."""
    homes = Path(__file__).with_name("homes")
    keep(fill_with_tasks, homes / f"{name}-tasks.tar.xz")
    keep(fill_with_graphs, homes / f"{name}.tar.gz")


def main(commit):
    name = git(TESTS, "rev-parse", "--short=7", f"{commit}^{{commit}}")
    with tempfile.TemporaryDirectory() as folder:
        source, programs = Path(folder, "source"), Path(folder, "venv/bin")
        git(TESTS.parent, "archive", "--output", f"{source}.tar", name)
        with tarfile.open(f"{source}.tar") as tar:
            tar.extractall(source, filter="tar")
        venv.create(programs.parent, symlinks=True, with_pip=True)
        install = [programs / "pip", "install", "--quiet", "-c", source / "constraints.txt"]
        subprocess.run([*install, source, "pytest"], check=True)
        # The release gets no model variable and no login of the developer's.
        env = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        code = f"from release.keep_home import keep_homes; keep_homes({name!r})"
        subprocess.run([programs / "python", "-c", code], cwd=TESTS, env=env, check=True)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
