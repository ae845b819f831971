"""`report`, and what `ls` and `show` say about runs that do not go."""

import shlex
import sqlite3
import time
from contextlib import closing
from dataclasses import asdict
from datetime import datetime

import pytest
import sqlalchemy as sa

import graphlemon
from graphlemon.api.queue import pause
from graphlemon.journal import Cause, Journal, NodeRecord, RunRecord, tables
from graphlemon.service.dispatcher import Dispatcher
from graphlemon.status.morning_report import moment_of, morning_report
from graphlemon.status.views import iso
from serving import configure, events, run_nodes, submit_nodes
from watching import until

AGENT = {"node_id": "a", "agent": "Go.", "model": "haiku"}


def sections(lemon, since="24h"):
    with Journal(lemon.home) as journal:
        found = morning_report(journal, since).sections
    return {name: {one.id or one.title: one for one in items} for name, items in found.items()}


def test_every_run_is_in_its_place_with_the_command_that_moves_it_on(lemon):
    run_nodes(lemon, "good", {"node_id": "a", "value": 1})
    run_nodes(lemon, "bad", {"node_id": "a", "run": r"printf 'no \033[2Jroom'; exit 3"})
    run_nodes(lemon, "poor", AGENT, script="auto", budget=0)
    run_nodes(
        lemon, "typed", {"node_id": "q", "ask": "How many?", "output_schema": {"type": "integer"}}
    )
    submit_nodes(lemon, "stuck", {"node_id": "a", "value": 1}, after=["bad"])
    submit_nodes(lemon, "next", {"node_id": "a", "value": 1})
    slow = {"node_id": "a", "run": "until [ -e go ]; do sleep 0.05; done"}
    manifest = lemon.save({"nodes": [slow, {"node_id": "q", "ask": "Ship it?"}]})
    with lemon.start("run", manifest, "--id", "going") as going:
        try:
            until(lambda: events(lemon, "going", "node_asked"), every=0.05)
            found = lemon("report", "--json").json
            asks = {one["id"]: one for one in found["needs_you"]}
            assert (asks["going"]["status"], asks["going"]["detail"]) == ("running", "Ship it?")
            assert lemon(*shlex.split(asks["going"]["command"])[1:]).code == 0
            assert list(sections(lemon)["in_progress"]) == ["going"]
        finally:
            (lemon.folder / "go").touch()
        assert going.wait() == 0
    assert {id: one["command"] for id, one in asks.items()} == {
        "going": "graphlemon answer going q --approve",
        "typed": "graphlemon answer typed q --value JSON",
        "poor": "graphlemon resume poor --budget 1",
        "stuck": "graphlemon resume bad",
    }
    assert [one["id"] for one in found["landed"] + found["failed"]] == ["good", "bad"]
    assert [(one["id"], one["command"]) for one in found["queued"]] == [
        ("next", "graphlemon serve")
    ]
    text = lemon("report").stdout
    assert "    | a: exited with 3:\n    | no \\x1b[2Jroom\n    $ graphlemon resume bad" in text
    assert "[It comes after bad (failed).]" in lemon("ls").stdout
    assert lemon("show", "next", "--json")["obstacle"] == "No service is up."

    graphlemon.answer("typed", 3)
    later = sections(lemon, "0m")
    assert (later["landed"], later["failed"]) == ({}, {})
    assert (set(later["needs_you"]), set(later["queued"])) == ({"poor", "stuck"}, {"next", "typed"})


