"""The commands and the dashboard, on a machine that did none of a fleet's work."""

import asyncio
import os
import time

import pytest

import graphlemon
import shop
from fleets import new_database
from forge.github_server import TOKEN, running_github
from forge.steps import over_ssh
from graphlemon.api.retention import gc
from graphlemon.api.tasks import revise
from graphlemon.journal import Journal, Ticket
from graphlemon.process.orphans import supervising
from graphlemon.runs.deployment import deployment_for_queue
from graphlemon.runs.spec import Spec
from graphlemon.status import board, changes, details, listing, tree
from graphlemon.status.morning_report import morning_report
from graphlemon.web.html_export import write_shared_page
from graphlemon.workspace import pins
from harness import git
from programs import program
from serving import configure, run_nodes

pytestmark = pytest.mark.fleet


@pytest.fixture
def github(lemon, monkeypatch):
    """The shop and the user's fork are on it, and are reached by a stand-in for ssh."""
    lemon.repository(shop.FILES)
    git(lemon.root, "clone", "-q", "--bare", lemon.folder, "acme/shop.git")
    git(lemon.root, "clone", "-q", "--bare", lemon.folder, "reader/shop.git")
    lemon.git("remote", "add", "upstream", "git@127.0.0.1:acme/shop.git")
    lemon.git("remote", "add", "origin", "git@127.0.0.1:reader/shop.git")
    over_ssh(lemon, monkeypatch)
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    with running_github() as server:
        yield server


def test_a_pull_request_of_a_fleets_can_be_read_and_revised(lemon, fleet_of, github):
    program("chromium")
    forges = f'forges."127.0.0.1" = {{kind = "github", api = "{github.url}/api/v3"}}'
    with fleet_of(forges) as fleet, supervising(lemon.home):
        shown = {"title": "A page", "command": "cp shop/prices.py a.html", "page": "a.html"}
        plan = {"planner@1/:draw": shop.small(demonstrations=[shown])}
        journal, script = fleet.journal, lemon.save(shop.script(plan))
        given = {"repo": lemon.folder, "test": shop.TEST, "script": script}
        graphlemon.submit(shop.TASK, id="t", land="pr", **given)
        assert listing.shown(journal, "t").obstacle == "It waits for a worker."
        [worker] = fleet.hire(1)
        fleet.reaches("t", "done", 300)
        worker.stop()
        delivered, [pull] = journal.run("t").commit, github.pulls.values()
        assert pull["head"] == "reader:graphlemon/t"
        assert git(lemon.root / "reader/shop.git", "rev-parse", "graphlemon/t") == delivered

        assert "+def discount" in changes.changes(journal, "t", "coder@1/writer")["patch"]
        assert shop.DELIVERED in changes.changes(journal, "t")["patch"]
        for mirror in pins.mirrors(lemon.home):
            assert shop.HELD_OUT not in git(mirror.path, "log", "--all", "--name-only")
        assert shop.TASK in details.node(journal, "t", "coder@1/writer", None)["prompt"]
        assert "landing" in [node["path"] for node in tree.tree(journal, "t")["nodes"]]
        assert [one["id"] for one in board.board(journal)["finished"]] == ["t"]
        assert listing.listed(journal, "done", "DISCOUNT", 10, 0)[1] == 1
        assert journal.browsing.repositories(10) == [str(fleet.exchange)]
        assert journal.browsing.events("t")[-1].seq == journal.browsing.last_seq()
        write_shared_page(journal, "t", page := lemon.root / "t.html")
        assert "+def discount" in page.read_text()
        assert page.read_text().count("data:image/png;base64,iVBOR") == 2
        asked = len(github.requests)
        [told] = morning_report(journal).sections["landed"]
        assert github.requests[asked:][-1].url.path.endswith("/acme/shop/pulls/1")
        assert (told.pull_request, told.merged, told.order) == (pull["html_url"], False, 1)

        graphlemon.submit("More.", id="u", after="t", base="graphlemon/t", **given)
        spec = Spec.model_validate(journal.spec("u"))
        spec = asyncio.run(deployment_for_queue(journal).take_up(journal, "u", spec)).stored
        assert spec.source.base == delivered
        revision = asyncio.run(revise("t", "Round to cents.", script=script, ticket=Ticket()))
        assert journal.spec(revision.id)["source"]["base"] == delivered

        assert asyncio.run(gc(older_than=0)).problems == []
        assert [id for id in ("t", "u", revision.id) if not fleet.refs_of(id)] == ["t"]
        assert journal.history.is_trimmed("t")
        assert shop.DELIVERED in changes.changes(journal, "t")["patch"]


def test_a_machine_that_joins_loses_none_of_its_runs_nor_the_fleets_notices(lemon, postgres_server):
    run_nodes(lemon, "own", {"node_id": "a", "run": "false"})
    long_ago = time.time() - 30 * 86400
    os.utime(lemon.home / "runs/own", (long_ago, long_ago))
    rest = 'temporal = "127.0.0.1:1"\nexchange = "/unused"'
    configure(lemon, f'[fleet]\ndatabase = "{new_database(postgres_server)}"\n{rest}')

    async def attend(journal):
        async with deployment_for_queue(journal).notifying(journal):
            await gc()

    with Journal(lemon.home) as journal:
        journal.memos.set("notices/of-the-service", {"after": 0})
        asyncio.run(attend(journal))
        assert journal.memos.get("notices/of-the-service")
    assert list(lemon.home.glob("runs/own/logs/*"))
