"""A repository's own stations: whole copies of the first release's, edited as a user would.

Never change the files in `stations/`. They are what users copied.
"""

from pathlib import Path

EDITS = {
    "planner": {
        "model: sonnet\n    agent: >\n      Write the business": (
            "model: haiku\n    agent: >\n      Think of the shopkeeper. Write the business"
        ),
    },
    "coder": {
        "Build your module of": "Build the module called {{ inputs.modules.module.name }} of",
        "node_id: module\n": "node_id: module\n    model: haiku\n",
    },
    "validator": {
        "  - node_id: gates_passed\n    value: >\n": (
            "  - node_id: floor\n"
            "    run: grep -c 'max(0' shop/prices.py || true\n\n"
            "  - node_id: gates_passed\n    value: >\n"
            '      nodes.floor.lines == ["1"] and\n'
        ),
        "This change is risky. Review": "Money is at stake. Review",
        "    profile: reviewer\n    jury:": "    profile: reviewer\n    model: haiku\n    jury:",
    },
    "jury": {
        "model: sonnet": "model: haiku",
        "What is the root cause of this failure?": "Why did the shop's change fail?",
    },
}


def edited_stations():
    """The four files, by their paths in a repository."""
    files = {}
    for station, edits in EDITS.items():
        text = (Path(__file__).with_name("stations") / f"{station}.yaml").read_text()
        for old, new in edits.items():
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        files[f".graphlemon/stations/{station}.yaml"] = text
    return files