def fill(lemon, count, *, days_ago=0, scripted=False):
    """Finished runs of five nodes that cost a cent each."""
    at, spec = time.time() - days_ago * 86400, {"prompts": "x" * 2000}
    ids = [f"{days_ago}-{scripted}-{number}" for number in range(count)]
    whole = asdict(RunRecord("", "graph", "g", at, scripted, status="done", ended_at=at))
    node = asdict(NodeRecord("", "a", 1, "agent", "", at, "done", cost_usd=0.01))
    Journal(lemon.home).__exit__()
    engine = sa.create_engine(f"sqlite:///{lemon.home}/journal.db", poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.execute(tables.runs.insert(), [whole | {"id": id, "spec": spec} for id in ids])
        rows = [node | {"run_id": id, "path": path} for id in ids for path in "abcde"]
        connection.execute(tables.nodes.insert(), rows)


def test_holds_and_a_spent_day_park_runs_and_scripted_dollars_are_kept_apart(lemon, midday):
    fill(lemon, 2)
    fill(lemon, 1, days_ago=3)
    fill(lemon, 4, scripted=True)
    submit_nodes(lemon, "real", AGENT)
    submit_nodes(lemon, "made-up", AGENT, script="auto")
    configure(lemon, "daily_budget = 0.15")
    pause()
    with Journal(lemon.home) as journal:
        hold = journal.holds.begin("a key", Cause.LOGIN, "Invalid API key.")
        report = morning_report(journal, "4d").as_json()
    assert report["billed"] == {"today_usd": 0.1, "since_usd": 0.15}
    assert report["scripted"] == {"today_usd": 0.2, "since_usd": 0.2}
    assert (report["paused"], {one["cost_usd"] for one in report["landed"]}) == (True, {0.05})
    found = sections(lemon)
    assert found["needs_you"]["The login has lapsed"].detail == "Invalid API key."
    assert found["parked"]["Today's budget of $0.15 is spent"].scripted
    tries = {id: datetime.fromisoformat(one.until) for id, one in found["parked"].items()}
    assert tries["real"].timestamp() == pytest.approx(hold.until, abs=1)
    assert tries["made-up"].astimezone().strftime("%H:%M") == "00:00"


@pytest.mark.slow
def test_ten_thousand_older_runs_add_no_work(lemon):
    def steps():
        counted = []
        with Journal(lemon.home) as journal:
            with journal._database.transaction() as connection:
                sqlite = connection.connection.driver_connection
            sqlite.set_progress_handler(lambda: counted.append(1), 100)
            assert len(morning_report(journal).sections["landed"]) == 20
        return len(counted)

    fill(lemon, 20)
    before = steps()
    fill(lemon, 10_000, days_ago=2)
    assert 0 < steps() < 2 * before


def test_since_takes_a_span_or_a_local_date():
    assert time.time() - moment_of("12h") == pytest.approx(12 * 3600, abs=60)
    assert time.time() - moment_of("2D") == pytest.approx(2 * 86400, abs=60)
    assert moment_of("2020-03-01") == datetime(2020, 3, 1).timestamp()
    assert moment_of("2020-03-01 18:30") == datetime(2020, 3, 1, 18, 30).timestamp()
    assert (moment_of("1970-01-02T00:00Z"), moment_of("9" * 30 + "w")) == (86400, 0)
    for text, cause in {"soon": "12h", "12": "12h", "-1d": "12h", "2999-01-01": "future"}.items():
        with pytest.raises(graphlemon.BadInput, match=cause):
            moment_of(text)


@pytest.mark.parametrize("how", ["resume", "serve"])
def test_a_limit_is_reported_until_a_resume_or_a_new_service_tries_it(lemon, how):
    submit_nodes(lemon, "r", AGENT, script="auto")
    with Journal(lemon.home) as journal:
        hold = journal.holds.begin(None, Cause.LIMIT, "Spent.", time.time() + 86400)
        journal.holds.begin(None, Cause.LIMIT, "Withdrawn.", model="opus", refused=True)
        found = sections(lemon)
        assert found["parked"]["A usage limit holds all agents"].until == iso(hold.until)
        assert found["needs_you"]["The provider refuses the model 'opus'"].detail == "Withdrawn."
        if how == "resume":
            graphlemon.resume("r", queued=True)
        else:
            Dispatcher(journal)
        assert max(one.until for one in journal.holds.all()) <= time.time()
    assert sections(lemon)["parked"] == {}


def test_a_run_that_is_parked_on_a_limit_shows_its_other_waits(lemon):
    nodes = AGENT | {"model": "opus"}, AGENT | {"node_id": "b"}, {"node_id": "q", "ask": "Go on?"}
    submit_nodes(lemon, "r", *nodes, script="auto", budget=0)
    with Journal(lemon.home) as journal:
        journal.holds.begin(None, Cause.LIMIT, "Spent.", time.time() + 86400, "opus")
        graphlemon.resume("r", watcher=graphlemon.Watcher(is_service=True))
        found = morning_report(journal).sections
    assert [one.command for one in found["needs_you"]] == [
        "graphlemon answer r q --approve",
        "graphlemon resume r --budget 1",
    ]
    assert [one.id for one in found["parked"]].count("r") == 1


@pytest.mark.parametrize("limit", ["budget", "node_budget"])
def test_a_spent_budget_is_named_even_where_the_event_does_not_name_it(lemon, limit):
    def commands():
        return [one.command for one in sections(lemon)["needs_you"].values()]

    run_nodes(lemon, "r", AGENT | {"verify": [{"run": "true"}]}, script="auto", **{limit: 0})
    wanted = [f"graphlemon resume r --{limit.replace('_', '-')} 1"]
    assert commands() == wanted
    with closing(sqlite3.connect(lemon.home / "journal.db")) as database, database:
        database.execute("UPDATE execution_event SET data = json_remove(data, '$.limit')")
    assert commands() == wanted


def test_a_shorter_wait_decides_when_a_run_with_a_limited_model_goes_on(lemon):
    script = lemon.script({"nodes": {"b": [{"error": 402}]}})[1]
    nodes = AGENT | {"model": "opus"}, AGENT | {"node_id": "b"}
    with Journal(lemon.home) as journal:
        journal.holds.begin(None, Cause.LIMIT, "Spent.", time.time() + 6 * 86400, "opus")
    view = run_nodes(lemon, "r", *nodes, script=script, watcher=graphlemon.Watcher(is_service=True))
    assert view.parked == Cause.CREDIT
