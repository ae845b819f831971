"""Labelled issues: each is taken once, and only on a writer's authority."""

import asyncio
import logging
import re
import time

import pytest

from forge.steps import clone_of, files_holding, on_forge
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.errors import BadInput, Fault
from graphlemon.forge.issues import Unvouched
from graphlemon.journal import Journal
from graphlemon.service.intake import IssueIntake
from graphlemon.settings import load_home_settings
from harness import git, write_files
from serving import configure, reaches, service
from shop import FILES, TASK, TEST, script
from watching import until


def intake_of(lemon, *lines):
    return "\n".join(["[[intake]]", f'repo = "{lemon.folder}"', 'label = "Go"', *lines, ""])


def taken(lemon):
    """The words of each run, by its issue."""
    with Journal(lemon.home) as journal:
        tasks = [journal.spec(run.id)["task"] for run in journal.runs()]
    assert len({task["issue"] for task in tasks}) == len(tasks)
    return {task["issue"]: task["text"] for task in tasks}


def look(lemon, *intakes):
    """At once, if there are several."""

    async def together():
        with Journal(lemon.home) as journal:
            settings = load_home_settings(lemon.home)
            await asyncio.gather(*(intake(journal, settings) for intake in intakes))

    asyncio.run(together())
    return taken(lemon)


def next_second():
    """Gitea's clock is no finer."""
    time.sleep(1.05 - time.time() % 1)


def label(hosted, user, number):
    """Gitea stamps the event and then the issue. The two must fall in one second."""
    while True:
        hosted.ask(user, "DELETE", f"/issues/{number}/labels")
        hosted.ask(user, "POST", f"/issues/{number}/labels", labels=["Go"])
        set_at = hosted.ask(user, "GET", f"/issues/{number}/timeline")[-1]["created_at"]
        if hosted.ask(user, "GET", f"/issues/{number}")["updated_at"] == set_at:
            return


def verdict(hosted, number):
    try:
        return on_forge(hosted.url, lambda forge: forge.issue(number, "go")).body
    except Unvouched as refusal:
        return str(refusal)


@pytest.mark.slow
def test_the_service_takes_a_labelled_issue_from_the_remotes_tip_to_a_pull_request_once(
    lemon, gitea, monkeypatch
):
    hosted = gitea.repository()
    clone_of(lemon, hosted, {".graphlemon/config.toml": f'test = "{TEST}"\n'})
    merged = hosted.ask("owner", "POST", "/contents/NEWS", content="")["commit"]["sha"]
    lemon.git("commit", "-q", "--allow-empty", "-m", "Private")
    hosted.ask("owner", "POST", "/labels", name="Go", color="#00aa00")
    label(hosted, "owner", number := hosted.issue("owner", "Discounts", TASK))
    hosted.issue("reader", "Not labelled")
    configure(lemon, intake_of(lemon))

    with ScriptedApi(Script.model_validate(script())) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        with service(lemon), Journal(lemon.home) as journal:
            (run,) = until(journal.runs, 90, every=0.1)
            reaches(lemon, run.id, "done", 240)

    (pull,) = hosted.pulls()
    assert re.match(rf"\*\*(ready to merge|needs review)\b.*\n\nCloses #{number}\n", pull["body"])
    assert git(lemon.folder, "rev-parse", pull["head"]["sha"] + "~") == merged
    assert lemon.git("log", "-1", "--format=%s", "main") == "Private"
    assert files_holding(gitea.tokens["writer"], lemon.root, lemon.home.parent) == []

    # Neither a restart, nor the label set anew, nor another name for the repository repeats it.
    label(hosted, "owner", number)
    hosted.ask("owner", "PATCH", "", name=hosted.name.partition("/")[2] + "-renamed")
    assert list(look(lemon, IssueIntake())) == [number]


@pytest.mark.slow
@pytest.mark.parametrize("private", [False, True])
def test_on_gitea_an_outsiders_edit_after_the_label_voids_it(gitea, private):
    hosted = gitea.repository(private=private)
    hosted.issue("reader", "Not labelled")
    assert on_forge(hosted.url, lambda forge: forge.labelled("Go")) == {}
    hosted.ask("owner", "POST", "/labels", name="Go", color="#00aa00")
    numbers = [hosted.issue("reader", "Title", "First") for _ in range(4)]
    untouched, edited, renamed, discussed = numbers
    ours = hosted.issue("owner", "Title", "First")
    hosted.ask("reader", "PATCH", f"/issues/{untouched}", body="Second")
    for _ in range(3):  # So that the label is not on the timeline's first page.
        hosted.comment("reader", untouched, "Please.")
    next_second()
    for number in (*numbers, ours):
        label(hosted, "owner", number)
    next_second()
    hosted.ask("reader", "PATCH", f"/issues/{edited}", body="Third")
    hosted.comment("owner", edited, "A later event must not hide that.")
    hosted.ask("reader", "PATCH", f"/issues/{renamed}", title="Other")
    hosted.comment("reader", discussed, "Thanks!")
    hosted.ask("owner", "PATCH", f"/issues/{ours}", body="Mended")

    assert list(on_forge(hosted.url, lambda forge: forge.labelled("Go"))) == [*numbers, ours]
    assert (verdict(hosted, untouched), verdict(hosted, ours)) == ("Second", "Mended")
    assert "reader changed the title after the label was set" in verdict(hosted, renamed)
    assert ("has changed since" if private else "was edited after") in verdict(hosted, edited)
    assert ("has changed since" if private else "First") in verdict(hosted, discussed)

    next_second()
    label(hosted, "writer", edited)
    assert verdict(hosted, edited) == "Third"


