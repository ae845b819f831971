import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from graphlemon.errors import BadInput
from graphlemon.journal import Failure, Journal, JournalError, NodeRecord, RunRecord, Status, tables
from graphlemon.journal.browsing import RunFilter
from graphlemon.journal.database import upgrade
from harness import write_files
from watching import until

HOLD = """
import sys, pathlib
from graphlemon.journal import Journal, RunRecord
print("ready", flush=True)
input()
with Journal(pathlib.Path(sys.argv[1])) as journal:
    with journal.create(RunRecord(sys.argv[2], "graph", "", 0.0, False), {}):
        print("owning", flush=True)
        input()
"""


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.fleet)])
def home(request, tmp_path):
    if request.param == "postgresql":
        from fleets import new_database

        url = new_database(request.getfixturevalue("postgres_server"))
        settings = f'[fleet]\ndatabase = "{url}"\ntemporal = "127.0.0.1:1"\nexchange = "/unused"'
        write_files(tmp_path, {"new/home/config.toml": settings})
    return tmp_path / "new/home"


@pytest.fixture
def journal(home):
    with Journal(home) as opened:
        yield opened


def directly(journal):
    """A connection of the test's own, whose changes are committed at the end of its block."""
    url = journal.fleet.database if journal.fleet else f"sqlite:///{journal.home}/journal.db"
    url = url.replace("postgresql:", "postgresql+psycopg:")
    return sa.create_engine(url, poolclass=sa.NullPool).begin()


def record(run_id="r"):
    return RunRecord(run_id, "graph", "title", 0.0, False)


def row(path="a", **fields):
    return NodeRecord("r", path, 1, "value", "print", 0.0, **fields)


def write(owned, *rows):
    async def main():
        for one in rows:
            owned.save(one, "node_start")
        await owned.committed()

    asyncio.run(main())


def holder(home, run_id):
    argv = [sys.executable, "-c", HOLD, str(home), run_id]
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def let_go(process):
    process.stdin.write("\n")
    process.stdin.flush()


def test_the_migrations_make_exactly_the_tables_of_a_new_journal(journal):
    def require_current():
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION

    with directly(journal) as connection:
        require_current()
        assert journal.fleet or connection.scalar(sa.text("PRAGMA journal_mode")) == "wal"
        tables.metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        upgrade(connection)
        require_current()


def test_every_field_of_a_node_comes_back_and_lies_in_its_own_column(journal):
    node = row()
    for name, column in tables.nodes.c.items():
        if name not in ("run_id", "failures"):
            kinds = {sa.Integer: 7, sa.Double: len(name) / 2, sa.Boolean: True}
            setattr(node, name, kinds.get(type(column.type), name))
    node.failures = [Failure("a", "b")]
    with journal.create(record(), {}) as owned:
        write(owned, node)
    assert journal.nodes(node.run_id) == [node]
    with directly(journal) as connection:
        stored = connection.execute(sa.select(tables.nodes)).mappings().one()
    assert stored == asdict(node) | {"failures": [["a", "b"]]}


def test_a_newer_format_is_refused(journal):
    with directly(journal) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BadInput, match="newer graphlemon"):
        Journal(journal.home)


def test_a_file_that_is_no_journal_is_named_and_left_alone(tmp_path):
    (tmp_path / "journal.db").write_text("notes\n" * 100)
    with pytest.raises(BadInput, match=r"journal\.db: file is not a database"):
        Journal(tmp_path)
    assert (tmp_path / "journal.db").read_text() == "notes\n" * 100


def test_a_result_is_on_disk_once_it_is_committed(journal):
    with journal.create(record(), {}) as owned, Journal(journal.home) as reader:
        write(owned, row("a"), row("b"))
        assert [one.path for one in reader.nodes("r")] == ["a", "b"]
        first, second = reader.events("r")
        assert reader.events("r", after=first.seq) == [second]


