"""How often a task waits for its suite and its set-up. Those print their own record."""

import json
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from timing.bench import Bench, Figure, git, repository, run, scratch, spelled, stopwatch
from timing.shapes import require

TEST = "python -m unittest"
_RECORDER = """\
import json, subprocess, sys, time


def record(kind, seconds):
    began = time.time()
    time.sleep(seconds)
    tree = subprocess.check_output(["git", "rev-parse", "HEAD^{tree}"], text=True).strip()
    print("\\nSPAN", json.dumps([kind, tree, began, time.time()]), flush=True)


if __name__ == "__main__":
    record("set-up", float(sys.argv[1]))
"""
_OLD_TESTS = """\
import unittest

import recorder
import sums


class Old(unittest.TestCase):
    def test_slow(self):
        recorder.record("suite", {seconds})

    def test_zero(self):
        self.assertEqual(sums.ZERO, 0)
"""
_NEW_TEST = """\
import unittest


class New(unittest.TestCase):
    def test_value(self):
        from {name} import VALUE

        self.assertEqual(VALUE, 1)
"""
_DONE = {"answer": {"status": "done", "summary": "It works."}}
_PASSES = [{"answer": {"category": "pass", "detail": "It does what was asked."}}]
_MOST_OVER = 1.25


@dataclass(frozen=True)
class Span:
    kind: str
    tree: str
    began: float
    ended: float


@dataclass(frozen=True)
class Project:
    folder: Path
    suite_seconds: float
    set_up_seconds: float

    def make(self) -> "Project":
        settings = {
            "env": ["PATH"],
            "setup": f"python recorder.py {self.set_up_seconds}",
            "test": TEST,
        }
        config = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        files = {"recorder.py": _RECORDER, "sums.py": "ZERO = 0\n"}
        files["test_old.py"] = _OLD_TESTS.format(seconds=self.suite_seconds)
        repository(self.folder, files | {".graphlemon/config.toml": config})
        return self

    def do(self, name: str, *options: str, breaks_a_test: bool = False) -> list[str]:
        """Gives the path of each agent that was called."""
        (script := self.folder.parent / f"{name}.json").write_text(_script(name, breaks_a_test))
        argv = [sys.executable, "-m", "graphlemon", "do", f"Add {name}.", "--id", name, "--json"]
        ran = json.loads(run([*argv, "--script", script, *options], self.folder))
        git(self.folder, "cat-file", "-e", f"{ran['branch']}:{name}.py")
        result = ran["result"]
        require((result["readiness"], result["why_unfolded"]) == ("ready", ""), f"{name}: {result}")
        return [one["path"] for one in ran["nodes"] if one["kind"] == "agent" and one["attempts"]]

    def spans(self, kind: str) -> list[Span]:
        logs = self.folder.parent.glob("home/graphlemon/runs/*/logs/*")
        lines = (line for log in logs for line in re.findall(r"SPAN (\[.*)", log.read_text()))
        every = sorted((Span(*json.loads(line)) for line in lines), key=lambda one: one.began)
        return [one for one in every if one.kind == kind]


def _script(name: str, breaks_a_test: bool) -> str:
    file = f"test_acceptance_{name}.py"
    prd = {"title": f"Add {name}", "summary": "A value.", "interface": f"{name}.VALUE"}
    prd |= {"requirements": [{"id": "R1", "proof": "test", "text": "It is 1."}], "risk": "low"}
    covered = [{"requirement": "R1", "ids": [f"{file[:-3]}.New.test_value"]}]
    slip = [{"write": "sums.py", "content": "ZERO = 1\n"}] * breaks_a_test
    nodes = {
        "planner@1/:draw": [{"answer": {"size": "small", "prd": prd}}],
        "planner@1/benchmark": [
            {"write": file, "content": _NEW_TEST.format(name=name)},
            {"answer": {"files": [file], "command": f"{TEST} {file}", "tests": covered}},
        ],
        "coder@1/writer": [{"write": f"{name}.py", "content": "VALUE = 1\n"}, *slip, _DONE],
        "jury@*": [{"answer": {"category": "code_defect", "detail": "ZERO has changed."}}],
        "coder@2/fixer": [{"write": "sums.py", "content": "ZERO = 0\n"}, _DONE],
        "validator@*/fold_tests": [
            {"bash": f"mv {file} test_{name}.py"},
            {"answer": {"summary": "It is a new module.", "command": f"{TEST} test_{name}.py"}},
        ],
        "validator@*/review": _PASSES,
    }
    return json.dumps({"nodes": nodes})


