"""A task whose commands meet the sandbox waits or stops, and says what to set."""

import socket
import sys
import tomllib
from pathlib import Path

import pytest

import graphlemon
import shop
from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.commands.missing_access import ObstacleFinder
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.factory.stations.baseline import only_ours
from graphlemon.settings import Settings
from harness import write_files
from process.sandboxes import require_sandbox

REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"
UNKNOWN = "socket.gaierror: [Errno -2] Name or service not known"
DB, CALL_HOME = "localhost:5432", "telemetry.example"
URL = {"env": ["URL=postgres://db.example/app"]}
DOWN = "down"


def red(message="assert 1 == 2", **facts):
    return SuiteRun(code=1, tests={"a": "passed", "b": "failed"}, messages={"b": message}, **facts)


def line_in(advice):
    return "\n".join(line for line in advice.split("\n") if line.startswith("  "))


def advised(run, folder=Path("/nowhere"), **settings):
    """The settings that the advice gives, and whether it says to start the service."""
    around = ObstacleFinder(Settings(**settings), folder, Path.home() / "ours", sandboxed=True)
    if obstacle := around.obstacle(run):
        advice = around.advice([obstacle])
        return tomllib.loads(line_in(advice)) | ({DOWN: True} if "Start it" in advice else {})
    return None


@pytest.mark.parametrize(
    ("run", "settings", "network", "down"),
    [
        (red(blocked=[DB, CALL_HOME]), {}, [DB], False),
        (red(REFUSED, blocked=[DB], unanswered=["localhost:40000"]), {}, [DB], False),
        (red(blocked=[DB]), {"network": ["a.example"]}, ["a.example", DB], False),
        (red(blocked=[DB]), {"network": False}, [DB], False),
        (CheckRun(code=1, output="", blocked=[DB]), {}, [DB], False),
        (red(blocked=["192.0.2.1:6379"]), {}, ["192.0.2.1:6379"], False),
        (red(UNKNOWN, blocked=["a.example", "*", "a b"]), {}, ["a.example"], False),
        (red(blocked=["db.example", CALL_HOME]), URL, ["db.example:5432"], False),
        (red("(host='a.b', port=81)", blocked=["a.b", CALL_HOME]), {}, ["a.b:81"], False),
        (red("https://a.example/x", blocked=["a.example"]), {}, ["a.example"], False),
        (SuiteRun(code=126, output="exited with 1", blocked=["a.b"]), {}, ["a.b"], False),
        (red(REFUSED, unanswered=[DB]), {}, [DB], True),
        (red(REFUSED, unanswered=[DB]), {"network": [DB]}, None, True),
        (red(REFUSED, unanswered=[DB]), {"env": [f"DB={DB}"]}, None, True),
        (red("Connection reset", unanswered=["a.b:81"]), {"network": ["a.b:81"]}, None, True),
        (red(REFUSED), {}, None, True),
    ],
)
def test_the_advice_fits_what_was_tried(run, settings, network, down):
    wanted = {"network": network, DOWN: down}
    assert advised(run, **settings) == {key: value for key, value in wanted.items() if value}


@pytest.mark.parametrize(
    "run",
    [
        SuiteRun(code=0, tests={"a": "skipped"}, output=REFUSED, blocked=[DB]),
        CheckRun(code=0, output=REFUSED, blocked=[DB]),
        red(blocked=[CALL_HOME], output=f"{CALL_HOME}: {UNKNOWN}"),
        red(unanswered=["localhost:40000"]),
        SuiteRun(code=1, output="python: No module named pytest", blocked=[CALL_HOME]),
        CheckRun(code=1, output="a.py:1: E501 print('connection refused')"),
        red("FileNotFoundError: /tmp/own/test.sock"),
    ],
)
def test_other_failures_do_not_wait(run):
    assert advised(run, env=[f"DSN=https://{CALL_HOME}"]) is None


def test_a_hidden_socket_is_told_with_its_way_out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    path, docker = str(folder / "db"), str(folder / "docker.sock")
    libpq = red(f'server on socket "{path}" failed: No such file\nIs the server running?')
    assert advised(libpq) == {"read_paths": [path], DOWN: True}
    assert advised(libpq, read_paths=[str(folder)]) == {DOWN: True}
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as daemon:
        server.bind(path)
        daemon.bind(docker)
        assert advised(libpq, read_paths=["~/data"]) == {"read_paths": ["~/data", path]}
        unnamed = red("s.connect(place)\nFileNotFoundError")
        assert advised(unnamed, env=[f"PLACE={path}"]) == {"read_paths": [path]}
        silent = red("s.connect(P)\nE   FileNotFoundError: [Errno 2] No such file or directory")
        assert advised(silent) == {DOWN: True}
        said = f"Cannot connect to the Docker daemon at unix://{docker}. Is it running?"
        assert advised(red(said)) == {"sandbox": "off"}


