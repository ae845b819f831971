"""A commit as a task: from its message, or from its issue on a stand-in for GitHub."""

import asyncio
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from forge.github_server import TOKEN, running_github
from graphlemon.factory.backtest import linked_issues
from graphlemon.factory.backtest.cleaning import Solution, cleaned, says_something
from graphlemon.factory.backtest.wording import wording_of
from graphlemon.factory.task import MAX_TASK_CHARACTERS
from graphlemon.settings import Settings
from graphlemon.workspace import Repository, Store

OLD = "def total(items):\n    return sum(items)\n"
FIX = "    items = [one for one in items if one]\n"
NEW = OLD.replace("    return", FIX + "    return") + "def count(items): pass\n"
TEST = "from cart import *\nassert total([None]) == count([])\n"
NAMES = (
    "\n\nUse these new names, since other code will rely on them:"
    "\n- `count(items)`, a function in `cart`"
)
LONG_AGO = "2020-01-01T00:00:00Z"


@dataclass
class History:
    root: Path
    settings: Settings

    def git(self, *args, stdin=b""):
        who = ("-c", "user.name=T", "-c", "user.email=t@example.com")
        return subprocess.check_output(["git", *who, *args], cwd=self.root, input=stdin).decode()

    def commit(self, message, *parents, tree="HEAD", encoding="utf-8"):
        under = [word for one in parents or ["HEAD~"] for word in ("-p", one)]
        command = ("-c", f"i18n.commitEncoding={encoding}", "commit-tree", f"{tree}^{{tree}}")
        return self.git(*command, *under, stdin=message.encode(encoding)).strip()

    def task(self, *args, **more):
        store, users = Store(self.root / ".git"), Repository(self.root)
        commit = self.commit(*args, **more)
        return asyncio.run(wording_of(store, users, self.settings, "HEAD~", commit, ["test_a.py"]))

    def hosted_at(self, url):
        self.git("remote", "add", "origin", f"{url}/acme/shop.git")
        self.settings = Settings(forges={"127.0.0.1": {"kind": "github", "api": f"{url}/api/v3"}})


@pytest.fixture
def history(tmp_path):
    made = History(tmp_path, Settings())
    made.git("init", "-q")
    for code, test in ((OLD, ""), (NEW, TEST)):
        (tmp_path / "cart.py").write_text(code)
        (tmp_path / "test_a.py").write_text(test)
        made.git("add", ".")
        made.git("commit", "-qm", "Step")
    return made


@pytest.fixture
def github(history, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    with running_github() as server:
        history.hosted_at(server.url)
        yield server


def test_a_message_is_the_task_without_what_leads_to_the_solution(history):
    earlier = history.git("rev-parse", "--short", "HEAD~").strip()
    task = history.task(
        f"Skip empty items (#7)\n\n* Skip empty items\n\nBroken since {earlier}, as with 1e100000:"
        f"\n\n    total([None])\n\nSo now:\n\n{FIX}\nSigned-off-by: T <t@t.test>\nChange-Id: I1"
    )
    assert task.text == (
        "Skip empty items\n\nBroken since [a commit], as with 1e100000:\n\n    total([None])\n\n"
        f"So now:{NAMES}"
    )
    assert (task.source, task.names) == ("the commit's message", ["count"])


def test_a_message_may_be_in_any_encoding_and_of_any_length(history):
    assert (
        history.task("空の項目を無視する", encoding="shift_jis").text
        == "空の項目を無視する" + NAMES
    )
    text = history.task("Skip empty items. " * 9000).text
    assert len(text) == MAX_TASK_CHARACTERS
    assert text.endswith(NAMES)


@pytest.mark.parametrize(
    "merge",
    [
        "Merge pull request #5 from t/topic\n\nSkip empty items",
        "Merge pull request 'Skip empty items' (#5) from topic into main",
        "Merge branch 'topic' into 'main'\n\nSkip empty items\n\nSee merge request acme/shop!5",
        "Merge branch 'topic'\n\n# Conflicts:\n#\tcart.py",
    ],
)
def test_a_merge_has_the_words_of_its_title_and_its_commits(history, merge):
    first = history.commit("Skip `empty` items.")
    last = history.commit("Count them", history.commit("address review", first))
    task = history.task(merge, "HEAD~", last)
    assert task.text.replace("`empty` items.", "empty items") == (
        f"Skip empty items\n\nCount them{NAMES}"
    )


def test_a_merge_of_a_whole_release_is_no_task(history):
    tip = "HEAD~"
    for number in range(31):
        tip = history.commit(f"Sell product {number}", tip)
    assert "more than 30 commits" in history.task("Merge tag 'v2'", "HEAD~", tip)


SOLUTION = Solution({"items=list(filter(None,items))"}, {"deftotal(items):", "returnsum(items)"})
LINE = "items = list(filter(None, items))"
REPRODUCTION = f"```python\nitems = [None]\n{LINE}\n\nprint(total(items))  # fixes #3\n```"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Fix #12: skip None", "skip None"),
        ("Skip None (fixes #12, closes acme/shop#13).", "Skip None."),
        ("Skip None\n\nRefs: #4\nFixes https://example.com/acme/shop/issues/3", "Skip None"),
        ("Done in https://example.com/a/b/pull/5/files too", "Done in [a link] too"),
        ("Try [this](https://example.com/a/b/commit/1a2b3c4) out", "Try this out"),
        (f"Write `{LINE}` there", "Write … there"),
        (f"Do:\n```\ndef total(items):\n    {LINE}\n    return sum(items)\n```\nBye", "Do:\nBye"),
        (f"Do:\n--- a/c.py\n+++ b/c.py\n@@ -1 +1,2 @@\n x\n y\n+{LINE}\n z\nBye", "Do:\nBye"),
        (REPRODUCTION, REPRODUCTION),
        ("```diff\n-expected\n+got\n```", "```diff\n-expected\n+got\n```"),
        ("Reply-To: a\nThe colour is #123456", "Reply-To: a\nThe colour is #123456"),
    ],
)
def test_what_is_taken_out_of_a_text(text, left):
    assert cleaned(text, SOLUTION, ()) == left