def _over_the_path(work: str, seconds: float, path: float) -> Figure:
    measured = (
        f"**{seconds / path:.2f} ×** its critical path ({spelled(seconds)} and {spelled(path)})"
    )
    return Figure(work, measured, f"at most {_MOST_OVER} ×", seconds / path <= _MOST_OVER)


def small(bench: Bench) -> Iterator[Figure]:
    with scratch() as folder:
        project = Project(folder, max(bench.seconds(10), 5), bench.seconds(3)).make()
        seconds, agents = stopwatch(lambda: project.do("one"))
        suites, set_ups = project.spans("suite"), project.spans("set-up")
        left = list(folder.parent.glob("home/graphlemon/worktrees/sealed/*/*/work"))
    # One that is over by the end of the baseline has held nothing up, unless it is the first.
    waited = 1 + sum(one.ended > suites[0].ended for one in set_ups[1:])
    suite, set_up = project.suite_seconds, project.set_up_seconds
    work = f"A small task, with a {suite:g} s suite and a {set_up:g} s set-up"
    yield Figure(
        work,
        f"**{waited} set-up** on its critical path, of {len(set_ups)}; "
        f"{len(left)} worktrees of its own left",
        "one set-up on the path, and none left",
        (waited, left) == (1, []),
    )
    yield Figure(
        "The same, with its mutants, fold and review",
        f"**{len(agents)} agent calls**, and **{len(suites)} runs** of the whole suite",
        "at most five and two",
        len(agents) <= 5 and len(suites) <= 2,
    )
    yield _over_the_path("The same, in time", seconds, set_up + 2 * suite)


def failing(bench: Bench) -> Iterator[Figure]:
    with scratch() as folder:
        project = Project(folder, bench.seconds(10), bench.seconds(3)).make()
        seconds, _ = stopwatch(lambda: project.do("one", breaks_a_test=True))
        suites, set_ups = project.spans("suite"), project.spans("set-up")
    in_the_round = len(suites) - 2  # The baseline and the round that passes have one each.
    yield Figure(
        "The same, with a round that fails under unittest",
        f"**{in_the_round} run** of the whole suite in that round; {len(set_ups)} set-ups",
        "one, and the failing tests again",
        in_the_round == 1,
    )
    path = project.set_up_seconds + 3 * project.suite_seconds
    yield _over_the_path("The same, in time", seconds, path)


def merging(bench: Bench) -> Iterator[Figure]:
    names = [f"task{number}" for number in range(max(3, bench.count(10)))]
    with scratch() as folder, ThreadPoolExecutor(len(names)) as pool:
        project = Project(folder, bench.seconds(10), bench.seconds(3)).make()
        tasks = pool.map(lambda name: project.do(name, "--land", "merge"), names)
        seconds, _ = stopwatch(lambda: list(tasks))
        files = git(folder, "ls-tree", "--name-only", "main").split()
        suites, set_ups = project.spans("suite"), project.spans("set-up")
    require({f"{name}.py" for name in names} < {*files}, f"main has only {files}")
    twice = len(suites) - len({one.tree for one in suites})
    yield Figure(
        f"{len(names)} such tasks at once, with `--land merge`",
        f"**{twice} trees** measured twice, in {len(suites)} runs of the suite; "
        f"{len(set_ups)} set-ups",
        "none twice",
        twice == 0,
    )
    path = project.set_up_seconds + (1 + len(names)) * project.suite_seconds
    yield _over_the_path("The same, in time", seconds, path)


def waiting(bench: Bench) -> Iterator[Figure]:
    for row in (small, failing, merging):
        yield from row(bench)
