"""A disk that really is full: a small tmpfs, in a mount namespace of the test's own."""

import json
import subprocess
import sys
import tempfile
import time
from itertools import takewhile
from pathlib import Path

import pytest

import shop
from harness import Lemon
from process.sandboxes import IN_CI, require_sandbox, suit_this_machine
from retention.filling import fill
from watching import until

slow = pytest.mark.slow


class Cramped(Lemon):
    """Its commands see a 48 MB disk at `disk`, which the test sees at `inside`."""

    preloaded = ()

    def __init__(self, root, holder, shell):
        super().__init__(root)
        self.disk, self.holder, self._shell = root / "disk", holder, shell
        self.inside = Path(f"/proc/{holder}/root{self.disk}")

    def python(self, *args, **options):
        enter = ["nsenter", "-U", "-m", "--preserve-credentials", f"-t{self.holder}"]
        argv = [*enter, "env", "-C", self.folder, sys.executable, "-P", *map(str, args)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(argv, text=True, **pipes, **options)

    def start(self, *args, **options):
        return self.python("-m", "graphlemon", *args, **options)

    def grow(self):
        """By the shell that made the disk, since only that may change it."""
        self._shell.stdin.write(f"mount -o remount,size=200m {self.disk}; echo $?\n".encode())
        self._shell.stdin.flush()
        assert self._shell.stdout.readline() == b"0\n"

    def assert_stopped(self, code, stderr, id):
        lines = [line for line in stderr.splitlines() if "error" in line.lower()]
        assert (code, len(lines), "Traceback" in stderr) == (1, 1, False), stderr
        assert lines[0].startswith(f"error: The disk that holds {self.home} is full."), stderr
        assert stderr.endswith(f"Once there is room: graphlemon resume {id}\n")
        assert "\nfailed " not in stderr


@pytest.fixture
def lemon(monkeypatch, clean_environment):
    """Outside /tmp, which sandboxes cannot see."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        (disk := Path(folder).resolve() / "disk").mkdir()
        monkeypatch.setenv("GRAPHLEMON_HOME", str(disk / "home"))
        suit_this_machine(disk / "home")
        mount = f"mount -t tmpfs -o size=48m small {disk} && echo $$ && exec sh"
        line = f"unshare --map-current-user --keep-caps --mount sh -c '{mount}'"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(line, shell=True, **pipes) as holder:
            if not (pid := holder.stdout.readline()):
                (pytest.fail if IN_CI else pytest.skip)("there are no mount namespaces here")
            yield Cramped(disk.parent, int(pid), holder)


@slow
def test_whenever_the_disk_fills_the_run_stops_and_later_goes_on_with_nothing_failed(lemon):
    lemon.repository({"a": ""})
    nodes = [
        {"node_id": "left", "run": "seq 5000 | tee left", "writes": ["left"], "retries": 1},
        {"node_id": "right", "run": "seq 9 > right", "writes": ["right"], "on_error": "continue"},
        {"node_id": "both", "run": "cat left right", "depends_on": ["left", "right"]},
    ]
    with lemon.python(
        Path(__file__).with_name("filling.py"), lemon.save({"nodes": nodes})
    ) as sweep:
        stdout, stderr = sweep.communicate()
    assert (sweep.returncode, stderr) == (0, "")
    trials = [json.loads(line) for line in stdout.splitlines()]
    assert len(trials) >= 8
    for id, message, stopped, status, failures, events in trials:
        assert message.startswith(f"The disk that holds {lemon.home} is full.")
        assert (stopped, status, failures) == ("interrupted", "done", []), id
        assert not {"node_failed", "node_tolerated"} & set(events), id
        assert lemon.git("show", f"graphlemon/{id}:left").endswith("\n5000")


@slow
@pytest.mark.parametrize(
    "line",
    [
        pytest.param("head -c 30000000 /dev/urandom > big", id="git"),
        pytest.param("head -c 38000000 /dev/zero > big; head -c 12000000 /dev/zero", id="log"),
    ],
)
def test_a_write_of_our_own_that_does_not_fit_is_no_failure_and_gc_works_on_a_full_disk(
    lemon, line
):
    lemon.repository({"a": ""})
    line = f"echo 1 > a; test -e {lemon.root}/again || {{ {line}; }}"
    nodes = [{"node_id": "big", "run": line, "writes": ["*"], "retries": 2}]
    ran = lemon("run", lemon.save({"nodes": nodes}), "--id", "r")
    lemon.assert_stopped(ran.code, ran.stderr, "r")

    (package := lemon.inside / "home/run-caches/killed/all/package").parent.mkdir(parents=True)
    fill(package)
    refused = lemon("resume", "r")
    assert (refused.code, "is full. `graphlemon gc`" in refused.stderr) == (1, True), refused
    lemon("gc")
    assert not list(lemon.inside.glob("home/run-caches/*"))

    (lemon.root / "again").touch()
    lemon.grow()
    ran = lemon("resume", "r", "--json")
    assert (ran["status"], ran.nodes["big"]["attempts"]) == ("done", 2), ran


FILLS = """\
import os
from pathlib import Path

from shop import prices


def test_writes_a_file():
    if hasattr(prices, "discount") and not Path("{root}/again").exists():
        with open("big", "wb") as file:
            os.unlink("big")
            os.posix_fallocate(file.fileno(), 0, 100_000_000)
"""


@slow
def test_a_full_disk_under_a_coder_or_a_gate_is_never_a_verdict(lemon):
    require_sandbox()
    (signals := lemon.root / "signals").mkdir()
    files = {"tests/test_file.py": FILLS.format(root=signals)}
    files[".graphlemon/config.toml"] = f'read_paths = ["{signals}"]'
    lemon.repository(shop.FILES | files)
    wait = f"touch $HOME/waiting; until test -e {signals}/go; do sleep 0.1; done"
    write, done = shop.codes()
    script = lemon.script(shop.script({"coder@1/writer": [write, {"bash": wait}, done]}))
    with lemon.start("do", shop.TASK, "--test", shop.TEST, "--id", "t", *script) as task:
        while not list(lemon.inside.glob("home/worktrees/*/*/*/scratch/home/waiting")):
            assert task.poll() is None, task.stderr.read()
            time.sleep(0.1)
        fill(lemon.inside / "filler")
        stderr = task.communicate()[1]
    lemon.assert_stopped(task.returncode, stderr, "t")

    (lemon.inside / "filler").unlink()
    (signals / "go").touch()
    ran = lemon("resume", "t")
    lemon.assert_stopped(ran.code, ran.stderr, "t")
    shown = lemon("show", "t", "--json")
    assert (shown.nodes["coder@1"]["status"], shown["status"]) == ("done", "interrupted")
    assert "is full" in shown["waiting"][0]["reason"]

    (signals / "again").touch()
    ran = lemon("resume", "t", "--json")
    assert (ran["status"], ran["result"]["setbacks"]) == ("done", []), ran
    assert shop.stations(ran) == ["baseline", "planner@1", "coder@1", "validator@1", "landing"]
    assert lemon.git("show", "graphlemon/t:shop/prices.py") == shop.RIGHT.strip()


@slow
def test_the_service_outlives_a_full_disk_and_goes_on_by_itself(lemon):
    line = f"touch {lemon.root}/begun; until test -e {lemon.root}/go; do sleep 0.1; done"
    manifest = lemon.save({"nodes": [{"node_id": "slow", "run": line}]})
    assert lemon("submit", "--graph", manifest, "--id", "r").code == 0
    with lemon.start("serve", "--port", "0") as service:
        try:
            until((lemon.root / "begun").exists)
            fill(lemon.inside / "filler")
            said = list(takewhile(lambda line: "is full" not in line, service.stderr))
            (lemon.inside / "filler").unlink()
            (lemon.root / "go").touch()
            said += takewhile(lambda line: "r: done" not in line, service.stderr)
        finally:
            service.terminate()
    assert (service.returncode, "Traceback" in "".join(said)) == (0, False), said
    assert lemon("show", "r", "--json")["status"] == "done"
