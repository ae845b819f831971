"""The service follows a fork's pull request on the stand-in for GitHub."""

import asyncio

import pytest

import graphlemon
from backlogs import writes
from forge.steps import over_ssh
from forge.tended import reads, resolves
from graphlemon.api.retention import gc
from graphlemon.api.runs import cancel
from graphlemon.journal import Journal, Status, Ticket
from graphlemon.service.tending import looks, polling
from harness import git, write_files
from serving import status

pytestmark = pytest.mark.slow

BRANCH, SETTINGS = "graphlemon/t", ".graphlemon/config.toml"
USUAL = 'mutation_seconds = 0\ntest = "true"\n'


class Contribution:
    """The task `t`, whose pull request goes from reader/shop to acme/shop."""

    def __init__(self, lemon, github, monkeypatch, runs):
        self.lemon, self.github, self.tending = lemon, github, polling.Tending()
        monkeypatch.setattr(polling, "LOOK_SECONDS", 0)
        monkeypatch.setattr(polling, "_CLOSED_SECONDS", 0)
        monkeypatch.setattr(looks, "WRITE_SECONDS", 0)
        lemon.repository({SETTINGS: USUAL})
        for remote, name in (("upstream", "acme/shop.git"), ("origin", "reader/shop.git")):
            git(lemon.root, "clone", "-q", "--bare", lemon.folder, name)
            lemon.git("remote", "add", remote, f"git@127.0.0.1:{name}")
        self.ssh_log, github.contributor = over_ssh(lemon, monkeypatch), "reader"
        script = lemon.save({"runs": {"t": writes("t"), **runs}})
        view = graphlemon.run_task("Write.", repo=lemon.folder, id="t", land="pr", script=script)
        assert view.status == "done", view.failures
        (self.pull,) = github.pulls.values()

    @property
    def head(self):
        return git(self.lemon.root / "reader/shop.git", "rev-parse", BRANCH)

    @property
    def said(self):
        everything = [*self.github.comments[1], *self.github.reviews.comments[1]]
        ours = sorted(
            (x for x in everything if "<sub>" in x["body"]), key=lambda x: x["created_at"]
        )
        return [one["body"].partition("\n\n<sub>")[0].rpartition("\n")[2] for one in ours]

    def set(self, settings):
        write_files(self.lemon.folder, {SETTINGS: USUAL + settings})

    def look(self):
        """Gives the runs that are then queued."""
        self.pull["sha"] = self.head
        self.github.branches["main"] = git(self.lemon.root / "acme/shop.git", "rev-parse", "main")
        with Journal(self.lemon.home) as journal:
            asyncio.run(self.tending(journal))
            return [run.id for run in journal.runs_with(Status.QUEUED)]

    def works_on(self, id, until="done"):
        assert self.look() == [id]
        view = graphlemon.resume(id)
        assert view.status == until, (view.failures, view.waiting)
        return view

    def cost_of_a_look(self):
        """The requests that GitHub counts, those to GraphQL, and git's calls to a remote."""
        assert self.look() == []
        github, left, asked = self.github, self.github.remaining, len(self.github.requests)
        self.ssh_log.write_text("")
        assert self.look() == []
        assert github.requests[asked:]
        posts = sum(one.method != "GET" for one in github.requests[asked:])
        return left - github.remaining, posts, self.ssh_log.read_text().count("\n")

    def commit_here(self):
        private = self.lemon.git("commit-tree", "-p", BRANCH, "-m", "Mine", f"{BRANCH}^{{tree}}")
        self.lemon.git("branch", "-f", BRANCH, private)


