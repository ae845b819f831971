"""Remarks on GitHub, against the stand-in."""

import pytest

from forge.loopback import serving
from forge.steps import on_github
from graphlemon.errors import BadInput, Fault


def look(github):
    return {one.text: one for one in on_github(github, lambda forge: forge.remarks(1))}


def test_only_people_who_may_write_are_writers_and_every_page_is_read_in_order(github):
    github.pull()
    for who in ("writer", "reader", "triager", "stranger", None, "renovate[bot]"):
        github.comment(who, 1, f"by {who}")
        github.review(who, 1, f"review by {who}", "APPROVED", [("a.py", 1, f"line by {who}")])
    github.comment("owner", 1, "by an app, as its user", performed_via_github_app={"slug": "app"})
    github.comment("owner", 1, "by a bot", user={"login": "owner", "id": 2, "type": "Bot"})
    github.comment("owner", 1, "half a character: \ud83d")
    seen = look(github)
    assert [text for text, one in seen.items() if one.by_a_writer] == [
        "by writer",
        "review by writer",
        "line by writer",
        "half a character: ?",
    ]
    assert len({one.id for one in seen.values()}) == 21
    assert not [one for one in github.requests if "bot" in one.url.path]


def test_a_comment_keeps_its_place_and_is_settled_with_its_thread_or_review(github):
    github.pull()
    lines = [("a.py", 3, "here"), ("a.py", -4, "removed"), ("b.py", 5, "outdated")]
    github.review("owner", 1, "asks", "REQUEST_CHANGES", [*lines, ("c.py", 1, "whole file")])
    *_, outdated, on_file = github.reviews.comments[1]
    del outdated["line"], on_file["line"], on_file["original_line"]
    github.reviews.reply("writer", 1, outdated["id"], "answer")
    github.reviews.resolved.add(outdated["id"])
    withdrawn = github.review("writer", 1, "withdrawn", "APPROVED", [("a.py", 9, "its line")])
    github.reviews.find(1, withdrawn)["state"] = "DISMISSED"
    seen = look(github)
    assert {text: (x.path, x.line, x.verdict, x.settled) for text, x in seen.items()} == {
        "asks": (None, None, "changes_requested", False),
        "here": ("a.py", 3, "", False),
        "removed": ("a.py", 4, "", False),
        "outdated": ("b.py", 5, "", True),
        "answer": ("b.py", 5, "", True),
        "whole file": ("c.py", None, "", False),
        "withdrawn": (None, None, "", True),
        "its line": ("a.py", 9, "", True),
    }
    assert seen["answer"].thread == seen["outdated"].thread != seen["here"].thread


def test_a_review_is_seen_whole_or_not_at_all_whenever_it_is_submitted(github):
    github.pull()
    github.review("owner", 1, "", comments=[("a.py", 1, "earlier")] * 3)
    draft = github.review("writer", 1, "body", "PENDING", [("a.py", 1, x) for x in "abc"])
    github.requests.clear()
    assert look(github).keys() == {"earlier"}

    def submitting(request):
        if len(github.requests) == moment:
            github.reviews.submit(1, draft)
        return github.respond(request)

    outcomes = set()
    with serving(submitting) as github.url:
        for moment in range(len(github.requests)):  # noqa: B007
            github.requests.clear()
            outcomes.add(frozenset(look(github)))
            review = github.reviews.find(1, draft)
            review["state"], _ = "PENDING", review.pop("submitted_at")
    assert outcomes == {frozenset(["earlier"]), frozenset(["earlier", "body", *"abc"])}


def test_a_reply_goes_into_its_thread_or_else_into_the_conversation(github):
    github.pull()
    github.review("owner", 1, "body", comments=[("a.py", 3, "first"), ("a.py", 7, "deleted")])
    github.reviews.reply("owner", 1, 1, "second")
    seen = look(github)
    del github.reviews.comments[1][1]

    def reply(to, *interruptions):
        async def send(forge):
            github.interruptions += interruptions
            await forge.reply(1, seen[to], f"re {to}")

        on_github(github, send)

    for to in ("second", "body", "deleted"):
        reply(to)
    reply("first", (422, {"message": "user_id can only have one pending review per pull request"}))
    with pytest.raises(BadInput, match="403: Locked"):
        reply("first", (403, {"message": "Locked"}))
    with pytest.raises(Fault, match="not answering"):  # It may have been posted all the same.
        reply("first", None)
    assert look(github)["re second"].thread == seen["first"].thread
    assert [one["body"] for one in github.comments[1]] == [
        "re body",
        f"In reply to {seen['deleted'].url}\n\nre deleted",
        f"In reply to {seen['first'].url}\n\nre first",
    ]


def test_a_reply_of_another_shape_is_a_fault_that_names_the_field(github):
    async def read(forge):
        github.interruptions.append((200, [{"id": "one"}]))
        await forge.remarks(1)

    with pytest.raises(Fault, match=r"not understood \(InConversation.id: "):
        on_github(github, read)


@pytest.mark.parametrize(
    ("facts", "merge_commit", "may_conflict"),
    [
        ({"mergeable": True}, None, False),
        ({"mergeable": None}, None, False),
        ({"mergeable": False}, None, True),
        ({"mergeable": False, "state": "closed"}, None, False),
        ({"state": "closed", "merged_at": "2026-01-01T00:00:00Z"}, "m", False),
    ],
)
def test_a_trial_merge_is_no_merge(github, facts, merge_commit, may_conflict):
    github.pulls[github.pull(sha="h", base="next", merge_commit_sha="m")] |= facts
    pull = on_github(github, lambda forge: forge.pull(1))
    assert (pull.head, pull.base) == ("h", "next")
    assert (pull.merge_commit, pull.may_conflict) == (merge_commit, may_conflict)
