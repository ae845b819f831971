"""Runs, node attempts, events, and what runs share."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "work_graph_run",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False, index=True),
        sa.Column("scripted", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("has_agents", "in_fleet")),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("epoch", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("repo", "branch", "commit")),
        *(sa.Column(name, sa.Text) for name in ("result", "failures", "waits", "parked")),
        sa.Column("ended_at", sa.Double, index=True),
        sa.Column("spec", sa.Text, nullable=False),
    )
    texts = ("model", "conversation", "worktree", "commit", "error", "rejection")
    op.create_table(
        "work_node_run",
        sa.Column("run_id", sa.Text, sa.ForeignKey("work_graph_run.id"), primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("attempt", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "fingerprint", "status")),
        sa.Column("stamp", sa.Text),
        sa.Column("superseded", sa.Boolean, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.Column("cost_usd", sa.Double, nullable=False),
        sa.Column("usage", sa.Text),
        *(sa.Column(name, sa.Text) for name in texts),
        *(sa.Column(name, sa.Text) for name in ("failures", "inputs", "output")),
    )
    op.create_table(
        "execution_event",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("run_id", sa.Text, sa.ForeignKey("work_graph_run.id"), nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("path", sa.Text),
        sa.Column("data", sa.Text),
        sa.Index("ix_execution_event_run_id_seq", "run_id", "seq"),
        sqlite_autoincrement=True,
    )
    paid = sa.text("cost_usd > 0")
    op.create_index(
        "ix_work_node_run_paid",
        "work_node_run",
        ["started_at"],
        sqlite_where=paid,
        postgresql_where=paid,
    )
    op.create_table(
        "queue_entry",
        sa.Column("run_id", sa.Text, sa.ForeignKey("work_graph_run.id"), primary_key=True),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("after", sa.Text, nullable=False),
        sa.Column("answered", sa.Boolean, nullable=False),
    )
    op.create_table(
        "agent_seat",
        sa.Column("run_id", sa.Text, sa.ForeignKey("work_graph_run.id"), primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("scripted", sa.Boolean, nullable=False),
        sa.Column("reserved_usd", sa.Double, nullable=False),
    )
    op.create_table(
        "fleet_job",
        sa.Column("run_id", sa.Text, sa.ForeignKey("work_graph_run.id"), primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("token", sa.Text, nullable=False, unique=True),
        sa.Column("lease", sa.Integer, nullable=False),
        sa.Column("cancelled", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("news", "outcome", "job")),
    )
    op.create_table(
        "fleet_file",
        sa.Column("run_id", sa.Text, sa.ForeignKey("work_graph_run.id"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("ends_at", sa.BigInteger, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    bytewise = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "memo",
        sa.Column("key", bytewise, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
