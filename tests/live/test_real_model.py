"""Run by `make test-live` only. These use your own login and a real model, for up to $3."""

import pytest

pytestmark = [pytest.mark.live, pytest.mark.timeout(1800)]

JURY = """
nodes:
  - node_id: verdict
    model: haiku
    jury:
      question: Does add() in add.py return the sum of its arguments? Read the file.
      categories: [correct, wrong]
      perspectives:
        reading: Read the code.
        example: Work through add(2, 3).
        edges: Think about zero and negative numbers.
result: nodes.verdict.category
"""


def test_a_tiny_task_is_delivered(lemon):
    ran = lemon("doctor", "--live", "--json")
    assert {check["name"]: check["status"] for check in ran["checks"]}["live task"] == "ok", ran


def test_jurors_overlap_in_time_and_see_an_obvious_bug(lemon):
    (lemon.folder / "add.py").write_text("def add(a, b):\n    return a - b\n")
    ran = lemon.run(JURY, "--budget", "1")
    assert (ran.code, ran.json.get("result")) == (0, "wrong"), ran
    jurors = [node for node in ran["nodes"] if node["kind"] == "agent"]
    assert len(jurors) == 3
    assert max(one["started_at"] for one in jurors) < min(one["ended_at"] for one in jurors)
