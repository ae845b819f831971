"""Which commit's set-up gets the user's logins, in a run that starts from another's work."""

import asyncio

from graphlemon.factory.task import Delivered, Task
from graphlemon.jobs.setup import TrustedBase
from graphlemon.journal import Journal, Status
from graphlemon.library import Library
from graphlemon.runs.preparation import take_source
from graphlemon.runs.spec import Spec
from graphlemon.runs.trusted_commit import base_of
from graphlemon.settings import Settings
from graphlemon.workspace import Repository
from shop import PRD


def test_revisions_and_dependent_tasks_go_back_to_the_users_own_commit(lemon):
    lemon.repository({"a": ""})
    library = Library.load(lemon.folder)

    def run(id, target, revises=None, ci_env=None):
        """Its own base, and the one that is trusted."""
        lemon.git("commit", "--allow-empty", "-m", id)
        source, _ = asyncio.run(take_source(lemon.home, Repository(lemon.folder), id))
        earlier = revises and Delivered(run_id=revises, words="", prd=PRD, commits_since=[])
        branch = f"graphlemon/{revises or id}"
        task = Task(text="Go.", stations={}, branch=branch, target=target, revises=earlier)
        settings = Settings(setup=f"install {id}", ci_env=ci_env)
        spec = Spec(
            folder=lemon.folder, settings=settings, library=library, source=source, task=task
        )
        record = spec.record(id, id, Status.DONE)
        record.branch = branch
        with Journal(lemon.home) as journal, journal.create(record, spec.frozen()):
            pass
        return TrustedBase(source.base, settings.setup), asyncio.run(base_of(lemon.home, spec))

    users, trusted = run("first", "main")
    assert trusted == users
    assert run("revision", "main", revises="first")[1] == users
    assert run("dependent", "graphlemon/first")[1] == users
    assert run("both", "graphlemon/first", revises="dependent")[1] == users
    varied = run("varied", "graphlemon/first", ci_env={"NODE_OPTIONS": "-r ./an-agents.js"})[1]
    assert varied == TrustedBase(users.commit, None)
    assert run("orphan", "main", revises="forgotten")[1] == TrustedBase()
    own, trusted = run("by-hand", "graphlemon/mine")
    assert trusted == own
