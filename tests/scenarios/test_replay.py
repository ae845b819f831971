"""benchmarks/replay.py, on releases of a made-up package that pip finds in a local folder."""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import Ran, git

REPLAY = Path(__file__).parents[2] / "benchmarks/replay.py"
TEST = ("--test", "PYTHONPATH=src python -m pytest -q tests")

KEPT = "from tally import *\n\n\ndef test_sum():\n    assert total([1, 2]) == 3\n"
OLD = {
    "PKG-INFO": "Version: 1.0\n",
    "src/tally.egg-info/SOURCES.txt": "old\n",
    ".gitignore": "*.dat\n_version.py\n",
    "setup.py": "raise SystemExit('the build backend ran')\n",
    "pytest.ini": "[pytest]\n",
    "run.sh": "true\n",
    "old name.txt": "renamed\n",
    "notes.txt": "one\r\n",
    "src/_version.py": "VERSION = '1.0'\n",
    "src/tally.py": "import _version\n\ntotal = sum\nLABEL = 'sum'\n",
    "tests/conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef tidy():\n    pass\n",
    "tests/test_tally.py": KEPT + "\n\ndef test_label():\n    assert LABEL == 'sum'\n",
    "tests/test_dropped.py": "def test_nothing():\n    pass\n",
}
NEW_TESTS = """

def test_label_is_the_word_total():
    assert LABEL == open("tests/data/label.dat").read()


def test_that_fails_everywhere():
    assert total([]) == 1
"""
NEW = {
    name: text
    for name, text in OLD.items()
    if name not in ("old name.txt", "tests/test_dropped.py")
} | {
    "PKG-INFO": "Version: 1.1\n",
    "src/tally.egg-info/SOURCES.txt": "new\n",
    ".github/workflows/ci.yml": "on: push\n",
    "pytest.ini": "[pytest]\nxfail_strict = true\n",
    "run.sh": "#!/bin/sh\ntrue\n",
    "new name.txt": "renamed\n",
    "notes.txt": "one\r\ntwo\r\n",
    "latest": Path("notes.txt"),
    "big.dat": "\0\x01" * 1_500_000,
    "src/_version.py": "VERSION = '1.1'\n",
    "src/tally.py": OLD["src/tally.py"].replace("'sum'", "'total'"),
    "tests/conftest.py": OLD["tests/conftest.py"].replace("pass", "yield"),
    "tests/data/label.dat": "total",
    "tests/test_tally.py": KEPT + NEW_TESTS,
}
NEEDY = {name: text for name, text in OLD.items() if name != "setup.py"} | {
    "requirements.txt": "abacus\n",
    "tests/test_needy.py": "import abacus\n\n\ndef test_it():\n    assert abacus.BEADS\n",
}
RELEASES = {
    "1.0": OLD,
    "1.0.1": OLD | {"PKG-INFO": "Version: 1.0.1\n"},
    "1.0.2": OLD | {"tests/test_tally.py": OLD["tests/test_tally.py"].replace("== 3", "> 2")},
    "1.1": NEW,
    "3.0": NEEDY,
    "3.1": NEEDY | {"src/tally.py": NEEDY["src/tally.py"] + "# Tidied.\n"},
}


