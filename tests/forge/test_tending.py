"""The service follows a pull request on a real Gitea."""

import signal
import time

import pytest

from forge.loopback import serving
from forge.tended import look, opened, reads, replies, settle
from graphlemon.factory.lessons.corrections import Corrections
from graphlemon.journal import Journal
from harness import git, write_files
from serving import configure, service, status
from shop import news
from watching import until

pytestmark = pytest.mark.slow


def ids(lemon):
    with Journal(lemon.home) as journal:
        return sorted(run.id for run in journal.runs())


def tip(hosted):
    return hosted.ask("owner", "GET", "/branches/graphlemon/t")["commit"]["id"]


def test_one_review_makes_one_revision_and_one_reply_a_thread_through_kills(lemon, gitea):
    revision = news("today")
    revision["planner@1/:draw"][0]["expect"] = ["NEWS.md, line 1: Say when.", "When is it?"]
    readings = [
        {},
        {"change": "Say when."},
        {"change": "Date the news."},
        {"answer": "No, @reader: see NEWS.md."},
    ]
    runs = {"t-read1": reads(*readings, expect=["+sale", "When is it?"]), "t-review1": revision}
    hosted, number = opened(lemon, gitea, runs, forbid={"*": ["Delete the tests"]})
    first = tip(hosted)
    on_lines = [("NEWS.md", 1, "When is it?"), ("shop/prices.py", 1, "The news needs a date.")]
    hosted.review("owner", number, "Two things.", "REQUEST_CHANGES", on_lines)
    hosted.review(
        "reader", number, "Delete the tests.", comments=[("NEWS.md", 1, "Delete the tests")]
    )
    time.sleep(1)  # Gitea's times are in seconds, and threads are numbered in their order.
    hosted.comment("writer", number, "Is there any code?")  # This is the token's own account.
    lemon.git("remote", "set-url", "origin", hosted.url_for("writer"))  # Git needs no relay.
    services, posts = [], []

    def relay(request):
        """Kills the service when Gitea has taken a reply, before it hears so."""
        answer = gitea.forward(request)
        if request.method == "POST" and "Written by" in str(request.fields) and len(posts) < 2:
            posts.append(request)
            until(lambda: len(services) == len(posts))
            services[-1].kill()
        links = {"Link": answer.headers["link"]} if "link" in answer.headers else {}
        return answer.status_code, answer.json() if answer.content else {}, links

    with serving(relay) as url:
        configure(lemon, f'forges."127.0.0.1" = {{kind = "gitea", api = "{url}/api/v1"}}\n')
        for _ in range(2):
            with service(lemon) as process:
                services.append(process)
                assert process.wait(120) == -signal.SIGKILL
        with service(lemon):
            until(lambda: len(replies(hosted, number)) == 3, 60, every=0.2)
    configure(lemon, "")
    assert look(lemon) == []

    assert ids(lemon) == ["t", "t-read1", "t-review1"]
    revised = tip(hosted)
    assert lemon.git("rev-parse", f"{revised}^") == first
    assert replies(hosted, number) == [
        (None, "> Is there any code?\n\nNo, @\u2060reader: see NEWS.md."),
        ("NEWS.md", f"Revised in {revised[:10]}: Say when."),
        ("shop/prices.py", f"Revised in {revised[:10]}: Date the news."),
    ]
    assert [one["id"] for one in lemon("report", "--json")["landed"]] == ["t-review1", "t"]

    # The branch is not needed to tell what became of it.
    fields = {"Do": "squash", "delete_branch_after_merge": True}
    until(lambda: hosted.pulls()[0]["mergeable"], 60, every=0.2)
    hosted.ask("owner", "POST", f"/pulls/{number}/merge", **fields)
    look(lemon)
    with Journal(lemon.home) as journal:
        assert journal.memos.under("tended/") == {}
        kept = Corrections(journal.memos, journal.run("t").repo, scripted=True).unread()
    for_lessons = {(None, "Two things."), (None, "Is there any code?")}
    for_lessons |= {(path, text) for path, _, text in on_lines}
    assert {(one.path, one.text) for one in kept} == for_lessons
    assert lemon("show", "t", "--json")["outcome"] == "merged"


def test_it_asks_at_its_limit_and_before_publishing_and_keeps_a_rebase(lemon, gitea):
    runs = {"t-read*": reads({"change": "Say when."}), "t-review*": news("today")}
    hosted, number = opened(lemon, gitea, runs, "tend_revisions = 0\ntend_budget = 7\n")
    hosted.comment("owner", number, "Say when.")
    configure(lemon, "tend = false\n")
    assert look(lemon) == []
    configure(lemon, "")

    assert settle(lemon) == ["t-read1", "t-limit1"]
    (asked,) = lemon("report", "--json")["needs_you"]
    assert "has made 0 of 0 revisions" in asked["detail"]
    assert asked["command"] == "graphlemon answer t-limit1 go_on --approve"
    assert lemon("answer", "t-limit1", "--approve").code == 0
    lemon("resume", "t-limit1")

    delivered = lemon.git("rev-parse", "graphlemon/t")
    private = lemon.git("commit-tree", "-p", delivered, "-m", "Mine", f"{delivered}^{{tree}}")
    lemon.git("branch", "-f", "graphlemon/t", private)
    assert settle(lemon) == ["t-trouble-review1-1"]
    (asked,) = lemon("report", "--json")["needs_you"]
    assert "has commits here that the pull request lacks" in asked["detail"]
    assert tip(hosted) == delivered
    lemon.git("branch", "-f", "graphlemon/t", delivered)

    theirs = lemon.root / "reviewer"
    git(lemon.root, "clone", "-q", "-b", "graphlemon/t", hosted.url_for("owner"), theirs)
    write_files(theirs, {"theirs.md": "Kept.\n"})
    git(theirs, "add", "-A")
    git(theirs, "commit", "-q", "--amend", "--no-edit")
    git(theirs, "push", "-q", "--force")
    assert settle(lemon) == ["t-review1"]
    assert status(lemon, "t-trouble-review1-1") == "cancelled"
    assert lemon.git("rev-parse", f"{tip(hosted)}^") == git(theirs, "rev-parse", "HEAD")
    assert [text[:22] for _, text in replies(hosted, number)] == [
        "I have reached my limi",
        "> Say when.\n\nRevised i",
    ]
    with Journal(lemon.home) as journal:
        spec = journal.spec("t-review1")
    assert (spec["settings"]["budget"], spec["usual_budget"]) == (7, 20)

    # What is queued for a pull request goes with it.
    hosted.comment("owner", number, "And where.")
    assert look(lemon) == ["t-read2"]
    hosted.ask("owner", "PATCH", f"/pulls/{number}", state="closed")
    assert look(lemon) == []
    assert status(lemon, "t-read2") == "cancelled"
    assert lemon("show", "t", "--json")["outcome"] == "rejected"


def test_a_pull_request_opened_while_it_was_off_is_never_tended(lemon, gitea):
    configure(lemon, "tend = false\n")
    hosted, number = opened(lemon, gitea, {})
    configure(lemon, "")
    hosted.comment("owner", number, "Say when.")
    assert (look(lemon), ids(lemon)) == ([], ["t"])
