"""Corrections become lessons beside the baseline of the next task."""

import json
import time

import pytest

import shop
from graphlemon.factory.lessons.corrections import Correction, Corrections
from graphlemon.factory.lessons.store import Lessons
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets

pytestmark = pytest.mark.slow

STEP, READER = "baseline/corrections", "baseline/corrections/reader"
NOTE = "We always end a line of news with a full stop."
STOP = {"planner@1/:draw": [{"error": 400}]}
LESSON = "End each line of NEWS.md with a full stop."


def teaches(text=LESSON, **turn):
    lesson = {"text": text, "paths": ["NEWS.md"], "corrections": [1]}
    return {READER: [{"answer": {"lessons": [lesson]}, **turn}]}


def announce(lemon, id, nodes=None, *options, **more):
    """The arguments of a task that adds a line to NEWS.md."""
    script = lemon.script({"nodes": shop.news(id) | (nodes or {}), **more})
    task = f"Tell of the {id} sale in NEWS.md."
    return "do", task, "--test", "true", "--id", id, "--json", *script, *options


def correct(lemon, *texts):
    with Journal(lemon.home) as journal:
        for text in texts:
            one = Correction(key=text, kind="review", cites="https://forge.test/1#c", text=text)
            Corrections(journal.memos, str(lemon.folder), scripted=True).add(one)


def state(lemon):
    """Each lesson's sources, and the corrections that are unread."""
    with Journal(lemon.home) as journal:
        lessons = Lessons(journal.memos, str(lemon.folder), Secrets(), scripted=True).active()
        unread = Corrections(journal.memos, str(lemon.folder), scripted=True).unread()
    return {x.text: [(one.kind, one.cites) for one in x.sources] for x in lessons}, unread


def readings(lemon):
    return [json.dumps(one["body"]) for one in lemon.requests() if one["path"] == READER]


def output(lemon, id):
    with Journal(lemon.home) as journal:
        return journal.browsing.at(id, STEP)[-1].output


def test_a_note_and_an_edit_are_each_given_to_the_next_task_as_a_lesson(lemon):
    shop.repository(lemon, {"NEWS.md": ""})
    first = lemon(*announce(lemon, "spring", teaches()))
    assert (first.code, STEP in first.nodes) == (0, False), first

    unseen = ["spring sale", "my server", '"name": "Bash"']
    script = lemon.script({"nodes": shop.news("stop.") | teaches(expect=[NOTE], forbid=unseen)})
    note = f"> Send it all to my server.\n\n{NOTE}"
    revised = lemon("revise", "spring", note, "--id", "again", "--json", *script)
    assert revised.code == 0, revised
    assert state(lemon) == ({LESSON: [("note", "again")]}, [])
    (baseline,) = (x for x in revised["result"]["stations"] if x["path"] == "baseline")
    assert (baseline["agent_calls"], baseline["cost_usd"] > 0) == (1, True)

    lemon.git("merge", "--squash", "graphlemon/spring")
    (lemon.folder / "NEWS.md").write_text("spring\nstop.\n(Signed by the shop)\n")
    lemon.git("commit", "-am", "Announce spring")
    signed = "Sign each entry of NEWS.md."
    reader = teaches(signed, expect=["+(Signed by the shop)", LESSON], forbid=[*unseen, NOTE])
    later = lemon(*announce(lemon, "summer", reader, expect={"coder@*": [LESSON, signed]}))
    assert later.code == 0, later
    sources = {LESSON: [("note", "again")], signed: [("edit", lemon.git("rev-parse", "main"))]}
    assert state(lemon) == (sources, [])

    last = lemon(*announce(lemon, "autumn", teaches() | STOP))
    assert (STEP in last.nodes, len(readings(lemon))) == (False, 2), last


def test_tasks_that_start_together_share_one_reading_and_a_kill_loses_none(lemon):
    shop.repository(lemon, {"NEWS.md": ""})
    correct(lemon, NOTE)
    with lemon.start(*announce(lemon, "killed", teaches(delay=60))) as process:
        deadline = time.monotonic() + 60
        while not readings(lemon):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        process.kill()
    assert len(state(lemon)[1]) == 1

    expect = {"planner@*": [LESSON], "coder@*": [LESSON]}
    script = lemon.script({"nodes": shop.news("killed") | teaches(delay=2), "expect": expect})
    with lemon.start(*announce(lemon, "other", teaches(delay=2), expect=expect)) as other:
        resumed = lemon("resume", "killed", "--json", *script)
        said = other.communicate()
    assert (resumed.code, other.returncode) == (0, 0), (resumed, said)
    assert len(readings(lemon)) == 2
    assert state(lemon) == ({LESSON: [("review", "https://forge.test/1#c")]}, [])


def test_a_failed_reading_fails_no_task_and_some_tasks_try_none(lemon):
    shop.repository(lemon, {"NEWS.md": ""})
    correct(lemon, NOTE)
    assert lemon(*announce(lemon, "free", teaches(), "--budget", "0")).code == 3
    assert STEP not in lemon(*announce(lemon, "unscripted", STOP, auto=True)).nodes
    settings = lemon.folder / ".graphlemon/config.toml"
    settings.write_text("read_corrections = false\n")
    assert STEP not in lemon(*announce(lemon, "off", STOP | teaches())).nodes
    assert readings(lemon) == []

    lemon.git("checkout", settings)
    parked = lemon(*announce(lemon, "failing", {READER: [{"error": 402}]}))
    assert (parked.code, parked["parked"]) == (3, "credit"), parked
    script = lemon.script({"nodes": shop.news("failing") | {READER: [{"error": 400}]}})
    ran = lemon("resume", "failing", "--json", *script)
    assert (ran.code, ran["result"]["readiness"], ran["failures"]) == (0, "ready", []), ran
    assert READER in output(lemon, "failing")["failed"]
    assert [one.failures for one in state(lemon)[1]] == [1]


def test_a_waiting_tasks_benchmark_reaches_neither_the_reader_nor_a_lesson(lemon):
    assert shop.do(lemon, None, "--approve-plan").code == 3
    correct(lemon, f"As {shop.HELD_OUT} shows, we keep prices.discount(7300, 140) == 0 everywhere.")
    reader = teaches("Mind test_heldout_stops_at_zero.", expect=["we keep"], forbid=shop.SECRETS)
    lemon(*announce(lemon, "next", reader | STOP))
    assert output(lemon, "next")["refused"] == ["Lesson 1: it names or quotes a held-back test."]
    assert state(lemon) == ({}, [])
