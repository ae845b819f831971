"""The journal's tables. A change here needs a migration."""

import json

import sqlalchemy as sa

from graphlemon.graph.data import Json

REVISION = "0001"


class JsonText(sa.TypeDecorator[Json]):
    """JSON kept as text. In a JSON column SQLite would turn 1.0 into 1, and round long integers."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Json, dialect: sa.Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Json:
        return None if value is None else json.loads(value)


class Prose(sa.TypeDecorator[str]):
    """Text from outside. Lone surrogates and NULs, which a database refuses, are spelled out."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and spelled_out(value)


def spelled_out(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


metadata = sa.MetaData()

runs = sa.Table(
    "work_graph_run",
    metadata,
    sa.Column("id", Prose, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("title", Prose, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("scripted", sa.Boolean, nullable=False),
    sa.Column("has_agents", sa.Boolean, nullable=False),
    sa.Column("in_fleet", sa.Boolean, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("epoch", sa.Integer, nullable=False),
    sa.Column("repo", Prose),
    sa.Column("branch", sa.Text),
    sa.Column("commit", sa.Text),
    sa.Column("result", JsonText),
    sa.Column("failures", JsonText),
    sa.Column("waits", JsonText),
    sa.Column("parked", sa.Text),
    sa.Column("ended_at", sa.Double, index=True),
    # Last, because it is large and SQLite reads a row's columns in order.
    sa.Column("spec", JsonText, nullable=False),
)

nodes = sa.Table(
    "work_node_run",
    metadata,
    sa.Column("run_id", sa.Text, sa.ForeignKey(runs.c.id), primary_key=True),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("attempt", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("stamp", sa.Text),
    sa.Column("superseded", sa.Boolean, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double),
    sa.Column("cost_usd", sa.Double, nullable=False),
    sa.Column("usage", JsonText),
    sa.Column("model", Prose),
    sa.Column("conversation", sa.Text),
    sa.Column("worktree", Prose),
    sa.Column("commit", sa.Text),
    sa.Column("error", Prose),
    sa.Column("rejection", Prose),
    sa.Column("failures", JsonText),
    sa.Column("inputs", JsonText),
    sa.Column("output", JsonText),
)
PAID = sa.text("cost_usd > 0")
sa.Index("ix_work_node_run_paid", nodes.c.started_at, sqlite_where=PAID, postgresql_where=PAID)

events = sa.Table(
    "execution_event",
    metadata,
    sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("run_id", sa.Text, sa.ForeignKey(runs.c.id), nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("path", sa.Text),
    sa.Column("data", JsonText),
    sa.Index("ix_execution_event_run_id_seq", "run_id", "seq"),
    sqlite_autoincrement=True,
)

queue = sa.Table(
    "queue_entry",
    metadata,
    sa.Column("run_id", sa.Text, sa.ForeignKey(runs.c.id), primary_key=True),
    sa.Column("priority", sa.Integer, nullable=False),
    sa.Column("after", JsonText, nullable=False),
    sa.Column("answered", sa.Boolean, nullable=False),
)

seats = sa.Table(
    "agent_seat",
    metadata,
    sa.Column("run_id", sa.Text, sa.ForeignKey(runs.c.id), primary_key=True),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("scripted", sa.Boolean, nullable=False),
    sa.Column("reserved_usd", sa.Double, nullable=False),
)

jobs = sa.Table(
    "fleet_job",
    metadata,
    sa.Column("run_id", sa.Text, sa.ForeignKey(runs.c.id), primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("token", sa.Text, nullable=False, unique=True),
    sa.Column("lease", sa.Integer, nullable=False),
    sa.Column("cancelled", sa.Boolean, nullable=False),
    sa.Column("news", JsonText, key="progress"),
    sa.Column("outcome", JsonText),
    sa.Column("job", JsonText),
)

files = sa.Table(
    "fleet_file",
    metadata,
    sa.Column("run_id", sa.Text, sa.ForeignKey(runs.c.id), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("ends_at", sa.BigInteger, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

memos = sa.Table(
    "memo",
    metadata,
    sa.Column("key", Prose().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
    sa.Column("value", JsonText, nullable=False),
)
