"""A limit is defined in `graphlemon.limits` alone, and every way to start a run offers it."""

import json
from pathlib import Path

import pytest

import graphlemon
from graphlemon.cli import main
from graphlemon.journal import Journal
from graphlemon.limits import LIMITS, LimitKeywords
from graphlemon.settings import Schedule, Settings
from graphlemon.web.requests import Resumption, Revision, Submission, parsed

GRAPH = {"nodes": [{"node_id": "go", "ask": "Go on?"}]}


def stored(lemon, run):
    with Journal(lemon.home) as journal:
        return {name: journal.spec(run.id)["settings"][name] for name in LIMITS}


def test_each_front_door_offers_every_limit():
    commands = ("do", "run", "resume", "revise", "submit")
    doors = {name: [one.name for one in main.commands[name].params] for name in commands}
    models = (Settings, Schedule, Submission, Revision, Resumption)
    doors |= {model.__name__: model.model_fields for model in models}
    manual = (Path(__file__).parents[1] / "docs/settings.md").read_text()
    doors["the manual"] = [name for name in LIMITS if f"| `{name}` |" in manual]
    assert LIMITS
    assert [(door, name) for door in doors for name in LIMITS if name not in doors[door]] == []
    keywords = {name: limit.default.__class__ | None for name, limit in LIMITS.items()}
    assert LimitKeywords.__annotations__ == keywords


def test_every_limit_reaches_the_run_and_none_leaves_it_alone(lemon):
    run = graphlemon.run_graph(GRAPH, cwd=lemon.folder, **dict.fromkeys(LIMITS, 3))
    graphlemon.resume(run.id, **dict.fromkeys(LIMITS))
    assert stored(lemon, run) == dict.fromkeys(LIMITS, 3)
    graphlemon.resume(run.id, **dict.fromkeys(LIMITS, 2))
    assert stored(lemon, run) == dict.fromkeys(LIMITS, 2)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("run_graph", [GRAPH]),
        ("run_task", ["Do it."]),
        ("submit", ["Do it."]),
        ("resume", ["r"]),
        ("revise", ["r", "More."]),
    ],
)
def test_a_setting_that_is_no_limit_is_no_keyword(lemon, function, arguments):
    with pytest.raises(TypeError, match="unexpected keyword argument 'sandbox'"):
        getattr(graphlemon, function)(*arguments, sandbox="off")


def test_a_request_passes_on_only_the_limits_that_it_sets():
    body = parsed(Resumption, json.dumps({"budget": 5, "jobs": None}).encode())
    assert body.model_dump(exclude_unset=True) == {"budget": 5}
