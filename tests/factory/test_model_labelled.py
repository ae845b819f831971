"""Model-labelled fixtures: each answer is a fresh model's, given only that node's rendered prompt.

Replayed, they show that the factory accepts what a model really writes. One task is no measure of
a model's skill.
"""

import asyncio
import json
from pathlib import Path

import pytest
import yaml

from graphlemon import tally
from graphlemon.demo import SCRIPT, TASK, TEST, make_sample
from graphlemon.factory.artifacts import Sdd
from graphlemon.factory.drawn_graphs import CoderGraph, check_coder_graph
from harness import write_files
from process.sandboxes import for_this_machine
from shop import PASS

ANSWERS = Path(__file__).with_name("model_labelled")
REPAIRS = json.loads((ANSWERS / "repairs.json").read_bytes())


def test_a_design_a_drawing_and_a_vote_on_the_demo_are_accepted():
    sdd, drawing, vote = json.loads((ANSWERS / "demo_nodes.json").read_bytes()).values()
    assert check_coder_graph(CoderGraph(**drawing), Sdd(**sdd)) is True
    assert tally(dict.fromkeys("abc", vote))["category"] == "code_defect"


@pytest.mark.slow
def test_a_small_task_as_fresh_models_did_it_passes_in_one_round(lemon):
    kept = json.loads((ANSWERS / "small_task.json").read_text(encoding="utf-8"))
    asyncio.run(make_sample(lemon.folder))
    script = lemon.script({"nodes": kept["nodes"]})
    ran = lemon("do", kept["task"], "--test", TEST, *script)
    assert (ran.code, "acceptance (51 passing)" in ran.stdout) == (0, True), ran
    assert {request["path"] for request in lemon.requests()} == {
        *kept["nodes"],
        "validator@1/fold_tests",
    }


@pytest.mark.slow
def test_a_fresh_fixer_passes_the_demos_benchmark_that_it_never_saw(lemon):
    script = yaml.safe_load(SCRIPT.read_bytes())
    script["nodes"]["coder@2/fixer"] = REPAIRS["fixer"]
    script["nodes"] |= {"validator@2/fold_tests": [{"error": 400}], "validator@2/review": PASS}
    asyncio.run(make_sample(lemon.folder))
    write_files(lemon.home, {"config.toml": for_this_machine("mutation_seconds = 0\n")})
    ran = lemon("do", TASK, "--test", TEST, "--id", "t", *lemon.script(script))
    assert ran.code == 0, ran
    assert "PLAIN_LETTERS" in lemon.git("show", "graphlemon/t:textkit/slug.py")


def test_a_fresh_resolver_keeps_both_changes_to_one_function(lemon):
    lemon.repository({"cart.py": REPAIRS["conflict"]["base"]})
    write = 'printf %s "$0" >cart.py'
    sides = [
        {"node_id": side, "run": ["sh", "-c", write, text], "writes": ["cart.py"]}
        for side, text in REPAIRS["conflict"].items()
        if side != "base"
    ]
    both = "python3 -c 'import cart; print(cart.total([(100, 3)], 10))'"
    nodes = [*sides, {"node_id": "both", "depends_on": ["left", "right"], "run": both}]
    ran = lemon.run({"nodes": nodes}, script={"nodes": {"*": REPAIRS["resolver"]}})
    assert ran.nodes["both"]["output"]["lines"] == ["270"], ran
