"""Pull requests from a fork, against a real Gitea and the stand-in for GitHub."""

import asyncio
from contextlib import suppress

import pytest

import graphlemon
from backlogs import at_rest, plan, submit, writes
from forge.gitea_server import Hosted
from forge.steps import clone_of
from graphlemon.errors import BadInput
from graphlemon.factory.delivery.forks import with_fork
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.service.tending import base_conflicts
from graphlemon.settings import Settings, load_settings
from graphlemon.workspace import Repository
from harness import git, write_files
from serving import service
from watching import until

FILES = {".graphlemon/config.toml": 'mutation_seconds = 0\ntest = "true"\n'}
FROM_FORK = Settings(upstream="upstream")


def fork_of(hosted, user, **fields):
    return Hosted(hosted.gitea, hosted.ask(user, "POST", "/forks", **fields)["full_name"])


def contributor(lemon, gitea, monkeypatch, hosted):
    """The clone of one who may only read the project. Their fork, the origin, has another name."""
    clone_of(lemon, hosted, FILES)
    fork = fork_of(hosted, "reader", name=f"my-{hosted.name.partition('/')[2]}")
    lemon.git("remote", "rename", "origin", "upstream")
    lemon.git("remote", "add", "origin", fork.url)
    monkeypatch.setenv("GITEA_TOKEN", gitea.tokens["reader"])
    return fork


def reaching(lemon, settings, action):
    async def act():
        async with reach(await Repository.find(lemon.folder), settings) as (forge, remote):
            return await action(forge, remote)

    return asyncio.run(act())


def heard(lemon, settings, number):
    remarks = reaching(lemon, settings, lambda forge, _: forge.remarks(number))
    return sorted({one.author for one in remarks if one.by_a_writer})


def opened(hosted, user, head):
    def made():
        with suppress(AssertionError):  # Gitea learns of a pushed branch from a queue.
            return hosted.ask(user, "POST", "/pulls", head=head, base="main", title=head)

    return until(made, 120, every=0.2)["number"]


@pytest.mark.slow
def test_a_contributor_takes_the_projects_issue_to_a_pull_request_there(lemon, gitea, monkeypatch):
    hosted = gitea.repository(private=False)
    fork = contributor(lemon, gitea, monkeypatch, hosted)
    number = hosted.issue("owner", "Write a page")
    other = fork_of(hosted, "writer", name="another")
    lemon.git("push", "-q", other.url_for("writer"), "main:graphlemon/t")
    opened(hosted, "writer", "writer:graphlemon/t")

    options = ("--issue", number, "--land", "pr", "--id", "t", "--json")
    ran = lemon("do", *options, *lemon.script({"nodes": writes("a")}))
    assert ran.code == 0, ran
    assert f"The pull request will go to {hosted.name}, from {fork.name}." in ran.stderr
    pull = hosted.ask("owner", "GET", "/pulls/3")
    assert (pull["html_url"], pull["user"]["login"]) == (ran["result"]["pull_request"], "reader")
    assert (pull["head"]["repo"]["full_name"], pull["head"]["sha"]) == (fork.name, ran["commit"])
    assert f"\nCloses #{number}\n" in pull["body"]
    assert lemon.git("ls-remote", "upstream", "graphlemon/t") == ""

    # A new task would now stay in the fork, but this one's pull request does not move.
    lemon.git("push", "-q", fork.url_for("reader"), "main:private")
    opened(fork, "reader", "private")
    revised = graphlemon.revise("t", "More.", script=lemon.save({"nodes": writes("b")}))
    assert revised.result["pull_request"] == pull["html_url"]
    assert lemon.git("ls-remote", "origin", "graphlemon/t").startswith(revised.commit)
    with pytest.raises(BadInput, match="Its pull request is open"):
        graphlemon.merge("t")

    git(lemon.root, "clone", "-q", hosted.url_for("owner"), theirs := lemon.root / "theirs")
    write_files(theirs, {"a.md": "Theirs\n"})
    git(theirs, "add", "-A")
    git(theirs, "commit", "-q", "-m", "Theirs")
    git(theirs, "push", "-q")

    async def conflict(forge, remote):
        return await base_conflicts.find(forge, remote, await forge.pull(3))

    assert reaching(lemon, FROM_FORK, conflict) == git(theirs, "rev-parse", "HEAD")

    # It is found once it has left the first page of the list, too.
    for name in ("x", "y"):
        hosted.ask("owner", "POST", "/branches", new_branch_name=name)
        opened(hosted, "owner", name)
    found = reaching(lemon, FROM_FORK, lambda forge, _: forge.find("graphlemon/t", "main"))
    assert found.number == 3