MISSING = "FileNotFoundError: [Errno 2] No such file or directory: "


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("E   KeyError: 'REGION'", {"env": ["REGION"]}),
        ("sh: 1: REGION: parameter not set", {"env": ["REGION"]}),
        ("Error: missing environment variable REGION", {"env": ["REGION"]}),
        ("KeyError: 'NOT_THE_USERS'", None),
        ("KeyError: 'SHOP_TOKEN'", None),
        ("KeyError: 'HOME'", None),
        ("assert os.environ.get('REGION', 'eu') == 1", None),
        (MISSING + "'/w/0/scratch/home/my data/a'", {"read_paths": ["~/my data/a"]}),
        ("ENOENT: no such file or directory, open '{home}/data'", {"read_paths": ["~/data"]}),
        ("open {home}/data: no such file or directory", {"read_paths": ["~/data"]}),
        ("IOException: {home}/data (No such file or directory)", {"read_paths": ["~/data"]}),
        (MISSING + "'/h/run-caches/1f/all/model'", {"read_paths": ["~/.cache/model"]}),
        ("No module named 'sibling'", {"read_paths": ["~/library"]}),
        ("No module named 'stranger'", None),
        (MISSING + "'{home}/absent'", None),
        (MISSING + "'{home}/.ssh/id'", None),
        (MISSING + "'{home}/ours/worktree/file'", None),
        ("/bin/sh: can't open file 'a': No such file or directory", None),
    ],
)
def test_what_the_user_has_and_a_failure_misses_is_offered(monkeypatch, message, wanted):
    home = Path.home()
    files = ["my data/a", "data", ".ssh/id", "ours/worktree/file", "library/sibling.py"]
    write_files(home, dict.fromkeys([*files, ".cache/model"], ""))
    write_files(home, {".local/lib/python3/site-packages/a.pth": f"{home}/library"})
    monkeypatch.setenv("REGION", "north")
    monkeypatch.setenv("SHOP_TOKEN", "made up")
    run = red(message.format(home=home))
    assert advised(run) == wanted
    assert advised(run, **(wanted or {})) is None


@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="there is no virtual environment")
def test_a_refusal_knows_what_only_our_environment_has(monkeypatch, tmp_path):
    causes = ["sh: 1: pytest: not found", "No module named 'pydantic.x'", "sh: 1: tox9: not found"]

    def found(**settings):
        return [only_ours(Settings(**settings), tmp_path, cause) for cause in causes]

    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:/usr/bin")
    assert (found(), found(env=["PATH"])) == (["pytest", "pydantic", None], [None] * 3)


@pytest.fixture
def listening():
    require_sandbox()
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        yield [server.getsockname()[1] for server in (a, b)]


def connects(port):
    """It says nothing of why it failed."""
    return f"bash -c ': <>/dev/tcp/127.0.0.1/{port}' 2>/dev/null"


def baseline_of(lemon, **options):
    """With no budget, a task stops once it has its baseline."""
    return graphlemon.run_task("Go.", repo=lemon.folder, budget=0, script="auto", **options)


def test_the_line_that_a_blocked_baseline_gives_lets_it_go_on(lemon, listening):
    first, second = (f"localhost:{port}" for port in listening)
    checks = f'checks = ["{connects(listening[1])}"]\n'
    lemon.repository({SETTINGS_FILE: checks})
    test = connects(listening[0])
    for id, setup, wanted in [("s", test, [first]), ("t", "", [first, second])]:
        [wait] = baseline_of(lemon, id=id, test=test, setup=setup).waiting
        assert (wait["path"], wait["reason"].count("network = ")) == ("baseline/:question", 1)
        assert tomllib.loads(line_in(wait["reason"])) == {"network": wanted}

    write_files(lemon.folder, {SETTINGS_FILE: "network = 5432"})
    with pytest.raises(graphlemon.BadInput, match="'network' cannot be 5432"):
        graphlemon.resume("t")
    write_files(lemon.folder, {SETTINGS_FILE: checks + line_in(wait["reason"])})
    output = graphlemon.resume("t").node("baseline").output
    assert [run["code"] for run in (output["suite"], *output["checks"])] == [0, 0]


def test_tests_that_pass_only_outside_the_sandbox_are_not_excused(lemon, monkeypatch):
    require_sandbox()
    monkeypatch.setenv("REGION", "north")
    write_files(Path.home(), {"sets/a": ""})
    tests = """\
import os
def test_a(): pass
def test_b(): os.environ["REGION"]
def test_c(): open(os.path.expanduser("~/sets/a"))
"""
    lemon.repository({"test_it.py": tests})
    [wait] = baseline_of(lemon, id="t", test=f"{sys.executable} -m pytest").waiting
    line = line_in(wait["reason"])
    assert tomllib.loads(line) == {"env": ["REGION"], "read_paths": ["~/sets/a"]}
    write_files(lemon.folder, {SETTINGS_FILE: line})
    assert graphlemon.resume("t").node("baseline").output["suite"]["code"] == 0


