"""`graphlemon lessons`, and the same in Python."""

import os

import pytest

import graphlemon
from graphlemon.factory.lessons.choice import unsaid_in
from graphlemon.factory.lessons.store import Lessons, Source
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets

CHANGELOG = "Changelog entries go in changelog.d, named by issue."
TOKEN = "tok-0123456789abcdef"


@pytest.fixture
def lemon(lemon):
    lemon.repository({"src/a.py": "", "old/b.py": "x"})
    return lemon


def test_lessons_are_added_listed_exported_and_forgotten(lemon, monkeypatch):
    assert "No lessons" in lemon("lessons").stdout
    assert (lemon("lessons", "export").stdout, lemon("lessons", "--json").json) == ("", [])
    id = lemon("lessons", "add", CHANGELOG, "--path", "src/", "--path", "!*.md", "--json")["id"]
    misspelt = lemon("lessons", "add", "Oops.", "--path", "scr/", "--path", "src", "--json")
    assert "No file matches scr/ yet" in misspelt.stderr
    graphlemon.forget_lesson(misspelt["id"], repo=lemon.folder)
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    odd = lemon("lessons", "add", f"- Never print \x1b[2J[bold]{TOKEN} in {lemon.folder}/log.")
    assert "- Never print \\x1b[2J[bold][hidden] in log.\n" in odd.stdout, odd
    graphlemon.add_lesson("Leave it.", "old/", repo=lemon.folder)
    with Journal(lemon.home) as journal:
        scripted = Lessons(journal.memos, str(lemon.folder), Secrets(), scripted=True)
        scripted.add("Made up.", ["src/"], [Source(kind="note", cites="t-r1")])
    lemon.git("rm", "-qr", "old")
    lemon.git("commit", "-qm", "Drop it")

    listed = lemon("lessons")
    assert f"{id}  {CHANGELOG}\n          Paths: src/, !*.md\n          Sources:" in listed.stdout
    assert "Sources: the revision t-r1\n          Scripted: only" in listed.stdout
    assert "Leave it." not in listed.stdout
    assert "Lapsed or forgotten: 2." in listed.stderr
    assert "Lapsed: Its code is gone: old/." in lemon("lessons", "--lapsed").stdout

    exported = lemon("lessons", "export").stdout
    assert f"### When you change `src/`, but for `*.md`\n\n- {CHANGELOG}\n" in exported
    found = graphlemon.lessons(repo=lemon.folder)
    unsaid = [one.text for one in unsaid_in(f"No newline{exported}", found)]
    assert (len(found), unsaid) == (3, ["Made up."])

    typed = {"TYPED": f"graphlemon lessons forget {id[:4]}", "REPLACED": id[:4]}
    offered = lemon(env=os.environ | typed | {"_GRAPHLEMON_COMPLETE": "bash_complete"})
    assert offered.stdout.split() == [f"plain,{id}"]
    assert lemon("lessons", "--json", "forget", id)["state"] == "forgotten"
    assert graphlemon.forget_lesson(found[-1].id, repo=lemon.folder).text == "Made up."
    assert len(lemon("lessons", "--json").json) == 1


def test_a_subfolder_and_a_linked_worktree_are_the_same_repository(lemon):
    linked = lemon.root / "linked"
    lemon.git("worktree", "add", "-q", str(linked))
    paths = ["./a.py", "../old/", str(linked / "src"), "/docs", "*.sql"]
    added = graphlemon.add_lesson(CHANGELOG, paths, repo=linked / "src")
    assert added.paths == ("/src/a.py", "/old/", "/src", "/docs", "*.sql")
    assert graphlemon.lessons(repo=lemon.folder / "old") == [added]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["add", "x" * 100_000], "100,000 characters, and may have 300"),
        (["add", "Do it.", "--path", "../other"], "is outside"),
        (["forget", "nope\x1b"], "has no lesson 'nope\\x1b'"),
        (["--repo", "..", "export"], "is not in a git repository"),
    ],
    ids=["long", "outside", "unknown", "no repository"],
)
def test_bad_input_is_refused(lemon, arguments, error):
    ran = lemon("lessons", *arguments)
    assert (ran.code, ran.stdout) == (2, ""), ran
    assert error in ran.stderr
