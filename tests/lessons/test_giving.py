"""Whole tasks, for who is given which lesson."""

import json

import pytest

import graphlemon
import shop
from graphlemon.factory.reporting.page import page
from graphlemon.factory.reporting.report import Report, report_of
from graphlemon.factory.reporting.sections import Telling
from graphlemon.journal import Journal

LESSONS = {
    "everywhere": ("*", "Write British English, as in ~/notes/style.md."),
    "planned": ("shop/", "Money is rounded last."),
    "designed": ("notes/", "Notes are dated."),
    "changed": ("NEWS.md", "News is one line."),
    "web": ("web/", "Scripts are modules."),
    "exported": ("shop/", "Prices are numbers."),
    "late": ("*", "This came too late."),
}


def add(lemon, *names):
    for paths, text in map(LESSONS.get, names):
        graphlemon.add_lesson(text, paths, repo=lemon.folder)


def given(lemon):
    """The lessons in each agent's first request."""
    found = {}
    for request in lemon.requests():
        body = json.dumps(request["body"]["messages"][0])
        lessons = body.partition('<input name=\\"lessons_of_this_repository')[2]
        found.setdefault(request["path"], {x for x in LESSONS if LESSONS[x][1] in lessons})
    return found


@pytest.mark.slow
def test_each_agent_gets_the_lessons_of_the_paths_known_by_then(lemon):
    """A large task, with prompts of its own, that waits once while a lesson is added."""
    own = "nodes: [{node_id: prd, agent: Write ours., regenerate: 0}]"
    files = {"AGENTS.md": "- Prices are numbers.\n", ".graphlemon/stations/planner.yaml": own}
    shop.repository(lemon, files)
    add(lemon, "everywhere", "planned", "designed", "changed", "web", "exported")
    nodes = shop.large(shop.module("prices", ["shop/", "notes/", "*.md"]))
    nodes |= {f"planner@1/{name}~2": nodes[f"planner@1/{name}"] for name in ("prd", "sdd")}
    nodes["coder@1/prices"] = [{"bash": "echo Discounts > NEWS.md"}, *shop.codes()]
    nodes["*validator*/review"] = [shop.PASS[0] | {"expect": ["is not followed is a fault"]}]
    assert shop.do(lemon, nodes, "--approve-plan").code == 3
    planned = len(lemon.requests())

    add(lemon, "late")
    lemon("answer", "t", "--approve")
    ran = lemon("resume", "t", "--json")
    assert ran["status"] == "done", ran
    assert not [x["path"] for x in lemon.requests()[planned:] if x["path"].startswith("planner")]
    first, second = {"everywhere"}, {"everywhere", "planned"}
    assert given(lemon) == {
        "planner@1/:draw": first,
        "planner@1/prd": first,
        "planner@1/prd~2": second,
        "planner@1/prd~2/:verify[1]": second,
        "planner@1/benchmark": second,
        "planner@1/sdd": second,
        "planner@1/sdd~2": second | {"designed"},
        "coder@1/prices": second | {"designed"},
        "validator@1/fold_tests": second | {"designed", "changed"},
        "validator@1/review": second | {"designed", "changed"},
    }

    report = Report.model_validate(ran["result"])
    used = [LESSONS[name][1] for name in ("everywhere", "planned", "designed", "changed")]
    assert [one.text for one in report.lessons] == used
    assert report.lessons[0].sources[0].kind == "added"
    shown = lemon("show", "t").stdout
    assert [one.id for one in report.lessons if one.id not in shown] == []
    public = page(Telling(report, is_local=False))
    assert f"## Lessons\n- {report.lessons[0].id}: Write British English, as in (a local" in public
    assert "~/notes" not in public

    with Journal(lemon.home) as journal:
        journal.history.trim("t", journal.spec("t"))
        assert report_of(shop.TASK, journal.nodes("t")).lessons == report.lessons


@pytest.mark.slow
def test_a_task_that_began_with_no_lessons_takes_none_and_its_revision_does(lemon):
    nodes = shop.news("it")
    unclear = [{"answer": {"size": "unclear", "question": "Which news?"}}]
    nodes |= {"planner@1/:draw": unclear, "planner@1/:draw[1]": nodes["planner@1/:draw"]}
    assert shop.do(lemon, nodes).code == 3
    add(lemon, "late", "changed", "planned", "web")
    lemon("answer", "t", "--note", "Ours.")
    ran = lemon("resume", "t", "--json")
    assert (ran["status"], ran["result"]["lessons"]) == ("done", []), ran
    assert "lessons_of" not in json.dumps(lemon.requests())
    assert [one["path"] for one in lemon.requests()].count("planner@1/:draw") == 1

    (lemon.root / "requests.jsonl").unlink()
    nodes = shop.news("more")
    nodes["planner@1/:draw"][0]["answer"]["prd"]["files"] = ["NEWS.md", "web/app.js"]
    nodes["planner@1/:draw~2"] = [nodes["planner@1/:draw"][0] | {"expect": ["had not seen"]}]
    script = lemon.script(shop.script(nodes, auto=True))
    ran = lemon("revise", "t", "Say more in NEWS.md.", "--json", *script)
    assert ran["status"] == "done", ran
    # The revision's words name NEWS.md. Both plans name shop.prices, but this one leaves it alone.
    first = {"late", "changed", "planned"}
    later = ("coder@1/writer", "validator@1/review")
    assert {path: got for path, got in given(lemon).items() if "@" in path} == {
        "planner@1/:draw": first,
        "planner@1/:draw~2": first | {"web"},
        **{path: {"late", "changed", "web"} for path in later},
    }
