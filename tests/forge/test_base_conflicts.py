"""A pull request that conflicts with its base, against a real Gitea."""

import asyncio
from contextlib import suppress

import pytest

import graphlemon
from backlogs import writes
from forge.steps import clone_of, on_forge
from forge.tended import resolves
from graphlemon.api.retention import gc
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.journal import Journal
from graphlemon.runs.launching import enqueue
from graphlemon.service.tending import base_conflicts
from graphlemon.settings import Settings
from graphlemon.workspace import Repository
from harness import git, write_files
from watching import until

pytestmark = pytest.mark.slow

FILES = {".graphlemon/config.toml": 'mutation_seconds = 0\ntest = "true"\n', "guide.md": "Guide\n"}
RESOLVES = resolves("guide.md")


class Project:
    """The user's clone, and a maintainer's."""

    def __init__(self, lemon, gitea):
        self.lemon, self.hosted, self.theirs = lemon, gitea.repository(), lemon.root / "theirs"
        clone_of(lemon, self.hosted, FILES)
        git(lemon.root, "clone", "-q", self.hosted.url_for("owner"), self.theirs)

    def deliver(self, id, command, merges, **options):
        script = self.lemon.save({"runs": {id: writes(id, command), "m": merges}})
        view = graphlemon.run_task(
            "Write.", repo=self.lemon.folder, id=id, land="pr", script=script, **options
        )
        assert view.status == "done", view.failures

    def push(self, branch, subject, files, on=None):
        git(self.theirs, "fetch", "-q")
        git(self.theirs, "checkout", "-q", "--detach", on or f"origin/{branch}")
        write_files(self.theirs, files)
        git(self.theirs, "add", "-A")
        git(self.theirs, "commit", "-q", "-m", subject)
        git(self.theirs, "push", "-qf", "origin", f"HEAD:{branch}")
        return git(self.theirs, "rev-parse", "HEAD")

    def read(self, branch, *command):
        git(self.theirs, "fetch", "-q")
        git(self.theirs, "checkout", "-q", "--detach", f"origin/{branch}")
        return git(self.theirs, *command)

    def conflict(self, number):
        async def find():
            repository = await Repository.find(self.lemon.folder)
            async with reach(repository, Settings()) as (forge, remote):
                return await base_conflicts.find(forge, remote, await forge.pull(number))

        return asyncio.run(find())

    def prepare(self, task_id, onto, run_id="m"):
        async def queue():
            with Journal(self.lemon.home) as journal:
                new = await base_conflicts.prepare(journal, task_id, run_id, onto)
                await enqueue(journal, new, None)
                return new

        return asyncio.run(queue())


def test_a_conflict_is_merged_and_gated_and_other_peoples_commits_stay(lemon, gitea):
    project, branch = Project(lemon, gitea), "graphlemon/t"
    lemon.git("commit", "-q", "--allow-empty", "-m", "Not pushed")
    project.deliver("t", "echo ours >> guide.md", RESOLVES)
    project.push("main", "Elsewhere", {"other.md": "Other\n"})
    assert project.conflict(1) is None

    onto = project.push("main", "Theirs", {"guide.md": "Guide\ntheirs\n"})
    project.push(branch, "Before", {"before.md": "Before\n"})
    assert project.conflict(1) == onto
    asyncio.run(gc(older_than=0))
    new = project.prepare("t", onto)
    assert (new.title, new.spec.task.asked_by) == (f"Merge main into {branch}", "base")
    during = project.push(branch, "During", {"during.md": "During\n"})
    view = graphlemon.resume("m")

    assert (view.status, view.result["readiness"]) == ("done", "ready"), view.failures
    assert project.read(branch, "log", "-1", "--format=%H %P%n%s").splitlines() == [
        f"{view.commit} {during} {onto}",
        f"Merge branch 'main' into {branch}",
    ]
    assert project.read(branch, "show", "HEAD:guide.md") == "Guide\nours\ntheirs"
    changed = project.read(branch, "diff", "--name-only", onto).split()
    assert changed == view.result["changed"] == ["before.md", "during.md", "guide.md"]
    asked = [one.path for one in view.nodes if one.kind == "agent" and one.attempts]
    assert [sum(word in one for one in asked) for word in (":resolve", "review")] == [1, 1]
    (pull,) = project.hosted.pulls()
    assert pull["body"].startswith("**ready to merge** after a merge of main, whose report is")
    assert project.conflict(1) is None

    revised = graphlemon.revise("t", "More.", script=lemon.save({"nodes": writes("more")}))
    assert project.read(branch, "rev-parse", "HEAD", "HEAD^").split() == [
        revised.commit,
        view.commit,
    ]
    lemon.git("pull", "-q", "--no-rebase", "--no-edit", project.hosted.url_for("owner"), "main")
    project.hosted.ask("owner", "PATCH", "/pulls/1", state="closed")
    assert graphlemon.merge("t").result["complete"]
    assert lemon.git("diff", "main", branch) == ""


