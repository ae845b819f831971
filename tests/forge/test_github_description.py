"""The check that holds us and the stand-in to GitHub's description can fail."""

import httpx
import pytest

from forge.github_description import Departure, description
from forge.github_server import TOKEN, running_github

SHOP = "/repos/acme/shop"


@pytest.mark.parametrize(
    ("method", "path", "query", "body", "complaint"),
    [
        ("GET", "/pulls/1/threads", {}, None, "no such endpoint"),
        ("DELETE", "/pulls/1", {}, None, "no such endpoint"),
        ("GET", "/pulls/one", {}, None, "pull_number: 'one' is not of type 'integer'"),
        ("GET", "/issues", {"limit": "50"}, None, "no parameter limit"),
        ("GET", "/pulls", {"state": "merged"}, None, "state: 'merged' is not one of"),
        ("GET", "/pulls", {}, {}, "takes no body"),
        ("POST", "/issues/1/comments", {}, {}, "'body' is a required property"),
        ("POST", "/issues/1/comments", {}, {"body": 1}, "request.body: 1 is not of type"),
        ("POST", "/issues/1/comments", {}, {"body": "", "line": 1}, "request has no field line"),
    ],
)
def test_a_wrong_request_is_caught(method, path, query, body, complaint):
    with pytest.raises(Departure, match=complaint):
        description().check_request(method, SHOP + path, query, body)


@pytest.mark.parametrize(
    ("status", "data", "complaint"),
    [
        (201, {}, "never answers 201"),
        (200, [], "is not of type 'object'"),
        (200, {"state": "merged"}, "reply.state: 'merged' is not one of"),
        (200, {"number": None}, "reply.number: None is not of type"),
        (200, {"merged_at": "yesterday"}, "reply.merged_at: 'yesterday' is not a 'date-time'"),
        (200, {"head": "topic"}, "reply.head: 'topic' is not of type 'object'"),
        (200, {"head": {"commit": "c"}}, "reply.head has no field commit"),
        (403, {"message": 1}, "reply.message: 1 is not of type"),
    ],
)
def test_a_wrong_reply_is_caught(status, data, complaint):
    operation = description().check_request("GET", f"{SHOP}/pulls/1", {}, None)
    with pytest.raises(Departure, match=complaint):
        description().completed_reply(operation, status, data)


def test_either_fails_a_test_that_takes_no_notice_of_the_answer():
    def careless_test():
        with running_github() as github, httpx.Client(trust_env=False) as client:
            github.pulls[github.pull()]["state"] = "merged"
            for path in ("/pulls/1", "/issues?limit=50"):
                headers = {"Authorization": f"Bearer {TOKEN}"}
                client.get(f"{github.url}/api/v3{SHOP}{path}", headers=headers)

    with pytest.raises(AssertionError, match=r"reply.state: .*\n.*no parameter limit"):
        careless_test()
