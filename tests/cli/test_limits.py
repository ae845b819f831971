"""Past each limit comes a quick, clear refusal, from a command with caps on memory and CPU."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

import graphlemon
from harness import write_files

ZEROS = Path("/dev/zero")
PIPE = object()
TASK_LIMIT = "the limit is 100,000 characters"
FILE_LIMIT = "over the limit of 2 MB"
GRAPH = {"g.yaml": "nodes: [{node_id: a, value: '1'}]"}
SETTINGS, SKILL = ".graphlemon/config.toml", ".graphlemon/skills/a/SKILL.md"
PROFILE = ".graphlemon/profiles/a.yaml"


def caps():
    resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        if content is PIPE:
            os.mkfifo(folder / name)
        elif isinstance(content, Path):
            (folder / name).symlink_to(content)
        else:
            write_files(folder, {name: content})


FILES = {
    "a task": ("submit --file /dev/zero", {}, TASK_LIMIT),
    "a task on stdin": ("do --file -", {}, TASK_LIMIT),
    "a pipe with no writer": ("do --file pipe", {"pipe": PIPE}, "nothing writes to"),
    "a manifest": ("check /dev/zero", {}, FILE_LIMIT),
    "a script": ("run g.yaml --script /dev/zero", {}, FILE_LIMIT),
    "settings": ("run g.yaml", {SETTINGS: ZEROS}, FILE_LIMIT),
    "the home's settings": ("ls", {"HOME/config.toml": ZEROS}, FILE_LIMIT),
    "settings in a pipe": ("run g.yaml", {SETTINGS: PIPE}, "not a file"),
    "nested settings": ("run g.yaml", {SETTINGS: "a = " + "[" * 10**5}, "nest too deeply"),
    "a long key": ("run g.yaml", {SETTINGS: "a." * 10**5 + "a = 1"}, "nest too deeply"),
    "a skill": ("check g.yaml", {SKILL: ZEROS}, FILE_LIMIT),
    "a profile": ("check g.yaml", {PROFILE: ZEROS}, FILE_LIMIT),
    "a profile in a pipe": ("check g.yaml", {PROFILE: PIPE}, "not a file"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("command", "files", "message"), FILES.values(), ids=FILES)
def test_an_endless_file_is_refused(lemon, command, files, message):
    named = {name.replace("HOME", str(lemon.home)): content for name, content in files.items()}
    put(lemon.folder, GRAPH | named)
    with ZEROS.open() as zeros:
        ran = lemon(*command.split(), stdin=zeros, preexec_fn=caps)
    assert (ran.code, message in ran.stdout + ran.stderr) == (2, True), ran
    assert all(Path(name).name in ran.stdout + ran.stderr for name in files)


@pytest.mark.slow
def test_a_pipe_may_be_slow(lemon):
    slowly = ["sh", "-c", f'sleep 3; echo "{GRAPH["g.yaml"]}"']
    with subprocess.Popen(slowly, stdout=subprocess.PIPE) as writer:
        assert graphlemon.load_graph(f"/dev/fd/{writer.stdout.fileno()}").nodes[0].node_id == "a"


def around(inner, **keys):
    return {"node_id": "n", "graph": {"nodes": inner}, **keys}


def each(count):
    return {"node_id": "m", "for_each": f"range({count})", "value": "item"}


NODES = "its limit of 1,000,000 nodes"
ANGLES = {"best_of": {"angles": list(map(str, range(1000))), "criteria": "Any."}}
WIDE = [{"node_id": f"n{number}", "value": "1"} for number in range(1000)]
TEXT = {"node_id": "a", "value": "'x' * 10000000"}
NAMES = [f"a{number}" for number in range(1000)]
MANY = f"[{', '.join(['nodes.a'] * 1000)}]"
GRAPHS = {
    "items in items": (around([each(1000)], for_each="range(1000)"), NODES),
    "the most in the most": (
        around([each(10**5) | {"on_error": "continue", "retries": 9}], for_each="range(100000)"),
        NODES,
    ),
    "a wide graph in items": (around(WIDE, for_each="range(1000)"), NODES),
    "items in tries": (around([each(1000)], **ANGLES), NODES),
    "a range": ({"node_id": "n", "value": "range(10000000000)"}, "100,000"),
    "a long text": ({"node_id": "n", "value": "'x' * 10000000000"}, "too much data"),
    "one value many times": (around([TEXT, {"node_id": "m", "value": MANY}]), "too much data"),
    "one input many times": (
        around([TEXT, {"node_id": "m", "value": "1", "inputs": dict.fromkeys(NAMES, "nodes.a")}]),
        "its inputs are over the limit of 128 MB",
    ),
    "a function's output": ({"node_id": "n", "call": "vast:make"}, "over the limit of 16 MB"),
    "a command's output": ({"node_id": "n", "run": "cat /dev/zero"}, "more than 16,777,216"),
    "a pattern": (
        {"node_id": "n", "value": f"'{'a' * 60}!'", "output_schema": {"pattern": "^(a|aa)+$"}},
        "takes too long",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("node", "message"), GRAPHS.values(), ids=GRAPHS)
def test_a_run_that_would_be_too_large_fails_early(lemon, node, message):
    write_files(lemon.root, {"vast.py": "def make(): return [['x' * 10**4] * 10**4] * 10**4"})
    manifest = lemon.save({"nodes": [node]})
    ran = lemon("run", manifest, "--script", "auto", "--json", preexec_fn=caps)
    assert (ran.code, ran["status"]) == (1, "failed"), ran
    assert message in json.dumps(ran["failures"])
    assert len(ran["failures"]) == 1
    assert len(ran.nodes) < 100_000
    assert "running" not in {one["status"] for one in ran.nodes.values()}