def pack(archive, top, files):
    with tarfile.open(archive, "w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            if isinstance(content, Path):
                member.type, member.linkname, content = tarfile.SYMTYPE, str(content), ""
            member.size, member.mode = len(content), 0o755 if content.startswith("#!") else 0o644
            tar.addfile(member, io.BytesIO(content.encode()))


def wheel(index, name, files):
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(index / f"{name}-1-py3-none-any.whl", "w") as archive:
        for path, text in (
            files | {f"{name}-1.dist-info/{n}": t for n, t in about.items()}
        ).items():
            archive.writestr(path, text)


@pytest.fixture
def replay(tmp_path):
    index = tmp_path / "index"
    index.mkdir()
    for version, files in RELEASES.items():
        pack(index / f"tally-{version}.tar.gz", f"tally-{version}", files)
    (index / "tally-2.0-py3-none-any.whl").touch()
    wheel(index, "abacus", {"abacus.py": "BEADS = 7\n"})
    wheel(index, "pytest", {"borrowed.pth": str(Path(pytest.__file__).parents[1])})
    offline = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index)}

    def run(*arguments, python=(), script=REPLAY):
        done = subprocess.run(
            [sys.executable, *python, script, *arguments],
            env=os.environ | offline | {"TMPDIR": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        return Ran(done.returncode, done.stdout, done.stderr)

    return run


@pytest.mark.slow
def test_the_difference_between_two_releases_becomes_a_tested_branch(replay):
    ran = replay("tally", "1.0", "1.1", *TEST, "--json")

    assert ran.code == 0, ran
    repository, branch, report = ran["repo"], ran["branch"], ran["result"]
    assert Path(re.search("The repository is in (.*)", ran.stderr)[1]).samefile(repository)
    assert "Before: 1 failed, 4 passed." in ran.stderr
    assert f"On {branch}: 0 failed, 3 passed." in ran.stderr
    assert report["setbacks"] == []
    assert report["acceptance_tests"] == ["tests/data/label.dat", "tests/test_tally_more.py"]
    assert report["unlocked"] == [
        *("tests/test_dropped.py", "tests/test_tally.py::test_label"),
        *("/.github/workflows/ci.yml", "/pytest.ini", "/tests/conftest.py"),
    ]

    git(repository, "switch", "-q", branch)
    files = git(repository, "ls-files").splitlines()
    assert {*files} ^ {*NEW} == {"src/tally.egg-info/SOURCES.txt", "tests/test_tally_more.py"}
    for name in ("big.dat", "notes.txt", "new name.txt", "src/_version.py", "src/tally.py"):
        assert Path(repository, name).read_bytes() == NEW[name].encode()
    assert Path(repository, "latest").readlink() == NEW["latest"]
    assert os.access(Path(repository, "run.sh"), os.X_OK)
    assert Path(repository, "tests/test_tally.py").read_text().strip() == KEPT.strip()
    forbidden = Path(repository).with_name("script.json").read_text().partition('"forbid"')[2]
    assert "test_label_is_the_word_total" in forbidden


@pytest.mark.slow
def test_without_a_failing_test_the_proof_is_the_existing_suite(replay):
    ran = replay("tally", "1.0", "1.0.2", *TEST, "--json", "--land", "merge", "--base", "main")
    assert ran.code == 0, ran
    assert "On main: 0 failed, 3 passed." in ran.stderr
    assert "The branch holds exactly the files that were scripted." in ran.stderr
    assert [one["proof"] for one in ran["result"]["requirements"]] == ["existing_suite"]
    assert ran["result"]["changed"] == ["tests/test_tally.py"]


@pytest.mark.slow
def test_what_the_tests_import_is_installed_beside_the_repository(replay):
    ran = replay("tally", "3.0", "3.1", *TEST, "--json")
    assert ran.code == 0, ran
    assert "Before: 0 failed, 4 passed." in ran.stderr
    assert ran["result"]["gates"]["suite"]["tests"] == 4
    assert [one.name for one in Path(ran["repo"]).with_name("tools").iterdir()] == [".venv"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("tallly", "1.0", "1.1"), "pip finds no package 'tallly'"),
        (("tally", "1.0", "7"), "tally 7 is not a release that pip finds. The latest"),
        (("tally", "1.0", "2.0"), "tally 2.0 has wheels only"),
        (("tally", "1.0", "1.0.1"), "have the same files"),
        (("tally", "1.0", "1.1", "--tset", "x"), "--tset"),
        (("tally", "1.0", "1.1", "--land", "pr"), "is on no forge"),
        (("tally", "1.0", "1.1", "--issue", "3"), "makes its own task"),
        (("tally", "1.0", "1.1", "--setup", "true", "--test", "pytset"), "pytset: not found"),
    ],
)
def test_what_cannot_be_replayed_gets_one_line(replay, arguments, message):
    ran = replay(*arguments)
    problems = [line for line in ran.stderr.splitlines() if not line.startswith("replay: ")]
    assert (ran.code, ran.stdout, len(problems)) == (2, "", 1), ran
    assert message in problems[0]


def test_an_interpreter_without_graphlemon_is_told_how_to_get_it(replay, tmp_path):
    clone = shutil.copytree(REPLAY.parent, tmp_path / "clone/benchmarks")
    ran = replay("tally", "1.0", "1.1", python=["-S"], script=clone / "replay.py")
    assert (ran.code, ran.stderr.count("\n")) == (2, 1)
    assert "pip install ." in ran.stderr
