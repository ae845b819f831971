"""Remarks and checks, against a real Gitea."""

import re
from base64 import b64encode
from contextlib import suppress

import httpx
import pytest

from forge.gitea_server import PASSWORD, Runner
from forge.steps import on_forge
from graphlemon.forge.reply_cache import ReplyCache
from watching import until

pytestmark = pytest.mark.slow

WORKFLOW = """\
name: CI
on: push
jobs:
  a: {runs-on: any, steps: [{run: lint}]}
  b: {runs-on: any, steps: [{run: pytest}]}
  c: {runs-on: any, steps: [{run: build}]}
  d: {runs-on: any, needs: b, steps: [{run: ship}]}
"""


def write(hosted, path, text, old=None, **where):
    fields = {"content": b64encode(text.encode()).decode(), "sha": old and old["content"]["sha"]}
    return hosted.ask("owner", "PUT" if old else "POST", f"/contents/{path}", **fields, **where)


def test_reviews_are_read_answered_and_settled(gitea, monkeypatch):
    hosted, cache = gitea.repository(), ReplyCache()
    first = write(hosted, "a.py", "1\n2\n3\n4\n5\n", branch="main")
    until(lambda: not hosted.ask("owner", "GET", "")["empty"], 120, every=0.1)
    second = write(hosted, "a.py", "1\ntwo\n3\n5\n6\n", first, new_branch="b")

    def ask(action):
        return on_forge(hosted.url, action, cache=cache)

    def look():
        return {one.text: one for one in ask(lambda forge: forge.remarks(1))}

    def reply(remark, text):
        ask(lambda forge: forge.reply(1, remark, text))

    pull = ask(lambda forge: forge.open("b", "main", "Title", ""))
    assert (pull.head, pull.base, pull.merge_commit) == (second["commit"]["sha"], "main", None)
    lines = [("a.py", 2, "changed"), ("a.py", -4, "removed"), ("a.py", 5, "outdated")]
    asking = hosted.review("owner", 1, "asks", "REQUEST_CHANGES", lines)
    hosted.review("reader", 1, "outsider", "APPROVED")
    hosted.review("reader", 1, "their draft", "PENDING", [("a.py", 2, "their draft line")])
    hosted.comment("owner", 1, "plain")
    write(hosted, "a.py", "1\ntwo\n3\n", second, branch="b")
    seen = look()
    assert {text: (x.by_a_writer, x.path, x.line, x.verdict) for text, x in seen.items()} == {
        "asks": (True, None, None, "changes_requested"),
        "changed": (True, "a.py", 2, ""),
        "removed": (True, "a.py", 4, ""),
        "outdated": (True, "a.py", 5, ""),
        "outsider": (False, None, None, "approved"),
        "plain": (True, None, None, ""),
    }
    assert seen["removed"].hunk.endswith("\n-4")

    for text in ("changed", "removed", "outdated", "asks"):
        reply(seen[text], f"re {text}")
    seen = look()
    for text in ("changed", "removed", "outdated"):
        assert seen[f"re {text}"].thread == seen[text].thread
    assert seen["re asks"].path is None
    assert threads_on_the_page(hosted) >= {(number(seen["changed"]), number(seen["re changed"]))}

    with monkeypatch.context() as patch:
        patch.setenv("GITEA_TOKEN", gitea.new_token("writer", "read:issue", "write:repository"))
        reply(seen["plain"], "with the least rights")
        seen = look()
    assert seen["with the least rights"].id.startswith("review-")

    # The token's owner has begun a review, which a reply on a line would publish.
    hosted.review("writer", 1, "my draft", "PENDING", [("a.py", 2, "my draft line")])
    reply(seen["changed"], "aside")
    assert look().keys() - seen.keys() == {f"In reply to {seen['changed'].url}\n\naside"}

    hosted.resolve("owner", number(seen["changed"]))
    hosted.review("owner", 1, "", comments=[("a.py", 2, "same line")])
    hosted.review("owner", 1, "asks again", "REQUEST_CHANGES")
    assert hosted.ask("owner", "GET", f"/pulls/1/reviews/{asking}")["dismissed"]
    assert {text for text, one in look().items() if one.settled} == {"changed"}
    hosted.ask("owner", "POST", f"/pulls/1/reviews/{asking}/dismissals", message="Never mind")
    settled = {text for text, one in look().items() if one.settled}
    assert settled == {"asks", "changed", "removed", "outdated"}

    def merged():
        with suppress(AssertionError):  # Gitea first checks it for conflicts, from a queue.
            return hosted.ask("owner", "POST", "/pulls/1/merge", Do="squash") is None

    until(merged, 120, every=0.2)
    pull, tip = ask(lambda forge: forge.pull(1)), hosted.ask("owner", "GET", "/commits?limit=1")[0]
    assert (pull.is_merged, pull.merge_commit, pull.may_conflict) == (True, tip["sha"], False)


def number(remark):
    return remark.id.removeprefix("line-")


def threads_on_the_page(hosted):
    hosted.ask("owner", "PATCH", "", private=False)
    page = httpx.get(f"{hosted.gitea.url}/{hosted.name}/pulls/1/files", trust_env=False).text
    threads = page.split('class="conversation-holder"')[1:]
    return {tuple(re.findall(r'id="issuecomment-(\d+)"', one)) for one in threads}


def test_statuses_and_the_logs_of_actions(gitea, monkeypatch):
    hosted = gitea.repository()
    runner = Runner(hosted)
    commit = write(hosted, ".gitea/workflows/ci.yml", WORKFLOW, branch="main")["commit"]["sha"]
    for result in ("SUCCESS", "FAILURE", "CANCELLED"):
        runner.finish_next(result, f"It ends in {result}")
    for context, state in [
        *(("again", "failure"), ("again", "success"), ("broke", "success"), ("broke", "error")),
        *(("warns", "warning"), ("skips", "failure"), ("skips", "skipped"), ("runs", "pending")),
    ]:
        posing = f"/{hosted.name}/actions/runs/1/jobs/1"
        hosted.status(commit, context, state, f"It is {state}", target_url=posing)

    checks = {one.name: one for one in on_forge(hosted.url, lambda forge: forge.checks(commit))}
    assert {name: one.state for name, one in checks.items()} == {
        "CI / a (push)": "passed",
        "CI / b (push)": "failed",
        "again": "passed",
        "broke": "failed",
        "runs": "pending",
        "warns": "passed",
    }

    def log_of(name, user):
        monkeypatch.setenv("GITEA_TOKEN", gitea.tokens[user])
        return on_forge(hosted.url, lambda forge: forge.log_of(checks[name]))

    assert log_of("broke", "owner") == "It is error"
    assert log_of("CI / b (push)", "owner").endswith(" It ends in FAILURE\n")
    assert log_of("CI / b (push)", "writer").startswith("Failing after")
    hosted.ask("owner", "PATCH", "", private=False)
    assert log_of("CI / b (push)", "writer").endswith(" It ends in FAILURE\n")

    # The manual says that Gitea offers nothing to make a request conditional on.
    url = f"{gitea.url}/api/v1/repos/{hosted.name}/commits/{commit}/statuses"
    answer = httpx.get(url, auth=("owner", PASSWORD), trust_env=False).raise_for_status()
    assert not {"etag", "last-modified"} & answer.headers.keys()
