"""A backlog's passes, one at a time, over tasks that do not run."""

import asyncio

import pytest

import graphlemon
from backlogs import plan, states, submit
from delivered_branches import Project, edited
from graphlemon.journal import Journal, Status
from graphlemon.service.passes import make_pass
from serving import configure


def woken():
    asyncio.run(make_pass("b", by_force=False))
    return states(graphlemon.show("b"))


@pytest.mark.slow
def test_a_refusal_and_an_unresolved_conflict_stand_until_a_person_resumes(lemon, monkeypatch):
    monkeypatch.chdir(lemon.root)  # A pass changes to the repository.
    project, question = Project(lemon), {"task": "asked", "question": "Which?"}
    tasks = plan("a", "b", "both a b", "asked", *"uvwxyz", questions=[question])
    configure(lemon, "budget = 0.01\njobs = 1\n")  # A resolver costs more than one task may.
    gives_up = {"*:resolve*": [{"answer": {"resolved": False, "note": "They disagree."}}]}
    submit(lemon, tasks, {"b": gives_up}, plan_now=False)
    with Journal(lemon.home) as journal:
        journal.backlogs.set_budget("b", 1)
        for id in ("b-1", "b-2"):
            place = {"backlog": "b", "into": "main"}
            project.deliver(id, {"shared.txt": edited(l1=id)}, in_backlog=place)
        assert woken()["both"] == "failed"
        assert journal.backlogs.tasks("b", Status.QUEUED) == [f"b-{n}" for n in range(5, 11)]
    graphlemon.answer("b", {"approved": False})
    for _ in range(2):
        assert woken().items() >= {"both": "failed", "asked": "failed"}.items()
    assert len(lemon.requests()) == 1
    assert "Merge one of graphlemon/b-1, graphlemon/b-2 into" in lemon("show", "b").stdout

    assert states(graphlemon.resume("b"))["asked"] == "failed"
    assert len(lemon.requests()) == 2
    project.commit("graphlemon/b-2", {"shared.txt": edited(l1="b-1")})
    graphlemon.cancel("b")
    assert states(graphlemon.resume("b")).items() >= {"both": "queued", "asked": "waiting"}.items()


def test_a_dependant_has_a_parent_that_was_merged_on_the_remote_and_is_made_only_once(lemon):
    project, place = Project(lemon), {"backlog": "b", "into": "main"}
    submit(lemon, plan("a", "b a"), {})
    with Journal(lemon.home) as journal:
        journal.backlogs.set_budget("b", 1)
        project.deliver("b-1", in_backlog=place, land="pr")
        lemon.git("update-ref", "refs/remotes/origin/main", merged := project.tip("graphlemon/b-1"))
        lemon.git("branch", "-qD", "graphlemon/b-1")
        graphlemon.resume("b")
        spec = journal.spec("b-2")
        assert (spec["source"]["base"], spec["submission"]["follows"]) == (merged, None)
        journal.discard("b-2")  # As `gc --forget` does.
        assert (graphlemon.resume("b").status, journal.has("b-2")) == ("done", False)
