"""SIGKILL at seeded instants, again and again, with a resume after each."""

import asyncio
import random
import re
import time
from collections import Counter
from dataclasses import dataclass

import pytest

from graphlemon import demo
from graphlemon.graph.documents import read_data
from graphlemon.journal import RULING, Journal
from harness import write_files
from process.sandboxes import for_this_machine
from watching import alive, descendants, until, working_in

GRAPH_SEEDS = range(1)
DEMO_SEEDS = range(1)

# Each command counts its own starts, and leaves a child that only the supervisor can end.
GRAPH = """
inputs: {counter: {type: string}}
nodes:
  - node_id: parts
    run: 'echo parts >> "$COUNTER"; sleep 300 & sleep .1; printf "a\\nb\\nc\\n"'
    env: &env {COUNTER: "{{ inputs.counter }}"}
  - node_id: fan
    for_each: nodes.parts.lines
    run: 'echo "fan[$I]" >> "$COUNTER"; sleep 300 & echo once >> "$P.txt"; sleep ".$I"'
    env: {<<: *env, I: "{{ index }}", P: "{{ item }}"}
    writes: ["{{ item }}.txt"]
  - node_id: left
    agent: Write left.txt.
    writes: [left.txt]
    verify:
      - run: 'echo "check $(cat left.txt)" >> "$COUNTER"; grep -q right left.txt'
        env: *env
  - {node_id: right, agent: Write right.txt., writes: [right.txt]}
  - node_id: join
    depends_on: [fan, left, right]
    run: 'echo join >> "$COUNTER"; sleep 300 & cat [abc].txt left.txt right.txt >> all.txt'
    env: *env
    writes: [all.txt]
  - {node_id: last, depends_on: [join], agent: Sum up., writes: [last.txt]}
"""
SCRIPT = {
    "nodes": {
        "left": [{"write": "left.txt", "content": "wrong\n"}, {"answer": "first"}],
        "left~2": [{"write": "left.txt", "content": "right\n"}, {"answer": "second"}],
        "right": [{"bash": "sh -c 'sleep 300 &' >&- 2>&-; echo r > right.txt"}, {"answer": "ok"}],
        "last": [{"bash": "grep -c . all.txt > last.txt"}, {"answer": "ok"}],
    }
}
CHECKS = {"check wrong": "left/:verify[0]", "check right": "left~2/:verify[0]"}


@dataclass
class Kill:
    journalled: set[str]
    running: set[str]
    """The kinds of the nodes that it cut short."""
    evidence: Counter


def make_untidy(lemon):
    write_files(lemon.folder, {"notes.md": "one\n", "todo.md": "one\n"})
    lemon.git("add", "-A")
    lemon.git("commit", "-qm", "Notes")
    lemon.git("branch", "theirs")
    write_files(lemon.folder, {"notes.md": "stashed\n"})
    lemon.git("stash", "-q")
    write_files(lemon.folder, {"todo.md": "staged\n"})
    lemon.git("add", "todo.md")
    write_files(lemon.folder, {"notes.md": "uncommitted\n", "untracked.md": "untracked\n"})


def checkout_of(lemon):
    """Every file's bytes, the index, refs and reflogs among them, but for what delivery adds."""
    ours = re.compile(r"\.git/(objects|(logs/)?refs/heads/graphlemon)/")
    files = {str(file.relative_to(lemon.folder)): file for file in lemon.folder.rglob("*")}
    return {
        n: file.read_bytes() for n, file in files.items() if file.is_file() and not ours.match(n)
    }


def evidence_of(lemon):
    """How often each path has reached the model or started its command, by their own records."""
    counter = lemon.root / "counter"
    starts = counter.read_text().splitlines() if counter.exists() else []
    asked = [request["path"] for request in lemon.requests()]
    return Counter([*(CHECKS.get(line, line) for line in starts), *asked])


def attempts_of(lemon, run_id):
    """None if the run was not recorded."""
    if not (lemon.home / "journal.db").exists():
        return None
    with Journal(lemon.home) as journal:
        rows = journal.nodes(run_id) if journal.has(run_id) else None
    return rows and [row for row in rows if row.attempt != RULING]


def reported_done(log):
    return re.findall(r"^done +(\S+)", log.read_text(encoding="utf-8"), re.MULTILINE)


def kinds_at_work(lemon):
    return {row.kind for row in attempts_of(lemon, "killed") or () if row.status == "running"}