def test_which_messages_say_something():
    nothing = [
        "wip",
        "fix",
        "Address review comments",
        "Release v7.0.3",
        "Add tests",
        "修正",
        "\ufffd" * 9,
    ]
    something = ["Add clamp", "DIV is Operator", "Пропускать пустые строки", "修复空列表崩溃"]
    something += ["double", "feat: clamp", "Fix total", "Fix off-by-one in total", "fix add()"]
    assert [x for x in nothing + something if says_something(x, {"add", "total"})] == something


@pytest.mark.parametrize(
    ("message", "numbers"),
    [
        ("Skip None (fixes #1, closes GH-2)", [1, 2]),
        ("#3: skip None", [3]),
        ("Skip None (issue4)", [4]),
        ("Skip None\n\nhttps://example.com/acme/shop/issues/5", [5]),
        ("A regression from #6. See issue 7, and also https://example.com/a/b/issues/8", []),
        ("Partially fixes #9", []),
    ],
)
def test_an_issue_that_is_only_mentioned_is_no_link(message, numbers):
    assert [one.number for one in linked_issues.links_in(message)] == numbers


def test_an_issue_is_the_task_with_no_comment_and_no_patch(history, github):
    body = f"It raises.<!-- Be kind. -->\r\n\r\n```\r\n{FIX}```"
    number = github.issue("reader", "None breaks total", body, created_at=LONG_AGO)
    github.comment("writer", number, "Filter them out.")
    pull = github.issue(
        "writer", "Filter", "See #9.\nCloses #1", pull_request={"url": None}, created_at=LONG_AGO
    )
    for message in ("fix #1", f"wip\n\n{github.url}/acme/shop/issues/1", f"Filter them (#{pull})"):
        task = history.task(message)
        assert (task.text, task.source) == (f"None breaks total\n\nIt raises.{NAMES}", "issue 1")
    assert not any("comments" in one.url.path for one in github.requests)


def test_the_message_stands_in_for_an_issue_that_will_not_do(history, github):
    github.issue("writer", "Filter them out", pull_request={"url": None}, created_at=LONG_AGO)
    github.issue("reader", "Another project's trouble", created_at="2999-01-01T00:00:00Z")
    github.issue("reader", "Bug", created_at=LONG_AGO)
    for link, why in {
        "#1": ", since #1 is a pull request",
        "#2": ", since issue 2 is newer than the commit",
        "#3": ", since its issue says too little",
        "#4": ", since there is no issue 4",
        "other/shop#3": "",
        "https://example.com/acme/shop/issues/3": "",
    }.items():
        task = history.task(f"Skip empty items\n\nFixes {link}")
        assert task.text == "Skip empty items" + NAMES
        assert task.source == "the commit's message" + why


def test_without_a_token_nothing_is_asked(history, github, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    assert history.task("fix #12") == (
        "Its message does not say what to do, and #12 could not be read "
        "(There is no token for 127.0.0.1)."
    )
    assert not github.requests


def test_a_silent_forge_is_waited_for_once(history, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    monkeypatch.setattr(linked_issues, "MOST_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        history.hosted_at(f"http://127.0.0.1:{silent.getsockname()[1]}")
        first = history.task("Skip empty items, fixes #1")
        monkeypatch.setattr(linked_issues, "MOST_SECONDS", 20)
        second = history.task("Skip empty items, fixes #2")
    assert first.source.endswith("#1 could not be read (The forge did not answer in 0.5 s)")
    assert second.source == first.source.replace("#1", "#2")