@pytest.mark.slow
def test_a_backlog_from_a_clone_of_the_project_aims_every_pull_request_at_its_branch(
    lemon, gitea, monkeypatch
):
    hosted = gitea.repository()
    fork = contributor(lemon, gitea, monkeypatch, hosted)
    lemon.git("remote", "rename", "origin", "mine")
    lemon.git("remote", "rename", "upstream", "origin")
    submit(lemon, plan("a", "b a"), {"b-1": writes("a"), "b-2": writes("b")}, land="pr")
    with service(lemon):
        at_rest(lemon, "done")
    first, second = sorted(hosted.pulls(), key=lambda one: one["number"])
    ends = [(one["head"]["repo"]["full_name"], one["base"]["ref"]) for one in (first, second)]
    assert ends == [(fork.name, "main")] * 2
    assert f"It builds on pull request {first['number']}," in second["body"].splitlines()[0]

    # Only the project's branch says what is merged.
    lemon.git("update-ref", "refs/remotes/mine/main", "graphlemon/b-2")
    lemon.git("update-ref", "refs/remotes/origin/main", "graphlemon/b-1")
    merged = {one["first_run"]: one["merged"] for one in graphlemon.report()["landed"]}
    assert (merged["b-1"], merged["b-2"]) == (True, False)


@pytest.mark.slow
def test_a_contributor_hears_an_organisations_reviewers_and_no_outsider(lemon, gitea, monkeypatch):
    gitea.ask("root", "POST", "/admin/users/owner/orgs", username="makers")
    gitea.add_user("passer-by")
    hosted = gitea.repository("makers", private=False)
    hosted.ask("owner", "PUT", "/collaborators/writer", permission="write")
    hosted.ask("owner", "PUT", "/collaborators/passer-by", permission="read")
    fork = contributor(lemon, gitea, monkeypatch, hosted)
    lemon.git("push", "-q", fork.url_for("reader"), "main:topic")
    number = opened(hosted, "reader", "reader:topic")
    for who in ("reader", "writer", "passer-by"):
        hosted.comment(who, number, "Change it.")
    assert heard(lemon, FROM_FORK, number) == ["reader"]

    for who in ("writer", "passer-by"):
        hosted.review(who, number, "Change it.", "REQUEST_CHANGES")
    hosted.ask("owner", "POST", f"/pulls/{number}/requested_reviewers", reviewers=["passer-by"])
    assert heard(lemon, FROM_FORK, number) == ["reader", "writer"]


def clone_with(lemon, github, remotes):
    lemon.repository({"a.md": "a\n"})
    for remote, name in remotes.items():
        host = "" if ":" in name else "git@127.0.0.1:"
        lemon.git("remote", "add", remote, f"{host}{name}.git")
    github.contributor = "reader"


def settled(lemon, target=None, is_attended=True, **settings):
    async def settle():
        given = load_settings(lemon.home, lemon.folder, settings)
        repository = await Repository.find(lemon.folder)
        return (await with_fork(repository, given, target, is_attended=is_attended))[0]

    return asyncio.run(settle())


