"""Cron schedules, on a clock of the test's own."""

import asyncio
import json
import time
from datetime import datetime
from types import SimpleNamespace

import pytest
import tzlocal

import graphlemon
from graphlemon.journal import Journal
from graphlemon.service import schedules
from graphlemon.settings import load_home_settings
from graphlemon.status.morning_report import morning_report
from serving import configure, reaches, service
from watching import until

GRAPH = {"inputs": {"n": {"type": "integer"}}, "nodes": [{"node_id": "a", "value": "inputs.n"}]}


def entry(lemon, **changes):
    (lemon.folder / "g.json").write_text(json.dumps(GRAPH))
    keys = {"name": "night", "cron": "30 2 * * *", "repo": str(lemon.folder), "graph": "g.json"}
    keys |= {"inputs.n": 1} | changes
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
    return "[[schedule]]\n" + "".join(lines)


@pytest.fixture
def at(lemon, monkeypatch):
    """Looks at the schedules at a time in Paris, and gives the ids of the new runs."""

    def look(moment, *, finish=True):
        now = datetime.fromisoformat(moment).timestamp()
        monkeypatch.setattr(
            schedules, "time", SimpleNamespace(**vars(time) | {"time": lambda: now})
        )
        with Journal(lemon.home) as journal:
            before = {run.id for run in journal.runs()}
            asyncio.run(schedules.submit_due(journal, load_home_settings(lemon.home)))
            new = [run.id for run in journal.runs() if run.id not in before]
        for id in new if finish else ():
            graphlemon.cancel(id)
        return new

    with monkeypatch.context() as zone:
        zone.setenv("TZ", "Europe/Paris")
        time.tzset()
        tzlocal.reload_localzone()
        yield look
    time.tzset()


def test_each_firing_once_one_catch_up_and_no_pile_up(lemon, at):
    configure(lemon, entry(lemon))
    assert at("2030-01-01 12:00") == at("2030-01-02 02:29") == []
    with Journal(lemon.home) as journal:
        before = journal.memos.get("schedule/night")
        assert at("2030-01-02 02:30") == ["night-20300102-0230"]
        journal.memos.set("schedule/night", before)  # As a kill just after submitting leaves it.
    assert at("2030-01-02 02:31") == at("2030-01-02 02:32") == []
    [late] = at("2030-01-20 09:00", finish=False)
    assert at("2030-01-20 09:01") == at("2030-01-21 02:30") == []
    assert graphlemon.resume(late).status == "done"
    assert (at("2030-01-21 12:00"), at("2030-01-22 02:30")) == ([], ["night-20300122-0230"])
    configure(lemon, entry(lemon, cron="0 3 * * *"))
    assert at("2030-01-22 12:00") == at("2030-01-22 12:01") == []


def test_a_time_that_the_clock_skips_or_repeats_fires_once(lemon, at):
    configure(lemon, entry(lemon))
    assert at("2030-03-30 12:00") == at("2030-03-31 01:59+01:00") == []
    assert at("2030-03-31 03:00+02:00") == ["night-20300331-0300"]
    assert at("2030-03-31 03:30+02:00") == []
    assert len(at("2030-10-26 12:00") + at("2030-10-27 02:30+02:00")) == 2
    assert at("2030-10-27 02:10+01:00") == at("2030-10-27 02:30+01:00") == []
    configure(lemon, entry(lemon, cron="20 2 * * *"))
    assert at("2030-10-27 02:10+01:00") == at("2030-10-27 02:25+01:00") == []


def test_a_firing_that_cannot_be_submitted_is_reported_and_tried_again(lemon, at):
    def needs_you():
        with Journal(lemon.home) as journal:
            return [one.detail for one in morning_report(journal).sections["needs_you"]]

    configure(lemon, entry(lemon))
    at("2030-01-01 12:00")
    (lemon.folder / "g.json").unlink()
    assert (at("2030-01-02 02:30"), "g.json" in needs_you()[0]) == ([], True)
    entry(lemon)
    assert (at("2030-01-02 02:31"), at("2030-01-02 02:36")) == ([], ["night-20300102-0236"])
    assert needs_you() == []


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"cron": "61 * * * *"}, "number 1, 'cron': .*Bad minute"),
        ({"cron": "0 0 2 * * *"}, "five fields"),
        ({"cron": "0 0 30 2 *"}, "Bad day-of-month"),
        ({"name": "a b"}, "'name': it starts each run's id"),
        ({"task": "Both"}, "number 1: give it either"),
        ({"land": "pr"}, "'land' is for tasks"),
        ({"budgte": 1}, "number 1, 'budgte'"),
        ({"repo": "here"}, "starting with /"),
        ({"repo": "~/gone"}, "'night': .*gone is not a folder"),
        ({"graph": "gone.yaml"}, "'night': .*gone.yaml"),
        ({"inputs.n": "x"}, "'night': .*integer"),
        ({"budget": -1}, "number 1, 'budget': .*greater than or equal to 0"),
        ({"graph": None, "inputs.n": None, "task": "Do"}, "'night': .*git repository"),
        (None, "two are named 'night'"),
    ],
)
def test_a_bad_entry_is_refused(lemon, changes, said):
    configure(lemon, entry(lemon, **changes) if changes else entry(lemon) * 2)
    with pytest.raises(graphlemon.BadInput, match=rf"config.toml: \[\[schedule\]\].*{said}"):
        asyncio.run(schedules.require_schedules(lemon.home, load_home_settings(lemon.home)))


@pytest.mark.slow
def test_the_service_refuses_a_bad_one_and_catches_up_on_a_graph_and_a_task(lemon, midday):
    configure(lemon, entry(lemon, graph="gone.yaml"))
    refused = lemon("serve")
    assert (refused.code, "gone.yaml" in refused.stderr) == (2, True)
    lemon.repository({"a.txt": ""})
    task = {"graph": None, "inputs.n": None, "task": "Tidy up", "test": "pytset", "script": "auto"}
    configure(lemon, entry(lemon) + entry(lemon, name="tidy", budget=0, **task))
    with Journal(lemon.home) as journal:
        for name in ("night", "tidy"):
            journal.memos.set(f"schedule/{name}", {"cron": "30 2 * * *", "done_to": 0, "run": None})
        with service(lemon, cwd=lemon.root):
            until(lambda: len(journal.runs()) == 2, every=0.05)
            tidy, night = journal.runs()
            reaches(lemon, night.id, "done")
            reaches(lemon, tidy.id, "failed")
    assert "pytset" in graphlemon.show(tidy.id).failures[0]["error"]