@pytest.mark.parametrize(
    "value", [1.0, 10**30 + 1, -0.0, "12", None, "\0\udc80\ud800é😀", {"\0": [True]}]
)
def test_an_output_comes_back_exactly(journal, value):
    with journal.create(record(), {}) as owned:
        write(owned, row(output=value))
    assert repr(journal.nodes("r")[0].output) == repr(value)


def test_odd_text_does_not_stop_the_journal(journal):
    odd = os.fsdecode(b"caf\xe9\0!")
    with journal.create(replace(record(), title=odd, repo=odd), {"input": odd}) as owned:
        write(owned, row(error=odd, rejection=odd, model=odd, failures=[Failure("a", odd)]))
    [stored] = journal.nodes("r")
    assert stored.error == stored.rejection == journal.run("r").repo == "caf\\udce9\\x00!"
    assert stored.failures[0].error == journal.spec("r")["input"] == odd
    assert not journal.has(odd)


def test_a_stale_owner_cannot_write(journal):
    with journal.create(record(), {}) as stale:
        write(stale, row("before"))
        (journal.home / "runs/r/owner.lock").unlink(missing_ok=True)
        with Journal(journal.home) as other, other.claim("r", by_force=True) as owner:
            with suppress(JournalError):  # PostgreSQL has ended the stale owner's connection.
                journal.has("r")
            for _ in range(2):
                with pytest.raises(JournalError, match="taken over"):
                    write(stale, row("stale"))
            write(owner, row("after"))
    assert {one.path for one in journal.nodes("r")} == {"before", "after"}
    assert [event.path for event in journal.events("r")] == ["before", "after"]


def test_a_run_has_one_owner_and_a_dead_one_is_noticed_at_once(journal):
    with holder(journal.home, "r") as owner:
        let_go(owner)
        assert [owner.stdout.readline(), owner.stdout.readline()] == ["ready\n", "owning\n"]
        assert journal.run("r").status == "running"
        with pytest.raises(BadInput, match="owned by another process"), journal.claim("r"):
            pass
        with pytest.raises(BadInput, match="already a run"), journal.create(record(), {}):
            pass
        owner.kill()
    until(lambda: journal.run("r").status == "interrupted", 5 if journal.fleet else 0)
    with journal.claim("r") as owned:
        assert owned.run.epoch == 1


def test_many_processes_open_a_new_home_at_once(home):
    holders = [holder(home, f"r{number}") for number in range(6)]
    try:
        assert {one.stdout.readline() for one in holders} == {"ready\n"}
        for one in holders:
            let_go(one)
        assert {one.stdout.readline() for one in holders} == {"owning\n"}
        with Journal(home) as journal:
            assert [run.status for run in journal.runs()] == ["running"] * 6
    finally:
        for one in holders:
            one.kill()
            one.communicate()


def test_an_answer_reaches_a_live_owner_and_only_its_own_attempt(journal):
    with journal.create(record(), {}) as owned, Journal(journal.home) as person:
        write(owned, question := row())
        assert owned.answer(question) is None
        assert person.decisions.answer(question, "no") is None
        assert person.decisions.answer(question, "yes").data["value"] == "no"
        assert owned.record_answer(question, "yes").data["value"] == "no"
        owned.read_messages()
        assert owned.answer(replace(question, attempt=2)) is None
        assert owned.answer(question).data["value"] == "no"


def test_lists_leave_out_a_side_and_its_backtest_has_its_cost(journal):
    with journal.create(replace(record("b"), kind="backtest", status="waiting"), {}):
        pass
    with journal.create(replace(record(), status="waiting"), {"past": {"backtest": "b"}}) as side:
        write(side, row(cost_usd=0.5))
    assert (journal.backtests.sides("b"), journal.backtests.of("r")) == (["r"], "b")
    listed = [run.id for run in journal.runs_with(*Status)]
    assert listed == journal.browsing.ids(RunFilter(), 10) == ["b"]
    assert journal.browsing.costs_since(0) == {"b": 0.5, "r": 0.5}
    journal.discard("r")
    assert journal.backtests.by_side() == {}
