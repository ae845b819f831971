"""The outcome of a task with a pull request, against a real Gitea."""

import socket

import pytest

import graphlemon
from graphlemon.journal import Journal
from graphlemon.status import forge_news
from graphlemon.status.judging import records
from harness import git
from outcome_steps import Shop
from watching import until

pytestmark = pytest.mark.slow

SETTINGS = {"forges": {"127.0.0.1": {"kind": "gitea"}}}


def test_the_forge_tells_what_the_repository_has_not_fetched(lemon, gitea, monkeypatch):
    shop, hosted = Shop(lemon), gitea.repository()
    url, numbers = hosted.url_for("owner"), {}
    shop.do("delete")
    lemon.git("remote", "add", "origin", hosted.url)
    lemon.git("push", "-q", url, "main")
    for id in ("squashed", "rebased", "closed", "by-hand"):
        branch, base = f"graphlemon/{id}", shop.tip("main")
        message = f"Do {id}\n\nGraphlemon-Run: {id}"
        tip = shop.commit(branch, {f"{id}.txt": f"The work of {id}\n"}, message, "main")
        lemon.git("push", "-q", url, branch)
        pull = once_gitea_can(hosted, "/pulls", head=branch, base="main", title=id)
        facts = {"result": {"pull_request": pull["html_url"]}, "spec": {"settings": SETTINGS}}
        shop.record(id, branch, tip, base, land="pr", target="main", **facts)
        numbers[id] = pull["number"]
    lemon.git("branch", "-qD", "graphlemon/rebased")
    assert graphlemon.show("rebased").outcome == "open"

    theirs = lemon.root / "theirs"
    git(lemon.root, "clone", "-q", "-b", "graphlemon/rebased", url, str(theirs))
    (theirs / "rebased.txt").write_text("The work, as a reviewer wants it\n")
    git(theirs, "commit", "-qam", "Word it better")
    git(theirs, "push", "-q")
    until(lambda: git(theirs, "rev-parse", "HEAD") in git(theirs, "ls-remote", url, "refs/pull/*"))
    for id, how in {"squashed": "squash", "rebased": "rebase"}.items():
        fields = {"Do": how, "delete_branch_after_merge": True}
        once_gitea_can(hosted, f"/pulls/{numbers[id]}/merge", **fields)
    for id in ("closed", "by-hand"):
        hosted.ask("owner", "PATCH", f"/pulls/{numbers[id]}", state="closed")
    git(theirs, "fetch", "-q")
    git(theirs, "switch", "-q", "main")
    git(theirs, "cherry-pick", "-x", "origin/graphlemon/by-hand")
    git(theirs, "push", "-q")

    def outcomes():
        return {x["id"]: x["outcome"] for x in graphlemon.report()["landed"] if x["id"] != "a"}

    before = set(lemon.folder.rglob("*"))
    wanted = {"squashed": "merged", "rebased": "edited", "closed": "rejected", "by-hand": "merged"}
    assert outcomes() == outcomes() == wanted
    assert {id: graphlemon.show(id).outcome for id in wanted} == wanted
    (edit,) = shop.edits()
    assert (edit.run, [*edit.messages]) == ("rebased", ["Word it better"])
    assert "+The work, as a reviewer wants it" in edit.diff

    git(theirs, "revert", "--no-edit", graphlemon.show("squashed").merge_commit)
    git(theirs, "push", "-q")
    view = graphlemon.show("squashed")
    assert (view.reverted_by, view.outcome_source) == (git(theirs, "rev-parse", "HEAD"), "forge")
    hosted.ask("owner", "PATCH", f"/pulls/{numbers['closed']}", state="open")
    assert graphlemon.show("closed").outcome == "open"
    assert set(lemon.folder.rglob("*")) == before

    # A pull brings the edit, and only the forge can tell that it came by our pull request.
    lemon.git("pull", "-q", url, "main")
    with Journal(lemon.home) as journal:
        records.forget(journal.memos, "rebased")
        assert "rebased" in [one.run for one in shop.edits()]
        assert journal.memos.get(records.PULLS + "rebased")["state"] == "merged"

    monkeypatch.setattr(forge_news, "ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/{hosted.name}.git"
        lemon.git("remote", "set-url", "origin", address)
        view = graphlemon.show("rebased")
    assert view.outcome == "edited"
    assert view.outcome_note == "The forge could not be asked. It gave no answer in 0.2 s."
    monkeypatch.delenv("GITEA_TOKEN")
    view = graphlemon.show("squashed")
    assert (view.outcome, bool(view.reverted_by)) == ("merged", True)
    assert "GITEA_TOKEN" in view.outcome_note


def once_gitea_can(hosted, path, **fields):
    """It learns of a push, and checks a pull request, from a queue."""

    def post():
        try:
            return [hosted.ask("owner", "POST", path, **fields)]
        except AssertionError:
            return None

    return until(post, 60, every=0.2)[0]
