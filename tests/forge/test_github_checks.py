"""Checks and their logs on GitHub, against the stand-in."""

import threading

import pytest

from forge.github_server import TOKEN
from forge.loopback import serving
from forge.steps import on_github
from graphlemon.forge.checks import warn_once
from graphlemon.forge.reply_cache import ReplyCache
from graphlemon.forge.rest import MOST_LOG_BYTES, RateLimited


def states(github):
    return {one.name: one.state for one in on_github(github, lambda forge: forge.checks("c"))}


def logs(github):
    async def read(forge):
        return {one.name: await forge.log_of(one) for one in await forge.checks("c")}

    return on_github(github, read)


def test_only_a_failure_fails(github):
    runs = {
        "passed": ["success", "neutral"],
        "failed": ["failure", "timed_out"],
        "pending": ["queued", "in_progress", "requested", "pending"],
        None: ["cancelled", "skipped", "action_required", "waiting"],
    }
    statuses = {"success": "passed", "pending": "pending", "failure": "failed", "error": "failed"}
    expected = {said: state for state in runs for said in runs[state]}
    for said in expected:
        github.ci.check_run("c", said, "failure")  # The next is its re-run.
        github.ci.check_run("c", said, said)
    for said, state in statuses.items():
        github.status("c", f"status {said}", said)
        expected[f"status {said}"] = state
    github.status("other", "elsewhere", "failure")
    assert states(github) == {name: state for name, state in expected.items() if state}


@pytest.mark.parametrize("denied", [set(), {"checks"}])
def test_a_new_run_replaces_its_own_workflows_job_and_hides_no_others(github, denied):
    github.ci.denied = denied
    github.ci.job("c", "again", "failure", workflow=1)
    github.ci.job("c", "again", "success", workflow=1)
    github.ci.job("c", "two workflows", "failure", workflow=2)
    github.ci.job("c", "two workflows", "success", workflow=3)
    github.ci.job("c", "two events", "failure", workflow=4, event="push")
    github.ci.job("c", "two events", "success", workflow=4)
    github.ci.job("c", "matrix", "failure", workflow=5)
    github.ci.check_run("c", "matrix", "success", "github-actions", github.ci.runs[0]["id"])
    failed = dict.fromkeys(("two workflows", "two events", "matrix"), "failed")
    assert states(github) == {"again": "passed"} | failed


def test_a_log_comes_without_the_token_from_another_server_and_only_its_end_is_kept(github):
    line = b"x" * 999 + b"\n"
    github.ci.job(
        "c", "huge", "failure", [line * 1000] * 40 + [f"\xe9 {TOKEN}\r\n".encode("cp1252")]
    )
    expired = github.ci.job("c", "expired", "failure", workflow=2)
    github.ci.annotations[expired].append({"path": "a.py", "start_line": 3, "message": "Unused"})
    github.ci.check_run("c", "app", "failure", title="2 errors", summary="In a.py", text=None)
    heard = []
    with serving(heard.append) as elsewhere:
        github.status("c", "status", "failure", "It broke", target_url=elsewhere)
        found = logs(github)
    huge = found.pop("huge")
    assert huge.startswith(line.decode())
    assert huge.endswith("\n\ufffd [hidden]\n")
    assert MOST_LOG_BYTES - 2000 < len(huge) <= MOST_LOG_BYTES
    assert found == {
        "expired": "a.py:3: Unused",
        "app": "2 errors\n\nIn a.py",
        "status": "It broke",
    }
    (fetched,) = github.ci.store_requests
    assert TOKEN not in f"{fetched.url} {fetched.headers.raw}"
    assert heard == []


@pytest.mark.parametrize(
    "answer", [None, (429, {}), (200, iter([b"<p>Sign in"]), {"Content-Type": "text/html"})]
)
def test_a_log_that_cannot_be_had_leaves_the_checks_own_words(github, answer):
    job = github.ci.job("c", "test", "failure", "The log")
    github.ci.annotations[job].append({"path": "a.py", "start_line": 3, "message": "Unused"})
    with serving(lambda _: answer) as github.ci.store_url:
        assert logs(github) == {"test": "a.py:3: Unused"}


def test_so_does_one_that_stalls(github, monkeypatch):
    github.ci.job("c", "test", "failure", "The log")
    over = threading.Event()

    def stall(_):
        over.wait(60)
        return 200, iter([b"Too late"])

    async def read(forge):
        (check,) = await forge.checks("c")
        monkeypatch.setattr("graphlemon.forge.rest.MOST_REPLY_SECONDS", 0.3)
        return await forge.log_of(check.model_copy(update={"summary": "It broke"}))

    github.ci.denied = ["checks"]
    with serving(stall) as github.ci.store_url:
        log = on_github(github, read, ReplyCache())
        over.set()
    assert log == "It broke"


def test_but_a_rate_limit_is_not_taken_for_a_missing_log(github):
    github.ci.job("c", "test", "failure", "The log")

    async def read(forge):
        (check,) = await forge.checks("c")
        github.interruptions.append((403, {}, {"retry-after": "60"}))
        await forge.log_of(check)

    with pytest.raises(RateLimited):
        on_github(github, read)


def test_a_token_gets_what_it_may_read_and_a_warning_once(github, caplog):
    warn_once.cache_clear()
    github.status("c", "status", "failure", "It broke")
    github.ci.job("c", "job", "failure", "The log")
    for denied, expected in {
        ("checks",): {"job": "The log", "status": "It broke"},
        ("actions",): {"job": "", "status": "It broke"},
        ("statuses",): {"job": "The log"},
        ("checks", "actions", "statuses"): {},
    }.items():
        github.ci.denied = denied
        assert logs(github) == expected
    assert caplog.text.count("may not read the commit statuses of acme/shop") == 1