@pytest.mark.slow
def test_a_baseline_that_hangs_on_a_blocked_service_waits_too(lemon, listening):
    lemon.repository({SETTINGS_FILE: "test_timeout = 4"})
    [wait] = baseline_of(lemon, test=f"until {connects(listening[0])}; do sleep 1; done").waiting
    assert f'network = ["localhost:{listening[0]}"]' in wait["reason"]


FORKS = "for i in $(seq 60); do sleep 60 & done; wait"


@pytest.mark.parametrize("command", ["test", "setup"])
def test_a_baseline_that_hits_a_cap_is_refused_with_its_setting(lemon, command):
    require_sandbox()
    lemon.repository({SETTINGS_FILE: "max_processes = 30"})
    with pytest.raises(graphlemon.BadInput, match=r"`max_processes`\)\.\nIf it needs that much"):
        baseline_of(lemon, **{"test": "true", command: FORKS})


@pytest.mark.slow
def test_the_fixer_and_the_report_hear_of_a_cap_and_of_a_blocked_connection(lemon, listening):
    address = f"localhost:{listening[0]}"
    skips = f"""\
import os, pytest

def test_stored():
    if os.system("{connects(listening[0])}"):
        pytest.skip("There is no database.")
"""
    runaway = f"""\
import os

def test_runs_away():
    os.system("{FORKS}")
"""
    leaks = "import os\nos.system('getent hosts held' + 'out.example')\n"
    check = f"test ! -e shop/leak.py || {{ python shop/leak.py; {connects(listening[0])}; }}"
    nodes = {
        "coder@1/writer": [
            {"write": "tests/test_own.py", "content": runaway},
            {"write": "shop/leak.py", "content": leaks},
            *shop.codes(),
        ],
        "coder@2/fixer": [
            {"bash": "rm tests/test_own.py shop/leak.py", "expect": ["`max_processes`", address]},
            {"write": SETTINGS_FILE, "content": 'sandbox = "off"'},
            shop.DONE,
        ],
        "planner@1/:draw": shop.small(may_change=[SETTINGS_FILE]),
    }
    settings = {"max_processes": 30, "checks": [check]}
    files, forbid = {"tests/test_stored.py": skips}, {"coder@2/*": ["heldout.example"]}
    ran = shop.do(lemon, nodes, "--land", "merge", files=files, settings=settings, forbid=forbid)

    [wait] = ran["waiting"]
    assert "It changes what agents may touch: sandbox, max_processes" in wait["reason"], ran
    first = ran.nodes["validator@1"]["output"]["gates"]
    assert "heldout.example" in first["checks"]["notes"][-1]
    suites = [path for path in ran.nodes if path.startswith("validator@1/suite/")]
    assert suites == ["validator@1/suite/tests"]
    shown = " ".join(lemon("show", "t", "--nodes").stdout.split())
    assert "hit a cap. It was stopped for having over 30 processes" in shown
    assert f'network = ["{address}"]' in shown


@pytest.mark.slow
def test_the_report_says_what_was_blocked_beside_an_old_failure(lemon):
    require_sandbox()
    swallows = """\
import os

def test_online():
    assert not os.system("getent hosts api" + ".example")
"""
    shop.do(lemon, None, files={"tests/test_online.py": swallows})
    assert 'network = ["api.example"]' in " ".join(lemon("show", "t").stdout.split())


@pytest.mark.slow
def test_a_run_that_loses_its_service_later_waits_and_repeats_no_agent(lemon, listening):
    """As one does that an earlier release began, when all of loopback was open."""
    line = f'network = ["localhost:{listening[0]}"]'
    checks = f'checks = ["{connects(listening[0])}"]\n'
    lemon.repository(shop.FILES | {SETTINGS_FILE: checks + line})
    [plan] = shop.do(lemon, None, "--approve-plan")["waiting"]
    graphlemon.answer("t", {"approved": True}, plan["path"])

    write_files(lemon.folder, {SETTINGS_FILE: checks})
    [wait] = graphlemon.resume("t").waiting
    assert (wait["path"], line in wait["reason"]) == ("validator@1/checks/:question[0]", True)
    asked = len(lemon.requests())

    write_files(lemon.folder, {SETTINGS_FILE: checks + line})
    assert graphlemon.resume("t").result["setbacks"] == []
    assert {one["path"] for one in lemon.requests()[asked:]} == {"validator@1/review"}
