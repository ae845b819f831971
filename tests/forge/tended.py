"""A pull request of ours on the real Gitea, and the service's looks at it."""

import asyncio

from forge.steps import clone_of
from graphlemon.journal import Journal, Status
from graphlemon.service.tending.polling import Tending
from shop import PASS, TEST, news


def opened(lemon, gitea, runs, settings="", **more):
    """The task `t` adds a line to NEWS.md. `runs` scripts the runs that tend it."""
    hosted = gitea.repository()
    clone_of(lemon, hosted, {".graphlemon/config.toml": f"mutation_seconds = 0\n{settings}"})
    scripted = lemon.script({"runs": {"t": news("sale"), **runs}, **more})
    ran = lemon("do", "Announce it.", "--land", "pr", "--test", TEST, "--id", "t", *scripted)
    assert ran.code == 0, ran
    (pull,) = hosted.pulls()
    return hosted, pull["number"]


def reads(*readings, **turn):
    return {"reader": [{"answer": {str(n): one for n, one in enumerate(readings, 1)}, **turn}]}


def resolves(path):
    keeps_both = {"bash": f"sed -i '/^|/,/^=/d; /^[<=>]/d' {path}"}
    answer = {"answer": {"resolved": True, "note": "Both stay."}}
    return {"*:resolve*": [keeps_both, answer], "*validator*/review*": PASS}


def look(lemon):
    """One look by a service that has just started. Gives the runs that are then queued."""
    with Journal(lemon.home) as journal:
        asyncio.run(Tending()(journal))
        return [run.id for run in journal.runs_with(Status.QUEUED)]


def settle(lemon):
    """Looks and works until nothing is queued. Gives the runs that were worked on."""
    worked = []
    while queued := look(lemon):
        for id in queued:
            lemon("resume", id)
        assert not set(queued) & set(worked)
        worked += queued
    return worked


def replies(hosted, number):
    """Each of ours, as its file and what it says."""
    ours = (one for one in hosted.comments(number) if "Written by graphlemon" in one["body"])
    return [(one.get("path"), one["body"].partition("\n\n<sub>")[0]) for one in ours]
