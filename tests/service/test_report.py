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
from delivered_branches import Project, edited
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


def test_merged_work_is_told_from_the_branches_that_wait(lemon):
    project = Project(lemon)
    project.deliver("long-merged", days_ago=9)
    project.deliver("merged")
    project.git("merge", "-q", "--no-edit", "graphlemon/long-merged", "graphlemon/merged")
    tip, itself = project.tip("main"), {"land": "merge", "result": {"merged_into": "main"}}
    project.record("direct", "main", tip, tip, **itself)
    project.record("direct-again", "main", tip, tip, revises="direct", **itself)
    project.deliver("old", {"shared.txt": edited(l3="old"), "a\n$ b": "1"}, days_ago=9)
    project.deliver("rival", {"shared.txt": edited(l3="rival"), "a\n$ b": "2"})
    project.deliver("unsure", readiness="needs_review")
    project.deliver("child", on="graphlemon/unsure")
    project.deliver("again", revises="child")
    project.deliver("pull", land="pr", result={"pull_request": "https://forge.invalid/pull/1"})
    for id, days_ago in {"dropped": 0, "long-dropped": 9}.items():
        project.deliver(id, days_ago=days_ago)
        project.git("branch", "-qD", f"graphlemon/{id}")
    project.record("plan", None, None, tip, kind="backlog", spec={"backlog": {"dry_run": True}})
    project.record("merging", "main", tip, tip, kind="merge")

    parts = lemon("report").stdout.split("\n\n")
    waiting, merged, done = ([x for x in part.splitlines() if "|" not in x] for part in parts[1:4])
    assert waiting == [
        f"Waiting to be merged in {project.root} (5)",
        "  1. ready  old  Do old",
        "    Branch graphlemon/old, for main",
        "    Conflicts with rival (5) in a\\n$ b, shared.txt",
        "  2. needs review  unsure  Do unsure",
        "    Branch graphlemon/unsure, for main",
        "    $ graphlemon show unsure",
        "    $ graphlemon merge unsure",
        "  3. ready  child  Do child",
        "    Last revised by again",
        "    Branch graphlemon/child, for main",
        "    Contains unsure (2)",
        "    Not to be merged unread: it has work of unsure (2), which is not ready",
        "    $ graphlemon show again",
        "    $ graphlemon merge child",
        "  4. ready  pull  Do pull",
        "    Branch graphlemon/pull, for main",
        "    https://forge.invalid/pull/1",
        "  5. ready  rival  Do rival",
        "    Branch graphlemon/rival, for main",
        "    Conflicts with old (1) in a\\n$ b, shared.txt",
        "  To merge the 2 that are ready:",
        "  $ graphlemon merge --ready",
    ]
    assert [x.split()[-1] for x in merged if "Do " in x] == ["direct", "merged"]
    assert (merged[0], done[0]) == ("Merged (2)", "Done (2)")
    assert "    Its branch, graphlemon/dropped, was deleted." in done

    found = graphlemon.report("2020-01-01")
    assert found == lemon("report", "--since", "2020-01-01", "--json").json
    landed = {one["id"]: one for one in found["landed"]}
    assert {id for id, one in landed.items() if one["merged"]} == {
        *("long-merged", "merged", "direct", "direct-again")
    }
    keys = "first_run", "merged", "into", "order", "contains", "unread"
    assert [landed["again"][key] for key in keys] == ["child", False, "main", 3, *[["unsure"]] * 2]
    assert landed["rival"]["conflicts"] == [
        {"id": "old", "branch": "graphlemon/old", "paths": ["a\n$ b", "shared.txt"]}
    ]
    assert (landed["merging"]["merged"], "plan" in landed) == (None, False)
    assert set(sections(lemon, "0m")["landed"]) == {"old", "rival", "unsure", "again", "pull"}

    assert f"merge --ready --repo {project.root}\n" in lemon("report", cwd=lemon.root).stdout
    lemon.folder.rename(lemon.root / "moved")
    lost = graphlemon.report()
    assert lost["unreadable"] == {project.root: "It was moved or deleted."}
    assert {one["merged"] for one in lost["landed"]} == {None}
    assert graphlemon.report("0m")["unreadable"] == {}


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
def test_ten_thousand_older_runs_are_only_searched_for_branches(lemon):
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
    assert before > 0
    assert (steps() - before) * 100 < 10 * 10_000  # A few of SQLite's steps pass over a row.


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
