"""A backlog with `--land pr`, against a real Gitea."""

import pytest

import graphlemon
from backlogs import at_rest, plan, submit, writes
from forge.steps import clone_of
from graphlemon.journal import Ticket
from serving import service

pytestmark = pytest.mark.slow


def test_a_dependant_is_a_stacked_pull_request_that_follows_its_revised_parent(lemon, gitea):
    hosted = gitea.repository()
    clone_of(lemon, hosted, {".graphlemon/config.toml": "mutation_seconds = 0\n"})
    submit(lemon, plan("a", "b a"), {"b-1": writes("a"), "b-2": writes("b")}, land="pr")
    with service(lemon):
        at_rest(lemon, "done")
        script = lemon.save({"nodes": writes("a", "echo more >> a.md")})
        graphlemon.revise("b-1", "Say more.", script=script, ticket=Ticket())
        view = at_rest(lemon, "done")
    first, second = sorted(hosted.pulls(), key=lambda one: one["number"])
    assert (first["base"]["ref"], second["base"]["ref"]) == ("main", "graphlemon/b-1")
    assert f"It builds on pull request {first['number']}," in second["body"].splitlines()[0]
    assert view.result["tasks"][1]["pull_request"] == second["html_url"]
    lemon.git("fetch", "-q", hosted.url_for("owner"), "graphlemon/b-2")
    assert lemon.git("show", "FETCH_HEAD:a.md") == "a\nmore"
    assert lemon.git("diff", "--name-only", "graphlemon/b-1...FETCH_HEAD") == "b.md"