def test_red_ci_and_a_conflict_are_mended_and_no_private_commit_goes_along(
    lemon, github, monkeypatch
):
    mends = writes("fix", expect=["CI has failed on it, so:\n\nMend what fails", "| t.md: wrong"])
    mends["learning/check_finder"] = [{"answer": {"jobs": []}}]
    ours = Contribution(lemon, github, monkeypatch, {"t-ci1": mends, "t-merge2": resolves("t.md")})
    base, first = lemon.git("rev-parse", "main"), ours.head
    github.review("triager", 1, "", comments=[("t.md", 1, "An outsider's.")])
    costs = [ours.cost_of_a_look()]
    for commit in (base, first):
        github.ci.job(commit, "links", "failure", "It fails everywhere.")
    costs.append(ours.cost_of_a_look())

    github.ci.job(first, "lint", "failure", "t.md: wrong", workflow=2)
    assert ours.look() == ["t-ci1"]
    ours.commit_here()
    waits = ours.works_on("t-ci1", "waiting").waiting
    assert "has commits here that its pull request lacks" in waits[0]["reason"]
    lemon.git("branch", "-f", BRANCH, ours.head)
    mended = graphlemon.resume("t-ci1").commit
    assert (ours.head, lemon.git("rev-parse", f"{mended}^")) == (mended, first)

    lemon.git("checkout", "-q", "--detach")
    write_files(lemon.folder, {"t.md": "theirs\n"})
    lemon.git("add", "t.md")
    lemon.git("commit", "-q", "-m", "Theirs")
    lemon.git("push", "-q", "upstream", "HEAD:main")
    ours.pull["mergeable"] = False
    assert ours.look() == ["t-merge2"]
    ours.commit_here()
    ours.works_on("t-merge2", "waiting")
    lemon.git("branch", "-f", BRANCH, mended)
    merged = graphlemon.resume("t-merge2").commit
    assert lemon.git("rev-parse", f"{ours.head}^@").split() == [
        mended,
        lemon.git("rev-parse", "HEAD"),
    ]
    costs.append(ours.cost_of_a_look())  # Gitea says of every draft that it may conflict.
    assert (ours.head, ours.said, costs) == (merged, [], [(0, 0, 0)] * 3)


def test_what_is_cancelled_forgotten_edited_or_reopened_is_neither_lost_nor_repeated(
    lemon, github, monkeypatch
):
    runs = {"t-read3": reads({"answer": "No."}), "t-read*": reads({"change": "Say when."})}
    ours = Contribution(lemon, github, monkeypatch, runs)
    github.review("writer", 1, "", comments=[("t.md", 1, "Is it dated?")])
    assert ours.look() == ["t-read1"]
    ours.pull["state"] = "closed"
    assert ours.look() == []
    ours.pull["state"] = "open"
    assert ours.look() == ["t-read2"]
    ours.set("tend = false\n")
    assert ours.look() == []
    ours.set("tend_revisions = 1\n")
    ours.works_on("t-read3")
    assert (ours.look(), ours.look(), ours.said) == ([], [], ["No."])
    github.reviews.comments[1][-1]["body"] = "No, it has no date."
    assert ours.look() == []

    # A question about trouble costs nothing while it stands, and to cancel it skips the round.
    github.comment("reader", 1, "Say when.")
    ours.commit_here()
    ours.works_on("t-read4")
    graphlemon.revise("t", "Mine.", revision_id="mine", script=lemon.save({}), ticket=Ticket())
    assert ours.look() == ["mine"]  # The person's own revision comes first.
    asyncio.run(cancel("mine"))
    ours.works_on("t-trouble-review4-1", "waiting")
    assert ours.cost_of_a_look() == (0, 0, 0)
    lemon.git("branch", "-f", BRANCH, ours.head)
    asyncio.run(cancel("t-trouble-review4-1"))
    assert (ours.look(), ours.said) == ([], ["I leave this to a person: Say when."])

    # A forgotten revision still counts, and a limit is told once whatever becomes of its question.
    github.status(ours.head, "lint", "failure")
    assert ours.look() == ["t-ci5"]
    asyncio.run(cancel("t-ci5"))
    asyncio.run(gc(forget=["t-ci5"]))
    github.comment("reader", 1, "Do say when.")
    ours.works_on("t-read6")
    assert ours.look() == ["t-limit1"]
    asyncio.run(cancel("t-limit1"))
    assert ours.look() == []
    asyncio.run(gc(forget=["t-limit1"]))
    assert ours.look() == []
    assert [one[:16] for one in ours.said[1:]] == ["I leave to a per", "I have reached m"]
    ours.set("tend_revisions = 2\n")
    assert ours.look() == ["t-review6"]

    # Trouble that lasts is in the report, for as long as it does.
    def troubles():
        return [one["detail"] for one in graphlemon.report()["needs_you"]]

    with monkeypatch.context() as changed:
        changed.setenv("GH_TOKEN", "expired")
        ours.look()
        assert troubles() == []
        ours.look()
        ours.look()
        (told,) = troubles()
    assert "Bad credentials" in told
    ours.look()
    assert (troubles(), status(lemon, "t-review6")) == ([], "queued")

    # Another task may take the id before the service looks again.
    asyncio.run(gc(forget=["t"]))
    with Journal(lemon.home) as journal:
        assert journal.memos.under("tended/") == {}
