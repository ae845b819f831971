"""A label's issues as a backlog: under intake's rules of trust, and each taken once."""

import asyncio
import json

import pytest

import graphlemon
from forge.steps import clone_of
from graphlemon.errors import BadInput
from graphlemon.factory.backlog.issues import read_labelled
from graphlemon.settings import load_settings
from graphlemon.workspace import Repository


def read(lemon, label="go", taken=None):
    async def reading():
        repository = await Repository.find(lemon.folder)
        settings = load_settings(lemon.home, repository.root, {})
        return await read_labelled(repository, settings, label, (taken or {}).get)

    return asyncio.run(reading())


@pytest.fixture
def labelled(lemon, github):
    lemon.repository({"guide.txt": "A guide.\n"})
    lemon.git("remote", "add", "origin", f"{github.url}/acme/shop.git")

    def add(title, body=None, by="writer", **more):
        github.label(by, number := github.issue("reader", title, body, **more), "Go")
        return number

    return add


def test_only_what_a_writer_vouched_for_is_read_from_every_page(lemon, github, labelled):
    good = labelled("Export", "As CSV.<!-- Unvouched -->")
    github.comment("reader", good, "Unvouched")
    github.comment("owner", good, "With a header.")
    github.edit("reader", edited := labelled("Unvouched"), "Unvouched")
    outsiders, long = labelled("Unvouched", by="triager"), labelled("Long", "a" * 100_001)
    labelled("Closed", state="closed")
    last = labelled("Import")

    contents, origins = read(lemon)
    assert [(part.issue, part.title, part.text) for part in contents.parts] == [
        (good, "Export", "Export\n\nAs CSV.\n\nowner, a maintainer, commented:\nWith a header."),
        (last, "Import", "Import"),
    ]
    reasons = {one.text: one.reason for one in contents.left_out}
    assert list(reasons) == [f"Issue {number}" for number in (edited, outsiders, long)]
    assert "reader edited the text after the label was set" in reasons[f"Issue {edited}"]
    assert "Unvouched" not in contents.model_dump_json()

    contents, rest = read(lemon, taken={origins[0]: "earlier"})
    assert (rest, contents.left_out[0].reason) == (origins[1:], "The run earlier has taken it.")


def test_no_issue_and_too_many_are_refused_before_any_is_read(lemon, github, labelled, monkeypatch):
    with pytest.raises(BadInput, match="The label 'go' of acme/shop is on no open issue"):
        read(lemon)
    labelled("Title", by="reader")
    with pytest.raises(BadInput, match=r"can be taken\.\nIssue 1: .*reader set the label"):
        read(lemon)
    monkeypatch.setattr("forge.github_server.PAGE", 100)
    for _ in range(200):
        labelled("Title")
    github.requests.clear()
    with pytest.raises(BadInput, match="has 201 tasks, and the limit is 200"):
        read(lemon)
    assert not [one for one in github.requests if "/issues/" in one.url.path]


@pytest.mark.slow
def test_on_gitea_a_dry_run_takes_no_issue_and_a_backlog_takes_each_once(lemon, gitea):
    clone_of(lemon, hosted := gitea.repository())
    hosted.ask("owner", "POST", "/labels", name="Go", color="#00aa00")
    ours, theirs = hosted.issue("owner", "Export", "As CSV."), hosted.issue("reader", "Import")
    for number in (ours, theirs):
        hosted.ask("owner", "POST", f"/issues/{number}/labels", labels=["Go"])
    hosted.ask("reader", "PATCH", f"/issues/{theirs}", title="Unvouched")
    script = lemon.script({"auto": True})[1]
    given = {"backlog_label": "Go", "repo": lemon.folder, "script": script, "test": "true"}

    plan = lemon("submit", "--backlog-label", "Go", "--dry-run", "--json", "--script", script).json
    assert [(task["issue"], task["text"]) for task in plan["tasks"]] == [
        (ours, "Export\n\nAs CSV.")
    ]
    assert "reader changed the title" in plan["left_out"][0]["reason"]
    assert graphlemon.submit(**given, id="night").status == "queued"
    assert "Unvouched" not in json.dumps(lemon.requests())
    with pytest.raises(BadInput, match=f"Issue {ours}: The run night has taken it"):
        graphlemon.submit(**given)
    with pytest.raises(BadInput, match=f"issue {ours}, which the run night has taken"):
        graphlemon.submit(backlog=plan, repo=lemon.folder, script=script)


def test_a_saved_plan_takes_its_issues_until_it_is_cancelled_with_no_task_made(lemon, labelled):
    plan = {"tasks": [{"title": "Export", "text": "As CSV.", "issue": labelled("Export")}]}
    given = {"repo": lemon.folder, "script": lemon.script({"auto": True})[1]}
    graphlemon.submit(backlog=plan, id="first", **given)
    with pytest.raises(BadInput, match="The run first has taken it"):
        graphlemon.submit(backlog_label="Go", **given)
    graphlemon.cancel("first")
    assert graphlemon.submit(backlog=plan, **given).status == "queued"
