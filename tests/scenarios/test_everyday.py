"""Tasks on repositories that are bigger than a sample, and on commands of the user's own."""

import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import git, write_files
from shop import DONE, PASS, PRD, TEST, large, module, small, votes

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PACKAGES = ["api", "billing", "search", "web"]


@pytest.fixture
def slow_runs():
    """The address that the slow test calls, and the calls so far."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            calls.append(self.path)
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", calls
        server.shutdown()


def test_a_monorepos_slow_suite_runs_once_for_the_baseline_and_once_a_round(lemon, slow_runs):
    url, calls = slow_runs
    files = {
        "e2e/test_slow.py": "from urllib.request import urlopen\n\nfrom packages import web\n\n\n"
        f"def test_slow():\n    urlopen('{url}')\n\n\n"
        "def test_web_is_named():\n    assert web.NAME == 'web'\n"
    }
    for name in PACKAGES:
        files[f"packages/{name}/__init__.py"] = f"NAME = '{name}'\n"
        files[f"packages/{name}/test_{name}.py"] = "def test_it():\n    pass\n"
    network = f'network = ["{url.removeprefix("http://")}"]'
    lemon.repository(files | {"packages/__init__.py": "", ".graphlemon/config.toml": network})

    def healthy(name, called):
        source = f"NAME = '{called}'\nHEALTHY = True\n"
        return [{"write": f"packages/{name}/__init__.py", "content": source}, DONE]

    held_out = "e2e/test_acceptance.py"
    test = (
        f"from packages import {', '.join(PACKAGES)}\n\n\ndef test_health():\n"
        f"    assert {' and '.join(f'{name}.HEALTHY' for name in PACKAGES)}\n"
    )
    coverage = {
        "files": [held_out],
        "command": f"{TEST} {held_out}",
        "tests": [{"requirement": "R1", "ids": [f"{held_out}::test_health"]}],
    }
    requirement = {"id": "R1", "proof": "test", "text": "Each package has HEALTHY."}
    modules = [module(name, [f"packages/{name}/"], f"{TEST} packages/{name}") for name in PACKAGES]
    nodes = large(*modules, prd=PRD | {"requirements": [requirement]}) | {
        "planner@1/benchmark": [{"write": held_out, "content": test}, {"answer": coverage}],
        **{f"coder@1/{name}": healthy(name, name) for name in PACKAGES},
        "coder@1/web": healthy("web", "renamed"),  # Which only the full suite notices.
        "jury@1/*": votes("code_defect", "web was renamed."),
        "coder@2/fixer": healthy("web", "web"),
        "validator@2/review": PASS,
    }
    scripted = lemon.script({"nodes": nodes, "forbid": {"coder@*": [held_out, "test_health"]}})
    task = ("do", "Add health checks.", "--test", TEST, "--json", *scripted)
    with lemon.start(*task, "--budget", "0") as other:
        ran = lemon(*task)
        other_ran = json.loads(other.communicate()[0])
    assert ran.code == 0, ran
    assert [one["problems"] for one in ran["result"]["setbacks"]] == [
        ["e2e/test_slow.py::test_web_is_named fails, and passed before."]
    ]
    assert len(calls) == 3
    paths = Counter(node["path"] for one in (ran, other_ran) for node in one["nodes"])
    assert (paths["baseline"], paths["baseline/suite"]) == (2, 1)
    writers = [ran.nodes[f"coder@1/{name}"] for name in PACKAGES]
    assert max(one["started_at"] for one in writers) < min(one["ended_at"] for one in writers)


def test_graphlemon_changes_a_clone_of_itself(lemon):
    git(lemon.root, "clone", "-q", "--depth=1", ROOT.as_uri(), lemon.folder)
    # Our own `make lint` would install every dependency in each worktree.
    write_files(lemon.folder, {".graphlemon/config.toml": "checks = []\nformat = []\n"})
    git(lemon.folder, "add", ".")
    git(lemon.folder, "commit", "-qm", "Leave the checks out")
    test, held_out = f"PYTHONPATH=src {TEST}", "tests/test_acceptance_plural.py"
    source = (
        "from graphlemon import text\n\n\ndef test_plural():\n"
        "    assert [text.in_plural(n, 'juror') for n in (1, 3)] == ['1 juror', '3 jurors']\n"
    )
    coverage = {
        "files": [held_out],
        "command": f"{test} {held_out}",
        "tests": [{"requirement": "R1", "ids": [f"{held_out}::test_plural"]}],
    }
    function = (
        "\n\ndef in_plural(count: int, noun: str) -> str:\n"
        '    return f"{count} {noun}" + "s" * (count != 1)\n'
    )
    requirement = {"id": "R1", "proof": "test", "text": "in_plural(2, 'run') is '2 runs'."}
    nodes = {
        "planner@1/:draw": small(title="Add in_plural", requirements=[requirement]),
        "planner@1/benchmark": [{"write": held_out, "content": source}, {"answer": coverage}],
        "coder@1/writer": [
            {"bash": f"cat >> src/graphlemon/text.py <<'END'\n{function}END"},
            DONE,
        ],
        "validator@1/review": PASS,
    }
    scripted = lemon.script({"nodes": nodes, "forbid": {"coder@*": [held_out, "3 jurors"]}})
    ran = lemon(
        "do", "Add in_plural.", "--test", f"{test} tests/test_paths.py", "--json", *scripted
    )
    assert (ran.code, ran["result"] and ran["result"]["not_verified"]) == (0, []), ran
    assert ran["result"]["gates"]["suite"]["tests"] > 0
    assert lemon.git("diff", "--name-only", "HEAD", ran["branch"]).split() == [
        "src/graphlemon/text.py",
        "tests/test_plural.py",
    ]
    assert lemon.git("status", "--porcelain") == ""
