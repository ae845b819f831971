"""Random graphs, with faults, crashes, redos and edits, against a sequential reference."""

import asyncio
import copy
import itertools
import os
import random
import re
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress

import pytest

from engine.reference import Failed, Reference, World
from graphlemon.engine.call_functions import nesting
from graphlemon.errors import Fault
from graphlemon.journal import JournalError
from graphlemon.runs.driver import Watcher

# Read on import, before each test's environment is scrubbed.
SEEDS = int(os.environ.get("GRAPHLEMON_TEST_SEEDS", "70"))
LEAVES = ("call", "ask", "agent", "run")
LIST_FILES = """touch "f$NAME"; ls | awk '{printf "%s\\"%s\\"", (NR>1 ? "," : "["), $0}'; echo ]"""

CHEAP = {"call": 6, "value": 1, "ask": 1, "graph": 3}
COMMITS = {"call": 1, "run": 3, "graph": 1}
AGENTS = {"call": 2, "run": 1, "agent": 3, "jury": 1, "plan": 1, "graph": 1}


class Generator:
    def __init__(self, rng, kinds, crashes):
        self.rng, self.kinds, self.crashes = rng, kinds, crashes
        self.ids, self.cheap = itertools.count(), kinds is CHEAP

    def graph(self, outer=(), names=(), depth=0):
        nodes = []
        for _ in range(self.rng.randint(1, 3) if depth else self.rng.randint(3, 5)):
            nodes.append(self.node([*outer, *nodes], names, depth))
        return {"nodes": nodes}

    def node(self, upstream, names, depth):
        rng = self.rng
        kinds = self.kinds | ({"graph": 0} if depth == (2 if self.cheap else 1) else {})
        [kind] = rng.choices(list(kinds), list(kinds.values()))
        node = {"node_id": f"n{next(self.ids)}"}
        self.modify(node, kind)
        names = [*names, *["item"] * ("for_each" in node), *["round"] * ("repeat" in node)]
        chosen = rng.sample(upstream, min(len(upstream), rng.randint(0, 2)))
        # A verdict and a ranking hold more than the reference works out.
        unread = [
            one for one in chosen if re.search("'jury'|'best_of'", str(one)) or rng.random() < 0.2
        ]
        node["depends_on"] = [one["node_id"] for one in unread]
        data = [f"nodes.{one['node_id']}" for one in chosen if one not in unread] + names
        data += ["previous"] * ("repeat" in node and kind == "call" and "best_of" not in node)
        data = f"[{', '.join(data)}]" if data else 0
        if kind == "graph":
            return node | {"graph": self.graph(upstream, names, depth + 1)}
        if kind == "value":
            return node | {"value": data}
        node["inputs"] = {"data": data, "salt": 0}
        if kind == "call" and "retries" in node:
            node["inputs"]["flaky"] = rng.random() < 0.5
        writer = {"writes": ["f*"], "env": {"NAME": node["node_id"]}, "output_schema": True}
        return node | {
            "call": {"call": "fns:work"},
            "ask": {"ask": "Which number?", "output_schema": {"type": "integer"}},
            "run": {"run": LIST_FILES, **writer},
            "agent": {"agent": "Do it.", "tools": []},
            "jury": {"jury": {"question": "Is it so?", "jurors": 3}, "tools": []},
            "plan": {"plan": "Find a way."},
        }[kind]  # fmt: skip

    def modify(self, node, kind):
        rng = self.rng

        def sometimes(chance):
            return rng.random() < chance * (1 if self.cheap else 0.5)

        if sometimes(0.15):
            node["when"] = rng.random() < 0.5
        if sometimes(0.3):
            node["for_each"] = list(range(rng.randint(0, 3 if self.cheap else 2)))
            node["concurrency"] = rng.randint(1, 3)
        if sometimes(0.4):
            node["on_error"] = "continue"
        if sometimes(0.25):
            until = {"until": f"round >= {rng.randint(1, 3)}"}
            dry = {"until_dry": {"items": "[round % 2]", "rounds": rng.randint(1, 2)}}
            # Where all of that fails, the next pass starts each round anew, so crashes would count.
            restarts = kind == "graph" and {"for_each", "on_error"} <= node.keys()
            node["repeat"] = until if restarts or sometimes(0.5) else dry
            node["repeat"]["max_rounds"] = rng.randint(2, 4 if self.cheap else 2)
            if sometimes(0.5):
                node["repeat"]["on_limit"] = rng.choice(["fail", "continue"])
        if self.kinds is AGENTS and kind in ("call", "run", "agent") and sometimes(0.5):
            node["best_of"] = {"angles": ["bold", "plain"], "criteria": "Merit."}
        if sometimes(0.3):
            # Each resume renews a node's generations, which in a graph could meet new faults.
            needs = [1, 1, 2, 2] + [99] * (not self.crashes)
            node["verify"] = [
                {"call": "fns:check", "inputs": {"needs": rng.choice(needs)}}
                for _ in range(rng.randint(1, 2))
            ]
        if kind in ("call", "graph") and sometimes(0.3):
            node["retries"] = 1


