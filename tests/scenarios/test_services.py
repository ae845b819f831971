"""An app whose tests need a real PostgreSQL, on loopback, and a `.env` that says where it is."""

import os
import socket

import pytest

from graphlemon.agents.scripted import Script, ScriptedApi
from harness import write_files
from programs import program
from servers import stopped_postgres
from shop import DELIVERED, FILES, RIGHT, TASK, agents, codes, do

pytestmark = pytest.mark.slow

DATABASE = """\
import subprocess
from pathlib import Path


def select(expression, url=None):
    url = url or Path(".env").read_text().removeprefix("DATABASE_URL=").strip()
    done = subprocess.run(["psql", url, "-Atc", f"select {expression}"], capture_output=True)
    if done.returncode:
        raise ConnectionError(done.stderr.decode())
    return float(done.stdout)
"""
APP = FILES | {
    ".gitignore": ".env\n",
    "shop/db.py": DATABASE,
    "tests/test_db.py": "from shop import db\n\n\ndef test_db():\n    assert db.select(1) == 1\n",
}
IN_SQL = RIGHT.partition("    return max")[0] + (
    '    from shop.db import select\n\n    return select(f"greatest(0, {price} * (100 - '
    '{percent}) / 100.0)")\n'
)
NODES = {"coder@1/writer": codes(IN_SQL)}
COPY = {".graphlemon/config.toml": 'copy = [".env"]'}


@pytest.fixture
def postgres(lemon):
    program("psql")
    with stopped_postgres() as server:
        write_files(lemon.folder, {".env": f"DATABASE_URL={server.url}\n"})
        yield server


def waits_for(ran, postgres):
    (wait,) = ran["waiting"]
    assert (ran.code, ran["failures"]) == (3, []), ran
    assert f"port {postgres.port} failed: Connection refused" in wait["reason"]
    assert "Start it, and resume" in wait["reason"]
    return wait["path"]


def test_a_task_waits_for_its_database_at_no_cost_and_finishes_once_it_is_up(lemon, postgres):
    lemon.repository(APP | COPY)
    assert waits_for(do(lemon, NODES), postgres) == "baseline/:question"
    assert lemon.requests() == []
    with ScriptedApi(Script()) as api:
        doctor = lemon("doctor", env=os.environ | {"ANTHROPIC_BASE_URL": api.url})
    assert "Connection refused\n" in doctor.stdout, doctor
    assert "A task would wait" in doctor.stdout

    # Going on without it is one task's choice: the next is not handed those failures as old ones.
    assert do(lemon, NODES, "--id", "hasty", "--budget", "0").code == 3
    lemon("answer", "hasty", "--approve")
    hasty = lemon("resume", "hasty", "--json").nodes["baseline"]["output"]
    assert hasty["suite"]["tests"]["tests/test_db.py::test_db"] == "failed"

    postgres.start()
    ran = lemon("resume", "t", "--json")
    assert (ran.code, ran["waiting"]) == (0, []), ran
    assert set(ran.nodes["baseline"]["output"]["suite"]["tests"].values()) == {"passed"}
    assert ran["result"]["gates"]["suite"]["tests"] == 5
    changed = lemon.git("diff", "--name-only", "main", "graphlemon/t").split()
    assert changed == ["shop/prices.py", DELIVERED]

    # This one reuses the green baseline, and so finds out later. No jury is paid to tell it why.
    postgres.stop()
    assert waits_for(do(lemon, NODES, "--id", "late"), postgres).startswith("validator@1/")
    postgres.start()
    ran = lemon("resume", "late", "--json")
    assert (ran.code, len(agents(ran)), ran["result"]["setbacks"]) == (0, 5, []), ran


def test_a_change_that_looks_for_the_database_in_the_wrong_place_goes_to_the_jury(lemon, postgres):
    lemon.repository(APP | COPY)
    postgres.start()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        wrong = postgres.url.replace(str(postgres.port), str(closed.getsockname()[1]))
        nodes = {
            "coder@1/writer": codes(IN_SQL.replace('100.0)")', f'100.0)", "{wrong}")')),
            "coder@2/fixer": codes(IN_SQL),
        }
        ran = do(lemon, nodes)
    assert ran.code == 0, ran
    assert [one["root_cause_category"] for one in ran["result"]["setbacks"]] == ["code_defect"]


def test_a_dot_env_that_is_left_behind_is_pointed_out(lemon):
    lemon.repository(APP)
    write_files(lemon.folder, {".env": "DATABASE_URL=\n"})
    test = "python -m pytest tests/test_db.py"
    ran = lemon("do", TASK, "--test", test, *lemon.script({}))
    assert (ran.code, 'copy = [".env"]' in ran.stderr) == (2, True), ran