FORKED = {"origin": "reader/shop", "upstream": "acme/shop"}
CLONED = {"origin": "acme/shop", "theirs": "triager/shop", "mine": "reader/shop"}
UNCHANGED = None, None


@pytest.mark.parametrize(
    ("remotes", "options", "expected"),
    [
        (FORKED, {}, ("origin", "upstream")),
        (FORKED, {"is_attended": False}, UNCHANGED),
        (FORKED, {"remote": "origin"}, ("origin", None)),
        (FORKED, {"upstream": "origin"}, (None, "origin")),
        (FORKED, {"remote": "upstream", "target": "main"}, ("origin", "upstream")),
        ({"origin": "reader/shop"}, {}, UNCHANGED),
        (FORKED | {"upstream": "triager/shop"}, {}, UNCHANGED),
        (FORKED | {"upstream": "acme/gone"}, {}, UNCHANGED),
        (FORKED | {"upstream": "git@gitlab.invalid:acme/shop"}, {}, UNCHANGED),
        (CLONED, {}, UNCHANGED),
        (CLONED, {"target": "main", "is_attended": False}, ("mine", "origin")),
    ],
)
def test_which_remote_is_the_fork(lemon, github, remotes, options, expected):
    clone_with(lemon, github, remotes)
    found = settled(lemon, **options)
    assert (found.remote, found.upstream) == expected


def test_git_chooses_among_forks_and_a_writer_needs_none(lemon, github):
    clone_with(lemon, github, CLONED)
    github.contributor = None
    assert settled(lemon, "main").upstream is None
    lemon.git("remote", "set-url", "--push", "origin", "no_push")
    with pytest.raises(BadInput, match=r"Choose one: git config remote\.pushDefault"):
        settled(lemon, "main")
    lemon.git("config", "remote.pushDefault", "theirs")
    assert settled(lemon, "main").remote == "theirs"
    lemon.git("config", "branch.main.pushRemote", "mine")
    assert settled(lemon, "main").remote == "mine"


@pytest.mark.slow
def test_a_fork_with_a_life_of_its_own_publishes_nothing_to_its_parent(lemon, gitea, monkeypatch):
    hosted = gitea.repository()
    fork = contributor(lemon, gitea, monkeypatch, hosted)
    said = lemon("submit", "Write.", "--land", "pr", *lemon.script({})).stderr
    assert "Its pull request will go to the remote upstream." in said
    lemon.git("commit", "-q", "--allow-empty", "-m", "Ours alone")
    with pytest.raises(BadInput, match=f"main has commits that {hosted.name} lacks"):
        settled(lemon, "main")
    lemon.git("push", "-q", fork.url_for("reader"), "main:topic")
    opened(fork, "reader", "topic")
    assert settled(lemon, "main").upstream is None

    lemon.git("remote", "set-url", "upstream", gitea.repository().url)
    with pytest.raises(BadInput, match="is not a fork of"):
        reaching(lemon, FROM_FORK, lambda forge, _: forge.require_pull_requests())


@pytest.mark.parametrize("fork", ["reader/shop", "acme/copy"])
def test_on_github_only_our_forks_branch_is_ours(lemon, github, fork):
    clone_with(lemon, github, FORKED | {"origin": fork})
    settings = settled(lemon)
    others = [github.pull("topic"), github.pull("triager:topic")]

    async def twice(forge, _):
        assert await forge.find("topic", "main") is None
        return [(await forge.open("topic", "main", "Title", "")).number for _ in range(2)]

    assert reaching(lemon, settings, twice) == [len(others) + 1] * 2


def test_on_github_a_contributor_hears_reviewers_who_may_push(lemon, github):
    clone_with(lemon, github, FORKED)
    number = github.pull("reader:topic")
    for who in ("reader", "owner", "triager"):
        github.comment(who, number, "Change it.")
    for who in ("writer", "triager", None):
        github.review(who, number, "Change it.")
    assert heard(lemon, settled(lemon), number) == ["reader", "writer"]