def walk(graph):
    for node in graph["nodes"]:
        yield node
        yield from walk(node.get("graph", {"nodes": []}))


def edited(graph, rng):
    graph = copy.deepcopy(graph)
    node = rng.choice(list(walk(graph)))
    if "for_each" in node and rng.random() < 0.6:
        node["for_each"] = node["for_each"][:-1] if rng.random() < 0.4 else [*node["for_each"], 7]
    elif "repeat" in node and rng.random() < 0.6:
        node["repeat"]["max_rounds"] += 1
    elif "verify" in node and rng.random() < 0.6:
        node["verify"][-1]["inputs"]["needs"] = 1 + (node["verify"][-1]["inputs"]["needs"] == 1)
    elif "inputs" in node and rng.random() < 0.7:
        node["inputs"]["salt"] += 1
    else:
        node["when"] = not node.get("when", True)
    return graph


def comparable(output):
    if isinstance(output, dict):
        unknown = ("ranking", "detail", "judgments", "item")
        return {key: comparable(value) for key, value in output.items() if key not in unknown}
    return list(map(comparable, output)) if isinstance(output, list) else output


class Trial:
    """One run through several eras. Each is a start, a resume, a redo or an edit."""

    def __init__(self, engine, seed, kinds):
        self.engine, self.rng, self.kinds = engine, random.Random(seed), kinds
        self.crashes = seed % 2 == 1
        self.graph = Generator(self.rng, kinds, self.crashes).graph()
        self.reference, self.world = Reference(seed), World(seed)
        self.journalled = set()
        engine.function(self.leaf("work", self.world.output))
        engine.function(self.leaf("check", lambda path, given: self.world.accepts(path, **given)))
        if kinds is not CHEAP:
            engine.repository({})
            self.graph["isolate"] = True

    def leaf(self, name, answer):
        @nesting  # The one way for a function to learn its path.
        async def function(scope, **inputs):
            assert scope.path not in self.journalled, f"{scope.path} ran again"
            async with scope.run.admission.slots.held(scope.priority):
                for _ in range(int(self.world.roll(scope.path, "delay") * 6)):
                    await asyncio.sleep(0)
            if self.world.fails(scope.path, inputs.get("flaky")):
                raise Fault("It broke.")
            return answer(scope.path, inputs)

        function.__name__ = name
        return function

    async def ask(self, path, question, schema):
        return self.world.output(path, None)

    def era(self, number, view):
        failing = self.rng.choice([0, 0.05, 0.2])
        for world in (self.world, self.reference.world):
            world.era, world.failing, world.tries = number, failing, Counter()
        options = {"jobs": self.rng.randint(1, 4)}
        change = (
            self.rng.choice(["redo", "edit"] + ["resume"] * (view.status != "done")) if view else ""
        )
        if change == "redo":
            known = {path for _, path in self.reference.kept}
            shown = sorted(
                one.path for one in view.nodes if one.path in known or one.status == "failed"
            )
            options["from_path"] = self.rng.choice(shown)
            self.reference.redo(options["from_path"])
        if change == "edit":
            options["graph"] = self.graph = edited(self.graph, self.rng)
        expected = self.reference.run(self.graph)
        if self.kinds is AGENTS:
            options["script"] = {"nodes": self.reference.turns}
        print(f"era {number}: {options}\n{self.graph}")
        self.began, self.journalled = time.time(), set()
        view = self.see_through(view is None, options)
        self.compare(view, expected)
        return view

    def see_through(self, first, options):
        for _ in range(self.rng.randint(1, 3) * self.crashes):
            asyncio.run(self.crash(first, options))
            first, options, self.journalled = False, {}, set(self.results())
        return asyncio.run(self.go(first, options, Watcher(ask=self.ask)))

    def go(self, first, options, watcher):
        if first:
            return self.engine.starting(self.graph, watcher=watcher, **options)
        return self.engine.resuming(watcher=watcher, **options)

    async def crash(self, first, options):
        left = self.rng.randint(1, 2 + 3 * sum(self.reference.ran.values()))
        events, hard = itertools.count(1), self.rng.random() < 0.5

        def on_event(event):
            if next(events) == left:
                if hard:  # Another owner takes over, so all that is not yet on disk is lost.
                    with closing(sqlite3.connect(self.engine.lemon.home / "journal.db")) as db, db:
                        db.execute("UPDATE work_graph_run SET epoch = epoch + 1")
                task.cancel()

        task = asyncio.create_task(self.go(first, options, Watcher(on_event, self.ask)))
        with suppress(asyncio.CancelledError, JournalError):
            await task

    def results(self):
        """The leaves whose results this era has journalled."""
        rows = [row for row in self.engine.rows() if row.attempt and row.started_at >= self.began]
        # A modifier's row has its node's kind too, but no inputs and no conversation.
        leaves = (row for row in rows if row.kind in LEAVES and (row.inputs or row.conversation))
        return Counter(row.path for row in leaves if row.status == "done")

    def compare(self, view, expected):
        failures = {failure["path"] for failure in view.failures}
        if isinstance(expected, Failed):
            assert view.status == "failed"
            assert expected.paths <= failures
        else:
            assert view.status == "done", view.failures
            assert comparable(view.result) == expected.output
            # A failure that `on_error` let pass may list more: those that it had itself let pass.
            assert expected.failures <= failures
            assert bool(failures) == bool(expected.failures)
            if view.branch:
                assert self.engine.files(view).keys() == expected.files
        assert self.results() == self.reference.ran
        assert {node.status for node in view.nodes} <= {"done", "failed", "skipped", "blocked"}
        tries = self.reference.world.tries
        calls = Counter({path: tries[path] for path in tries if path not in self.reference.turns})
        assert self.world.tries.keys() == calls.keys()
        assert self.world.tries >= calls if self.crashes else self.world.tries == calls
        asked = {one["path"] for one in self.engine.requests() if one["time"] >= self.began}
        assert asked == self.reference.turns.keys()


def check(engine, seed, kinds, eras):
    trial, view = Trial(engine, seed, kinds), None
    for number in range(eras):
        view = trial.era(number, view)


@pytest.mark.parametrize(
    "seed",
    [seed if seed < 24 else pytest.param(seed, marks=pytest.mark.slow) for seed in range(SEEDS)],
)
def test_a_random_graph_ends_as_the_reference_does(engine, seed):
    check(engine, seed, CHEAP, eras=5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS // 25))
def test_commits_flow_through_a_random_graph_as_in_the_reference(engine, seed):
    check(engine, seed, COMMITS, eras=3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", sorted({*range(SEEDS // 35), 13}))  # 13 has a jury and a plan.
def test_a_random_graph_of_agents_ends_as_the_reference_does(engine, seed):
    check(engine, seed, AGENTS, eras=2)
