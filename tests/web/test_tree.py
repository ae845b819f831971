"""What the pictures are drawn from: edges, folds, what is yet to come, and the critical path."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from graphlemon.jobs.logs import log_file
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import Journal
from graphlemon.status.attempt_logs import activity
from graphlemon.status.tree import tree
from watching import until

SHAPES = """
nodes:
  - {node_id: quick, value: "['a.py', 'b.py']"}
  - node_id: each
    for_each: nodes.quick
    graph:
      nodes:
        - {node_id: first, value: item}
        - {node_id: second, value: nodes.first}
  - node_id: rounds
    value: round
    repeat: {until: output == 2, max_rounds: 3}
  - node_id: checked
    run: echo "$GRAPHLEMON_REJECTION"
    regenerate: 1
    verify: [{value: output.stdout | length > 1}]
  - {node_id: drawn, plan: Do two things.}
  # It outlasts the others, however loaded the machine is.
  - {node_id: slow, run: "until [ -e 'go' ]; do sleep 0.1; done", depends_on: [quick]}
  - {node_id: go, run: "echo First; echo second; false", on_error: continue,
     depends_on: [each, rounds, checked, drawn]}
  - {node_id: sure, ask: Go on?, depends_on: [slow, go]}
  - {node_id: last, value: 1, depends_on: [sure], description: The end.}
"""
DRAWING = {"nodes": [{"node_id": "one", "value": "1"}, {"node_id": "two", "value": "nodes.one"}]}


@pytest.mark.slow
def test_every_kind_of_nesting_has_its_edges(lemon):
    script = {"nodes": {"drawn/:draw": [{"answer": {"edges": [], "manifest": DRAWING}}]}}
    with Journal(lemon.home) as journal, ThreadPoolExecutor() as pool:
        running = pool.submit(lemon.run, SHAPES, "--id", "r", script=script)
        try:
            until(lambda: any(row.ended_at for row in journal.browsing.at("r", "go")), 90, 0.1)
        finally:
            (lemon.folder / "go").touch()
        ran = running.result()
        assert ran.code == 3, ran
        nodes = {node["path"]: node for node in tree(journal, "r")["nodes"]}
        _, [command] = activity(journal, JobKey("r", "slow", 1))

    assert nodes.keys() == {"", *ran.nodes}
    needs = {
        path: node["needs"]
        for path, node in nodes.items()
        if node.get("parent") and "needs" in node
    }
    assert needs == {
        "each[0]/second": ["each[0]/first"],
        "each[1]/second": ["each[1]/first"],
        "rounds@2": ["rounds@1"],
        "checked~2": ["checked/:verify[0]"],
        "drawn/one": ["drawn/:draw"],
        "drawn/two": ["drawn/one"],
    }
    assert command["text"] == "until [ -e 'go' ]; do sleep 0.1; done"
    assert nodes["go"]["error"] == "exited with 1: First second"
    assert nodes["sure"]["needs"] == ["slow", "go"]
    assert (nodes["last"]["status"], nodes["last"]["about"]) == ("pending", "The end.")
    assert (nodes["each"]["items"], nodes["each[1]"]["label"]) == (2, "b.py")
    assert nodes["checked/:verify[0]"]["verdict"] == "rejected"
    assert nodes["drawn"]["cost"] == ran["cost_usd"] > 0
    assert [path for path in nodes if nodes[path].get("critical")] == ["quick", "slow", "sure"]


def test_a_log_quoted_in_a_prompt_is_not_activity_and_a_long_log_keeps_its_ends(lemon):
    key, prompt = JobKey("r", "a", 1), 'Mend it.\n\n<input name="log">\n[error] boom\n</input>'
    file = log_file(lemon.home, key)
    file.parent.mkdir(parents=True)
    file.write_text(f"[prompt] {prompt}\n" + "[tool] Read: x\n" * 100_000 + "[say] Two\nlines\n")
    with Journal(lemon.home) as journal:
        read, entries = activity(journal, key)
    assert read == prompt
    assert (len(entries), entries[-1]) == (400, {"kind": "say", "text": "Two\nlines"})
