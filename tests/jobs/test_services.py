"""Each job's private PostgreSQL and Redis, for real."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from graphlemon.errors import Fault
from graphlemon.jobs.configured_addresses import tests_at_once as at_once
from graphlemon.jobs.services.kinds import install_hint
from graphlemon.process.sandbox_fixes import Machine
from graphlemon.runs.sandboxing import NoSandbox
from graphlemon.settings import Service, Settings
from harness import write_files
from process.sandboxes import path_without
from programs import program
from watching import alive

POSTGRES = {"kind": "postgres", "port": 5433, "user": "shop", "database": "orders"}
URL = "postgresql://shop:pw@localhost:5433/orders"
REDIS = {"kind": "redis"}
CLI = 'redis-cli -u "$REDIS_URL"'


@pytest.fixture(autouse=True)
def _servers(machine):
    for name in ("psql", "redis-server"):
        program(name)
    machine.settings = {"services": [POSTGRES, REDIS], "ci_env": {"DATABASE_URL": URL}}


@pytest.fixture
def users_port():
    """A port of the user's, to which nothing may connect."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):
            server.accept()


def servers_under(process):
    """Each with its name."""
    found = {}
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            found[child] = child.name()
    return {child: name for child, name in found.items() if name in ("postgres", "redis-server")}


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.slow
def test_a_command_and_an_agents_shell_each_get_empty_servers(machine, sandbox):
    machine.settings |= {"sandbox": sandbox, "setup": "psql -c 'create table made (n int)'"}
    create = "-c 'create table made (n int)' -c 'select current_user, current_database()'"
    line = f'psql -qtA "$DATABASE_URL" {create}; {CLI} incr visits'
    assert machine.in_both(line) == ("shop|orders\n1",) * 2
    assert "empty servers on localhost: PostgreSQL" in json.dumps(machine.requests[0].body)
    assert servers_under(psutil.Process()) == {}


def test_two_jobs_at_once_see_nothing_of_each_other_at_the_same_port(machine):
    (meeting := machine.root / "meeting").mkdir()
    machine.settings["write_paths"] = [str(meeting)]

    def line(own, other):
        write = f"psql -qc 'create table {own} ()'; redis-cli set {own} 1 >/dev/null"
        meet = f"touch {meeting}/{own}; until [ -e {meeting}/{other} ]; do sleep 0.05; done"
        tables = "select tablename from pg_tables where schemaname = 'public'"
        return f"{write}; {meet}; psql -tA {URL} -c \"{tables}\"; redis-cli keys '*'"

    async def both():
        async with machine.executor() as (executor, workspace):
            lines = line("a", "b"), line("b", "a")
            return await asyncio.gather(*(machine.command(executor, workspace, n) for n in lines))

    assert asyncio.run(both()) == ["a\na", "b\nb"]


def test_a_server_has_no_more_than_its_job_and_leaves_no_files(machine, users_port):
    write_files(machine.home, {"notes": "private"})
    machine.settings["network"] = [f"localhost:{users_port}"]
    tries = f"cat {machine.home}/notes; bash -c '': >/dev/tcp/127.0.0.1/{users_port}''; pwd"
    query = f"create table t (line text); copy t from program '{tries}'; select * from t"
    folder = machine.in_a_gate(f'psql -qtAc "{query}"')
    assert (folder.endswith("/data"), "\n" in folder) == (True, False), folder
    assert not Path(folder).parent.exists()


def test_a_server_that_was_shut_down_comes_back_empty(machine):
    again = "until redis-cli incr n 2>/dev/null | grep -x '[0-9]'; do sleep 0.05; done"
    assert machine.in_a_gate(f"redis-cli incr n; redis-cli shutdown; {again}") == "1\n1"


@pytest.mark.slow
def test_no_server_outlives_a_killed_engine(machine):
    lemon = machine.lemon
    config = 'services = [{kind = "postgres"}, {kind = "redis"}]'
    line = "psql -c 'select 1' && redis-cli ping && psql -c 'select pg_sleep(600)'"
    graph = json.dumps({"nodes": [{"node_id": "hold", "run": line, "sandbox": True}]})
    lemon.repository({".graphlemon/config.toml": config, "graph.yaml": graph})
    argv = [sys.executable, "-m", "graphlemon", "run", "graph.yaml"]
    with subprocess.Popen(argv, cwd=lemon.folder, stdout=subprocess.DEVNULL) as engine:
        try:
            process = psutil.Process(engine.pid)
            while "redis-server" not in (servers := servers_under(process)).values():
                assert engine.poll() is None
                time.sleep(0.05)
            assert "postgres" in servers.values()
        finally:
            engine.kill()
    deadline = time.monotonic() + 30
    while alive(servers) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not alive(servers)


