"""Usage: python tests/release/keep_home.py

Adds this release's home to `homes/`, with unfinished runs in it. Never change or remove one that is
there: each stands for what users have on their disks.
"""

import os
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import graphlemon
import shop
from harness import Lemon
from relocating import ROOT, relocate
from watching import until

GRAPH = """\
nodes:
  - {node_id: words, agent: Name two fruits., output_schema: {type: array, items: {type: string}}}
  - {node_id: loud, for_each: nodes.words, run: [echo, "{{ item }}!"]}
  - {node_id: dies, depends_on: [loud], run: 'test -e ../go || { touch ../hit; sleep 600; }'}
  - {node_id: sure, depends_on: [dies], ask: Go on?}
  - {node_id: all, depends_on: [sure], value: nodes.loud | map(attribute="lines") | flatten}
result: nodes.all
"""


def fill(lemon):
    assert shop.do(lemon, {}, "--approve-plan").code == 3
    fruit = lemon.script({"nodes": {"words": [{"answer": ["lemon", "柠檬"]}]}})
    with lemon.start("run", lemon.save(GRAPH), "--id", "killed", *fruit) as process:
        until((lemon.root / "hit").exists)
        process.kill()
    one = lemon.save({"nodes": [{"node_id": "a", "value": 1}]})
    assert lemon("run", one, "--id", "done").code == 0
    assert lemon("submit", "--graph", one, "--id", "queued", "--after", "done").code == 0


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main():
    archive = Path(__file__).with_name("homes") / f"{version('graphlemon')}.tar.gz"
    archive.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(root / "user"), GRAPHLEMON_HOME=str(root / "home"))
        (root / "user").mkdir()
        fill(Lemon(root))
        relocate(root / "home/journal.db", str(root), ROOT)
        relocate(root / "home/journal.db", str(Path(graphlemon.__file__).parent), "/INSTALLED")
        with closing(sqlite3.connect(root / "home/journal.db")) as db:
            db.execute("VACUUM")
        shutil.rmtree(root / "project/.git/hooks")
        with tarfile.open(archive, "x:gz") as tar:
            for name in ("project", "home/journal.db", "home/stores", "home/sealed"):
                tar.add(root / name, name, filter=anonymous)
    print(archive)


if __name__ == "__main__":
    main()