def live_once(lemon, command, steps, moment, kind):
    """Kills it a moment after so many steps: its opening line, then each node that is done.

    With `kind`, it then waits until such a node is at work.
    """
    log = lemon.root / "progress"

    def reached(count):
        taken = bool(log.stat().st_size) + len(reported_done(log))
        return taken >= count or process.poll() is not None

    with log.open("w") as stderr, lemon.start(*command, stderr=stderr) as process:
        try:
            until(lambda: reached(steps), 120)
            # On a fast machine many nodes fit into a moment, so two more end it.
            instant = time.monotonic() + (0.4 * moment**2 if steps else 1.5 * moment)
            until(lambda: time.monotonic() > instant or reached(steps + 2))
            until(lambda: not kind or kind in kinds_at_work(lemon) or process.poll() is not None)
            children = descendants(process)
        finally:
            process.kill()
    assert process.returncode in (0, -9), log.read_text(encoding="utf-8")
    return process.returncode == 0, children, set(reported_done(log))


def kill_until_done(lemon, start, rng, stride):
    kills, children = [], []
    while True:
        assert len(kills) < 200, "the run makes no progress"
        recorded = attempts_of(lemon, "killed") is not None
        command = ("resume", "killed") if recorded else (*start, "--id", "killed")
        steps = rng.randint(0, stride) if kills else 0
        # Chance alone can miss every agent, since they are over so soon.
        missed = steps and not any("agent" in kill.running for kill in kills)
        aim = "agent" if missed else None
        ended, sampled, reported = live_once(lemon, command, steps, rng.random(), aim)
        children += sampled
        # Either they go with no help from a next start, or that start races their ending.
        if ended or rng.random() < 0.6:
            until(lambda: not alive(children) + working_in(lemon.root, lemon.home), 15)  # noqa: B023
        if ended:
            assert children
            return kills
        rows = attempts_of(lemon, "killed") or []
        journalled = {row.path for row in rows if row.status == "done"}
        assert reported <= journalled
        kills.append(Kill(journalled, kinds_at_work(lemon), evidence_of(lemon)))


def survives_kills(lemon, start, seed, stride):
    make_untidy(lemon)
    checkout = checkout_of(lemon)

    kills = kill_until_done(lemon, start, random.Random(seed), stride)

    evidence = evidence_of(lemon)
    for kill in kills:
        again = {path for path in kill.journalled if evidence[path] != kill.evidence[path]}
        assert not again, "journalled nodes ran again"
    events = lemon("events", "killed", "--json").json
    done = Counter(event["path"] for event in events if event["type"] == "node_completed")
    assert max(done.values()) == 1
    assert evidence.keys() <= done.keys()
    assert checkout_of(lemon) == checkout

    # Mutants are most of a task's nodes, and a small part of its steps.
    steps = {path for path in done if "/trials/" not in path}
    thirds = {min(2, 3 * len(kill.journalled & steps) // len(steps)) for kill in kills}
    assert thirds == {0, 1, 2}, "the kills must land all through the run"
    assert {"agent", "run"} <= set().union(*(kill.running for kill in kills))
    print(f"Of {len(done)} nodes, done at each kill:", *(len(kill.journalled) for kill in kills))

    agents = {request["path"] for request in lemon.requests()}
    calm = lemon(*start, "--id", "calm", "--json")
    assert calm.code == 0, calm
    assert {path for path, node in calm.nodes.items() if node["model"]} == agents
    trees = [lemon.git("rev-parse", f"graphlemon/{name}^{{tree}}") for name in ("killed", "calm")]
    assert trees[0] == trees[1] != lemon.git("rev-parse", "HEAD^{tree}")
    lemon.git("fsck", "--no-dangling")


@pytest.mark.parametrize("seed", GRAPH_SEEDS)
def test_killing_a_parallel_graph_repeats_and_loses_nothing(lemon, seed):
    (lemon.root / "counter").touch()
    settings = for_this_machine(f'write_paths = ["{lemon.root}/counter"]\n')
    write_files(lemon.home, {"config.toml": settings})
    lemon.repository({})
    counter = f"counter={lemon.root / 'counter'}"
    start = ("run", lemon.save(GRAPH), "--input", counter, *lemon.script(SCRIPT))
    survives_kills(lemon, start, seed, stride=3)
    assert lemon.git("show", "graphlemon/killed:all.txt") == "once\nonce\nonce\nright\nr"
    assert lemon.git("show", "graphlemon/killed:last.txt") == "5"


@pytest.mark.slow
@pytest.mark.parametrize("seed", DEMO_SEEDS)
def test_killing_the_demo_task_repeats_and_loses_nothing(lemon, seed):
    asyncio.run(demo.make_sample(lemon.folder))
    start = ("do", demo.TASK, "--test", demo.TEST, *lemon.script(read_data(demo.SCRIPT)))
    survives_kills(lemon, start, seed, stride=6)
