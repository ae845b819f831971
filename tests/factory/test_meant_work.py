"""A task delivers what the Coder meant, and nothing that running the tests made."""

import subprocess

import pytest

import shop

pytestmark = pytest.mark.slow

# It leaves a file, and rewrites the first line of two tracked ones.
MESSY_TEST = """\
import time
from pathlib import Path


def test_leaves_things():
    Path("result.xml").write_text("1")
    for name in ("last-run.txt", "notes.txt"):
        _, rest = Path(name).read_text().split("\\n", 1)
        Path(name).write_text(f"{time.time()}\\n{rest}")
"""
NEW_TEST = """\
from pathlib import Path


def test_reads_a_fixture():
    name = Path("tests/rates.csv").read_text().strip()
    Path(f"{name}.dat").write_text("1")
    Path("tests/rates.snap").write_text("1")
    Path("".join(["out", ".js"])).write_text("1")
    Path("tests/generated.py").write_text("")
    Path("defaults.json").touch()
"""


def delivered(lemon):
    lines = lemon.git("diff", "--name-status", "main", "graphlemon/t").splitlines()
    return [line.replace("\t", " ") for line in lines if shop.DELIVERED not in line]


def test_the_commit_is_what_the_coder_meant_in_every_round(lemon):
    files = {".gitignore": "build/\n*.log\n", "local.ini": "1\n", "run.sh": "1\n"}
    files["tests/test_local.py"] = "def test_saves():\n    open('local.ini', 'a').close()\n"
    lemon.repository(shop.FILES | files | {"shop/prices.py": shop.PRICES.replace("\n", "\r\n")})
    (lemon.folder / ".git/info/exclude").write_text("local_settings.py\n")
    line = (
        "touch sample.log && git add -f sample.log docs/build/linux.md && "
        "git rm -q --cached local.ini && ln -s /opt/data data && "
        "git update-index --chmod=+x run.sh && git status --short"
    )
    writer = [
        {"write": "docs/build/linux.md", "content": "Run make.\n"},
        {"write": "local_settings.py", "content": "DEBUG = True\n"},
        {"bash": line},
        {"tool": "Read", "input": {"file_path": "shop/prices.py"}, "forbid": ["?? local_settings"]},
        *shop.codes(shop.WRONG),
    ]
    fixer = [{"bash": f"{shop.TEST}; test -e local.ini"}, *shop.codes()]
    plan = shop.small(summary="Add discounts, and stop tracking local.ini.")
    nodes = {"planner@1/:draw": plan, "coder@1/writer": writer, "coder@2/fixer": fixer}
    ran = shop.do(lemon, nodes)
    assert ran.code == 0, ran
    assert "coder@2/fixer" in shop.agents(ran)
    assert delivered(lemon) == [
        "A docs/build/linux.md",
        "D local.ini",
        "M run.sh",
        "A sample.log",
        "M shop/prices.py",
    ]
    source = subprocess.check_output(
        ["git", "show", "graphlemon/t:shop/prices.py"], cwd=lemon.folder
    )
    assert source.decode() == shop.RIGHT.replace("\n", "\r\n")
    assert ran["result"]["dropped"] == ["data", "local_settings.py", "local.ini"]
    assert not [path for path in ran.nodes if path.startswith("coder@1/:byproducts")]


def test_what_running_the_tests_makes_is_not_delivered(lemon):
    files = {"tests/test_messy.py": MESSY_TEST, "last-run.txt": "0\n", "notes.txt": "0\na\nb\n"}
    writer = [
        {"write": "tests/test_rates.py", "content": NEW_TEST},
        {"write": "defaults.json", "content": "{}\n"},
        {"bash": "echo euro | dd of=tests/rates.csv && touch main.o logo.png"},
        {"bash": f"echo c >> notes.txt && {shop.TEST} --junitxml=junit.xml"},
        *shop.codes(),
    ]
    ran = shop.do(lemon, {"coder@1/writer": writer}, files=files)
    assert ran.code == 0, ran
    dropped = ["euro.dat", "junit.xml", "last-run.txt", "main.o", "out.js", "result.xml"]
    assert ran["result"]["dropped"] == dropped
    # Without its fixture the new test stops early, so only a second run shows what it makes.
    assert "coder@1/:byproducts_again/suite" in ran.nodes
    assert delivered(lemon) == [
        "A defaults.json",
        "A logo.png",
        "M notes.txt",
        "M shop/prices.py",
        "A tests/generated.py",
        "A tests/rates.csv",
        "A tests/rates.snap",
        "A tests/test_rates.py",
    ]


def test_a_modules_coder_and_the_benchmarks_writer_may_run_tests_that_rewrite_a_tracked_file(lemon):
    files = {"tests/test_messy.py": MESSY_TEST, "last-run.txt": "0\n", "notes.txt": "0\n"}
    nodes = shop.large(shop.module("prices", ["shop/"]))
    write, answer = shop.benchmark()
    nodes["planner@1/benchmark"] = [write, {"bash": f"{shop.TEST}; true"}, answer]
    nodes["coder@1/prices"] = [{"bash": shop.TEST}, *shop.codes()]
    ran = shop.do(lemon, nodes, files=files)
    assert (ran.code, "coder@1/prices~2" in ran.nodes) == (0, False), ran
    assert delivered(lemon) == ["M shop/prices.py"]
