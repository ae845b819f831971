"""A whole task of four modules, against the time that its model and its tests must take."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator

from timing.agent_rows import requests, save_script
from timing.bench import (
    Bench,
    Figure,
    git,
    median,
    repository,
    run,
    scratch,
    spelled,
    stopwatch,
)
from timing.shapes import require

MODULES = ("add", "subtract", "multiply", "divide")
TEST = "python -m pytest -q"
HELD_OUT = "tests/test_acceptance.py"
# The longest path, with each agent's requests. The design is written beside the Benchmark.
AGENTS_IN_TURN = {
    "planner@1/:draw": 1,
    "planner@1/prd": 1,
    "planner@1/prd/:verify[1]": 1,
    "planner@1/benchmark": 2,
    "coder@1/:draw": 1,
    "coder@1/add": 2,
    "validator@1/fold_tests": 1,
    "validator@1/review": 1,
}
# The four modules' runs count as one, although few cores make them take turns.
TESTS_IN_TURN = ("baseline", "Benchmark", "modules", "modules merged", "acceptance", "suite")

_FILES = {
    "sums/__init__.py": "",
    "tests/test_old.py": "import sums\n\n\ndef test_imports():\n    assert sums\n",
    # pytest is that of our own environment, which is otherwise left off PATH.
    ".graphlemon/config.toml": 'env = ["PATH", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]\n',
}
_SUMS = dict(zip(MODULES, (("+", 8), ("-", 4), ("*", 12), ("/", 3)), strict=True))


def _script(delay):
    def drawn(kind, name=None):
        return {"node_id": name or kind, "artifact_type": kind, "brief": f"About {name or kind}."}

    def answers(**value):
        return [{"answer": value}]

    numbered = {f"R{number}": name for number, name in enumerate(MODULES, 1)}
    tests = "".join(
        f"def test_{name}():\n    from sums.{name} import {name}\n\n"
        f"    assert {name}(6, 2) == {result}\n\n\n"
        for name, (_, result) in _SUMS.items()
    )
    modules = [
        {"name": name, "purpose": name, "interface": f"{name}(a, b)", "writes": [f"sums/{name}.py"]}
        | {"test_command": f"{TEST} -k 'imports or {name}'"}
        for name in MODULES
    ]
    passes = answers(category="pass", detail="It does what was asked.")
    nodes = {
        "planner@1/:draw": answers(size="large", nodes=[*map(drawn, ("prd", "sdd", "benchmark"))]),
        "planner@1/prd": answers(
            title="Add arithmetic",
            summary="Four operations.",
            interface="sums.NAME.NAME(a, b)",
            requirements=[{"id": id, "proof": "test", "text": one} for id, one in numbered.items()],
            risk="low",
        ),
        "planner@1/sdd": answers(overview="A module each.", modules=modules),
        "planner@1/benchmark": [
            {"write": HELD_OUT, "content": tests},
            *answers(
                files=[HELD_OUT],
                command=f"{TEST} {HELD_OUT}",
                tests=[
                    {"requirement": id, "ids": [f"{HELD_OUT}::test_{name}"]}
                    for id, name in numbered.items()
                ],
            ),
        ],
        "planner@1/prd/:verify*": passes,
        "coder@1/:draw": answers(nodes=[drawn("module", name) for name in MODULES]),
        "validator@1/fold_tests": answers(summary="They stay in a file of their own."),
        "validator@1/review": passes,
    }
    for name, (sign, _) in _SUMS.items():
        nodes[f"coder@1/{name}"] = [
            {"write": f"sums/{name}.py", "content": f"def {name}(a, b):\n    return a {sign} b\n"},
            *answers(status="done", summary="It works."),
        ]
    return {path: [turn | {"delay": delay} for turn in turns] for path, turns in nodes.items()}


def factory(bench: Bench) -> Iterator[Figure]:
    delay = bench.seconds(5)
    with scratch() as folder:
        repository(folder, _FILES)
        script = save_script(_script(delay), folder.parent)
        argv = [sys.executable, "-m", "graphlemon", "do", "Add arithmetic.", "--test", TEST]
        seconds, printed = stopwatch(lambda: run([*argv, "--json", "--script", script], folder))
        asked = Counter(one["path"] for one in requests(folder.parent))
        require(asked >= Counter(AGENTS_IN_TURN), f"the model was asked by: {asked}")
        git(folder, "checkout", "-q", json.loads(printed)["branch"])
        bare = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", *shlex.split(TEST)]
        runs = [stopwatch(lambda: run(bare, folder)) for _ in range(bench.rounds)]
    require(f"{len(MODULES) + 1} passed" in runs[0][1], f"the branch's tests said: {runs[0][1]}")
    tests = len(TESTS_IN_TURN) * median([one for one, _ in runs])
    path = delay * sum(AGENTS_IN_TURN.values()) + tests
    yield Figure(
        f"A task of four modules, {delay:g} s answers",
        f"**{seconds / path:.2f} ×** its critical path ({spelled(seconds)} and {spelled(path)})",
        "at most 1.15 ×",
        seconds / path <= 1.15,
    )
