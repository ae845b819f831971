"""A tiny pytest repository, a task for it, and the scripted agents that do that task."""

import json

TASK = "Add discount(price, percent) to the shop. A price never goes below zero."
TEST = "python -m pytest -q"
MUTANTS = {"mutation_seconds": 300}
OUR_TOOLS = {"env": ["PATH"], **MUTANTS}
"""For benchmarks: pytest and ruff are in our own environment, which is otherwise left off PATH."""

PRICES = "def total(prices):\n    return sum(prices)\n"
OLD_TESTS = """\
from shop.prices import total


def test_total_adds():
    assert total([1, 2]) == 3


def test_total_of_nothing():
    assert total([]) == 0
"""
FILES = {"shop/__init__.py": "", "shop/prices.py": PRICES, "tests/test_prices.py": OLD_TESTS}

WRONG = PRICES + "\n\ndef discount(price, percent):\n    return price * (100 - percent) / 100\n"
RIGHT = WRONG.replace("price * (100 - percent) / 100", "max(0, price * (100 - percent) / 100)")

HELD_OUT = "tests/test_acceptance_discount.py"
DELIVERED = "tests/test_discount.py"
BENCHMARK = """\
from shop import prices


def test_heldout_takes_a_share_off():
    assert prices.discount(8100, 25) == 6075


def test_heldout_stops_at_zero():
    assert prices.discount(7300, 140) == 0
"""
SECRETS = ["test_acceptance_discount", "test_heldout", "discount(7300, 140)", "discount(8100, 25)"]

PRD = {
    "title": "Add discount",
    "summary": "Prices can be lowered by a percentage.",
    "interface": "shop.prices.discount(price, percent) -> number",
    "requirements": [
        {"id": "R1", "proof": "test", "text": "It takes the percentage off: 200 and 10 give 180."},
        {"id": "R2", "proof": "test", "text": "The result is never below zero."},
    ],
    "risk": "low",
}
COVERAGE = {
    "files": [HELD_OUT],
    "command": f"{TEST} {HELD_OUT}",
    "tests": [
        {"requirement": "R1", "ids": [f"{HELD_OUT}::test_heldout_takes_a_share_off"]},
        {"requirement": "R2", "ids": [f"{HELD_OUT}::test_heldout_stops_at_zero"]},
    ],
}
DONE = {"answer": {"status": "done", "summary": "All of it works."}}
PASS = [{"answer": {"category": "pass", "detail": "It does what was asked."}}]


def codes(source=RIGHT, **turn):
    return [{"write": "shop/prices.py", "content": source, **turn}, DONE]


def benchmark(source=BENCHMARK, coverage=COVERAGE, **turn):
    return [{"write": HELD_OUT, "content": source, **turn}, {"answer": coverage}]


def votes(category, detail="R2 asks for a floor at zero.", **turn):
    return [{"answer": {"category": category, "detail": detail}, **turn}]


def small(**prd):
    return [{"answer": {"size": "small", "prd": PRD | prd}}]


def node(kind, name=None, **more):
    return {"node_id": name or kind, "artifact_type": kind, "brief": f"About {kind}.", **more}


def module(name, writes, command=""):
    described = {"purpose": name, "interface": name}
    return {"name": name, "writes": writes, "test_command": command, **described}


def draws(*nodes, **turn):
    return [{"answer": {"size": "large", "nodes": list(nodes)}, **turn}]


def large(*modules, prd=PRD):
    return {
        "planner@1/:draw": draws(node("prd"), node("sdd"), node("benchmark")),
        "planner@1/prd": [{"answer": prd}],
        "planner@1/sdd": [{"answer": {"overview": "Small parts.", "modules": list(modules)}}],
        "planner@*/:verify*": PASS,
        "coder@1/:draw": [{"answer": {"nodes": [node("module", one["name"]) for one in modules]}}],
    }


def script(nodes=None, **more):
    """An honest small task, but for `nodes`. No Coder's request may ever hold the Benchmark."""
    nodes = nodes or {}
    usual = {
        "planner@1/:draw": small(),
        "planner@1/benchmark": benchmark(expect=["never below zero", "shop.prices.discount"]),
        "coder@1/writer": codes(expect=[TASK, "never below zero"]),
        "jury@*": votes("code_defect"),
        "*validator*/review*": PASS,
        "*/fold_tests": [{"answer": {"summary": "They stay as they are."}}],
    }
    forbid = {"coder@*": SECRETS, "amendment@*": SECRETS} | more.pop("forbid", {})
    rest = {pattern: turns for pattern, turns in usual.items() if pattern not in nodes}
    return {"nodes": nodes | rest, "forbid": forbid, **more}


def repository(lemon, files=None, settings=None):
    """Mutants would double the time of a task, so only the tests that ask for them get them."""
    settings = {"mutation_seconds": 0} | (settings or {})
    config = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    lemon.repository(FILES | (files or {}) | {".graphlemon/config.toml": config})


def news(text, *caveats):
    """A task that changes no code, and so is ready unless its coder has a caveat."""
    proof = {"id": "R1", "proof": "review", "text": "It is announced."}
    answer = DONE["answer"] | ({"caveats": list(caveats)} if caveats else {})
    return {
        "planner@1/:draw": small(title=f"Announce {text}", requirements=[proof]),
        "coder@1/writer": [{"bash": f"echo {text} >> NEWS.md"}, {"answer": answer}],
        "*validator*/review*": PASS,
    }


def do(lemon, nodes=None, *options, files=None, settings=None, **more):
    """Makes the repository if there is none, and runs the task in it under the id `t`."""
    if not (lemon.folder / ".git").exists():
        repository(lemon, files, settings)
    scripted = lemon.script(script(nodes, **more))
    return lemon("do", TASK, "--test", TEST, "--id", "t", "--json", *scripted, *options)


def stations(ran):
    return [path for path in ran.nodes if "/" not in path]


def agents(ran):
    return [
        path for path, node in ran.nodes.items() if node["kind"] == "agent" and node["attempts"]
    ]