def test_without_a_sandbox_a_graph_has_services_where_it_would_have_been_confined(machine):
    nodes = [
        {"node_id": "test", "run": f"{CLI} ping", "sandbox": True},
        {"node_id": "deploy", "run": 'test -z "$REDIS_URL"'},
    ]
    config = 'sandbox = "off"\nservices = [{kind = "redis"}]'
    files = {".graphlemon/config.toml": config, "graph.yaml": json.dumps({"nodes": nodes})}
    machine.lemon.repository(files)
    ran = machine.lemon("run", "graph.yaml", "--json")
    assert (ran["status"], ran["result"]["test"]["lines"]) == ("done", ["PONG"]), ran


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")
def test_without_a_sandbox_another_user_cannot_use_a_jobs_server(machine):
    machine.settings = {"sandbox": "off", "services": [REDIS]}
    other = f"setpriv --reuid 65534 {CLI} incr n >/dev/null 2>&1"
    assert machine.in_a_gate(f"{other}; echo $?; {CLI} incr n") == "1\n1"


def test_a_server_starts_only_for_a_client_and_if_it_cannot_the_job_ends(machine):
    write_files(machine.root, {"bin/redis-server": "#!/bin/sh\necho No memory.; exit 3\n"})
    (machine.root / "bin/redis-server").chmod(0o755)
    machine.setenv("PATH", f"{machine.root}/bin:{os.environ['PATH']}")
    assert machine.in_a_gate("echo $REDIS_URL") == "redis://127.0.0.1:6379"
    with pytest.raises(Fault, match=r"Redis \(.*\) did not start: it exited with 3:\nNo memory"):
        machine.in_a_gate("until redis-cli ping; do sleep 0.1; done")


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_cis_addresses_never_reach_the_users_ports(machine, users_port, sandbox):
    ci_env = {"API": f"redis://localhost:{users_port}", "LD_PRELOAD": "x.so"}
    machine.settings = {"sandbox": sandbox, "ci_env": ci_env}
    said = machine.in_a_gate('timeout 5 redis-cli -u "$API" ping; echo "<$LD_PRELOAD>"')
    assert ("Connection refused" in said, "<>" in said) == (True, True), said


def test_the_users_own_service_and_variables_win(machine, users_port):
    machine.lemon.repository({".gitignore": ".env\n"})
    write_files(machine.lemon.folder, {".env": f"QUEUE=redis://localhost:{users_port}\nA=mine\n"})
    theirs = {"CACHE_HOST": "localhost", "CACHE_PORT": str(users_port), "CACHE_PASSWORD": "ci"}
    machine.settings = {
        "services": [REDIS | {"port": users_port}],
        "ci_env": theirs | dict.fromkeys("ABC", "ci"),
        "copy": [".env"],
        "env": ["B=mine"],
    }
    line = "echo $CACHE_HOST$CACHE_PORT$CACHE_PASSWORD$REDIS_URL$A,$B,$C"
    assert machine.in_a_gate(line) == ",mine,ci"


def test_a_missing_server_refuses_the_run_unless_it_is_optional(machine):
    machine.setenv("PATH", path_without("redis-server", machine.root))
    hint = install_hint(Service(kind="redis"), Machine(distributions=("ubuntu",)))
    assert hint.endswith("sudo apt-get install redis-server")
    assert install_hint(Service(kind="redis"), Machine("macos")).endswith("brew install redis")
    with pytest.raises(NoSandbox, match="This machine has no Redis server"):
        machine.in_a_gate("true")
    ci_env = {"QUEUE": "redis://localhost"}
    machine.settings = {"services": [REDIS | {"optional": True}], "ci_env": ci_env}
    assert machine.in_a_gate("echo went on$QUEUE") == "went on"


@pytest.mark.parametrize(
    ("settings", "cores", "expected"),
    [
        ({"services": [REDIS], "ci_env": {"DATABASE_URL": URL}}, 2, 2),
        ({}, 1, 1),
        ({}, 16, 8),
        ({"env": [f"DATABASE_URL={URL}"]}, 16, 1),
        ({"write_paths": ["/srv"]}, 16, 1),
        ({"sandbox": "off"}, 16, 1),
        ({"sandbox": "off", "test_concurrency": 3}, 1, 3),
    ],
)
def test_tests_run_side_by_side_where_they_share_nothing(settings, cores, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
    given = Settings.model_validate(settings)
    assert at_once(given, Path(), sandboxed=given.sandbox != "off") == expected