def test_what_a_squash_left_out_of_a_parent_stays_out_of_its_child(lemon, gitea):
    project = Project(lemon, gitea)
    project.deliver("a", "printf 'a\\n\\n1\\n2\\n3\\nslip\\n' > a.md", {})
    project.deliver("b", "sed -i 1s/a/b/ a.md", {}, base="graphlemon/a")
    project.push("graphlemon/a", "Take the slip out", {"a.md": "a\n\n1\n2\n3\n"})
    tip = on_forge(project.hosted.url, lambda forge: forge.tip("graphlemon/a"))
    assert tip == git(project.theirs, "rev-parse", "HEAD")

    def squashed():
        with suppress(AssertionError):  # Gitea checks a pull request from a queue.
            project.hosted.ask("owner", "POST", "/pulls/1/merge", Do="squash")
            return True

    until(squashed, 120, every=0.2)
    project.hosted.ask("owner", "PATCH", "/pulls/2", base="main")
    project.hosted.ask("owner", "DELETE", "/branches/graphlemon/a")
    project.prepare("b", project.conflict(2))
    view = graphlemon.resume("m")  # Its script has no turn for a resolver.
    assert (view.status, view.result["readiness"]) == ("done", "ready"), view.failures
    assert project.read("graphlemon/b", "show", "HEAD:a.md") == "b\n\n1\n2\n3"
    assert project.conflict(2) is None


def test_neither_dropped_nor_private_commits_reach_the_pull_request(lemon, gitea):
    project, branch = Project(lemon, gitea), "graphlemon/t"
    first = lemon.git("rev-parse", "main")
    dropped = project.push("main", "A secret", {"secret.md": "Secret\n"})
    lemon.git("pull", "-q", project.hosted.url_for("owner"), "main")
    project.deliver("t", "echo ours >> guide.md", RESOLVES)
    delivered = lemon.git("rev-parse", branch)
    onto = project.push("main", "Theirs", {"guide.md": "Guide\ntheirs\n"})

    private = lemon.git("commit-tree", "-p", branch, "-m", "Private", f"{branch}^{{tree}}")
    lemon.git("branch", "-f", branch, private)
    with pytest.raises(graphlemon.BadInput, match="the merge would publish them"):
        project.prepare("t", onto)
    lemon.git("branch", "-f", branch, delivered)

    project.prepare("t", project.conflict(1))
    onto = project.push("main", "Theirs", {"guide.md": "Guide\ntheirs\n"}, on=first)
    view = graphlemon.resume("m")
    assert "main was force-pushed during the run" in view.failures[0]["error"]
    with pytest.raises(graphlemon.BadInput, match=f"bring them back: {dropped[:10]}. Rebase it"):
        project.prepare("t", project.conflict(1), "again")
    assert project.read(branch, "rev-parse", "HEAD") == lemon.git("rev-parse", branch) == delivered