def test_in_an_organisation_on_gitea_one_who_may_only_label_is_no_writer(gitea, monkeypatch):
    gitea.ask("root", "POST", "/admin/users/owner/orgs", username="acme")
    for member, code in (("writer", "write"), ("reader", "read")):
        units = {"repo.code": code, "repo.pulls": code, "repo.issues": "write"}
        fields = {"name": member, "units_map": units, "includes_all_repositories": True}
        team = gitea.ask("root", "POST", "/orgs/acme/teams", permission=code, **fields)
        gitea.ask("root", "PUT", f"/teams/{team['id']}/members/{member}")
    hosted = gitea.repository("acme")
    hosted.ask("owner", "POST", "/labels", name="Go", color="#00aa00")
    for who in ("reader", "writer"):
        label(hosted, who, hosted.issue("writer", "Title", "Taken"))

    assert "Use a token with read:organization, of an owner" in verdict(hosted, 1)
    scopes = ("read:repository", "read:issue", "read:organization")
    monkeypatch.setenv("GITEA_TOKEN", gitea.new_token("owner", *scopes))
    assert verdict(hosted, 1) == "reader set the label, without write access."
    assert verdict(hosted, 2) == "Taken"


@pytest.fixture
def watched(lemon, github):
    lemon.repository(FILES)
    lemon.git("remote", "add", "origin", f"{github.url}/acme/shop.git")
    with (lemon.home / "config.toml").open("a") as config:
        config.write(intake_of(lemon, 'land = "branch"'))
    return github


@pytest.mark.slow
def test_on_github_only_what_a_writer_vouched_for_is_queued(lemon, watched, caplog):
    github, intake = watched, IssueIntake()

    def labelled(by, **more):
        number = github.issue("reader", "Title", "First", **more)
        github.edit("reader", number, "Second")
        for _ in range(2):  # So that the label is not on the first page of events.
            github.happen("writer", number, "assigned")
        github.label(by, number, "go")
        return number

    good, mended, edited, masked, renamed, relabelled = (labelled("writer") for _ in range(6))
    github.comment("reader", good, "Thanks!")
    github.edit("owner", mended, "Mended")
    github.edit("reader", edited, "Third")
    github.edit("reader", masked, "Third")
    github.edit("owner", masked, "Third, without a typo")
    github.happen("reader", renamed, "renamed")
    github.label("triager", relabelled, "go")
    unauthorised = [labelled(by) for by in ("reader", "github-actions[bot]", None)]
    labelled("writer", pull_request={"url": "a pull request"})
    labelled("writer", state="closed")

    with caplog.at_level(logging.WARNING):
        assert look(lemon, intake) == {good: "Title\n\nSecond", mended: "Title\n\nMended"}
        assert [one.args[0] for one in caplog.records] == [
            *(edited, masked, renamed, relabelled),
            *unauthorised,
        ]
        assert "reader edited the text after the label was set, without write" in caplog.text
        assert "triager set the label, without write access. To have it taken" in caplog.text

        caplog.clear()
        github.requests.clear()
        github.comment("reader", masked, "Any news?")
        look(lemon, intake)
        assert caplog.records == []
    paths = " ".join(one.url.path for one in github.requests)
    assert set(re.findall(r"/issues/(\d+)", paths)) == {str(masked)}

    github.label("owner", edited, "go")
    assert look(lemon, intake, IssueIntake())[edited] == "Title\n\nThird"


def test_an_edit_just_after_the_check_does_not_reach_the_task(lemon, watched):
    number = watched.issue("reader", "Title", "First")
    watched.label("writer", number, "Go")
    history = watched.history

    def then_edit(number):
        answer = history(number)
        watched.edit("reader", number, "Swapped")
        return answer

    watched.history = then_edit
    assert look(lemon, IssueIntake()) == {number: "Title\n\nFirst"}


def test_trouble_takes_nothing_loses_nothing_and_spares_a_forge_that_limits_us(lemon, watched):
    watched.label("writer", number := watched.issue("reader", "Title"), "Go")
    intake, history = IssueIntake(), watched.history
    watched.history = lambda _: (200, {"errors": [{"message": "Not now"}]})
    with pytest.raises(Fault, match=r"did not tell who edited issue 1 \(Not now\)"):
        look(lemon, intake)
    watched.history, watched.interruptions = history, [(429, {}, {"retry-after": "3000"})]
    with pytest.raises(Fault, match="Try again in 50m"):
        look(lemon, intake)
    watched.requests.clear()
    assert (look(lemon, intake), watched.requests) == ({}, [])

    settings = (lemon.home / "config.toml").read_text()
    configure(lemon, settings.replace("[[intake]]", '[[intake]]\nrepo = "~/gone"\n[[intake]]'))
    with pytest.raises(Fault, match=r"~/gone: .* is not a folder"):
        look(lemon, IssueIntake())
    assert list(taken(lemon)) == [number]


@pytest.mark.parametrize(
    ("lines", "said"),
    [('repo = "acme/shop"', "path of a clone"), ('repo = "/a"\nlabel = "a,b"', "with no comma")],
)
def test_a_mistaken_intake_is_named(tmp_path, lines, said):
    write_files(tmp_path, {"config.toml": f"[[intake]]\n{lines}"})
    with pytest.raises(BadInput, match=rf"\[\[intake\]\] number 1, .*{said}"):
        load_home_settings(tmp_path)
