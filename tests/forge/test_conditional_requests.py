"""Looking at a pull request again and again, within GitHub's hourly limit."""

import time
from functools import partial

import pytest

from forge.github_server import HOURLY_LIMIT
from forge.steps import on_github
from graphlemon.errors import BadInput, Fault
from graphlemon.forge.common import Forge
from graphlemon.forge.reply_cache import REFUSAL_SECONDS, Kept, ReplyCache
from graphlemon.forge.rest import RateLimited


def look(github, cache):
    """Gives what was seen, and how many requests counted against a limit."""

    async def read(forge):
        pull = await forge.pull(1)
        return pull, await forge.remarks(1), await forge.checks(pull.head)

    before, start = github.remaining, len(github.requests)
    seen = on_github(github, read, cache)
    graphql = sum(one.method == "POST" for one in github.requests[start:])
    return seen, before - github.remaining + graphql


def test_a_branchs_tip_is_known_without_git(github):
    github.branches["release/1#2"] = commit = "1" * 40
    tips = [on_github(github, partial(Forge.tip, branch=x)) for x in ("release/1#2", "gone")]
    assert tips == [commit, None]


@pytest.mark.parametrize("denied", [(), ("checks", "statuses")])
def test_an_unchanged_pull_request_costs_nothing_and_no_change_is_missed(github, denied):
    cache, github.ci.denied = ReplyCache(), denied
    github.pull(sha="c")
    for who in ("owner", "reader", "bot[bot]"):
        github.comment(who, 1, "A comment")
        github.review(who, 1, "A review", comments=[("a.py", 1, "On a line")])
        github.status("c", who, "success")
        github.ci.job("c", "test", "pending")

    def resolve_and_reply():
        github.reviews.resolved.add(3)
        github.reviews.reply("owner", 1, 3, "Settled")

    for change in (
        lambda: None,
        lambda: [github.comment("owner", 1, "More") for _ in range(2)],
        lambda: github.comments[1][2].update(body="Edited"),
        resolve_and_reply,
        lambda: github.ci.job("c", "test", "failure"),
    ):
        change()
        seen, cost = look(github, cache)
        assert (seen, cost > 0) == (look(github, None)[0], True)
        assert look(github, cache) == (seen, 0)


def test_a_full_last_page_gains_a_successor(github, monkeypatch):
    monkeypatch.setattr("forge.github_server.PAGE", 100)
    cache = ReplyCache()
    github.pull()
    for total in (100, 101):
        while len(github.comments[1]) < total:
            github.comment("owner", 1, "A comment")
        assert len(look(github, cache)[0][1]) == total
        assert look(github, cache)[1] == 0


def test_another_token_gets_no_reply_or_refusal_of_the_firsts(github, monkeypatch):
    cache, github.ci.denied = ReplyCache(), ["statuses"]
    github.pull(sha="c")
    github.review("owner", 1, "", comments=[("a.py", 1, "On a line")])
    _, cost = look(github, cache)
    monkeypatch.setenv("GH_TOKEN", "another")
    with pytest.raises(BadInput, match="Bad credentials"):
        look(github, cache)
    monkeypatch.setattr("forge.github_server.TOKEN", "another")
    assert look(github, cache)[1] == cost


def test_a_refusal_is_asked_about_again_later_and_an_error_of_graphqls_at_once(github, monkeypatch):
    later = 0
    cache, github.ci.denied = ReplyCache(clock=lambda: time.time() + later), ["statuses"]
    github.pull(sha="c")
    github.status("c", "test", "failure")
    github.review("owner", 1, "", comments=[("a.py", 1, "On a line")])
    with monkeypatch.context() as patch:
        patch.setattr(github.reviews, "threads", lambda *_: (200, {"errors": [{"message": "No"}]}))
        with pytest.raises(Fault, match=r"which threads of #1 are resolved \(No\)"):
            look(github, cache)
    assert look(github, cache)[0][2] == []
    later, github.ci.denied = REFUSAL_SECONDS, []
    assert len(look(github, cache)[0][2]) == 1


def test_polling_leaves_a_fifth_of_the_limit_to_tasks_until_it_is_renewed(github):
    later = 0
    cache = ReplyCache(clock=lambda: time.time() + later)
    github.pull()
    github.remaining = HOURLY_LIMIT // 5 + 1
    for _ in range(2):
        with pytest.raises(RateLimited) as limited:
            look(github, cache)
    assert (len(github.requests), limited.value.seconds) == (2, pytest.approx(1800, abs=60))
    assert look(github, None)[1] > 0
    later, github.remaining = limited.value.seconds, HOURLY_LIMIT
    assert look(github, cache)[1] > 0


def test_the_cache_forgets_what_was_used_longest_ago_and_what_it_could_not_replace():
    cache = ReplyCache(most_bytes=25_000)
    for question in "abac":
        cache.keep("token", question, Kept("etag", b"x" * 10_000))
    assert [one for one in "abc" if cache.find("token", one)] == ["a", "c"]
    cache.keep("token", "a", Kept("etag", b"x" * 30_000))
    cache.keep("token", "c", Kept("", b"It has no ETag."))
    assert not any(cache.find("token", one) for one in "abc")
