"""A damaged journal stops the service, and the way back loses no work."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

import graphlemon
import shop
from graphlemon.journal import Journal
from serving import SERVE, run_nodes

PAGE = 4096


def overwrite(file, page, filling):
    with file.open("r+b") as stream:
        stream.seek(page * PAGE)
        stream.write(filling * PAGE)


def page_of_events(file):
    with closing(sqlite3.connect(file)) as journal:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'execution_event'"
        return journal.execute(query).fetchone()[0] - 1


def last_page_of_a_value(file):
    return file.read_bytes().rindex(b"x" * 200 + b"end") // PAGE


DAMAGES = {
    "garbage": lambda file: file.write_bytes(b"garbage\n" * 1000),
    "emptied": lambda file: os.truncate(file, 0),
    "truncated": lambda file: os.truncate(file, file.stat().st_size // 2),
    "a table's page": lambda file: overwrite(file, page_of_events(file), b"\xa5"),
    "a value's page": lambda file: overwrite(file, last_page_of_a_value(file), b"\0"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_each_kind_of_damage_is_found_and_the_file_is_left_alone(lemon, damage):
    run_nodes(lemon, "r", {"node_id": "a", "text": "x" * 30_000 + "end"})
    with Journal(lemon.home) as journal:
        journal.require_sound()
    DAMAGES[damage](file := lemon.home / "journal.db")
    before = file.read_bytes()
    refusal = pytest.raises(graphlemon.BadInput, match=r"(?s)is damaged.*mv .*graphlemon gc")
    with refusal, Journal(lemon.home) as journal:
        journal.require_sound()
    assert file.read_bytes() == before


@pytest.mark.slow
def test_the_way_back_saves_all_work_and_nothing_deletes_it_meanwhile(lemon):
    def writer(name):
        return {"node_id": name, "run": f"echo {name} > {name}", "writes": [name]}

    shop.repository(lemon)
    assert shop.do(lemon).code == 0
    tree = lemon.git("rev-parse", "graphlemon/t^{tree}")
    lemon.git("branch", "-D", "graphlemon/t")
    lemon.git("gc", "--prune=now")
    failing = {"node_id": "then", "run": "false"}
    assert run_nodes(lemon, "r", writer("left"), writer("right"), failing).status == "failed"
    DAMAGES["a table's page"](lemon.home / "journal.db")

    for command in (("gc",), ("events", "r"), ("resume", "r"), ("doctor",), SERVE):
        with lemon.start(*command, stderr=subprocess.STDOUT) as process:
            said = process.communicate(timeout=60)[0]
        assert (process.returncode > 0, "The journal is damaged" in said) == (True, True), said
    subprocess.run(said.splitlines()[-2], shell=True, check=True)
    assert len(list(lemon.home.glob("damaged-*/journal.db"))) == 1

    for path in lemon.home.rglob("*"):
        os.utime(path, (0, 0), follow_symlinks=False)
    assert lemon("gc", "--older-than", "0s").code == 0
    with pytest.raises(graphlemon.BadInput, match="work of an earlier run 'r'"):
        run_nodes(lemon, "r", writer("new"))
    for fetch in re.findall("`(git fetch .*?)`", lemon(*said.splitlines()[-1].split()[1:]).stdout):
        subprocess.run(fetch, shell=True, cwd=lemon.folder, check=True)
    assert tree in lemon.git("branch", "--list", "rescued/t-*", "--format=%(tree)").split()
    saved = lemon.git("log", "--branches=rescued/r-*", "--format=", "--name-only").split()
    assert {"left", "right"} <= set(saved)
    lemon.git("fsck", "--full")
