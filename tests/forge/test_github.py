"""What differs on GitHub, against a stand-in. The real one is never reached."""

import asyncio
import re
import time

import httpx
import pytest

from forge.github_server import TOKEN
from forge.loopback import serving
from forge.steps import files_holding, on_github, over_ssh
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.errors import BadInput, Fault
from graphlemon.forge.markdown import with_report
from graphlemon.forge.rest import Rest
from harness import git
from shop import FILES, PASS, TASK, TEST, codes, script

LIMITED = {"message": "API rate limit exceeded for user ID 1."}
SECONDARY = {"message": "You have exceeded a secondary rate limit."}


@pytest.mark.slow
def test_a_pull_request_over_ssh_and_no_agent_gets_the_token_even_unconfined(
    lemon, github, monkeypatch
):
    """By the user's own login, since a scripted run's agents inherit no variable at all."""
    lemon.repository(FILES | {".graphlemon/config.toml": 'sandbox = "off"\n'})
    git(lemon.root, "clone", "-q", "--bare", lemon.folder, "acme/shop.git")
    over_ssh(lemon, monkeypatch)
    monkeypatch.setenv("ORDINARY", "is-passed-on")
    lemon.git("remote", "add", "upstream", "git@127.0.0.1:acme/shop.git")
    lemon.git("commit", "-q", "--allow-empty", "-m", "Not pushed yet")
    number = github.issue("writer", "Discounts", TASK)
    turns = [{"bash": "env | grep -e TOKEN -e ORDINARY"}, *codes(expect=["is-passed-on"])]
    monkeypatch.setenv("PAY_KEY", key := "pay-0123456789")
    review = PASS[0]["answer"] | {"commits": [{"title": f"Pay with {key}"}]}
    nodes = {"coder@1/writer": turns, "validator@1/review": [{"answer": review}]}
    with ScriptedApi(Script.model_validate(script(nodes))) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        commands = ("--setup", f"env > {lemon.root}/set-up", "--test", TEST)
        ran = lemon("do", "--issue", number, "--land", "pr", *commands, "--json")

    (pull,) = github.pulls.values()
    assert (ran.code, ran["result"]["pull_request"]) == (0, pull["html_url"]), ran
    assert git(lemon.root / "acme/shop.git", "rev-parse", pull["head"]) == ran["commit"]
    assert re.match(rf"\*\*(ready to merge|needs review)\b.*\n\nCloses #{number}\n", pull["body"])
    assert (pull["title"], key in pull["body"]) == ("Pay with [hidden]", False)
    assert "the pull request will publish them: Not pushed yet" in ran.stderr
    assert "is-passed-on" in (lemon.root / "set-up").read_text()
    assert not any(TOKEN in one.text for one in api.requests)
    assert TOKEN not in ran.stdout + ran.stderr
    assert files_holding(TOKEN, lemon.root, lemon.home.parent) == []


def test_an_issue_has_its_writers_comments_from_every_page(github):
    number = github.issue("reader", "No body")
    for who in ("reader", "writer", None, "triager", "stranger", "renovate[bot]", "owner"):
        github.comment(who, number, f"By {who}")
    issue = on_github(github, lambda forge: forge.issue(number))
    assert [one.text for one in issue.comments] == ["By writer", "By owner"]
    assert (issue.body, issue.left_out, issue.by_a_writer) == ("", 5, False)

    github.may_write = False
    assert on_github(github, lambda forge: forge.issue(number)).comments == ()
    with pytest.raises(BadInput, match=r"No pull request can be opened .*not accessible by"):
        on_github(github, lambda forge: forge.require_pull_requests())


def test_a_branch_has_one_pull_request_whose_body_fits_and_which_is_no_issue(github):
    body = with_report("", "t", "@a 😀 " * 30_000, closes=7)

    async def open_three(forge):
        return [await forge.open(branch, "main", "Title", body) for branch in ("a", "b", "a")]

    assert [one.number for one in on_github(github, open_three)] == [1, 2, 1]
    assert len(body) > 65_000
    longer = with_report(body, "u", "x" * 70_000, closes=7)
    on_github(github, lambda forge: forge.describe(1, longer))
    assert github.pulls[1]["body"].startswith("Closes #7")
    assert github.pulls[1]["body"].endswith("x\n\n(Cut to fit.)\n\n<!-- /graphlemon u -->")
    with pytest.raises(BadInput, match="is a pull request"):
        on_github(github, lambda forge: forge.issue(1))


def test_a_creation_whose_answer_is_lost_is_found_and_not_sent_again(github):
    def forgetful(request):
        answer = github.respond(request)
        return None if request.method == "POST" else answer

    with serving(forgetful) as github.url:
        assert on_github(github, lambda forge: forge.open("a", "main", "Title", "")).number == 1
    assert [one.method for one in github.requests].count("POST") == 1


def get(github, *answers):
    """The waits before a request got through."""
    github.interruptions, waits = list(answers), []

    async def sleep(seconds):
        waits.append(seconds)

    async def ask():
        async with httpx.AsyncClient(verify=False) as client:
            await Rest(client, f"{github.url}/api/v3", TOKEN, sleep).get("/repos/acme/shop")

    asyncio.run(ask())
    return waits


def test_rate_limits_are_waited_out_as_the_manual_asks_unless_that_takes_long(github):
    def primary(seconds):
        reset = str(int(time.time()) + seconds)
        return 403, LIMITED, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}

    assert get(github, primary(100)) == [pytest.approx(100, abs=20)]
    assert get(github, (429, SECONDARY, {"retry-after": "7"})) == [7]
    assert get(github, (403, SECONDARY), (403, SECONDARY)) == [60, 120]
    assert get(github, (502, {}), None) == [0.25, 0.5]
    with pytest.raises(Fault, match=r"limits your requests. Try again in (49|50)m"):
        get(github, primary(3000))
    with pytest.raises(Fault, match="is not answering"):
        get(github, *[(503, {})] * 4)


def test_the_token_follows_no_redirect_to_another_server_and_is_in_no_message(github):
    assert get(github, (301, {}, {"Location": f"{github.url}/api/v3/repositories/7"})) == []
    heard = []
    with serving(heard.append) as other, pytest.raises(BadInput, match="another server"):
        get(github, (301, {}, {"Location": other}))
    assert heard == []
    with pytest.raises(BadInput, match=r"401: \[hidden\] is \\x1b\[2Jwrong"):
        get(github, (401, {"message": f"{TOKEN} is \x1b[2Jwrong"}))
